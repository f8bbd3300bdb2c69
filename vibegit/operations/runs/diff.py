"""A run's change, file by file, with each function's evidence beside its lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import asdict

from vibegit.git import patches
from vibegit.git.repository import Git
from vibegit.model.proof import ChangedFunction
from vibegit.model.run import Run
from vibegit.operations.runs import prove
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace
from vibegit.proof.engine import Engine

_ORDER = ("expectation", "product", "test")
_RANGE = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")


def files(space: Workspace, proofs: Engine, run: Run, paths: Sequence[str] = (), *, stat: bool = False) -> list[View]:
    """The changed files: first the verifier files that lost or changed a line, then the product, then added tests.

    `paths` are pathspecs from the current folder. With `stat` the files have no hunks.
    """
    if run.end is None:
        run.require_settled()
    base, result = run.launch.base, prove.require_result(space, run)
    change = proofs.change(proofs.tree(base), proofs.tree(result), run.terms)
    git = Git(Path.cwd()) if paths else space.repository.git
    # Inline tests make a file both, so only its tests' part says whether an expectation changed.
    lost = patches.line_counts(Git.at(proofs.gitdir), change.base, change.control)
    verifier, product = ({file.path for file in side} for side in (change.verifier, change.product))
    texts = {} if stat else patches.by_file(git, base, result, paths)
    views = []
    for path, (added, removed) in patches.line_counts(git, base, result, paths).items():
        if change.sides.is_report(path):
            continue
        role = "product" if path in product else "test"
        steers = change.sides.steers_the_run(path) and not change.sides.is_test(path)
        if path in verifier and (lost.get(path, (0, 0))[1] or steers):
            role = "expectation"
        functions = sorted((each for each in run.proof.functions if each.path == path), key=lambda each: each.line)
        view = {
            "path": path,
            "role": role,
            "added": added,
            "removed": removed,
            "functions": list(map(asdict, functions)),
        }
        views.append(view if stat else view | _patch(texts.get(path, ""), functions))
    return sorted(views, key=lambda view: _ORDER.index(view["role"]))


def _patch(text: str, functions: list[ChangedFunction]) -> View:
    """A file's patch as its header and its hunks. Each function goes with the first hunk that reaches it."""
    header, *bodies = re.split(r"\n(?=@@ )", text)
    hunks = []
    for body in bodies:
        heading, *lines = body.split("\n")
        found = _RANGE.match(heading)
        assert found
        start, length = int(found[1]), int(found[2] or 1)
        reached = [each for each in functions if each.line < start + length]
        functions = functions[len(reached) :]
        hunks.append({"heading": heading, "start": start, "lines": lines, "functions": list(map(asdict, reached))})
    return {"header": header.split("\n"), "hunks": hunks}
