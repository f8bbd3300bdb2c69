"""Which mechanism confines jobs on this machine."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from vibegit.git.repository import Repository
from vibegit.jobs import folders
from vibegit.jobs.sandbox import canary, launch
from vibegit.jobs.sandbox.mechanism import Mechanism
from vibegit.model.errors import Refusal
lazy from vibegit.jobs.sandbox import landlock
lazy from vibegit.jobs.sandbox.bubblewrap import Bubblewrap
lazy from vibegit.jobs.sandbox.seatbelt import Seatbelt

SETTINGS = ("auto", "bubblewrap", "landlock", "seatbelt", "off")
_NATIVE = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
# Ours, a run's under its agent's own sandbox, Codex's, and that of Claude Code.
_INSIDE_A_SANDBOX = (
    launch.CONFINED_BY, "VIBE_RUN_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME",
)  # fmt: skip
_choosing = threading.Lock()


class Choice(NamedTuple):
    """The mechanism to use, if any. `faults` say, by name, why those that were tried before it do not work."""

    mechanism: Mechanism | None
    faults: dict[str, str]


def setting(repository: Repository) -> str:
    """The mechanism that the user wants. That belongs to the machine, so no file in the repository can set it."""
    source, written = "VIBE_SANDBOX", os.environ.get("VIBE_SANDBOX")
    if not written:
        source, written = "git config vibe.sandbox", repository.settings.get("vibe.sandbox") or "auto"
    wanted = written.strip().lower()
    if wanted not in SETTINGS:
        raise Refusal("bad_sandbox", f"{source} is '{written[:60]}'", f"set it to one of {', '.join(SETTINGS)}")
    return wanted


def is_inside_a_sandbox() -> bool:
    return any(name in os.environ for name in _INSIDE_A_SANDBOX)


def choose(repository: Repository) -> Choice:
    wanted = setting(repository)
    if wanted == "off":
        return Choice(None, {})
    with _choosing:
        choice = _first_that_works(wanted)
        if choice.mechanism is None and is_inside_a_sandbox():
            return _first_that_works("auto")
        return choice


def require(repository: Repository, *, recorded: bool = False) -> Mechanism | None:
    """The mechanism, or None where jobs may go unconfined. Raises Refusal if they may not, and none works.

    Inside another sandbox they may, unless what they show is to be `recorded` in the ledger.
    """
    mechanism, faults = choose(repository)
    if mechanism or setting(repository) == "off" or (is_inside_a_sandbox() and not recorded):
        return mechanism
    raise Refusal(
        "no_sandbox",
        "no sandbox works here (" + "; ".join(f"{name}: {fault}" for name, fault in faults.items()) + ")",
        "to let jobs run with all your access: git config vibe.sandbox off",
    )


def nests(mechanism: Mechanism, *, with_proc: bool) -> bool:
    """Whether an agent's own sandbox can start inside this one. On Linux the agents use bubblewrap too."""
    program = shutil.which("bwrap")
    if mechanism.name != "bubblewrap" or program is None:
        return False
    inner = [program, "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"]
    if with_proc:
        inner += ["--proc", "/proc"]
    place = folders.scratch_folder()
    return canary.try_command(mechanism, place, [*inner, "true"]) is None


@cache
def _first_that_works(wanted: str) -> Choice:
    if wanted == "auto":
        names = _NATIVE
    elif wanted in _NATIVE:
        names = [wanted]
    else:
        return Choice(None, {wanted: "this system does not have it"})
    faults: dict[str, str] = {}
    for name in names:
        last_fault = "it is not installed"
        for mechanism in _variants(name):
            fault = canary.fault(mechanism)
            if fault is None:
                return Choice(mechanism, faults)
            last_fault = fault
        faults[name] = last_fault
    return Choice(None, faults)


def _variants(name: str) -> Iterator[Mechanism]:
    """The forms that a mechanism can take, best first."""
    if name == "seatbelt":
        yield Seatbelt()
    elif name == "landlock":
        yield landlock.Landlock(abi=landlock.version(), guards_connections=True)
        yield landlock.Landlock(abi=landlock.version(), guards_connections=False)
    elif program := shutil.which("bwrap"):
        yield Bubblewrap(program=os.path.abspath(program), overlays=True)
        yield Bubblewrap(program=os.path.abspath(program), overlays=False)
