"""Puts the results of a race in order."""

from decimal import Decimal

from vibegit.model.run import Run
from vibegit.model.settlement import settle

_BEST_FIRST = ("f", "n", "x", None)


def best_first(runs: list[Run]) -> list[Run]:
    """Ranks by bucket, then by what the evidence lacks, then by size and cost."""
    return sorted(runs, key=lambda run: (_BEST_FIRST.index(settle(run).bucket), *_gaps(run), *_price(run)))


def _gaps(run: Run) -> tuple[int, ...]:
    proof = run.proof
    unchecked = len(proof.functions) - len(proof.having("checked"))
    never_passed = not any(cell.name == "proof" and cell.ok for cell in proof.cells)
    return never_passed, len(proof.blocking), unchecked, len(proof.findings), not proof.shown_by


def _price(run: Run) -> tuple[int, Decimal]:
    """The lines that it changes, and its cost."""
    end = run.end
    lines = end.size.added + end.size.removed if end and end.size else 0
    cost = end.cost_usd if end and end.cost_usd is not None else Decimal("Infinity")
    return lines, cost
