"""Reads what a stage's report says against the work, and which of its findings an operator has accepted.

A gate opens only on a readable yes: the stage ended cleanly, all its steering can be read, it does not send the work
back, and each of its findings is accepted. Seals and lifecycle criteria both go by this, through `Baton.gaps`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vibegit.model.claim import Claim, whole_number
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import plain
from vibegit.model.plans import GATES, Manifest, Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly
from vibegit.model.text import count, one_line

_SHOWN_IN_A_REFUSAL = 10


class Gap(NamedTuple):
    """One thing that stands between a lifecycle's work and a seal. `stage` is the one to run to close it."""

    code: str
    cause: str
    stage: str | None = None


class Finding(NamedTuple):
    """One finding of one run's report. It has no text if the report only gave a count."""

    run: Run
    number: int
    text: str | None
    accepted: bool


class Report(NamedTuple):
    """A stage's run, with the text under which each of its findings was accepted, by number."""

    stage: Stage
    run: Run
    accepted: dict[int, str]

    @property
    def found(self) -> int:
        """How many findings it has, as far as that can be read."""
        claim = self.run.claim
        return (claim.open_findings or 0) if claim else 0

    @property
    def open(self) -> int:
        return self.found - len(self.accepted)

    @property
    def listed(self) -> tuple[str, ...]:
        return self.run.claim.listed if self.run.claim else ()

    def finding(self, number: int) -> Finding:
        text = self.listed[number - 1] if self.listed else self.accepted.get(number)
        return Finding(run=self.run, number=number, text=text, accepted=number in self.accepted)

    def named_findings(self) -> list[Finding]:
        """Those that have a text: all that it lists, or else those that an operator put into words."""
        numbers = range(1, self.found + 1) if self.listed else sorted(self.accepted)
        return [self.finding(number) for number in numbers]


def steers_to(manifest: Manifest, run: Run) -> str | None:
    """The stage that the run's report asks for, if the manifest has it."""
    if not run.claim or not run.claim.next_stage:
        return None
    asked = run.claim.next_stage.lower()
    return asked if asked in manifest.order else None


def sends_back(manifest: Manifest, stage: Stage, run: Run) -> str | None:
    """Where a stage steered, if that asks for earlier stages again or for more writing."""
    asked = steers_to(manifest, run)
    if asked is None:
        return None
    earlier = manifest.order.index(asked) <= manifest.order.index(stage.id)
    writes_after_gate = stage.id in GATES and manifest.stage(asked).phase == "write"
    return asked if earlier or writes_after_gate else None


def objection(manifest: Manifest, report: Report) -> Gap | None:
    """Why this report keeps its gate closed, if it does. The first row that applies decides."""
    stage, run, _ = report
    gate = stage.id
    if not run.claim or not ended_cleanly(run):
        return Gap(f"{gate}_required", f"the {gate} stage did not end cleanly", gate)
    if back := sends_back(manifest, stage, run):
        return Gap(f"{gate}_required", f"the {gate} stage steered back to {back}", back)
    if unreadable := _unreadable(manifest, stage, run, run.claim):
        return Gap(f"{gate}_unknown", f"the {gate} stage {unreadable}", gate)
    if report.open > 0:
        accepted = count(len(report.accepted), "finding")
        cause = f"the {gate} stage's dou_index is {report.found}, with {accepted} accepted"
        return Gap(f"{gate}_open", cause, manifest.last_write_before(gate))
    return None


def _unreadable(manifest: Manifest, stage: Stage, run: Run, claim: Claim) -> str | None:
    """What the report says that cannot be taken for a yes or a no. The dou stage must count its findings."""
    if claim.next_stage and not steers_to(manifest, run):
        return f"steered to '{one_line(claim.next_stage, 60)}', which is not a stage"
    if isinstance(claim.findings, str):
        return "gave findings that cannot be read as a list"
    if claim.lists_too_few:
        return "gave a dou_index that does not match its findings"
    if claim.open_findings is None and (claim.counts_findings or stage.id == "dou"):
        return "gave no valid dou_index"
    return None


def numbered(reports: Sequence[Report]) -> Iterator[tuple[int, Finding]]:
    """The findings that have a text, each with its number. The numbers run on from one report to the next."""
    before = 0
    for report in reports:
        for finding in report.named_findings():
            yield before + finding.number, finding
        before += report.found


def choose(reports: Sequence[Report], given: str) -> Finding:
    """The finding that an operator means by a text or a number. Raises a Refusal if there is none.

    Where reports only count their findings, a new text stands for the first that is open.
    """
    if not any(report.found for report in reports):
        raise Refusal("no_findings", "no report on the latest work has a finding", "accept one once it is reported")
    matches = [finding for _, finding in numbered(reports) if plain(finding.text or "") == plain(given)]
    if matches:
        return min(matches, key=lambda finding: finding.accepted)
    number = whole_number(plain(given).removeprefix("#"))
    chosen = _first_unlisted(reports) if number is None else _by_number(reports, number)
    if chosen:
        return chosen
    known = [f"{number}. {one_line(finding.text or '')}" for number, finding in numbered(reports)]
    lines = [f"no open finding is '{one_line(given, 80)}'", *known[:_SHOWN_IN_A_REFUSAL]]
    raise Refusal("unknown_finding", "\n".join(lines), "give --finding the text or the number of one")


def _by_number(reports: Sequence[Report], number: int) -> Finding | None:
    for report in reports:
        if 1 <= number <= report.found:
            return report.finding(number)
        number -= report.found
    return None


def _first_unlisted(reports: Sequence[Report]) -> Finding | None:
    """The first open finding, unless any is listed: a mistyped text must not pass for another report's finding."""
    if any(report.listed for report in reports):
        return None
    for report in reports:
        for number in range(1, report.found + 1):
            if number not in report.accepted:
                return report.finding(number)
    return None
