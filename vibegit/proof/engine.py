"""The one door into the proof engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from vibegit.git.checkout import CheckoutFactory
from vibegit.jobs.job import Role
from vibegit.model.proof import Expect, Proof, Terms
from vibegit.proof import diagnosis, judge, judge_result, packages, record
from vibegit.proof.cell import Cell, Surroundings
from vibegit.proof.change import Change
from vibegit.proof.logic import Logic
from vibegit.proof.observations import Failure, Obligations, Observations
from vibegit.proof.plan import Plan
from vibegit.proof.record import Verdict
from vibegit.proof.remembered import RememberedTests
from vibegit.proof.scratch import ScratchRepository, scratch_repository
from vibegit.proof.side_cell import side_cell
from vibegit.proof.trial import Outcome, Trial
from vibegit.toolchains.reporting import promises_results
from vibegit.toolchains.results import Request


class Engine:
    """Trees that it makes up are in `objects`, and go when it is closed."""

    def __init__(self, scratch: ScratchRepository, surroundings: Surroundings, remembered: RememberedTests) -> None:
        self._scratch, self._surroundings, self._remembered = scratch, surroundings, remembered
        self.objects, self.gitdir = scratch.objects, scratch.gitdir
        self.tree, self.project = scratch.tree, scratch.project

    def change(self, base: str, result: str, terms: Terms) -> Change:
        """Splits the difference between two trees."""
        return Change(self._scratch, base, result, terms)

    def narrowed(self, change: Change) -> Change:
        """The same change, under terms that have only the packages that it can affect."""
        terms = packages.narrowed(change, self._scratch)
        return change if terms == change.terms else self.change(change.base, change.given, terms)

    def kind(self, base: str, result: str, terms: Terms) -> Expect:
        """The kind of work that the difference between two trees is."""
        return Logic(self.change(base, result, terms)).kind

    def content(self, commit: str, path: str) -> bytes | None:
        """A file as a checkout has it, after LFS or another filter. Raises Refusal if that cannot be had."""
        return self._scratch.content(commit, path)

    def note_pass(self, tree: str, terms: Terms) -> None:
        """Remembers that the whole verifier has passed on a tree, if this engine keeps what it sees."""
        self._remembered.note_pass(tree, terms)

    def has_just_passed(self, proven: str, tree: str, terms: Terms) -> bool:
        """Whether a tree is, reports aside, one on which the verifier has just passed in this environment."""
        return self._remembered.has_just_passed(proven, terms) and not self.change(proven, tree, terms).paths

    def prover(self, base: str, change: Change, held_out: Path | None = None) -> Prover:
        """`base` is the commit whose tree the change starts from."""
        cell = Cell(self._scratch, self._surroundings, change.terms, base, change.result)
        return Prover(cell, Plan(cell.run, change, self._remembered, held_out), change, self._scratch)

    def examine(
        self, name: str, commit: str, tree: str, terms: Terms, *, role: Role = "verifier", patience: float | None = None
    ) -> Examined:
        """Runs the verifier once, on a tree on top of a commit."""
        cell = Cell(self._scratch, self._surroundings, terms, commit, tree, role)
        request = Request(known_failures=terms.known_failures)
        with cell.turn():
            outcome = cell.run(Trial(name=name, tree=tree, request=request, patience=patience))
        return Examined(outcome, cell, self.change(tree, tree, terms))


class Prover:
    """Proves one change. No tree gets the whole verifier twice, unless a failure is repeated."""

    def __init__(self, cell: Cell, plan: Plan, change: Change, scratch: ScratchRepository) -> None:
        self._cell, self._plan, self._change, self._scratch = cell, plan, change, scratch

    def whole(self, name: str, tree: str) -> Outcome:
        """Runs the whole verifier on a tree. Raises Stopped if it does not run to its end."""
        with self._cell.turn():
            return self._plan.whole(name, tree)

    def verdict(self, obligations: Obligations) -> Verdict:
        terms = self._change.terms
        if terms.expect != "none" and (uncovered := packages.uncovered(self._change)):
            return Verdict(Proof(findings=(uncovered,)))
        with self._cell.turn(), side_cell(self._cell, self._change.sides.scripts) as side:
            seen = self._plan.observe(obligations, side)
        if failing := _to_diagnose(seen):
            seen.failure = _diagnosed(seen.failure or Failure(), failing, self._cell, terms)
        elif seen.failure and seen.proof:
            seen.failure.empty_submodules = _named_in(seen.proof, self._cell.empty_submodules)
        verdict = record.verdict(seen, [*judge.findings(seen), *packages.remarks(self._change, self._scratch)])
        ran = tuple(package.name for package in packages.in_force(terms) if verdict.proof.cells)
        return verdict._replace(proof=replace(verdict.proof, packages=ran))


class Examined:
    """One run of the verifier, with nothing to compare it with."""

    def __init__(self, outcome: Outcome, cell: Cell, unchanged: Change) -> None:
        self.outcome, self._cell, self._unchanged = outcome, cell, unchanged

    @property
    def fails(self) -> bool:
        return bool(self.outcome.infrastructure_error) or judge_result.fails(self.outcome)

    @property
    def shows_nothing(self) -> str | None:
        """Why it has not passed, although it did not fail."""
        terms = self._unchanged.terms
        return judge_result.shows_nothing(
            self.outcome,
            promises_results=promises_results(terms.verify or "", terms.junit),
            is_one_program=self._unchanged.sides.scripts.is_one_program,
        )

    def diagnosis(self) -> Failure:
        return _diagnosed(Failure(), self.outcome, self._cell, self._unchanged.terms)


def _to_diagnose(seen: Observations) -> Outcome | None:
    """The failure that may show what the cell lacks. The base's is taken, since the work could ask for anything."""
    if seen.stopped:
        outcome = seen.stopped[1]
        return outcome if outcome.failed_step == "set-up" else None
    base = seen.failure.at_base if seen.failure else None
    return base if base and not base.ok else None


def _named_in(outcome: Outcome, paths: list[str]) -> list[str]:
    """The paths that the output names, or whose last part it gives in quotes, as that of a module."""
    return [path for path in paths if f"{path}/" in outcome.output or repr(Path(path).name) in outcome.output]


def _diagnosed(failure: Failure, outcome: Outcome, cell: Cell, terms: Terms) -> Failure:
    failure.empty_submodules = cell.empty_submodules
    failure.ignored = diagnosis.ignored_files(cell.workplace)
    failure.lacks = diagnosis.lacks(outcome, cell.workplace, failure.ignored, has_setup=bool(terms.setup))
    return failure


@contextmanager
def open_engine(
    checkouts: CheckoutFactory, surroundings: Surroundings, remembered: RememberedTests
) -> Iterator[Engine]:
    with scratch_repository(checkouts) as scratch:
        yield Engine(scratch, surroundings, remembered)
