"""A commitment's state, and what it says: the evidence, what is outstanding, and what would help.

`commitment_fold` works the state out from events.
"""

from collections.abc import Hashable
from decimal import Decimal
from typing import Literal, Self

from msgspec.structs import replace

from vibegit.model import events as ev
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.names import short
from vibegit.model.plans import STRENGTHS, Criterion, Money, Spec, Strength, Verdict, Wake, is_at_least
from vibegit.model.proof import Terms
from vibegit.model.record import Record
from vibegit.model.run import Run
from vibegit.model.state import Origin, State

Advancement = Literal["advanced", "learned", "blocked", "stalled"]
_OBSERVED_STRENGTHS: tuple[Strength, ...] = ("observed", "attested")
_STATED_STRENGTHS: tuple[Strength, ...] = ("asserted", "cited", "attested")


class Evidence(Record, frozen=True, array_like=True):
    """The latest word on one criterion at one commit, and the events that gave it."""

    criterion: str
    commit: str
    outcome: ev.Outcome
    strength: Strength | None
    detail: str
    events: tuple[str, ...]


class Episode(Record, frozen=True):
    """One run that worked on the commitment. It has no `advancement` until it ends."""

    run: str
    known: tuple[str, ...] = ()  # the criteria that had ever passed when it started
    advancement: Advancement | None = None
    reason: str = ""
    learned: str | None = None
    cost_usd: Money | None = None
    result: str | None = None
    lost: bool = False  # it was given up, so its true end may still come from the clone that ran it


class Commitment(State, frozen=True, kw_only=True):
    spec: Spec
    base: str
    terms: Terms
    active_at: int
    reviewed_at: int
    pinned: bool = False
    evidence: tuple[Evidence, ...] = ()
    commit: str | None = None  # the commit that the latest evidence names
    chosen: str | None = None  # the commit that an operator chose for the latest evaluation
    ever_passed: tuple[str, ...] = ()
    episodes: tuple[Episode, ...] = ()
    lifecycles: tuple[str, ...] = ()
    lifecycles_before: int = 0  # how many had been linked when the latest episode started
    disputed: tuple[str, ...] = ()  # ids that two clones gave to different criteria
    stalls: int = 0  # episodes since the last advance that achieved nothing
    lessons: int = 0  # and those that only learned something
    blocked: bool = False
    wake: Wake | None = None
    notes: tuple[str, ...] = ()  # what operators answered when they resumed it
    closure: ev.Closed | None = None
    expiry: ev.Expired | None = None  # what closed it, if only the clock did

    @classmethod
    def open(cls, entry: Entry, event: ev.Opened) -> Commitment:
        return cls(
            id=entry.stream,
            origin=Origin.of(entry),
            spec=event.spec,
            base=event.base,
            terms=event.terms,
            active_at=entry.at,
            reviewed_at=entry.at,
        )

    @property
    def closed(self) -> bool:
        return self.closure is not None and not self.contested

    @property
    def verdict(self) -> Verdict | None:
        """How it was closed. A fulfilment that rests on a doubtful record reads as unknown."""
        if not self.closure or self.contested:
            return None
        if self.doubt and self.closure.verdict == "fulfilled":
            return "unknown"
        return self.closure.verdict

    @property
    def has_its_evidence(self) -> bool:
        """Whether it could be closed as fulfilled, at the commit of its latest evidence."""
        return self.commit is not None and not self.outstanding(self.commit)

    @property
    def may_reopen(self) -> bool:
        """Whether one clone closed it as expired while another went on with it, so that `resume` may undo that."""
        return self.contested and self.closure is not None and self.closure.verdict == "expired"

    @property
    def is_stalled(self) -> bool:
        return max(self.stalls, self.lessons) >= self.spec.stall_limit

    @property
    def running(self) -> list[str]:
        """The runs of the episodes that have not ended."""
        return [episode.run for episode in self.episodes if episode.advancement is None]

    def awaits_end_of(self, run: Run) -> bool:
        """Whether the run's episode has not ended, or was given up as lost before its true end came."""
        given_up = [episode.run for episode in self.episodes if episode.lost]
        return run.id in self.running or (run.id in given_up and run.execution != "lost")

    @property
    def spent(self) -> Money | None:
        costs = [episode.cost_usd for episode in self.episodes if episode.cost_usd is not None]
        return sum(costs, Decimal()) if costs else None

    def command(self, verb: str) -> str:
        """The command line that applies a verb to this commitment, for hints."""
        return f"git vibe commitments {verb} {short(self.id)}"

    def require_open(self) -> None:
        if self.closure:
            hint = f"{self.command('close')} --verdict VERDICT" if self.contested else "open a new commitment"
            raise Refusal("closed", f"{self.id} was closed as {self.closure.verdict}, and nothing follows that", hint)

    def criterion(self, name: str) -> Criterion:
        for criterion in self.spec.criteria:
            if criterion.id == name:
                return criterion
        known = ", ".join(criterion.id for criterion in self.spec.criteria)
        raise Refusal("unknown_criterion", f"{self.id} has no criterion '{name}'", f"it has: {known or 'none'}")

    def at(self, commit: str | None) -> dict[str, Evidence]:
        """The evidence at one commit, by criterion."""
        return {each.criterion: each for each in self.evidence if each.commit == commit}

    def strength(self, commit: str | None) -> Strength | None:
        """The weakest among the required criteria, if there are some and they all pass."""
        found = self.at(commit)
        strengths: list[Strength] = []
        for criterion in self._required:
            evidence = found.get(criterion.id)
            if not evidence or not evidence.strength:
                return None
            strengths.append(evidence.strength)
        return min(strengths, key=STRENGTHS.index, default=None)

    def outstanding(self, commit: str | None) -> list[str]:
        """What stands between this commit and `fulfilled`, in words."""
        if not self._required:
            return ["it has no required criterion"]
        found = self.at(commit)
        return [
            f"{criterion.id}: {_describe(found.get(criterion.id))}, needs {self.needs(criterion)}"
            for criterion in self.short_of(commit)
        ]

    def needs(self, criterion: Criterion) -> Strength:
        """The weakest strength that this criterion can have and that would do."""
        possible = _OBSERVED_STRENGTHS if criterion.checkable else _STATED_STRENGTHS
        return next(strength for strength in possible if is_at_least(strength, self.spec.evidence))

    def short_of(self, commit: str | None) -> list[Criterion]:
        """The required criteria that do not pass there with the strength that fulfilment takes."""
        enough = STRENGTHS[STRENGTHS.index(self.spec.evidence) :]
        met = {name for name, evidence in self.at(commit).items() if evidence.strength in enough}
        return [criterion for criterion in self._required if criterion.id not in met]

    def waits_for_a_person(self, commit: str | None, proven: str | None) -> str | None:
        """Why another episode would be wasted: all that an agent can pass passes, and still it cannot close.

        `proven` is the f run whose result the commit is, if there is one.
        """
        found = self.at(commit)
        if any(_agent_can_help(each, found.get(each.id), proven) for each in self.short_of(commit)):
            return None
        if not self.episodes and not any(each.checkable for each in self._required):
            return None  # nobody can judge work that has not begun
        if gaps := self.outstanding(commit):
            return f"waiting for a person ({'; '.join(gaps)})"
        return None

    def awaits_a_check(self, criterion: Criterion, commit: str | None) -> bool:
        """Whether the runtime has yet to see the criterion pass. Otherwise only a statement can raise it."""
        evidence = self.at(commit).get(criterion.id)
        return criterion.checkable and not (evidence and evidence.strength)

    def command_to_state(self, criterion: Criterion) -> str:
        """The command that gives the criterion the strength that it needs, up to what the person must add."""
        needed = self.needs(criterion)
        verb = "attest" if needed == "attested" else "assert"
        cite = " --cite PATH" if needed == "cited" else ""
        return f"{self.command(verb)} {criterion.id}{cite} --note TEXT"

    def grounds(self, commit: str | None) -> tuple[str, ...]:
        """The events that a fulfilment at this commit rests on."""
        found = self.at(commit)
        events: set[str] = set()
        for criterion in self._required:
            if criterion.id in found:
                events.update(found[criterion.id].events)
        return tuple(sorted(events))

    @property
    def _required(self) -> list[Criterion]:
        return [criterion for criterion in self.spec.criteria if criterion.required]

    def outcome(self) -> Hashable:
        results = frozenset((each.criterion, each.outcome, each.strength) for each in self.at(self.commit).values())
        verdict = (self.closure.verdict, self.closure.commit) if self.closure else None
        return self.origin.commit, self.spec, results, self.episodes, self.wake, self.pinned, verdict


def _describe(evidence: Evidence | None) -> str:
    if evidence is None:
        return "pending"
    if evidence.strength:
        return f"only {evidence.strength}"
    return evidence.outcome


def _agent_can_help(criterion: Criterion, evidence: Evidence | None, proven: str | None) -> bool:
    """Whether more work could make the criterion pass. A lifecycle, or a proven run's delivery, takes a person."""
    if not criterion.checkable or criterion.kind == "lifecycle":
        return False
    if evidence is None:
        return True
    awaits_delivery = criterion.kind == "run" and proven is not None
    return not evidence.strength and not awaits_delivery


class Signal(State, frozen=True, kw_only=True):
    """How often one external signal has been sent."""

    sent: int = 1

    def outcome(self) -> Hashable:
        return None

    def apply(self, entry: Entry) -> Self:
        return replace(self, sent=self.sent + 1)
