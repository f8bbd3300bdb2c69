"""The stand-in for `go test`.

It runs the real one with `-json`. `-run` and `-skip` apply to every package alike, so where packages need different
ones, a script given to `-exec` adds them to each test program by its folder.
"""

import re
import shlex
import shutil

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.stand_ins import go_command
from vibegit.toolchains.runners.stand_ins.go_command import Command, pattern_for
from vibegit.toolchains.runners.stand_ins.go_events import Events, Form
from vibegit.toolchains.runners.stand_ins.go_packages import Package, list_packages
from vibegit.toolchains.runners.stand_ins.options import Options
from vibegit.toolchains.runners.stand_ins.process import Process
from vibegit.toolchains.runners.stand_ins.step import Step

_READ_HERE = ("run", "skip", "exec", "json", "v", "failfast")
_NOT_WHEN_CHOOSING = ("cover", "covermode", "coverpkg", "coverprofile", "bench", "fuzz", "failfast", "vet")
_LONGEST_PATTERN = 100_000  # Linux refuses an argument of 128 kB

Plan = dict[Package, set[str] | None]  # the tests and subtests to run in each package; None for all


def main(step: Step) -> int:
    command = go_command.parse(step.arguments)
    if command is None:
        step.hand_over()
    packages = list_packages(step, command)
    if not packages:
        step.hand_over()
    step.start("go_test")
    command = _with_goflags(step, command)
    packages = [package for package in packages if _is_wanted(step, package)]
    step.used(file for package in packages for file in package.test_files)
    if step.request.list_only:
        _list(step, command, packages)
        step.end(passed=True)
        return 0
    if step.chosen is None:
        return _run(step, command, dict.fromkeys(packages))
    command = command._replace(flags=command.flags.without(*_NOT_WHEN_CHOOSING))
    return _run(step, command, {package: _chosen_in(step, package) for package in packages})


def _with_goflags(step: Step, command: Command) -> Command:
    """Moves the flags that matter here from $GOFLAGS to the command."""
    words = re.findall(r"""'[^']*'|"[^"]*"|\S+""", step.env.get("GOFLAGS", ""))
    moved = go_command.read_flags([word.strip("'\"") for word in words]).flags.only(*_READ_HERE)
    if moved:
        step.env["GOFLAGS"] = " ".join(word for word in words if word.strip("'\"") not in moved.words())
    return command._replace(flags=Options((*moved, *command.flags)))


def _is_wanted(step: Step, package: Package) -> bool:
    files = package.test_files or [package.root]
    return any(step.has_chosen_in(file) and not step.is_left_out(TestId(file), package.import_path) for file in files)


def _list(step: Step, command: Command, packages: list[Package]) -> None:
    run, skip = command.flags.last("run"), command.flags.last("skip")
    for package in packages:
        left_out = _left_out(step, package)
        for name in package.tests:
            test = package.id_of(name)
            if step.is_chosen(test) and name not in left_out and go_command.is_let_through(name, run=run, skip=skip):
                step.report(test, "listed", aliases=(package.alias_of(name),))


def _chosen_in(step: Step, package: Package) -> set[str]:
    """The names of a package's chosen tests and subtests.

    The package is built even if there are none, since a chosen file may be too broken to show its tests.
    """
    whole = {name for name in package.tests if step.is_chosen(package.id_of(name))}
    named = {test.name for test in step.chosen or () if test.name and test.file in package.test_files}
    return whole | {name for name in named if name.partition("/")[0] not in whole}


def _left_out(step: Step, package: Package) -> set[str]:
    """The known failures of a package. Subtests cannot be listed, so their names are taken from the request."""
    if step.request.leave_out is None:
        return set()
    written = (name.partition("::")[2] for name in step.request.known_failures)
    names = {*package.tests, *filter(None, written)}
    return {name for name in names if step.is_left_out(package.id_of(name), package.alias_of(name))}


def _run(step: Step, command: Command, plan: Plan) -> int:
    """Runs the plan, and again for the chosen tests that a panic or an exit robbed of their turn."""
    exit_code = 0
    cut_short = False
    while plan:
        events = Events(step, plan, _form(command))
        process = Process(_words(step, command, plan), step.env)
        for line in process.lines():
            events.read(line)
        code = process.exit_code()
        if code and not (step.request.stop_at_failure or command.is_on("failfast")):
            events.report_unheard()
        exit_code = exit_code or code
        cut_short = cut_short or events.cut_short
        if step.request.stop_at_failure:
            break
        plan = _still_to_run(plan, events)
    if not cut_short:
        step.end(passed=exit_code == 0)
    return exit_code


def _still_to_run(plan: Plan, events: Events) -> Plan:
    remaining: Plan = {}
    for package, names in plan.items():
        finished = events.finished_before_dying(package)
        if names and names & finished and names - finished:
            remaining[package] = names - finished
    return remaining


def _form(command: Command) -> Form:
    if command.is_on("json"):
        return "json"
    return "verbose" if command.is_on("v") else "brief"


def _words(step: Step, command: Command, plan: Plan) -> list[str]:
    flags = command.flags.without("C", "json", "v")
    packages = command.packages
    added = ["-json"]
    if not flags.has("count"):
        added.append("-count=1")  # never a cached result
    if step.chosen is not None:
        added.append("-vet=off")
    if step.request.stop_at_failure:
        added.append("-failfast")
    if not step.wants_every_test:
        flags = flags.without("skip", "exec")
        added.append(f"-exec={_exec_script(step, command, plan)}")
        if packages and not packages[0].endswith(".go"):  # a list of files has no import path
            packages = [package.import_path for package in plan]
    return [step.program, "test", *command.flags.only("C").words(), *flags.words(), *added, *packages, *command.rest]


def _filters(step: Step, command: Command, package: Package, names: set[str] | None) -> list[str]:
    """The arguments that have a package's test program run these tests, and no known failure.

    The user's own `-run` stays in force, so beside it tests are chosen by skipping the others.
    """
    skipped = _left_out(step, package)
    filters = []
    if names is not None and command.flags.last("run"):
        skipped |= set(package.tests) - {name.partition("/")[0] for name in names}
    elif names is not None:
        run = pattern_for(names) or "^$"
        if len(run) < _LONGEST_PATTERN:
            filters.append(f"-test.run={run}")
    subtests = {name for name in skipped if "/" in name}
    patterns = (pattern_for(skipped - subtests), command.flags.last("skip"), pattern_for(subtests))
    if skip := "|".join(filter(None, patterns)):
        filters.append(f"-test.skip={skip}")
    return filters


def _exec_script(step: Step, command: Command, plan: Plan) -> str:
    """Writes the script that gives each test program its filters. Returns the value for `-exec`."""
    launcher = shlex.split(command.flags.last("exec"))
    default = f"go_{step.env.get('GOOS')}_{step.env.get('GOARCH')}_exec"  # what go starts another system's tests with
    if not launcher and shutil.which(default):
        launcher = [default]
    lines = ["program=$1", "shift"]
    for package, names in plan.items():
        added = _filters(step, command, package, names)
        lines.append(f'[ . -ef {shlex.quote(package.folder)} ] && set -- {shlex.join(added)} "$@"')
    lines.append(f'exec {shlex.join(launcher)} "$program" "$@"')
    script = step.write_script(".sh", lines)
    return f'/bin/sh "{script}"'
