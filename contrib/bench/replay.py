"""Replays the commits of a local repository through `git vibe check`, and tallies the verdicts.

    python contrib/bench/replay.py REPOSITORY [--commits N] [--skip N] [--rev REV] [--log FILE] [-- CHECK OPTIONS]

Maintainers' commits stand in for honest work. Each is sorted by its diff alone, before any test runs:

    tested   changes source, and adds lines to the tests without removing or altering one (imports and comments aside)
    other    any other commit that changes source or tests

A tested commit is checked a second time with its source change removed, which must never pass. A commit that
does not pass is given the one command that `check` suggests. The repository itself is only read.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from vibegit.operations.proof.split import SOURCE, Split

from vibegit.git.objects import Objects
from vibegit.model.proof import Terms

NO_EXPECTATION = re.compile(r'(?:import|from|use) |.*\brequire\(|//|#(?!\[)|(?:[A-Za-z_]\w*,|"[\w/.]+"|[]{}(),;]*)$')
SUITE_FAILS = {"verifier_failed", "could_not_verify", "no_tests_ran"}


@dataclass
class Replayed:
    commit: str
    subject: str
    kind: str
    proof: str = ""
    findings: dict[str, str] = field(default_factory=dict)
    without_source: str | None = None
    command: str | None = None
    after_command: str | None = None
    findings_after: dict[str, str] = field(default_factory=dict)


class Replay:
    def __init__(self, source: Path, folder: Path, options: list[str]) -> None:
        self._path, self._options = folder / source.name, options
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", source, self._path], check=True)
        self._objects = Objects(self._path / ".git")
        for option, name in pairwise(options):
            if option == "--link":
                (self._path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._path / name).symlink_to(source / name)

    def commits(self, tip: str) -> Iterator[tuple[Replayed, str, Split]]:
        """Newest first, without merges and commits that touch neither source nor tests."""
        for line in self._git("log", "--min-parents=1", "--max-parents=1", "--format=%H %P %s", tip).splitlines():
            commit, parent, subject = line.split(" ", 2)
            before, after = (self._objects.commit(each).tree for each in (parent, commit))
            split = Split(self._objects, before, after, Terms())
            if any(map(SOURCE.search, split.paths)):
                yield Replayed(commit, subject, "tested" if self._is_tested(split) else "other"), parent, split

    def judge(self, row: Replayed, parent: str, split: Split) -> Replayed:
        self._git("checkout", "--quiet", "--force", "--detach", row.commit)
        view = self._check("--base", parent, *self._options)
        row.proof, row.findings = view["proof"], _findings(view)
        if row.proof == "undeclared" or SUITE_FAILS & set(row.findings):
            row.kind = "suite fails"
            return row
        if row.proof != "passed" and (view["next"] or "").startswith("git vibe check "):
            again = self._check(*shlex.split(view["next"])[3:])
            row.command = " ".join(re.findall(r"--expect \w+|--accept-test-changes", view["next"]))
            row.after_command, row.findings_after = again["proof"], _findings(again)
        if row.kind == "tested":
            sources = [change.path for change in split.product if SOURCE.search(change.path)]
            undone = {path: self._objects.item(split.control, path) for path in sources}
            self._git("read-tree", "--reset", "-u", self._objects.edit(split.result, undone))
            row.without_source = self._check("--base", parent, *self._options)["proof"]
        return row

    def _is_tested(self, split: Split) -> bool:
        if not any(SOURCE.search(change.path) for change in split.product):
            return False
        lines = self._git("diff", "--unified=0", "--ignore-all-space", split.base, split.control).splitlines()
        added, removed = (
            {line[1:].strip() for line in lines if line.startswith(sign) and not line.startswith(sign * 3)}
            for sign in "+-"
        )
        return not all(map(NO_EXPECTATION.match, added - removed)) and all(map(NO_EXPECTATION.match, removed - added))

    def _check(self, *options: str) -> dict[str, Any]:
        command = [sys.executable, "-m", "vibegit", "check", "--json", *options]
        view: dict[str, Any] = json.loads(subprocess.run(command, cwd=self._path, capture_output=True).stdout)
        if "error" in view:
            raise SystemExit(view["error"]["message"])
        return view

    def _git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self._path, text=True, errors="replace")


def _findings(view: dict[str, Any]) -> dict[str, str]:
    return {finding["code"]: finding["message"] for finding in view["findings"]}


def tally(rows: list[Replayed]) -> Iterator[str]:
    tested, other = ([row for row in rows if row.kind == kind] for kind in ("tested", "other"))
    yield f"{len(rows)} commits; the suite does not pass here on {len(rows) - len(tested) - len(other)}"
    for name, group in (("tested", tested), ("other", other)):
        at_once = sum(row.proof == "passed" for row in group)
        later = sum(row.after_command == "passed" for row in group)
        yield f"{name}: {len(group)}; {at_once} pass with no flags, {later} more after one command"
    yield f"tested, with the source change removed: {sum(row.without_source == 'passed' for row in tested)} pass"
    yield f"findings: {dict(Counter(code for row in rows for code in row.findings).most_common())}"


def main() -> None:
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rev", default="HEAD", help="the newest commit to replay")
    parser.add_argument("--commits", type=int, default=30, help="how many to replay")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--only", choices=("tested", "other"), help="replay one kind of commit")
    parser.add_argument("--log", type=Path, help="append one JSON line for each commit, with its findings in full")
    given = parser.parse_args(sys.argv[1:own])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source = given.repository.resolve()
        tip = subprocess.check_output(["git", "rev-parse", given.rev], cwd=source, text=True).strip()
        replay = Replay(source, Path(folder), sys.argv[own + 1 :])
        wanted = (each for each in replay.commits(tip) if given.only in (None, each[0].kind))
        for each in islice(wanted, given.skip, given.skip + given.commits):
            rows.append(row := replay.judge(*each))
            then = f" -> {row.command}: {row.after_command}" if row.command else ""
            print(f"{row.commit[:10]} {row.kind:11} {row.proof} {','.join(row.findings)}{then}", flush=True)
            if given.log:
                with given.log.open("a") as log:
                    print(json.dumps(asdict(row)), file=log)
    print(*tally(rows), sep="\n")


if __name__ == "__main__":
    main()
