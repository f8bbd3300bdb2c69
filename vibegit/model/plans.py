"""What operators declare in advance: delivery targets, lifecycle manifests and commitment specs."""

from decimal import Decimal
from typing import Annotated, Literal, get_args

from msgspec import Meta

from vibegit.model.record import Record

Verb = Literal["approve", "interrupt", "force-audit", "accept-dou", "fallback"]
VERBS: tuple[Verb, ...] = get_args(Verb)
GATES = ("audit", "dou")  # the stages that must have judged the last write before it is sealed
Strength = Literal["asserted", "cited", "observed", "attested"]
STRENGTHS: tuple[Strength, ...] = get_args(Strength)
Stakes = Literal["inert", "reversible", "costly", "irreversible"]
Verdict = Literal["fulfilled", "partial", "failed", "abandoned", "superseded", "expired", "unknown"]
CriterionKind = Literal["shell", "file_exists", "file_contains", "run", "lifecycle", "receipt", "judgement"]
Money = Decimal

# These reach git's command line, so they can be neither an option nor a refspec.
RefName = Annotated[str, Meta(pattern=r"\A[^-+\s:*^~?\[\\][^\s:*^~?\[\\]*\Z")]


def is_at_least(strength: Strength, floor: Strength) -> bool:
    return STRENGTHS.index(strength) >= STRENGTHS.index(floor)


def is_money(amount: Money | None) -> bool:
    """Whether the amount, if there is one, is a plausible sum of dollars."""
    return amount is None or (amount.is_finite() and 0 <= amount < 10**12)


class Target(Record, frozen=True):
    """The branch that work is delivered to."""

    branch: RefName
    remote: RefName | None = None

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}" if self.remote else self.branch


class Stage(Record, frozen=True):
    """One step of a lifecycle. `fallback` is the stage to go to if this one goes wrong."""

    id: str
    phase: Literal["read", "write"]
    brief: str = ""
    agent: str | None = None
    fallback: str | None = None


class Manifest(Record, frozen=True):
    """A lifecycle's stages in order, and in `controls` the verbs by which an operator may steer it."""

    name: str
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    controls: tuple[Verb, ...] = VERBS

    def __post_init__(self) -> None:
        for stage in self.stages:
            if self.order.count(stage.id) > 1:
                raise ValueError(f"stage '{stage.id}' is listed twice")
            if stage.fallback and stage.fallback not in self.order:
                raise ValueError(f"stage '{stage.id}' falls back to '{stage.fallback}', which is not a stage")
            if stage.id in GATES and stage.phase == "write":
                raise ValueError(f"stage '{stage.id}' judges the last write, so its phase must be read")

    @property
    def order(self) -> list[str]:
        return [stage.id for stage in self.stages]

    def stage(self, name: str) -> Stage:
        return self.stages[self.order.index(name)]

    def last_write_before(self, name: str) -> str | None:
        """The stage that would mend what this one finds."""
        earlier = self.stages[: self.order.index(name)]
        return next((stage.id for stage in reversed(earlier) if stage.phase == "write"), None)

    def after(self, name: str) -> str | None:
        """The stage that follows this one, if any does."""
        later = self.order[self.order.index(name) + 1 :]
        return later[0] if later else None


class Criterion(Record, frozen=True):
    """One condition of a commitment. `subject` is the command, path, milestone, lifecycle or statement it is about."""

    id: str
    kind: CriterionKind
    subject: str
    text: str | None = None
    required: bool = True

    @property
    def checkable(self) -> bool:
        """Whether the runtime can observe it, as opposed to someone stating it."""
        return self.kind not in ("receipt", "judgement")

    @property
    def fluid(self) -> bool:
        """Whether it is about the ledger, so that its answer at one commit changes over time."""
        return self.kind in ("run", "lifecycle")


class Spec(Record, frozen=True):
    """What a commitment is for, when it is fulfilled, and what may be spent on it."""

    objective: str
    criteria: tuple[Criterion, ...] = ()
    owner: str | None = None
    evidence: Strength = "observed"
    stakes: Stakes = "reversible"
    budget_usd: Money | None = None
    budget_episodes: int = 10
    expires_at: Annotated[int, Meta(ge=0, lt=2**37)] | None = None
    review_every_hours: float | None = None
    stall_limit: int = 3

    def __post_init__(self) -> None:
        if not is_money(self.budget_usd):
            raise ValueError("the budget is not an amount of money")
        ids = [criterion.id for criterion in self.criteria]
        if len(set(ids)) < len(ids):
            raise ValueError(f"criterion '{max(ids, key=ids.count)}' is listed twice")


class Wake(Record, frozen=True):
    """What a suspension waits for. `due` is a time, or for a signal how often it had been sent."""

    kind: Literal["question", "until", "cron", "criterion", "after", "signal"]
    subject: str
    due: Annotated[int, Meta(gt=-(2**36), lt=2**38)] = 0  # the years 1 to 9999
