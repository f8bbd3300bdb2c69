"""Sums a proof up for the ledger."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from vibegit.model.proof import Cell, Finding, Proof
from vibegit.model.text import clip
from vibegit.proof import judge, unquoted
from vibegit.proof.observations import Observations
from vibegit.proof.trial import THE_VERIFIER, Outcome

_MOST_WITNESSES, _MOST_SHOWN, _MOST_FUNCTIONS = 200, 10, 2000
_WORST_FIRST = ("untested", "not_tried", "checked")


class ProofRecord(msgspec.Struct, omit_defaults=True):
    """A file of the ledger. `deliver` asks the tests in `red_to_green` where a merge cannot tell."""

    cells: dict[str, dict[str, str | float | None]] = {}
    red_to_green: list[str] = []


class Verdict(NamedTuple):
    """The proof's findings may quote output and source. `plain` words them without, for the ledger."""

    proof: Proof
    record: bytes | None = None
    plain_messages: Mapping[Finding, str] = {}

    def plain(self, finding: Finding) -> str:
        return self.plain_messages.get(finding, finding.message)


def verdict(seen: Observations, findings: list[Finding]) -> Verdict:
    outcomes, evidence = _outcomes(seen), seen.evidence
    witnesses = [str(test) for test in evidence.witnesses if test != THE_VERIFIER] if evidence else []
    functions = sorted(evidence.functions, key=lambda each: _WORST_FIRST.index(each.state)) if evidence else []
    proof = Proof(
        findings=tuple(findings),
        cells=tuple(_cell(name, outcome) for name, outcome in outcomes.items()),
        functions=tuple(functions[:_MOST_FUNCTIONS]),
        shown_by=tuple(clip(name, 300) for name in witnesses[:_MOST_SHOWN]),
        sandbox=seen.proof.sandbox if seen.proof else "none",
    )
    plain = _plain_messages(seen) if findings else {}
    if not outcomes:
        return Verdict(proof, plain_messages=plain)
    record = ProofRecord(
        cells={
            name: {"tree": outcome.tree, "seconds": round(outcome.seconds, 1), "log": outcome.log}
            for name, outcome in outcomes.items()
        },
        red_to_green=sorted(witnesses)[:_MOST_WITNESSES],
    )
    return Verdict(proof, msgspec.json.format(msgspec.json.encode(record)) + b"\n", plain)


def _plain_messages(seen: Observations) -> dict[Finding, str]:
    """Judges again with nothing to quote. That gives the same findings, since none is decided by a text."""
    pairs = zip(judge.findings(seen), judge.findings(unquoted.observations(seen)), strict=True)
    return {quoting: plain.message for quoting, plain in pairs}


def _outcomes(seen: Observations) -> dict[str, Outcome]:
    """The trials that the verdict rests on, by the name of their cell."""
    named: dict[str, Outcome | None] = {"proof": seen.proof}
    if seen.held_out:
        named |= {"holdout": seen.held_out.with_result, "holdout-original": seen.held_out.with_original}
    if seen.evidence:
        named["control"] = seen.evidence.control
        if seen.evidence.failing is not seen.evidence.control:
            named["mutant"] = seen.evidence.failing
    named |= {f"control-{number}": outcome for number, outcome in enumerate(seen.sabotaged.values(), 1)}
    if seen.old_tests:
        named["original"] = seen.old_tests.original
    if seen.stopped:
        named[seen.stopped[0]] = seen.stopped[1]
    return {name: outcome for name, outcome in named.items() if outcome}


def _cell(name: str, outcome: Outcome) -> Cell:
    if outcome.report is None:
        return Cell(name=name, ok=outcome.ok, exit_code=outcome.exit_code)
    return Cell(
        name=name,
        ok=outcome.ok,
        exit_code=outcome.exit_code,
        passed=len(outcome.green),
        failed=len(outcome.having("failed", "unloaded")),
        skipped=len(outcome.having("skipped")),
    )
