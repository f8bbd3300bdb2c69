"""Starts a job's command, waits for it, ends all that it left behind, and reports how it ended.

bubblewrap alone would report a fatal signal as an exit code, and a missing program as a failure. Landlock alone would
let a process that has left its parent, its session and its environment live on.

The report is lines of text: `started`, and then `exited CODE` or `failed CAUSE`.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` adds only enums, and a quarter of the start-up
import marshal
import os
import sys
import time

from vibegit.jobs.launcher import kernel
lazy from vibegit.jobs.launcher.connections import Guard
lazy from vibegit.jobs.sandbox.mechanism import GuardArguments

GRACE_SECONDS = 3
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Plan:
    """What to start, and what to take away from it first."""

    command: list[str]
    cwd: str
    env: dict[str, str]
    ruleset: int | None  # the descriptor of a Landlock ruleset
    guard: GuardArguments | None


def main(plan_descriptor: int, report: int) -> None:
    plan = Plan()
    with open(plan_descriptor, "rb") as file:
        vars(plan).update(marshal.loads(file.read()))
    os.set_inheritable(report, False)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # the command gets them too, and this process must outlast it
    os.write(report, b"started\n")
    try:
        child = _start(plan, report)
    except OSError as error:
        _fail(report, "the sandbox", error)
    code = _wait_for(child)
    _end_the_rest()
    os.write(report, f"exited {code}\n".encode())
    os._exit(0)


def _start(plan: Plan, report: int) -> int:
    guard = None
    if sys.platform == "linux":
        kernel.adopt_orphans()
        _copy_stdin()
    if plan.guard:
        guard = Guard(**plan.guard)
    child = os.fork()
    if child == 0:
        _become_command(plan, report)
    if guard:
        guard.start(child)
    return child


def _copy_stdin() -> None:
    """Replaces stdin with a copy in memory. /dev/stdin would otherwise lead to a file of the user's."""
    if size := os.fstat(0).st_size:
        copy = kernel.file_in_memory()
        os.pwrite(copy, os.read(0, size), 0)
        os.dup2(copy, 0)


def _become_command(plan: Plan, report: int) -> None:
    try:
        if sys.platform == "linux":
            kernel.drop_privileges(plan.ruleset)
        for number in (*_STOP_SIGNALS, signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores the last two
            signal.signal(number, signal.SIG_DFL)
        os.chdir(plan.cwd)
        os.execvpe(plan.command[0], plan.command, plan.env)
    except (OSError, ValueError) as error:
        _fail(report, plan.command[0], error)


def _fail(report: int, subject: str, error: Exception) -> None:
    cause = f"{subject}: {getattr(error, 'strerror', error)}".replace("\n", " ")
    os.write(report, f"failed {cause[:1000]}\n".encode(errors="replace"))
    os._exit(127)


def _wait_for(child: int) -> int:
    """Waits for the command, and meanwhile buries the orphans that end. A negative code is a signal."""
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def _end_the_rest() -> None:
    """Asks what is left to stop, and after the grace kills it until nothing is."""
    if not _has_children() or not kernel.proc_is_ours():
        return
    _signal_descendants(signal.SIGTERM)
    until = time.monotonic() + GRACE_SECONDS
    while _has_children():
        if time.monotonic() > until:
            _signal_descendants(signal.SIGKILL)
        time.sleep(0.005)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _signal_descendants(number: int) -> None:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except OSError, IndexError:
            continue
        children.setdefault(parent, []).append(int(name))
    waiting = children.pop(os.getpid(), [])
    while waiting:
        pid = waiting.pop()
        waiting += children.pop(pid, [])
        try:
            os.kill(pid, number)
        except OSError:
            continue
