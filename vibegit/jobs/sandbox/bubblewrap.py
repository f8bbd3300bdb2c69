"""bubblewrap: each job gets its own view of the files, its own processes and, for a verifier, its own network."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from vibegit.jobs import folders
from vibegit.jobs.links import Overlay
from vibegit.jobs.sandbox import host, landlock, mirror
from vibegit.jobs.sandbox.mechanism import Confinement
from vibegit.jobs.sandbox.policy import Policy, is_inside, real, require_unlinked

_TMP = real("/tmp")
_RUN = Path("/run")  # where services keep their sockets
_NEEDED_IN_RUN = ("current-system", "booted-system", "opengl-driver", "wrappers", "media")
_MOST_TEMPORARY_ENTRIES = 20  # each is a mount, and bubblewrap takes longer for each than for the one before


class _Mount(NamedTuple):
    target: Path
    options: tuple[str | Path, ...]
    shows_sockets: bool = False  # an overlay does not, while even a read-only bind does


@dataclass(frozen=True, kw_only=True)
class Bubblewrap:
    program: str
    overlays: bool
    name: Literal["bubblewrap"] = "bubblewrap"

    def confine(self, policy: Policy, env: Mapping[str, str], cleanup: ExitStack) -> Confinement:
        view = _View(policy, env, cleanup, overlays=self.overlays)
        command = [self.program, "--unshare-pid", "--unshare-ipc", "--new-session", "--chdir", "/"]
        if not policy.network:
            command.append("--unshare-net")
        if host.overlays_are_exclusive():
            command.append("--as-pid-1")  # so that bubblewrap exits only once they are unmounted
        for mount in view.mounts():
            command += map(str, (*mount.options, mount.target))
        return Confinement(
            prefix=command,
            env=view.variables,
            ruleset=landlock.abstract_socket_scope(cleanup) if policy.network else None,
            agent_folder=view.agent_folder,
        )

    def gaps(self) -> list[str]:
        gaps = []
        if not self.overlays:
            gaps.append("without overlays, dependency folders are copied, and some package caches start empty")
            gaps.append("of /tmp, jobs see only the newest entries, and those that a variable names")
        with ExitStack() as cleanup:
            if landlock.abstract_socket_scope(cleanup) is None:
                gaps.append("jobs that have the network can reach abstract unix sockets, such as X11's")
        return gaps


class _View:
    """The mounts that make up one job's files."""

    def __init__(self, policy: Policy, env: Mapping[str, str], cleanup: ExitStack, *, overlays: bool) -> None:
        self._policy, self._env, self._cleanup = policy, env, cleanup
        self._substitutes: dict[bytes, str] = {}
        self.variables: dict[str, str] = {}
        self._layers: list[Overlay] = []
        if overlays:
            self._layers = [self._layer(folder) for folder in self._folders_to_overlay()]
        if self._is_writable(real(Path.home())):
            self.agent_folder = self._agent_layer()
        else:
            self.variables |= mirror.private_home(policy, env)
            self.agent_folder = mirror.agent_folder(policy)
        if not self._is_writable(_TMP) or not self._is_writable(folders.temporary_folder()):
            self.variables["TMPDIR"] = str(_TMP / ".own")  # the user's entries in /tmp may be in a tool's way

    def mounts(self) -> list[_Mount]:
        """All the mounts, outer paths first. Of two on one path, the later one counts."""
        policy = self._policy
        mounts = [*self._system(), *self._temporary(), *map(self._overlay, self._layers)]
        layered = {layer.target for layer in self._layers}  # a repository may be the home folder itself
        mounts += [_read_only(path) for path in policy.shown if path not in layered]
        mounts += map(self._hide, policy.hidden)
        mounts += [_writable(path) for path in policy.writable]
        mounts += map(self._overlay, policy.overlays)
        mounts.sort(key=_depth)
        for socket in host.unix_sockets(self._env):
            if _shows_socket(mounts, socket) and not is_inside(socket, [policy.folder, *policy.sockets]):
                mounts.append(_Mount(socket, ("--ro-bind", os.devnull)))
        return mounts + [_read_only(path) for path in policy.sockets]

    def _folders_to_overlay(self) -> list[Path]:
        """The home, the temporary folders, and the caches outside those. An overlay cannot show mounts beneath it."""
        home = Path.home()
        wanted = [home, _TMP, Path("/var/tmp"), folders.temporary_folder(), *mirror.moved_caches(self._env).values()]
        wanted += [home / cache.path for cache in mirror.CACHES]
        if self._policy.agent:
            wanted.append(self._policy.agent.path(self._env))
        holding_mounts = {parent for point in host.mount_points() for parent in point.parents}
        chosen: list[Path] = []
        for folder in sorted({real(path) for path in wanted if os.path.isdir(path)}):
            if folder not in holding_mounts and not is_inside(folder, [*chosen, *self._policy.writable]):
                chosen.append(folder)
        return chosen

    def _layer(self, folder: Path) -> Overlay:
        name = ".layers/" + hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
        upper = self._policy.own(f"{name}/upper")
        upper.chmod(folder.stat().st_mode | 0o700)
        return Overlay(lower=folder, upper=upper, work=self._policy.own(f"{name}/work"), target=folder)

    def _is_writable(self, folder: Path) -> bool:
        return is_inside(folder, [*self._policy.shared, *(layer.target for layer in self._layers)])

    def _agent_layer(self) -> Path | None:
        if self._policy.agent is None:
            return None
        folder = real(self._policy.agent.path(self._env))
        for layer in self._layers:
            if is_inside(folder, [layer.lower]) and not is_inside(folder, self._policy.shared):
                return layer.upper / folder.relative_to(layer.lower)
        return None

    def _system(self) -> Iterator[_Mount]:
        yield _Mount(Path("/"), ("--ro-bind", "/"), shows_sockets=True)
        yield _Mount(Path("/dev"), ("--dev",))
        yield _Mount(Path("/proc"), ("--proc",))
        if not _RUN.is_dir():
            return
        yield _Mount(_RUN, ("--tmpfs",))
        runtime = Path(self._env.get("XDG_RUNTIME_DIR", "/"))
        if _RUN in runtime.parents:
            yield _Mount(runtime, ("--dir",))
        needed = [real("/etc/resolv.conf"), *(_RUN / name for name in _NEEDED_IN_RUN)]
        needed += map(Path, self._env.get("PATH", "").split(os.pathsep))  # version managers keep links there
        kept: list[Path] = []
        for path in needed:
            if _RUN in path.parents and os.path.exists(path) and not is_inside(path, kept):
                kept.append(path)
                yield _kept_in_run(path)

    def _temporary(self) -> Iterator[_Mount]:
        """The mounts for /tmp where no overlay covers it: a folder of the job's, with the user's newest entries."""
        if "TMPDIR" not in self.variables:
            return
        self._policy.own(".tmp/.own")
        if self._is_writable(_TMP):
            yield _Mount(_TMP / ".own", ("--bind", self._policy.own(".tmp/.own")))
            return
        yield _Mount(_TMP, ("--bind", self._policy.own(".tmp")))
        named = (Path(path) for value in self._env.values() for path in value.split(os.pathsep))
        entries = [_TMP / path.parts[len(_TMP.parts)] for path in named if _TMP in path.parents]
        entries += host.newest_entries(_TMP, _MOST_TEMPORARY_ENTRIES)
        for entry in dict.fromkeys(entries):
            if entry.name != ".own" and entry not in self._policy.hidden:
                yield _read_only(entry)

    def _overlay(self, overlay: Overlay) -> _Mount:
        for path in (overlay.upper, overlay.work, overlay.target):
            require_unlinked(path)
        return _Mount(overlay.target, ("--overlay-src", overlay.lower, "--overlay", overlay.upper, overlay.work))

    def _hide(self, path: Path) -> _Mount:
        if path == folders.scratch_container():  # a worker's own `check` needs it, and on a disk
            return _Mount(path, ("--bind", self._policy.own(".scratch")))
        if path.is_dir():
            return _Mount(path, ("--tmpfs",))
        return _Mount(path, ("--ro-bind", self._substitute(self._policy.substitutes.get(path, b""))))

    def _substitute(self, content: bytes) -> str:
        """A file to show in place of a hidden one. Over a file without a name, no inner sandbox could mount."""
        if content not in self._substitutes:
            descriptor, name = tempfile.mkstemp(dir=folders.scratch_folder())
            self._cleanup.callback(os.unlink, name)
            with open(descriptor, "wb") as file:
                file.write(content)
            self._substitutes[content] = name
        return self._substitutes[content]


def _depth(mount: _Mount) -> int:
    return len(mount.target.parts)


def _read_only(path: Path) -> _Mount:
    return _Mount(path, ("--ro-bind-try", path), shows_sockets=True)


def _kept_in_run(path: Path) -> _Mount:
    """Puts a path back into the emptied /run. One that leads out of /run comes back as a link."""
    if _RUN in real(path).parents:
        return _read_only(path)
    return _Mount(path, ("--symlink", real(path)))


def _writable(path: Path) -> _Mount:
    option = "--dev-bind" if is_inside(path, [Path("/dev")]) else "--bind"
    return _Mount(path, (option, path), shows_sockets=True)


def _shows_socket(mounts: list[_Mount], socket: Path) -> bool:
    above = [mount for mount in mounts if is_inside(socket, [mount.target])]
    return above[-1].shows_sockets
