"""Decides which commitment to work on next, and why the others wait."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from vibegit.model.commitment import Commitment
from vibegit.model.plans import Stakes, Wake
from vibegit.model.text import count, timestamp

HOUR = 3600
_STAKES = {stakes: float(weight) for weight, stakes in enumerate(get_args(Stakes), 1)}
_AWAITED = {
    "question": "someone answers: {}",
    "until": "{}",
    "cron": "the schedule '{}' comes round",
    "criterion": "criterion {} passes",
    "after": "{} closes",
    "signal": "the signal {} is sent",
}


HoldKind = Literal[
    "closed",
    "contested",
    "unsupported",
    "untrusted",
    "running",
    "expired",
    "suspended",
    "blocked",
    "stalled",
    "over_budget",
    "person",
]


class Hold(NamedTuple):
    """Why no episode may start."""

    kind: HoldKind
    reason: str  # in plain words


class Standing(NamedTuple):
    """A commitment's place in the queue: the parts of its score, and why it must wait, if it must."""

    commitment: Commitment
    components: dict[str, float]
    hold: Hold | None
    agent: str | None = None  # who would work on it, if nobody is named

    @property
    def held_as(self) -> HoldKind | None:
        return self.hold.kind if self.hold else None

    @property
    def withheld(self) -> str | None:
        return self.hold.reason if self.hold else None

    @property
    def score(self) -> float:
        return sum(self.components.values())


def standing(commitment: Commitment, now: float, me: str | None) -> Standing:
    """Scores a commitment for the runner key `me`, which may work on what it opened even if it is not enrolled."""
    return Standing(commitment, components=components(commitment, now), hold=hold(commitment, now, me))


def rank(standings: Iterable[Standing]) -> list[Standing]:
    """Sorts work that can run first, then withheld work, then closed; each by score, then by id."""
    best_first = sorted(standings, key=lambda each: _order(each.commitment, each.components))
    return sorted(best_first, key=lambda each: (each.commitment.closed, bool(each.withheld)))


def by_score(commitments: Iterable[Commitment], now: float) -> list[Commitment]:
    """Sorts commitments as `rank` does those that can run, without working out which can."""
    return sorted(commitments, key=lambda each: _order(each, components(each, now)))


def _order(commitment: Commitment, parts: dict[str, float]) -> tuple[float, str]:
    """A sort key: the highest score first, then by id."""
    return -sum(parts.values()), commitment.id


def components(commitment: Commitment, now: float) -> dict[str, float]:
    """The parts that add up to a commitment's score."""
    idle_hours = max(now - commitment.active_at, 0) / HOUR
    return {
        "pin": 1000.0 if commitment.pinned else 0.0,
        "stakes": _STAKES[commitment.spec.stakes],
        "deadline": _urgency(commitment.spec.expires_at, now),
        "staleness": round(math.log1p(idle_hours), 2),  # so that commitments opened a moment apart tie, and go by id
        "progress": 2 * _share_passed(commitment),
        "review_due": 3.0 if review_due(commitment, now) else 0.0,
    }


def _urgency(expires_at: int | None, now: float) -> float:
    """1 with a day left, and rising to 50 as the deadline nears."""
    if expires_at is None:
        return 0.0
    seconds_left = max(expires_at - now, 1)
    return min(24 * HOUR / seconds_left, 50.0)


def _share_passed(commitment: Commitment) -> float:
    if not commitment.evidence:
        return 0.0
    passed = [each for each in commitment.at(commitment.commit).values() if each.outcome == "passed"]
    return len(passed) / len(commitment.spec.criteria)


def review_due(commitment: Commitment, now: float) -> bool:
    every = commitment.spec.review_every_hours
    return every is not None and now - commitment.reviewed_at >= every * HOUR


def expired(commitment: Commitment, now: float) -> bool:
    return commitment.spec.expires_at is not None and now >= commitment.spec.expires_at


def hold(commitment: Commitment, now: float, me: str | None) -> Hold | None:
    """What keeps an episode from starting, if anything does. A pin lifts no hold."""
    return _unavailable(commitment, me) or _paused(commitment, now) or _over_budget(commitment)


def _unavailable(commitment: Commitment, me: str | None) -> Hold | None:
    if commitment.closed:
        return Hold("closed", f"closed as {commitment.verdict}")
    if commitment.contested:
        return Hold("contested", "contested: two clones recorded different outcomes; amend, resume or close it")
    if commitment.unsupported:
        return Hold("unsupported", "unsupported: a newer git-vibe has written to it")
    if commitment.untrusted and commitment.origin.signer != me:
        return Hold("untrusted", "untrusted: the key that opened it is not enrolled")
    if commitment.running:
        return Hold("running", f"running: episode {commitment.running[0]}")
    return None


def _paused(commitment: Commitment, now: float) -> Hold | None:
    if expired(commitment, now):
        return Hold("expired", f"expired at {timestamp(commitment.spec.expires_at or 0)}")
    if commitment.wake:
        return Hold("suspended", f"suspended until {awaited(commitment.wake)}")
    if commitment.blocked:
        return Hold("blocked", f"blocked: {commitment.episodes[-1].reason}")
    if commitment.is_stalled:
        episodes = count(commitment.stalls + commitment.lessons, "episode")
        return Hold("stalled", f"stalled: {episodes} without an advance")
    return None


def _over_budget(commitment: Commitment) -> Hold | None:
    spec = commitment.spec
    spent = commitment.spent or 0
    used = len(commitment.episodes)
    if used >= spec.budget_episodes:
        return Hold("over_budget", f"over budget: {used} of {count(spec.budget_episodes, 'episode')} used")
    if spec.budget_usd is not None and spent >= spec.budget_usd:
        return Hold("over_budget", f"over budget: ${spent} of ${spec.budget_usd} spent")
    return None


def awaited(wake: Wake) -> str:
    """What a suspension waits for, in words that follow "until"."""
    return _AWAITED[wake.kind].format(wake.subject)
