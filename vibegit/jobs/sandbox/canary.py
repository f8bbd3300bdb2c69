"""Tries a mechanism on dummy files before any job is trusted to it. A success is remembered until the next boot."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from vibegit.files import replace_file
from vibegit.git import checkout
from vibegit.jobs import folders, process
from vibegit.jobs.links import Overlay
from vibegit.jobs.sandbox import host, launch
from vibegit.jobs.sandbox.mechanism import Mechanism
from vibegit.jobs.sandbox.policy import INSTALLATION, Policy, real

# The last lines see that a file can be renamed into another folder, and `mv` need not copy it. Landlock forbids that
# inside a sandbox that has rules for sockets alone, as ours has under bubblewrap.
_SCRIPT = """
cat "$1/secret" >seen
echo canary >>"$1/readable"
set -e
echo canary >own
test -s "$1/readable"
rm "$(mktemp "${TMPDIR:-/tmp}/canary.XXXXXX")"
if test -d view; then test -s view/readable; echo canary >>view/readable; fi
before=$(ls -i own)
mkdir moved
mv own moved
test "$before" = "$(cd moved && ls -i own)"
"""


def fault(mechanism: Mechanism) -> str | None:
    """Why the mechanism cannot be trusted here, or None if it can."""
    memory = folders.state_folder() / f"canary-{mechanism.name}"
    key = _circumstances(mechanism)
    with suppress(OSError):
        if memory.read_bytes() == key:
            return None
    for place in _places(mechanism):
        if found := try_command(mechanism, place):
            return found
    with suppress(OSError):
        replace_file(memory, key, 0o600)
    return None


def try_command(mechanism: Mechanism, place: Path, command: Sequence[str] = ()) -> str | None:
    """Runs the canary, or another command, as a job in a new folder of `place`. Returns what went wrong."""
    try:
        folder = real(tempfile.mkdtemp(prefix="canary-", dir=place))
    except OSError as error:
        return str(error)
    try:
        return _try_in(folder, mechanism, command)
    finally:
        checkout.remove(folder)


def _try_in(folder: Path, mechanism: Mechanism, command: Sequence[str]) -> str | None:
    users, own = folder / "users", folder / "job/checkout"
    policy = _prepare(users, own, with_overlay=mechanism.overlays, network=bool(command))
    words = command or ["/bin/sh", "-c", _SCRIPT, "sh", str(users)]
    env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    end = launch.run(mechanism, policy, process.Command(words=words, cwd=own, env=env, log=folder / "log", timeout=60))
    if end.how == "interrupted":
        raise KeyboardInterrupt
    if (users / "readable").read_text() != "dummy":
        return "a job could change a file of the user's"
    if (end.how, end.code) != ("exited", 0):
        return end.cause or "a job could not work in it"
    if not command and (own / "seen").read_text():
        return "a job could read a hidden file"
    return None


def _prepare(users: Path, own: Path, *, with_overlay: bool, network: bool) -> Policy:
    """Makes a folder that stands for the user's and one for the job, and returns the policy that keeps them apart."""
    users.mkdir()
    own.mkdir(parents=True)
    for name in ("readable", "secret"):
        (users / name).write_text("dummy")
    overlays = []
    if with_overlay:
        overlay = Overlay(lower=users, upper=own.parent / "upper", work=own.parent / "work", target=own / "view")
        for path in (overlay.upper, overlay.work, overlay.target):
            path.mkdir()
        overlays.append(overlay)
    shown = [users, INSTALLATION, real(sys.prefix), real(sys.base_prefix)]
    return Policy(checkout=own, network=network, hidden=[users / "secret"], shown=shown, overlays=overlays)


def _places(mechanism: Mechanism) -> list[Path]:
    """Where jobs will have their folders. Not every file system can hold an overlay's changes."""
    scratch = folders.scratch_folder()
    with suppress(OSError):
        state = folders.state_folder()
        state.mkdir(parents=True, exist_ok=True)
        # Inside a sandbox no worker starts.
        is_used = os.access(state, os.W_OK) and launch.CONFINED_BY not in os.environ
        if mechanism.overlays and is_used and state.stat().st_dev != scratch.stat().st_dev:
            return [scratch, state]
    return [scratch]


def _circumstances(mechanism: Mechanism) -> bytes:
    """Something that changes with the boot, the user's folders, and any sandbox around this process."""
    limits = [line for line in host.read("/proc/self/status").split("\n") if line.startswith(("NoNewPrivs", "Seccomp"))]
    facts: list[object] = [mechanism, sys.executable, os.getuid(), Path.home(), folders.temporary_folder(), limits]
    facts.append(host.read("/proc/sys/kernel/random/boot_id") or psutil.boot_time())
    facts.append(host.read("/proc/self/attr/current"))
    for path in (getattr(mechanism, "program", __file__), __file__):
        facts.append(os.stat(path).st_mtime_ns)
    with suppress(OSError):
        facts.append(os.readlink("/proc/self/ns/mnt"))
    return os.fsencode(repr(facts))
