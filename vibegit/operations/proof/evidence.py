"""Puts what a cell saw into words: which tests, which files, before and after."""

import difflib
import re
import shlex
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from vibegit.git.repository import Repository
from vibegit.model.text import abbreviate, clip, count
from vibegit.operations.proof.cell import Outcome
from vibegit.operations.proof.split import Change, Split

_CACHES = re.compile(
    r"__pycache__|_cache\b|\.pyc$|\.egg-info|\.DS_Store|\.coverage|\.hypothesis|^\.(?:tox|nox|idea|vscode)/"
)
_DIFF_LINES, _DIFF_BYTES = 24, 300_000


def failures(outcome: Outcome, tests: Collection[str] | None = None) -> str:
    """The failing tests, each with its first line, or the end of the output where there are no per-test results."""
    names = sorted(outcome.red if tests is None else tests)
    if not names or not outcome.results:
        return output(outcome)
    said = outcome.results.messages
    lines = [clip(f"{test}: {said[test].splitlines()[0]}" if said.get(test) else test, 240) for test in names[:8]]
    return _block([*lines, f"and {len(names) - 8} more"] if len(names) > 8 else lines)


def output(outcome: Outcome) -> str:
    lines = [
        clip(line.rstrip(), 240) for line in outcome.output.splitlines() if line.strip() and "xml file:" not in line
    ]
    return _block(lines[-8:])


def _block(lines: Collection[str]) -> str:
    return "".join(f"\n  {line}" for line in lines)


def how_it_failed(outcome: Outcome) -> str:
    if outcome.red and outcome.red <= outcome.named("unloaded"):
        return "some tests could not be loaded"
    if outcome.red:
        return f"{count(len(outcome.red), 'test')} failed"
    return f"the verifier {outcome.killed or f'exited {outcome.exit_code}'}"


class Lacking(NamedTuple):
    """`likely` are the paths that the failure points at."""

    text: str = ""
    likely: tuple[str, ...] = ()

    @property
    def options(self) -> str:
        return " ".join(f"--link {shlex.quote(path)}" for path in self.likely)


def lacking(repository: Repository, outcome: Outcome) -> Lacking:
    """The ignored files of the user's checkout that the cell did not have."""
    if repository.top is None:
        return Lacking()
    listed = repository.git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = [path.rstrip("/") for path in listed if not _CACHES.search(path) and not _only_caches(path, listed)]
    paths = [path for path in paths if path not in outcome.terms.link]
    said = outcome.output + " ".join(outcome.results.messages.values() if outcome.results else ())
    named = [path for path in paths if re.search(rf"(?<!\w){re.escape(PurePosixPath(path).stem)}(?!\w)", said)]
    likely = named or [path for path in paths if PurePosixPath(path).name in (".venv", "venv", "node_modules")]
    text = (
        f"\nignored files that your checkout has and the clean one lacks: {abbreviate(likely or paths)}"
        if paths
        else ""
    )
    return Lacking(text, tuple(likely[:5]))


def _only_caches(path: str, listed: list[str]) -> bool:
    """git lists a folder that holds nothing but ignored files, and those files too."""
    return path.endswith("/") and any(other != path and other.startswith(path) for other in listed)


def expectations(split: Split, tests: Collection[str]) -> str:
    """The lines of verifier files that were changed or removed, starting with the files that hold these tests."""
    names = " ".join(tests)
    changes = sorted(
        split.verifier, key=lambda change: (PurePosixPath(change.path).stem not in names, not change.before)
    )
    lines: list[str] = []
    for change in changes:
        if len(lines) >= _DIFF_LINES:
            break
        lines += _difference(split, change) if change.before else [f"{change.path} is new"] * (not lines)
    return _block([*lines[:_DIFF_LINES], "…"] if len(lines) > _DIFF_LINES else lines)


def _difference(split: Split, change: Change) -> list[str]:
    objects, (path, before, after) = split.objects, change
    if not before or not after:
        return [f"{path} was deleted"]
    if not all(item.is_file and objects.size(item.id) < _DIFF_BYTES for item in (before, after)):
        return [f"{path} was changed"]
    old, new = (objects.read(item.id).decode(errors="replace").splitlines() for item in (before, after))
    edits = [edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    lines = []
    for _, start, end, new_start, new_end in [edit for edit in edits if edit[0] != "insert"] or edits:
        lines.append(f"{path}:{start + 1}")
        lines += [clip(f"- {line.strip()}", 160) for line in old[start:end] if line.strip()][:6]
        lines += [clip(f"+ {line.strip()}", 160) for line in new[new_start:new_end] if line.strip()][:6]
    return lines
