"""Appends settled runs to an initialised repository, through the real rules and signatures.

    python contrib/bench/fill.py REPO --runs N

Outcomes, agents and skills are mixed, and the dates are spread over the past year. Every run has a prompt, and
a report and a proof record where a real one would. The repository is left packed, and it can be filled again.
"""

import argparse
import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from packs import PackingObjects

from vibegit.cli.output import Terminal
from vibegit.git.objects import Item
from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model.claim import Claim
from vibegit.model.errors import Refusal
from vibegit.model.names import RESULTS, new_id, run_prefix
from vibegit.model.plans import Criterion, Spec, Target
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.model.text import headline
from vibegit.operations.workspace import Workspace

YEAR = 365 * 86400
AGENTS = ("claude", "claude", "codex", "gemini", "aider")
SKILLS = ("implement", "implement", "implement", "fix", "refactor")
OUTCOMES = {
    "proven": 60,
    "no_test_evidence": 9,
    "verifier_failed": 7,
    "tests_changed": 3,
    "execution_failed": 7,
    "claim_failed": 4,
    "claim_blocked": 3,
    "report_missing": 4,
    "timed_out": 2,
    "launch_failed": 1,
}
_FINDINGS = {
    "no_test_evidence": Finding("no_test_evidence", "the suite passes, but no test shows this change"),
    "verifier_failed": Finding("verifier_failed", "1 test failed: tests.test_orders::test_total"),
    "tests_changed": Finding("tests_changed", "1 original test fails: tests.test_orders::test_total"),
}
_VERBS = ("Fix", "Add", "Speed up", "Simplify", "Document")
_NOUNS = ("the parser", "order totals", "the retry logic", "date handling", "the export", "the cache")


class Filler:
    def __init__(self, path: Path) -> None:
        self.space = space = Workspace(path, Terminal())
        self.objects = vars(space.ledger)["objects"] = PackingObjects(space.repository.common)
        self._chance = random.Random(space.ledger.size())
        self._base = space.repository.commit("HEAD")
        self._terms = Terms(verify=space.config.terms.verify or "python -m pytest -q")
        self._results: dict[str, str] = {}

    def fill(self, runs: int, results: int, commitments: int) -> None:
        def drafts() -> Iterator[Draft]:
            start = time.time() - YEAR
            for number in range(runs):
                self.space.console.progress(f"filling {runs:,} runs", number / runs)
                yield from self._run(start + (YEAR - 3600) * number / runs, keep=runs - number <= results)
            for _ in range(commitments):
                yield self._commitment(time.time() - self._chance.uniform(0, YEAR / 12))

        self.space.writer.append(drafts)
        self.objects.finish()
        created = "".join(f"create {ref} {commit}\n" for ref, commit in self._results.items())
        git = self.space.repository.git
        git.raw("update-ref", "--stdin", stdin=created.encode())
        git.raw("pack-refs", "--all")
        for _ in range(2):  # the first packs the loose objects, and the second deletes them
            git.raw("maintenance", "run", "--task=loose-objects", "--quiet")
        self.space.console.clear()

    def _run(self, at: float, keep: bool) -> Iterator[Draft]:
        chance = self._chance
        agent, skill, task = chance.choice(AGENTS), chance.choice(SKILLS), self._task()
        (outcome,) = chance.choices(list(OUTCOMES), list(OUTCOMES.values()))
        run = new_id(run_prefix(skill), at, chance.randbytes(3))
        prompt = f"{task} (ticket {chance.randrange(10**5)}).\n"
        launched = ev.Launched(agent, skill, self._base, self._terms, 7200.0, Target("main"), title=headline(prompt))
        yield Draft(run, launched, {"prompt.md": prompt.encode()}, at)
        if outcome == "launch_failed":
            yield Draft(run, ev.Ended("launch_failed", detail=f"{agent}: No such file or directory"), at=at)
            return
        result = self._result(run, task) if keep else self._id()
        word = outcome.removeprefix("claim_") if outcome.startswith("claim_") else "completed"
        claim = None if outcome in ("execution_failed", "report_missing", "timed_out") else Claim(word)
        report = f"---\nrun_id: {run}\nagent: {agent}\nskill: {skill}\nstatus: {word}\n---\n{task}.\n"
        ending = ("timed_out", None) if outcome == "timed_out" else ("exited", int(outcome == "execution_failed"))
        ended = ev.Ended(*ending, result, claim, transcript=self._digest(), tokens=chance.randrange(10**6))
        ended = self._measured(ended)
        yield Draft(run, ended, {"report.md": report.encode()} if claim else {}, at + chance.uniform(30, 900))
        proof = self._proof(outcome if claim and word == "completed" else "verifier_failed")
        yield Draft(run, ev.Proved(result, self._terms, proof), {"proof.json": self._record(proof)}, at + 1000)

    def _task(self) -> str:
        return f"{self._chance.choice(_VERBS)} {self._chance.choice(_NOUNS)}"

    def _id(self) -> str:
        return self._chance.randbytes(self.objects.hash.size).hex()

    def _measured(self, ended: ev.Ended) -> ev.Ended:
        """The event with the fingerprints and the size of a change to a few files."""
        chance = self._chance
        whole, *files = (chance.randbytes(16).hex() for _ in range(chance.randint(3, 6)))
        size = ev.Size(files=len(files), added=chance.randrange(5, 300), removed=chance.randrange(80))
        return replace(ended, fingerprints=ev.Fingerprints(whole=whole, files=tuple(files)), size=size)

    def _digest(self) -> str:
        return f"sha256:{self._chance.randbytes(32).hex()}"

    def _result(self, run: str, task: str) -> str:
        objects = self.objects
        work = {"work.txt": Item(objects.write("blob", f"{run}\n".encode()))}
        tree = objects.edit(objects.commit(self._base).tree, work)
        commit = objects.write_commit(tree, [self._base], self.space.repository.identity, f"{task}\n\nRun: {run}\n")
        self._results[RESULTS + run] = commit
        return commit

    def _proof(self, outcome: str) -> Proof:
        tests = self._chance.randrange(20, 900)
        failing = {"verifier_failed": {"proof"}, "no_test_evidence": set(), "tests_changed": {"control", "original"}}
        red = failing.get(outcome, {"control"})
        names = ("proof", "baseline") if "proof" in red else ("proof", "control", "baseline", "original")
        cells = (Cell(name, not (bad := int(name in red)), bad, tests - bad, bad, 0) for name in names)
        return Proof((_FINDINGS[outcome],) if outcome in _FINDINGS else (), tuple(cells))

    def _record(self, proof: Proof) -> bytes:
        chance = self._chance
        cells = {
            cell.name: {
                "tree": self._id(),
                "seconds": chance.randrange(900) / 10,
                "log": self._digest(),
            }
            for cell in proof.cells
        }
        return json.dumps({"cells": cells, "red_to_green": ["tests.test_orders::test_total"]}, indent=2).encode()

    def _commitment(self, at: float) -> Draft:
        chance = self._chance
        criteria = Criterion("tests", "shell", "python -m pytest -q"), Criterion("notes", "file_exists", "NOTES.md")
        expiry = int(at + chance.uniform(YEAR / 6, YEAR)) if chance.random() < 0.3 else None
        stakes = chance.choice(("inert", "reversible", "costly", "irreversible"))
        spec = Spec(self._task(), criteria, chance.choice(AGENTS), stakes=stakes, expires_at=expiry)
        return Draft(new_id("cmt", at, chance.randbytes(3)), ev.Opened(spec, self._base, Terms()), at=at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--runs", type=int, required=True)
    parser.add_argument(
        "--results", type=int, default=100, help="how many of the newest runs keep their result commit (default: 100)"
    )
    parser.add_argument("--commitments", type=int, default=0, help="also open this many commitments")
    options = parser.parse_args()
    try:
        Filler(options.repo.resolve()).fill(options.runs, options.results, options.commitments)
    except Refusal as refusal:
        sys.exit(f"error: {refusal.message}\nhint: {refusal.hint}")


if __name__ == "__main__":
    main()
