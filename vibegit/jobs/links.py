"""Gives a checkout a private, writable view of files and folders that git does not track.

A link is a path in the user's checkout, and appears at the same path in the job's. An absolute one, such as a virtual
environment that is kept elsewhere, appears beside the checkout.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vibegit.git.repository import Repository
from vibegit.jobs.relocation import Relocation
from vibegit.jobs.walk import files_under
from vibegit.model.errors import Refusal
lazy from vibegit.jobs.job import Workplace

VIEWS = ".views"  # beside the checkout
_FEW_FILES = 2000
_FEW_BYTES = 32 << 20
_CLONE = ["cp", "-cRp"] if sys.platform == "darwin" else ["cp", "-a", "--no-preserve=ownership", "--reflink=auto"]


class Overlay(NamedTuple):
    """A job sees `lower` at `target`, and what it writes there goes to `upper`."""

    lower: Path
    upper: Path
    work: Path
    target: Path


def supply(
    workplace: Workplace, pointers: Sequence[str] = (), mount: bool = False, moved: Mapping[Path, Path] = {}
) -> None:
    """Makes a view of each link that the checkout lacks, and then refuses if the user lacks one too.

    With `mount`, a large folder is left for the sandbox to mount, as `overlays` says. All else is copied. `pointers`
    are patterns for the text files in a folder that may name the user's checkout, or one of the `moved` folders.
    """
    views = {name: _layout(workplace, name) for name in _outermost(workplace.links)}
    moves = dict.fromkeys(user_checkouts(workplace.repository), workplace.checkout)
    moves |= {view.lower: view.target for view in views.values()}
    relocation = Relocation({**moves, **moved})
    for view in views.values():
        parent = Path(os.path.realpath(view.target.parent))
        stays_inside = parent.is_relative_to(workplace.checkout.parent.resolve())
        if view.lower.exists() and stays_inside and not os.path.lexists(view.target):
            _make_view(view, relocation, pointers, mount and _is_own(workplace, view.target))
    for name, view in views.items():
        if not view.lower.exists():
            raise Refusal("link_missing", f"{name} is to be linked, but your checkout lacks it", f"create {name}")


def overlays(workplace: Workplace) -> list[Overlay]:
    """What the sandbox must mount for a job."""
    views = (_layout(workplace, name) for name in _outermost(workplace.links))
    mounted = [view for view in views if os.path.lexists(view.upper)]
    for view in mounted:
        for folder in (view.upper, view.work, view.target):
            require_own(workplace, folder)
    return mounted


def require_own(workplace: Workplace, path: Path) -> None:
    """Refuses a path in the jobs' folder that leads elsewhere, since one of them may have put a symbolic link there."""
    if not _is_own(workplace, path):
        raise Refusal("link_replaced", f"a job has put a symbolic link at {path}", "remove it from the work")


def view_of(workplace: Workplace, link: str) -> Path:
    """Where jobs see a link."""
    if Path(link).is_absolute():
        return _own_folder(workplace, link) / Path(link).name
    return workplace.checkout / link


def user_checkouts(repository: Repository) -> list[Path]:
    """The checkout that the command was given in, and the repository's main one."""
    found = [repository.top] if repository.top else []
    if repository.common.name == ".git":
        found.append(repository.common.parent.resolve())
    return found


def _is_own(workplace: Workplace, path: Path) -> bool:
    holder = workplace.checkout.parent
    return Path(os.path.realpath(path)) == holder.resolve() / path.relative_to(holder)


def _outermost(links: Sequence[str]) -> list[str]:
    paths = dict.fromkeys(map(Path, links))
    return [str(path) for path in paths if paths.keys().isdisjoint(path.parents)]


def _own_folder(workplace: Workplace, link: str) -> Path:
    return workplace.checkout.parent / VIEWS / hashlib.sha256(os.fsencode(link)).hexdigest()[:8]


def _layout(workplace: Workplace, link: str) -> Overlay:
    folder = _own_folder(workplace, link)
    source = Path(os.path.realpath(workplace.repository.checkout / link))
    return Overlay(lower=source, upper=folder / ".upper", work=folder / ".work", target=view_of(workplace, link))


def _make_view(view: Overlay, relocation: Relocation, pointers: Sequence[str], mount: bool) -> None:
    view.target.parent.mkdir(parents=True, exist_ok=True)
    if not view.lower.is_dir():
        _copy(view.lower, view.target)
    elif mount and not _is_small(view.lower):
        for folder in (view.upper, view.work, view.target):
            folder.mkdir(parents=True, exist_ok=True)
        relocation.rewrite_folder(view.lower, view.target, view.upper, pointers)
    else:
        _copy(view.lower, view.target)
        relocation.rewrite_folder(view.lower, view.target, view.target, pointers)


def _is_small(folder: Path) -> bool:
    """Whether a copy is quick. It is then the better view, since a job cannot remove or rename a mount."""
    files = list(islice(files_under(folder), _FEW_FILES))
    return len(files) < _FEW_FILES and sum(file.stat(follow_symlinks=False).st_size for file in files) < _FEW_BYTES


def _copy(source: Path, target: Path) -> None:
    """Copies by reflink where the file system can. A hard link would let a job write to the user's file."""
    if subprocess.run([*_CLONE, source, target], capture_output=True).returncode == 0:
        return
    if source.is_dir():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)
