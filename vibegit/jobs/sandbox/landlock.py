"""Landlock: the kernel's own access rules. They need no privilege and no program, but can mount nothing."""

import os
import stat
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from vibegit.jobs.launcher import kernel
from vibegit.jobs.sandbox import mirror
from vibegit.jobs.sandbox.mechanism import Confinement, GuardArguments
from vibegit.jobs.sandbox.policy import Policy, is_inside

_CREATE_RULESET, _ADD_RULE = 444, 445
_ASK_VERSION = 1
_PATH_BENEATH = 1

# The first version of Landlock that has each feature.
_MOVES, _TRUNCATION, _SCOPES, _UNIX_SOCKETS = 2, 3, 6, 9

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_UP_TO_MOVES = (1 << 14) - 1
_TRUNCATE, _CONNECT = 1 << 14, 1 << 16
_READ = _EXECUTE | _READ_FILE
_FOR_FILES = _READ | _WRITE_FILE | _TRUNCATE | _CONNECT
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1 << 0, 1 << 1

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


@cache
def version() -> int:
    """The kernel's version of Landlock, or 0 if it has none."""
    try:
        return kernel.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def abstract_socket_scope(cleanup: ExitStack) -> int | None:
    """A ruleset that only keeps a job from abstract sockets made outside it. It does not stop the job from mounting."""
    if version() < _SCOPES:
        return None
    return _ruleset(handled=0, scopes=_SCOPE_ABSTRACT_SOCKETS, cleanup=cleanup)


@dataclass(frozen=True, kw_only=True)
class Landlock:
    abi: int
    guards_connections: bool  # whether the launcher's seccomp filter can be had
    name: Literal["landlock"] = "landlock"
    overlays: bool = False

    def confine(self, policy: Policy, env: Mapping[str, str], cleanup: ExitStack) -> Confinement:
        if self.abi < _MOVES:
            raise OSError("this kernel has no Landlock, or one from before Linux 5.19")
        variables = mirror.private_home(policy, env) | mirror.private_temporary(policy, cleanup)
        handled = self._handled()
        ruleset = _ruleset(handled, self._scopes(), cleanup)
        for path, rights in _rules(policy, everything=handled & ~_MAKE_DEVICES):
            _allow(ruleset, path, rights & handled)
        return Confinement(
            env=mirror.for_java(variables, env),
            ruleset=ruleset,
            guard=self._guard(policy),
            agent_folder=mirror.agent_folder(policy),
        )

    def gaps(self) -> list[str]:
        gaps = [
            "verifiers share your loopback, so proofs queue, and a server that you start meanwhile can be reached",
            "jobs cannot write to /tmp itself, only to $TMPDIR; some package caches start empty",
            "jobs can list hidden folders, change the modes and times of your files, and share /dev/shm and /dev/pts",
        ]
        if self.guards_connections:
            gaps.append("a verifier can send UDP, and one that sets out to can get past the filter on connections")
        else:
            gaps.append("verifiers have the network")
        if not self.guards_connections and self.abi < _UNIX_SOCKETS:
            gaps.append("jobs can reach your SSH agent, container daemon and other unix sockets")
        if self.abi < _SCOPES:
            gaps.append("jobs can send signals to your processes")
        if self.abi < _TRUNCATION:
            gaps.append("jobs can truncate your files")
        return gaps

    def _handled(self) -> int:
        rights = _UP_TO_MOVES
        if self.abi >= _TRUNCATION:
            rights |= _TRUNCATE
        if self.abi >= _UNIX_SOCKETS:
            rights |= _CONNECT
        return rights

    def _scopes(self) -> int:
        if self.abi < _SCOPES:
            return 0
        return _SCOPE_ABSTRACT_SOCKETS | _SCOPE_SIGNALS

    def _guard(self, policy: Policy) -> GuardArguments | None:
        """The arguments for the launcher's `Guard`, or None if it cannot be had or has nothing to decide."""
        unix_folders = None
        if self.abi < _UNIX_SOCKETS:
            unix_folders = [str(path) for path in (policy.folder, *policy.sockets)]
        if not self.guards_connections or (policy.network and unix_folders is None):
            return None
        return GuardArguments(offline=not policy.network, unix_folders=unix_folders)


def _rules(policy: Policy, everything: int) -> Iterator[tuple[str, int]]:
    hidden = [*policy.hidden, Path("/dev")]  # root could read any file through its disk
    write = everything & ~_CONNECT
    yield "/", _READ_FOLDER
    for shown in (Path("/"), *policy.shown):
        yield from ((path, _READ) for path in _around(shown, hidden))
    for shared in policy.shared:
        yield from ((path, write) for path in _around(shared, hidden))
    yield from ((f"/dev/{name}", write) for name in _DEVICES)
    yield from ((str(path), _CONNECT) for path in policy.sockets)
    yield str(policy.folder), everything


def _around(path: Path, hidden: Sequence[Path]) -> Iterator[str]:
    """The paths that make up `path` without the hidden ones in it. Landlock cannot deny inside what it allows."""
    inside = [each for each in hidden if each != path and is_inside(each, [path])]
    if not inside:
        yield str(path)
        return
    on_the_way = {each.parts[len(path.parts)] for each in inside}
    with suppress(OSError):
        for name in os.listdir(path):
            if name not in on_the_way:
                yield os.path.join(path, name)
    for name in on_the_way:
        if path / name not in inside:
            yield from _around(path / name, inside)


def _ruleset(handled: int, scopes: int, cleanup: ExitStack) -> int:
    attributes = struct.pack("QQQ", handled, 0, scopes)
    descriptor = kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    cleanup.callback(os.close, descriptor)
    return descriptor


def _allow(ruleset: int, path: str, rights: int) -> None:
    """Adds one rule. A link is not followed: what it leads to has a rule of its own, or is hidden."""
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FOR_FILES
        if rights:
            kernel.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)
