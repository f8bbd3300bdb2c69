"""Runs one command under one mechanism, through the launcher."""

import marshal
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from vibegit.files import tail
from vibegit.jobs import process
from vibegit.jobs.environment import LAUNCHERS
from vibegit.jobs.process_tree import marked
from vibegit.jobs.sandbox.logins import Logins
from vibegit.jobs.sandbox.mechanism import Confinement, Mechanism
from vibegit.jobs.sandbox.policy import INSTALLATION, Policy

CONFINED_BY = "VIBE_CONFINED_BY"

_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from vibegit.jobs.launcher.main import main; main(int(sys.argv[2]), int(sys.argv[3]))"
)
_FOR_THE_LAUNCHER = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_TRIES = 2  # a socket or a file that was to be covered may vanish at that moment


class _NotStarted(Exception):
    """The sandbox failed before the command could start."""


def run(mechanism: Mechanism, policy: Policy, command: process.Command) -> process.Exit:
    """Runs a command under the policy. One that cannot be confined is not started, and ends as `launch_failed`."""
    for _ in range(_TRIES):
        try:
            with ExitStack() as cleanup:
                end = _run(mechanism, policy, command, cleanup)
            break
        except _NotStarted as error:
            end = process.Exit("launch_failed", None, 0, f"the sandbox could not be set up: {error}")
    if policy.checkout.is_symlink():
        policy.checkout.unlink()  # whoever reads or cleans the checkout next would follow it
    return end._replace(sandbox=mechanism.name)


def _run(mechanism: Mechanism, policy: Policy, command: process.Command, cleanup: ExitStack) -> process.Exit:
    try:
        confinement = mechanism.confine(policy, command.env, cleanup)
        should_stop = _exchanging_logins(policy, confinement, command, cleanup)
    except OSError as error:
        raise _NotStarted(error) from None
    env = {**command.env, **confinement.env, **marked(command.mark), CONFINED_BY: mechanism.name}
    plan = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    instructions = {
        "command": [os.fspath(word) for word in command.words],
        "cwd": str(policy.checkout),
        "env": env,
        "ruleset": confinement.ruleset,
        "guard": confinement.guard,
    }
    plan.write(marshal.dumps(instructions))
    plan.seek(0)
    report, reporting = os.pipe()
    cleanup.callback(os.close, report)
    cleanup.callback(os.close, reporting)
    os.set_blocking(report, False)

    descriptors = [plan.fileno(), reporting]
    if confinement.ruleset is not None:
        descriptors.append(confinement.ruleset)
    launcher = [sys.executable, "-I", "-S", "-c", _START, str(INSTALLATION.parent), str(plan.fileno()), str(reporting)]
    own_env = {name: os.environ[name] for name in _FOR_THE_LAUNCHER if name in os.environ}
    end = process.run(
        replace(
            command,
            words=[*confinement.prefix, *launcher],
            cwd=Path("/"),
            env=own_env | {LAUNCHERS: env.get(LAUNCHERS, "")},
            descriptors=descriptors,
            should_stop=should_stop,
        )
    )
    return _as_reported(end, _read_report(report), command.log)


def _exchanging_logins(
    policy: Policy, confinement: Confinement, command: process.Command, cleanup: ExitStack
) -> Callable[[float], bool]:
    """The command's `should_stop`, which now also keeps the agent's login fresh."""
    if policy.agent is None or confinement.agent_folder is None:
        return command.should_stop
    logins = Logins(policy.agent.path(command.env), confinement.agent_folder, policy.agent.logins, cleanup)

    def tick(seconds: float) -> bool:
        logins.exchange()
        return command.should_stop(seconds)

    return tick


def _read_report(descriptor: int) -> dict[str, str]:
    try:
        lines = os.read(descriptor, 1 << 16).decode(errors="replace").splitlines()
    except BlockingIOError:
        return {}
    return {word: rest for word, _, rest in (line.partition(" ") for line in lines)}


def _as_reported(end: process.Exit, report: dict[str, str], log: Path) -> process.Exit:
    if "failed" in report:
        return process.Exit("launch_failed", None, end.seconds, report["failed"])
    if report.get("exited", "").removeprefix("-").isdecimal():
        return end._replace(code=int(report["exited"]))
    if "started" in report or end.how != "exited":
        return end
    raise _NotStarted(tail(log, 1000).decode(errors="replace").strip().rpartition("\n")[2])
