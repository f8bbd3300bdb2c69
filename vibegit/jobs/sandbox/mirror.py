"""A home and a temporary folder of the job's own, for mechanisms that cannot lay an overlay on the user's.

The job's home is a mirror: real folders, which it can add to, that hold links to the user's files, which it cannot
change. Variables lead its tools there.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from vibegit.agents.base import State
from vibegit.jobs import folders
from vibegit.jobs.sandbox import credentials
from vibegit.jobs.sandbox.policy import Policy, is_inside, real, require_unlinked

_SMALL_FILE = 64 << 10
_LONGEST_TEMPORARY = 60  # a socket's whole path has room for about 100 bytes
_PACKAGE_VERSION = re.compile(r".+@v\d.*")  # in Go's module cache, where such a folder never changes


class Cache(NamedTuple):
    """A folder in the home that tools write to. Its mirror has `depth` levels of real folders, and is empty at 0."""

    path: str
    variable: str | None
    depth: int
    only_with: str | None = None  # without this file in the project, one level will do
    is_copied: bool = False  # for one whose files are rewritten in place


# An inner folder stands before the one that holds it, so that its own variable counts first.
CACHES = (
    Cache(".cache/uv", "UV_CACHE_DIR", depth=0),
    Cache(".cache/pip", "PIP_CACHE_DIR", depth=0),
    Cache(".cache/pypoetry", "POETRY_CACHE_DIR", depth=0),
    Cache(".cache/pnpm", None, depth=0),
    Cache(".cache/yarn", "YARN_CACHE_FOLDER", depth=0),
    Cache(".cache/node/corepack", "COREPACK_HOME", depth=3),
    Cache(".cache/go-build", "GOCACHE", depth=2, only_with="go.mod"),
    Cache(".cache", "XDG_CACHE_HOME", depth=2),
    Cache("Library/Caches/go-build", None, depth=2, only_with="go.mod"),
    Cache("Library/Caches/pip", None, depth=0),
    Cache("Library/Caches/pypoetry", None, depth=0),
    Cache("Library/pnpm/store", None, depth=0),
    Cache(".local/share/pnpm/store", None, depth=0),
    Cache(".local/share", "XDG_DATA_HOME", depth=1),
    Cache(".local/state", "XDG_STATE_HOME", depth=2),
    Cache(".config", "XDG_CONFIG_HOME", depth=1),
    Cache(".npm", "npm_config_cache", depth=0),
    Cache(".yarn", None, depth=3, only_with="yarn.lock"),
    Cache(".bun/install/cache", None, depth=0),
    Cache(".cargo/registry/index", None, depth=5, only_with="Cargo.toml", is_copied=True),
    Cache(".cargo", "CARGO_HOME", depth=4, only_with="Cargo.toml"),
    Cache("go/pkg/mod", "GOMODCACHE", depth=12, only_with="go.mod"),
    Cache("go/pkg/sumdb", None, depth=0),
    Cache("go", "GOPATH", depth=1),
    Cache(".m2", None, depth=12, only_with="pom.xml"),
    Cache(".gradle", "GRADLE_USER_HOME", depth=0),
)


def moved_caches(env: Mapping[str, str]) -> dict[Cache, Path]:
    """The caches that the user's variables have put elsewhere."""
    values = {cache: env.get(cache.variable or "", "") for cache in CACHES}
    return {cache: Path(value) for cache, value in values.items() if os.path.isabs(value) and os.pathsep not in value}


def private_home(policy: Policy, env: Mapping[str, str]) -> dict[str, str]:
    """Mirrors the home folder, once for each workplace, and returns the variables that lead there."""
    is_new = not os.path.lexists(policy.folder / ".home")
    home = policy.own(".home")
    moved = {cache: path for cache, path in moved_caches(env).items() if not is_inside(real(path), policy.writable)}
    mirror = _Mirror(policy, home, moved)
    if is_new:
        mirror.fill_home()
    mirror.renew_registry_files()
    variables = {cache.variable: str(home / cache.path) for cache in moved if cache.variable}
    if policy.agent:
        mirror.fill_agent_folder(policy.agent, env)
        if policy.agent.variable and env.get(policy.agent.variable):
            variables[policy.agent.variable] = str(home / policy.agent.folder)
    return variables | {"HOME": str(home)}


def agent_folder(policy: Policy) -> Path | None:
    if policy.agent is None:
        return None
    return policy.folder / ".home" / policy.agent.folder


def private_temporary(policy: Policy, cleanup: ExitStack) -> dict[str, str]:
    """Returns the variables that lead to the workplace's temporary folder, through a short link if need be."""
    folder = policy.own(".tmp")
    if len(os.fsencode(folder)) > _LONGEST_TEMPORARY:
        with suppress(OSError):
            link = folders.scratch_folder() / os.urandom(4).hex()
            link.symlink_to(folder)
            cleanup.callback(link.unlink, missing_ok=True)
            folder = link
    return dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"), str(folder))


def for_java(variables: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Adds the options that lead Java to the same folders, since it reads neither HOME nor TMPDIR."""
    ours = f'-Duser.home="{variables["HOME"]}" -Djava.io.tmpdir="{variables["TMPDIR"]}"'
    return {**variables, "JAVA_TOOL_OPTIONS": f"{env.get('JAVA_TOOL_OPTIONS', '')} {ours}".strip()}


class _Mirror:
    """Makes the entries of a job's home. One that is there already stays as it is."""

    def __init__(self, policy: Policy, home: Path, moved: Mapping[Cache, Path]) -> None:
        self._policy, self._home, self._moved = policy, home, moved
        self._hidden = set(policy.hidden)

    def fill_home(self) -> None:
        """Mirrors the caches, and links the shared paths. Inner folders go first, so that outer ones are real."""
        users_home = real(Path.home())
        shared = {path.relative_to(users_home) for path in self._policy.shared if users_home in path.parents}
        moved = {Path(cache.path) for cache in self._moved}
        for path in _innermost_first([*shared, *(Path(cache.path) for cache in CACHES)]):
            if shared.intersection(path.parents):
                continue  # the shared folder around it is linked as a whole
            if path in shared:
                (self._home / path).parent.mkdir(parents=True, exist_ok=True)
                (self._home / path).symlink_to(users_home / path)
            elif os.path.isdir(self._source(path)) or path in moved:
                self._fill_folder(path)

    def fill_agent_folder(self, agent: State, env: Mapping[str, str]) -> None:
        target = self._home / agent.folder
        if target.is_symlink():
            target.unlink()
        shutil.rmtree(target, ignore_errors=True)
        self._fill(agent.path(env), target, depth=2, leave_out=agent.scratch)
        for name in agent.beside:
            (self._home / name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy(Path.home() / name, self._home / name)

    def renew_registry_files(self) -> None:
        """Shows each file of registry credentials as this job may see it. The last job may have had another role."""
        for name in credentials.REGISTRY_FILES:
            source, target = real(self._source(Path(name))), self._home / name
            is_in_own_folder = real(target.parent) == target.parent and target.parent.is_dir()
            if not os.path.lexists(source) or not is_in_own_folder:
                continue
            if name in credentials.REGISTRY_LOGINS or credentials.without_credentials(source) is not None:
                target.unlink(missing_ok=True)
                if source in self._policy.substitutes:
                    target.write_bytes(self._policy.substitutes[source])
                elif source not in self._hidden:
                    target.symlink_to(source)

    def _source(self, path: Path) -> Path:
        """Where the user has what is usually at this path in their home."""
        for cache, folder in self._moved.items():
            if path.is_relative_to(cache.path):
                return folder / path.relative_to(cache.path)
        return Path.home() / path

    def _fill_folder(self, path: Path) -> None:
        """Fills one folder of the home, as the innermost cache that holds it says."""
        source, target = self._source(path), self._home / path
        cache = next((cache for cache in CACHES if path.is_relative_to(cache.path)), None)
        if cache is None or not self._is_used(cache):
            self._fill(source, target, depth=1)
        elif cache.depth == 0:
            self._fill(source, target, depth=0)
        elif cache.is_copied:
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        else:
            levels_above = len(path.relative_to(cache.path).parts)
            self._fill(source, target, max(cache.depth - levels_above, 1))

    def _is_used(self, cache: Cache) -> bool:
        if cache.only_with is None:
            return True
        patterns = (cache.only_with, f"*/{cache.only_with}", f"*/*/{cache.only_with}")
        return any(any(self._policy.checkout.glob(pattern)) for pattern in patterns)

    def _fill(self, source: Path, target: Path, depth: int, leave_out: Collection[str] = ()) -> None:
        """Mirrors a folder. The small files at its top are copied, since tools rewrite their settings and locks."""
        require_unlinked(target)
        target.mkdir(parents=True, exist_ok=True)
        source = real(source)
        if depth == 0 or is_inside(source, self._hidden):
            return
        for entry in _entries(source):
            path, copy = Path(entry.path), target / entry.name
            if os.path.lexists(copy) or any(fnmatch(entry.name, pattern) for pattern in leave_out):
                continue
            if self._is_wholly_hidden(path):
                continue
            if not _copy_if_small(entry, copy):
                _link_tree(entry, str(copy), depth - 1)

    def _is_wholly_hidden(self, path: Path) -> bool:
        return path in self._hidden and not any(path in shown.parents for shown in self._policy.shown)


def _innermost_first(paths: list[Path]) -> list[Path]:
    """The paths and all the folders above them."""
    with_parents = set(paths).union(*(path.parents for path in paths))
    return sorted(with_parents, key=lambda path: len(path.parts), reverse=True)


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _copy_if_small(entry: os.DirEntry[str], target: Path) -> bool:
    with suppress(OSError):
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _SMALL_FILE:
            shutil.copy(entry.path, target)
            return True
    return False


def _link_tree(entry: os.DirEntry[str], target: str, depth: int) -> None:
    """Makes `depth` levels of real folders, and links below those. Plain strings keep large caches quick."""
    if depth == 0 or not entry.is_dir(follow_symlinks=False) or _PACKAGE_VERSION.fullmatch(entry.name):
        os.symlink(entry.path, target)
        return
    os.mkdir(target)
    for inner in _entries(entry.path):
        _link_tree(inner, f"{target}/{inner.name}", depth - 1)
