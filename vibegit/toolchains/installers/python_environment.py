"""A Python environment of the user's: what it holds, and how to lay a private one over it."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import NamedTuple

import msgspec
from packaging.utils import canonicalize_name

from vibegit.files import head
from vibegit.jobs.job import Job, Workplace
from vibegit.toolchains.installers.manifests import parse, read_installed, table
from vibegit.toolchains.installers.python_declarations import names

_DESCRIBE = """
import sys
sys.path[:] = filter(None, sys.path)
import json, os, site
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = list(filter(os.path.isdir, user + site.getsitepackages()))  # Python warns of a missing one in a .pth file
library = os.path.basename(os.path.dirname(os.__file__))
print(json.dumps([sys.executable, sys._base_executable, sys.version_info[:2], library, sites]))
"""
_Description = tuple[str, str, tuple[int, int], str, list[str]]


class Distribution(NamedTuple):
    version: str
    metadata: Path

    @property
    def is_editable(self) -> bool:
        origin = parse(read_installed(self.metadata / "direct_url.json"), is_json=True)
        return bool(table(origin, "dir_info").get("editable"))

    def modules(self) -> list[str]:
        """The paths of its Python files, as they are imported."""
        rows = read_installed(self.metadata / "RECORD").splitlines()
        return [path for row in rows if (path := row.partition(",")[0]).endswith(".py")]

    def requires(self) -> set[str]:
        """The names that it needs without any of its extras."""
        lines = read_installed(self.metadata / "METADATA").splitlines()
        required = (line.removeprefix("Requires-Dist: ") for line in lines if line.startswith("Requires-Dist: "))
        return names(line for line in required if "extra" not in line.partition(";")[2])


def distributions(sites: list[Path]) -> dict[str, Distribution]:
    """What is installed in these site-packages folders, and in those that they add, by canonical name."""
    found: dict[str, Distribution] = {}
    for site in (*sites, *_added_by_pth_files(sites)):
        for metadata in (*site.glob("*.dist-info"), *site.glob("*-*.egg-info")):
            name, _, rest = metadata.stem.partition("-")
            distribution = Distribution(version=rest.partition("-")[0], metadata=metadata)
            found.setdefault(canonicalize_name(name), distribution)
    return found


def _added_by_pth_files(sites: list[Path]) -> list[Path]:
    added = []
    for site in sites:
        for file in site.glob("*.pth"):
            added += [Path(line) for line in read_installed(file).splitlines() if line.startswith("/")]
    return added


def is_virtual(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file()


class Interpreter(NamedTuple):
    """A Python whose packages cannot be copied: the system's, conda's, or any other that is merely on PATH."""

    executable: Path
    base: Path
    version: str
    library: str  # its folder under lib/, such as python3.15t if it is free-threaded
    sites: list[Path]

    def lay_over(self, folder: Path) -> None:
        """Makes an empty virtual environment that falls back on this interpreter's packages and programs."""
        site, programs = folder / f"lib/{self.library}/site-packages", folder / "bin"
        site.mkdir(parents=True)
        programs.mkdir()
        (folder / "pyvenv.cfg").write_text(f"home = {self.base.parent}\ninclude-system-site-packages = false\n")
        lines = (f"import site; site.addsitedir({str(outer)!r})\n{outer}\n" for outer in self.sites)
        (site / "zz-outer-environment.pth").write_text("".join(lines))
        for name in ("python", "python3", f"python{self.version}"):
            (programs / name).symlink_to(self.base)
        for script in self._scripts():
            wrapper = programs / script.name
            if not wrapper.exists():
                wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([str(programs / "python"), str(script)])} "$@"\n')
                wrapper.chmod(0o755)

    def _scripts(self) -> list[Path]:
        """The programs that start this interpreter by its path, and so would not see the layer."""
        folders = [self.executable.parent, *(site.parent.parent.parent / "bin" for site in self.sites)]
        start = os.fsencode(self.executable.with_name("python"))
        found = []
        for folder in dict.fromkeys(folders):
            found += [file for file in folder.glob("*") if file.is_file() and _is_run_by(start, file)]
        return found


def _is_run_by(interpreter: bytes, script: Path) -> bool:
    """Whether the script's `#!` line names the interpreter, or the shell lines that stand in for a long one do."""
    try:
        beginning = head(script, 512)
    except OSError:
        return False
    return beginning.startswith((b"#!" + interpreter, b"#!/bin/sh\n'''exec'")) and interpreter in beginning


def interpreter_on_path(workplace: Workplace) -> Interpreter | None:
    """Asks `python` about itself. That is a job, since files of the checkout can choose which program it is."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "python.log")
        script = 'exec "$(command -v python || command -v python3)" -E -c "$0" 2>/dev/null'
        Job(role="verifier", command=["sh", "-c", script, _DESCRIBE], workplace=workplace, log=log, timeout=60).run()
        answer = read_installed(log).strip().rpartition("\n")[2]
    try:
        executable, base, version, library, sites = msgspec.json.decode(answer, type=_Description)
    except msgspec.DecodeError:
        return None
    return Interpreter(
        executable=Path(executable),
        base=Path(base).resolve(),
        version=".".join(map(str, version)),
        library=library,
        sites=[Path(site) for site in sites],
    )
