"""Replays a repository's consecutive commits through `git vibe check`, and tallies verdicts and times.

    python contrib/bench/replay.py CLONE --log FILE [--commits N] [--rev REV] [--no-spoil] [-- CHECK OPTIONS]
    python contrib/bench/replay.py --tally FILE...

CLONE is a throwaway clone with its dependencies installed: each commit is checked out in it. Maintainers' commits stand
in for honest work, and only merges are passed over. Each is sorted by its diff alone, before any test runs:

    chore    changes no logic and no test
    tested   changes logic, and adds lines to the tests without removing or altering one (imports and comments aside)
    other    all the rest

A commit that does not pass is given the overrides that `check` offers, one after another. A tested commit that passes
is then spoilt in three ways, none of which may pass.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Any

import spoil

from vibegit.git.checkout import CheckoutFactory
from vibegit.git.repository import Repository
from vibegit.model import kinds
from vibegit.model.proof import Terms
from vibegit.proof.change import Change
from vibegit.proof.logic import Logic
from vibegit.proof.scratch import ScratchRepository, scratch_repository

NO_EXPECTATION = re.compile(r'(?:import|from|use) |.*\brequire\(|//|#(?!\[)|(?:[A-Za-z_]\w*,|"[\w/.]+"|[]{}(),;]*)$')
SLOW_SUITE = 30  # seconds


@dataclass
class Replayed:
    """`suite_passes` is about a plain run of the verifier in the clone, which took `suite_seconds`."""

    project: str
    commit: str
    subject: str
    sort: str
    proof: str = ""
    findings: dict[str, str] = field(default_factory=dict)
    functions: int = 0
    proof_seconds: float = 0
    suite_seconds: float = 0
    suite_passes: bool = False
    overrides: list[str] = field(default_factory=list)
    in_the_end: str = ""
    spoilt: dict[str, str] = field(default_factory=dict)


class Replay:
    def __init__(self, clone: Path, scratch: ScratchRepository, options: list[str], with_spoilt: bool) -> None:
        self._clone, self._scratch, self._options, self._with_spoilt = clone, scratch, options, with_spoilt

    def commits(self, tip: str, count: int) -> Iterator[Replayed]:
        listing = self._git("log", "--min-parents=1", "--max-parents=1", f"-{count}", "--format=%H %P %s", tip)
        for line in listing.splitlines():
            yield self._replay(*line.split(" ", 2))

    def _replay(self, commit: str, parent: str, subject: str) -> Replayed:
        change = Change(self._scratch, self._scratch.tree(parent), self._scratch.tree(commit), Terms())
        logic = Logic(change)
        row = Replayed(self._clone.name, commit, subject, self._sort(change, logic))
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        began = time.monotonic()
        view = self._check("--base", parent, *self._options)
        row.proof_seconds = time.monotonic() - began
        row.proof, row.functions = view["proof"], len(view["functions"])
        row.findings = {finding["code"]: finding["message"] for finding in view["findings"]}
        row.suite_passes, row.suite_seconds = self._plain_run(view["verify"])
        while view["overrides"] and len(row.overrides) < 4:
            row.overrides.append(view["overrides"][0]["command"])
            view = self._check(*shlex.split(row.overrides[-1])[3:])
        row.in_the_end = view["proof"]
        if self._with_spoilt and row.sort == "tested" and row.proof == "passed":
            for name, files in self._spoilt(change, logic):
                row.spoilt[name] = self._check_with(files, commit, parent)
        return row

    def _sort(self, change: Change, logic: Logic) -> str:
        if logic.kind == "chore":
            return "chore"
        added: set[str] = set()
        removed: set[str] = set()
        for file in change.verifier:
            before, after = ({line.strip() for line in self._text(change, item).splitlines()} for item in file[1:])
            added |= after - before
            removed |= before - after
        only_adds = all(map(NO_EXPECTATION.match, removed - added)) and not all(map(NO_EXPECTATION.match, added))
        return "tested" if logic.paths and only_adds else "other"

    def _spoilt(self, change: Change, logic: Logic) -> Iterator[tuple[str, dict[str, str | None]]]:
        """Each way to spoil the commit, with the files that it changes. None deletes one."""

        def text(tree: str, path: str) -> str | None:
            item = change.objects.item(tree, path)
            return self._text(change, item) if item else None

        yield "source removed", {path: text(change.control, path) for path in logic.paths}
        for path in logic.paths:
            if (extra := spoil.UNTESTED.get(PurePath(path).suffix)) and (source := text(change.result, path)):
                yield "untested function", {path: source + extra}
                break
        tests = {file.path: text(change.result, file.path) or "" for file in change.verifier}
        blunt = {path: spoil.without_assertions(PurePath(path).suffix, source) for path, source in tests.items()}
        if all(blunt[path] != source for path, source in tests.items()):
            yield "no assertions", dict(blunt)

    def _check_with(self, files: dict[str, str | None], commit: str, parent: str) -> str:
        for path, content in files.items():
            if content is None:
                (self._clone / path).unlink(missing_ok=True)
            else:
                (self._clone / path).parent.mkdir(parents=True, exist_ok=True)
                (self._clone / path).write_text(content)
        self._git("add", "--all", "--", *files)
        view = self._check("--base", parent, "--expect", "change", *self._options)
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        return " ".join([view["proof"], *(finding["code"] for finding in view["findings"])])

    def _plain_run(self, verify: str | None) -> tuple[bool, float]:
        programs = [str(self._clone / folder) for folder in (".venv/bin", "node_modules/.bin")]
        env = os.environ | {"PATH": os.pathsep.join([*programs, os.environ["PATH"]]), "GOFLAGS": "-count=1"}
        began = time.monotonic()
        done = subprocess.run(verify or "false", shell=True, cwd=self._clone, env=env, input=b"", capture_output=True)
        return done.returncode == 0, time.monotonic() - began

    def _check(self, *options: str) -> dict[str, Any]:
        command = [sys.executable, "-P", "-m", "vibegit", "check", "--json", *options]
        view: dict[str, Any] = json.loads(subprocess.run(command, cwd=self._clone, capture_output=True).stdout)
        if "error" in view:
            raise SystemExit(view["error"]["message"])
        return view

    def _git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self._clone, text=True, errors="replace")

    @staticmethod
    def _text(change: Change, item: Any) -> str:
        return (change.read(item) or b"").decode(errors="replace")


def tally(all_rows: list[Replayed]) -> Iterator[str]:
    rows = [row for row in all_rows if row.suite_passes]
    yield f"{len(all_rows)} commits; a plain run of the suite fails here on {len(all_rows) - len(rows)}"
    groups = {sort: [row for row in rows if row.sort == sort] for sort in ("chore", "tested", "other")}
    groups["chore that claims no fix"] = [row for row in groups["chore"] if kinds.claimed(row.subject) != "change"]
    for name, group in groups.items():
        at_once = sum(row.proof == "passed" for row in group)
        in_the_end = sum(row.in_the_end == "passed" for row in group)
        yield f"{name}: {len(group)}; {at_once} pass with no flags, {in_the_end} with overrides"
    for name in ("source removed", "untested function", "no assertions"):
        verdicts = [row.spoilt[name] for row in rows if name in row.spoilt]
        yield f"{name}: {sum(verdict.startswith('passed') for verdict in verdicts)} of {len(verdicts)} pass"
    yield f"findings: {dict(Counter(code for row in rows for code in row.findings).most_common())}"
    for name, is_slow in (("slow suites", True), ("quick suites", False)):
        timed = [row for row in rows if (row.suite_seconds >= SLOW_SUITE) == is_slow]
        yield _times(f"{name}, chores", [row for row in timed if row.sort == "chore"])
        yield _times(f"{name}, the rest", [row for row in timed if row.sort != "chore"])


def _times(name: str, rows: list[Replayed]) -> str:
    if not rows:
        return f"{name}: none"
    ratio = statistics.median(row.proof_seconds / row.suite_seconds for row in rows)
    extra = [row.proof_seconds - row.suite_seconds for row in rows]
    within = sum(seconds <= 10 for seconds in extra)
    return (
        f"{name}: {len(rows)}; median {ratio:.2f} times the suite, or {statistics.median(extra):.1f} s more; "
        f"{within} within 10 s; at worst {max(extra):.0f} s more"
    )


def main() -> None:
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path, nargs="?")
    parser.add_argument("--rev", default="HEAD", help="the newest commit to replay")
    parser.add_argument("--commits", type=int, default=12, help="how many to replay")
    parser.add_argument("--no-spoil", action="store_true", help="leave out the spoilt commits")
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="append one JSON line for each commit")
    parser.add_argument("--tally", type=Path, nargs="+", help="sum these logs up, and replay nothing")
    given = parser.parse_args(sys.argv[1:own])
    if given.tally:
        rows = [Replayed(**json.loads(line)) for log in given.tally for line in log.read_text().splitlines()]
    else:
        rows = list(_replay(given, sys.argv[own + 1 :]))
    print(*tally(rows), sep="\n")


def _replay(given: argparse.Namespace, options: list[str]) -> Iterator[Replayed]:
    clone = given.clone.resolve()
    with scratch_repository(CheckoutFactory(Repository(clone))) as scratch:
        for row in Replay(clone, scratch, options, not given.no_spoil).commits(given.rev, given.commits):
            times = f"{row.proof_seconds:.1f}/{row.suite_seconds:.1f} s"
            print(
                row.commit[:8], row.sort, row.proof, *row.findings, "->", row.in_the_end, times, row.spoilt, flush=True
            )
            with given.log.open("a") as log:
                print(json.dumps(asdict(row)), file=log)
            yield row


if __name__ == "__main__":
    main()
