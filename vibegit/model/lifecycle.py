"""A lifecycle as a fold of its own events. Where it stands also depends on its runs: see `baton`."""

from collections.abc import Hashable, Iterable
from typing import Self, assert_never

from msgspec.structs import replace

from vibegit.model.entry import Entry, File
from vibegit.model.errors import Refusal
from vibegit.model.events import (
    Exhausted,
    FindingAccepted,
    LifecycleEvent,
    StageLaunched,
    Started,
    Steered,
    SteeringRefused,
)
from vibegit.model.names import short
from vibegit.model.plans import Manifest, Verb
from vibegit.model.record import Record
from vibegit.model.state import Origin, State

LAUNCHES_PER_STAGE = 3


def plain(finding: str) -> str:
    """A finding's text as it is compared. Case, spacing and a full stop make no new finding."""
    return " ".join(finding.casefold().split()).rstrip(". ")


def distinct(acceptances: Iterable[FindingAccepted]) -> list[str]:
    """The accepted findings, each once."""
    found: dict[str, str] = {}
    for each in acceptances:
        found.setdefault(plain(each.finding), each.finding)
    return list(found.values())


class Move(Record, frozen=True):
    """One event in a lifecycle's history, with when and by whom."""

    at: int
    actor: str
    event: StageLaunched | Steered | FindingAccepted | SteeringRefused | Exhausted


class Request(Record, frozen=True):
    """An operator's choice of the next stage. It stands until someone who has seen it launches or steers."""

    commit: str
    stage: str


class Lifecycle(State, frozen=True, kw_only=True):
    start: Started
    prompt: File | None = None
    moves: tuple[Move, ...] = ()
    stages: tuple[StageLaunched, ...] = ()
    requests: tuple[Request, ...] = ()  # more than one only if two clones steered at once
    dropped: tuple[str, ...] = ()  # runs whose missing reports were forced off the baton
    interrupted: bool = False
    failed: bool = False

    @classmethod
    def open(cls, entry: Entry, event: Started) -> Lifecycle:
        return cls(id=entry.stream, origin=Origin.of(entry), start=event, prompt=entry.file("prompt"))

    @property
    def manifest(self) -> Manifest:
        return self.start.manifest

    @property
    def steered_to(self) -> str | None:
        """The stage that an operator chose. Of two clones' choices, the one that goes further back."""
        return min((each.stage for each in self.requests), key=self.manifest.order.index, default=None)

    @property
    def exhausted(self) -> bool:
        """Whether it has used up its launches, counted from the last one that an operator made."""
        by_operator = [position for position, launch in enumerate(self.stages) if launch.by != "await"]
        return len(self.stages) - max(by_operator, default=0) >= LAUNCHES_PER_STAGE * len(self.manifest.stages)

    def is_called(self, name: str) -> bool:
        """Whether that is the name of its command or of its manifest, in any letter case."""
        return name.lower() in (self.manifest.name.lower(), self.start.command)

    def command(self, verb: str) -> str:
        """The command line that applies a verb to this lifecycle, for hints."""
        return f"git vibe {self.start.command} {verb} {short(self.id)}"

    @property
    def acceptances(self) -> list[FindingAccepted]:
        return [move.event for move in self.moves if isinstance(move.event, FindingAccepted)]

    def outcome(self) -> Hashable:
        return self.origin.commit, self.stages, self.steered_to, self.interrupted, self.failed

    def apply(self, entry: Entry, seen: Lifecycle) -> Self:
        """The state after one more event, whose author had the state `seen`."""
        event = entry.event
        assert isinstance(event, LifecycleEvent)
        if isinstance(event, Started):
            raise self.already_open()
        life = replace(self, moves=(*self.moves, Move(at=entry.at, actor=entry.actor, event=event)))
        unseen = tuple(each for each in self.requests if each not in seen.requests)
        match event:
            case StageLaunched():
                self.require_stage(event.stage)
                return replace(life, stages=(*self.stages, event), requests=unseen, interrupted=False, failed=False)
            case Steered():
                return life._steered(event, entry.commit, unseen)
            case FindingAccepted():
                self.require_verb("accept-dou")
                if not event.finding.strip():
                    raise Refusal("empty_finding", "the finding is empty", "say what is left undone in --finding")
                return life
            case SteeringRefused():
                return life
            case Exhausted():
                if not self.exhausted:
                    raise Refusal("baton_moved", f"{self.id} has launches left", self.command("status"))
                return replace(life, failed=True)
            case _:
                assert_never(event)

    def _steered(self, event: Steered, commit: str, unseen: tuple[Request, ...]) -> Self:
        self.require_verb(event.action)
        if event.action == "approve":
            return replace(self, dropped=(*self.dropped, *(event.forced or ())))
        if event.action == "interrupt":
            return replace(self, interrupted=True, failed=False)
        stage = "audit" if event.action == "force-audit" else event.stage or ""
        self.require_stage(stage)
        request = Request(commit=commit, stage=stage)
        return replace(self, requests=(*unseen, request), interrupted=False, failed=False)

    def require_verb(self, verb: Verb) -> None:
        if verb not in self.manifest.controls:
            raise Refusal(
                "control_disabled",
                f"the manifest '{self.manifest.name}' does not allow {verb}",
                f"it allows: {', '.join(self.manifest.controls) or 'no steering'}",
            )

    def require_stage(self, stage: str | None) -> None:
        if stage not in self.manifest.order:
            raise Refusal(
                "unknown_stage",
                f"the manifest '{self.manifest.name}' has no stage '{stage}'",
                f"its stages are {', '.join(self.manifest.order)}",
            )
