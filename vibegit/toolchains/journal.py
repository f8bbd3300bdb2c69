"""How the proof talks to test runners, through a folder that `$VIBE_TESTS` names.

Each runner is given a hook, which works wherever in the command the runner is started. The hook reads `request.json`:

    {"checkout": the top of the checkout,
     "chosen": null, or [[file, name], …] where an empty name means the whole file,
     "list_only": bool, "stop_at_failure": bool,
     "leave_out": null, or a regular expression that is matched at the start of each id and alias of a test,
     "known_failures": the same tests as the contract writes them, for a runner that cannot use the expression}

For each start of its runner, the hook writes one file `*.jsonl`, named so that earlier ones sort first. It holds
one object on each line, flushed at once:

    {"type": "start", "runner": name, "command": [word, …], "folder": working directory, "env": {…}}
    {"type": "case", "file": …, "name": …, "result": …, "message": …, "family": …, "aliases": […]}
    {"type": "files", "paths": [files that it took tests, set-up or settings from]}
    {"type": "end", "passed": whether the runner itself found nothing wrong}

`start` holds what starts the runner again just as it was started, hook included. `end` is written only if every test
that was asked for had its turn, or a failure stopped the run. A test that is left out or not chosen is not reported.
A runner that a test starts is not reported either, so the hook hides `$VIBE_TESTS` from the tests' own processes.
"""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import msgspec

from vibegit.toolchains.results import BrokenResults, Case, Report, Request, Result, TestId, TestStep

VARIABLE = "VIBE_TESTS"
LIMIT = 64 << 20  # bytes of results from one run of a command

_COLOUR = re.compile(r"(?:\x1b|#x1B)\[[0-9;?]*[A-Za-z]")
_BEST_TO_WORST = get_args(Result)


class RequestFile(msgspec.Struct):
    checkout: str
    chosen: list[TestId] | None
    list_only: bool
    stop_at_failure: bool
    leave_out: str | None
    known_failures: tuple[str, ...] = ()


class Started(msgspec.Struct, tag="start"):
    runner: str
    command: tuple[str, ...]
    folder: str
    env: dict[str, str]


class Tested(msgspec.Struct, tag="case", omit_defaults=True):
    file: str
    name: str
    result: Result
    message: str = ""
    family: str = ""
    aliases: tuple[str, ...] = ()


class Used(msgspec.Struct, tag="files"):
    paths: list[str]


class Ended(msgspec.Struct, tag="end"):
    passed: bool


Line = Started | Tested | Used | Ended
_LINE: msgspec.json.Decoder[Line] = msgspec.json.Decoder(Line)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def known_failure_pattern(known_failures: Iterable[str]) -> str | None:
    """Matches the start of their ids, whether written as `tests.test_a::test_b` or as `tests/test_a.py::test_b`."""
    between = r"(?:\.py::|::|[/.])"
    names = (re.split(between, test.removesuffix(".py")) for test in known_failures)
    return "|".join(between.join(map(re.escape, name)) + r"(?:$|[\[./]|::)" for name in names) or None


def is_known(test: TestId, case: Case, known_failures: Iterable[str]) -> bool:
    """Whether the test is one of the known failures, by its id or by an alias."""
    pattern = known_failure_pattern(known_failures)
    return pattern is not None and any(re.match(pattern, name) for name in (str(test), *case.aliases))


def begin(folder: Path, checkout: Path, request: Request) -> None:
    """Empties the folder, and leaves the request in it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    written = RequestFile(
        checkout=str(checkout),
        chosen=None if request.chosen is None else sorted(request.chosen),
        list_only=request.list_only,
        stop_at_failure=request.stop_at_failure,
        leave_out=known_failure_pattern(request.known_failures),
        known_failures=request.known_failures,
    )
    (folder / "request.json").write_bytes(msgspec.json.encode(written))


def read(folder: Path) -> Report:
    """Gathers what the hooks wrote. Raises BrokenResults."""
    files, report = sorted(folder.glob("*.jsonl")), Report()
    require_plain(files)
    for file in files:
        whole_lines = file.read_bytes().rpartition(b"\n")[0]  # a runner that was killed may leave half a line
        try:
            _add_step(report, _LINE.decode_lines(whole_lines))
        except (ValueError, RecursionError) as error:
            raise BrokenResults(f"{file.name} is damaged: {error}") from None
    return report


def require_plain(files: list[Path]) -> None:
    """Refuses what cannot be read quickly and safely, since the code under test could have put anything there."""
    if any(file.is_symlink() or not file.is_file() for file in files):
        raise BrokenResults("they are not plain files")
    if sum(file.stat().st_size for file in files) > LIMIT:
        raise BrokenResults(f"they are over {LIMIT >> 20} MB")


def add_case(report: Report, test: TestId, case: Case) -> None:
    """Adds a case to the report. Of two with one id, the worse stands."""
    earlier = report.cases.get(test)
    if earlier and _BEST_TO_WORST.index(case.result) <= _BEST_TO_WORST.index(earlier.result):
        return
    if case.message:
        case = case._replace(message=without_colour(case.message).strip()[:1000])
    report.cases[test] = case


def _add_step(report: Report, lines: list[Line]) -> None:
    if not lines or not isinstance(start := lines[0], Started):
        raise ValueError("it does not say which runner wrote it")
    step, passed = len(report.steps), None
    for line in lines:
        match line:
            case Tested():
                case = Case(line.result, message=line.message, family=line.family, step=step, aliases=line.aliases)
                add_case(report, TestId(line.file, line.name), case)
            case Used():
                report.verifier_files.update(line.paths)
            case Ended():
                passed = line.passed
    report.steps.append(
        TestStep(runner=start.runner, command=start.command, folder=start.folder, env=start.env, passed=passed)
    )
    if passed is None:
        report.cut_short = True
