"""Puts what a trial saw into words: which tests failed and why, and which expectations changed."""

import difflib
from collections.abc import Collection, Iterable

from vibegit.model.text import abbreviate, clip, count
from vibegit.proof.change import Change, FileChange
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import TestId

_MOST_TESTS, _OUTPUT_LINES, _DIFF_LINES, _DIFF_BYTES = 8, 12, 24, 300_000


def names(tests: Iterable[TestId], limit: int = 5) -> str:
    return abbreviate(map(str, tests), limit)


def how_it_failed(outcome: Outcome) -> str:
    if outcome.infrastructure_error:
        return outcome.infrastructure_error
    if outcome.red and outcome.red <= outcome.having("unloaded"):
        return "some tests could not be loaded"
    if outcome.red:
        return f"{count(len(outcome.red), 'test')} failed"
    return f"the verifier {outcome.killed or f'exited {outcome.exit_code}'}"


def failure(outcome: Outcome) -> str:
    """How it failed, with the details on further lines."""
    return how_it_failed(outcome) + failing_tests(outcome)


def failing_tests(outcome: Outcome) -> str:
    """Each failing test with its error; or the end of the output, where no test is to blame."""
    shown = sorted(outcome.red)
    if not shown or outcome.report is None:
        return output(outcome)
    lines = []
    for test in shown[:_MOST_TESTS]:
        case = outcome.report.cases.get(test)
        error = case.message.partition("\n")[0] if case else ""
        lines.append(clip(f"{test}: {error}" if error else str(test), 300))
    if len(shown) > _MOST_TESTS:
        lines.append(f"and {len(shown) - _MOST_TESTS} more")
    return block(lines)


def output(outcome: Outcome) -> str:
    """The last lines of the output, without the frames of a stack that follow an error."""
    lines = [line.rstrip() for line in outcome.output.splitlines() if line.strip()]
    told = [clip(line, 240) for line in lines if not (line[0].isspace() and line.lstrip().startswith("at "))]
    return block(told[-_OUTPUT_LINES:])


def block(lines: Iterable[str]) -> str:
    return "".join(f"\n  {line}" for line in lines if line)


def expectations(change: Change, first: Collection[str]) -> str:
    """The lines of verifier files that were changed or removed, starting with these files."""
    files = sorted(change.verifier, key=lambda file: (file.path not in first, not file.before))
    lines: list[str] = []
    for file in files:
        if len(lines) > _DIFF_LINES:
            break
        if file.before:
            lines += _difference(change, file)
        elif not lines:
            lines.append(f"{file.path} is new")
    if len(lines) > _DIFF_LINES:
        lines[_DIFF_LINES:] = ["…"]
    return block(lines)


def _difference(change: Change, file: FileChange) -> list[str]:
    if not file.after:
        return [f"{file.path} was deleted"]
    before, after = change.read(file.before), change.read(file.after)
    if before is None or after is None or max(len(before), len(after)) > _DIFF_BYTES:
        return [f"{file.path} was changed"]
    old, new = before.decode(errors="replace").splitlines(), after.decode(errors="replace").splitlines()
    edits = [edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    lines = []
    for _, start, end, new_start, new_end in [edit for edit in edits if edit[0] != "insert"] or edits:
        lines += [f"{file.path}:{start + 1}", *_marked("-", old[start:end]), *_marked("+", new[new_start:new_end])]
    return lines


def _marked(sign: str, lines: list[str]) -> list[str]:
    return [clip(f"{sign} {line.strip()}", 160) for line in lines if line.strip()][:6]
