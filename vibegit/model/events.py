"""Every event of the ledger. Events hold facts; buckets and strengths are worked out from them."""

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from vibegit.model.claim import Claim, ReportError
from vibegit.model.plans import Manifest, Money, Spec, Target, Verb, Verdict, Wake, is_money
from vibegit.model.proof import Proof, Sandbox, Terms
from vibegit.model.record import ObjectId, Record, StreamId

Role = Literal["runner", "attester", "ship"]
Ending = Literal["exited", "interrupted", "timed_out", "launch_failed", "lost", "external"]
Outcome = Literal["passed", "failed", "unknown"]


def _snake_case(name: str) -> str:
    return re.sub("(?<!^)(?=[A-Z])", "_", name).lower()


class Base(Record, frozen=True, tag=_snake_case):
    roles: ClassVar[tuple[Role, ...]] = ("runner",)  # whose signature makes it count
    commutes: ClassVar[bool] = False  # never part of a fork
    resolves: ClassVar[bool] = False  # ends a contest by following both sides

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class Merged(Base, frozen=True):
    """Two clones' histories were joined."""


class Unsupported(Base, frozen=True):
    """Stands for an event of a later format. It is never written."""

    version: int


# Trust


class Key(Record, frozen=True):
    """`public` is an OpenSSH line without its comment, or an armoured OpenPGP key."""

    id: str
    public: str
    owner: Annotated[str, Meta(pattern=r"\A[\w.@+-]{1,100}\Z")]

    @property
    def is_ssh(self) -> bool:
        return "\n" not in self.public


class Founded(Base, frozen=True):
    runner: Key
    nonce: str
    ship: Key | None = None


class Enrolled(Base, frozen=True):
    key: Key
    role: Role


class Revoked(Base, frozen=True):
    key: str
    reason: str = ""


class Disowned(Base, frozen=True):
    commit: ObjectId
    reason: str


# Runs


class Launched(Base, frozen=True):
    """A run began. Its work is judged against `base`, and starts from `start`, where earlier runs did a part of it.

    It takes over from `parent`. Runs that were given the same task at once share a `race`: the first one's id.
    """

    agent: str
    skill: str
    base: ObjectId
    terms: Terms
    timeout: float
    target: Target | None = None
    start: ObjectId | None = None
    parent: StreamId | None = None
    lifecycle: StreamId | None = None
    stage: str | None = None
    commitment: StreamId | None = None
    title: str = ""
    attempt: Annotated[int, Meta(ge=1, lt=2**31)] = 1
    race: StreamId | None = None


class Fingerprints(Record, frozen=True):
    """Digests of a change, by which it is known again after a squash or a rebase."""

    whole: str
    commits: tuple[str, ...] = ()  # of each of its commits, if it has several, oldest first
    files: tuple[str, ...] = ()  # of the changes to its first few files


class Size(Record, frozen=True):
    """How large a change is, in files and lines. Reports do not count."""

    files: int
    added: int
    removed: int


class Ended(Base, frozen=True):
    """The worker has stopped. `leak` describes a secret of the supervisor's environment that the result holds."""

    execution: Ending
    exit_code: int | None = None
    result: ObjectId | None = None
    claim: Claim | None = None
    report_error: ReportError | None = None
    transcript: str | None = None
    agent_error: str | None = None
    detail: str | None = None
    cost_usd: Money | None = None
    tokens: int | None = None
    leak: str | None = None
    sandbox: Sandbox | Literal["agent"] = "none"
    fingerprints: Fingerprints | None = None
    size: Size | None = None
    borrowed: tuple[ObjectId, ...] = ()  # the user's own commits that the worker merged or picked, beyond its start

    def __post_init__(self) -> None:
        if not is_money(self.cost_usd):
            raise ValueError("the cost is not an amount of money")


class Proved(Base, frozen=True):
    resolves = True
    result: ObjectId | None
    terms: Terms
    proof: Proof
    reason: str = ""


class ResultMoved(Base, frozen=True):
    to: ObjectId


class DeliveryChecked(Base, frozen=True):
    """`unproven`: the change may be there, but the verifier, the probe or a conflict leaves it in doubt.

    `obstacle` is what kept `land` from merging it.
    """

    resolves = True
    target: Target
    found: Literal["present", "absent", "unproven"]
    commit: ObjectId | None = None
    detail: str = ""
    obstacle: Literal["merge_conflicts", "merge_fails"] | None = None


class Sealed(Base, frozen=True):
    """Holds the tag and the empty commit it points at, whole, so that a lost ref can be restored."""

    roles = ("ship",)
    tag: str
    anchor: str


class Reviewed(Base, frozen=True):
    commutes = True
    note: str


class Discarded(Base, frozen=True):
    """The work is not wanted, so it cannot be landed or sealed."""

    commutes = True
    reason: str


class Redacted(Base, frozen=True):
    """The run's prompt and report were taken out before they left the clone."""

    commutes = True


# Lifecycles


class Started(Base, frozen=True):
    """A lifecycle began. Its work is judged against `base`, and begins at `start`, where episodes did a part of it."""

    command: str
    manifest: Manifest
    agent: str
    agents: tuple[str, ...]
    base: ObjectId
    terms: Terms
    timeout: float
    target: Target | None = None
    commitment: StreamId | None = None
    start: ObjectId | None = None
    title: str = ""


class StageLaunched(Base, frozen=True):
    """`answers` are the stage's earlier runs whose reports the launcher had, and that this run is to replace.

    Format 1 does not say, so there it replaces every earlier one.
    """

    stage: str
    run: StreamId
    agent: str
    by: Literal["start", "approve", "await"]
    answers: tuple[StreamId, ...] | None = None


class Steered(Base, frozen=True):
    resolves = True
    action: Literal["approve", "interrupt", "force-audit", "fallback"]
    reason: str = ""
    stage: str | None = None
    forced: tuple[StreamId, ...] | None = None  # with --force: the runs whose missing reports left the baton


class FindingAccepted(Base, frozen=True):
    """Accepts the finding with this `number` in the report of the run `report`.

    Format 1 names neither, and accepts any one finding against `write`, the last write that the operator could see.
    """

    commutes = True
    finding: str
    reason: str = ""
    write: StreamId | None = None
    report: StreamId | None = None
    number: Annotated[int, Meta(ge=1, lt=2**31)] = 1


class SteeringRefused(Base, frozen=True):
    commutes = True
    action: Verb
    code: str
    message: str
    reason: str = ""


class Exhausted(Base, frozen=True):
    """The lifecycle used up its launches without completing."""


# Commitments


class Opened(Base, frozen=True):
    spec: Spec
    base: ObjectId
    terms: Terms


class Amended(Base, frozen=True):
    """`spec` is the whole spec as its author now has it. An amendment that only moves the pin has none."""

    resolves = True
    spec: Spec | None = None
    pinned: bool | None = None


class Observation(Record, frozen=True):
    criterion: str
    outcome: Outcome
    detail: str = ""


class Evaluated(Base, frozen=True):
    """`chosen`: the operator named the commit, so statements and the closure default to it."""

    commit: ObjectId
    observations: tuple[Observation, ...]
    chosen: bool = False


class Asserted(Base, frozen=True):
    commit: ObjectId
    criterion: str
    note: str
    cited_path: str | None = None
    cited_blob: ObjectId | None = None


class Attested(Base, frozen=True):
    roles = ("attester", "ship")
    commit: ObjectId
    criterion: str
    note: str


class EpisodeStarted(Base, frozen=True):
    run: StreamId


class EpisodeEnded(Base, frozen=True):
    """Repeats what the scheduler needs of the run. The rules check that the two agree."""

    run: StreamId
    ending: str
    result: ObjectId | None = None
    learned: str | None = None
    cost_usd: Money | None = None


class LifecycleLinked(Base, frozen=True):
    commutes = True
    lifecycle: StreamId


class Suspended(Base, frozen=True):
    resolves = True
    wake: Wake


class Resumed(Base, frozen=True):
    resolves = True
    note: str


class Woken(Base, frozen=True):
    """Ends that suspension and no other, so one clone's tick never contests another clone's work."""

    commutes = True
    detail: str
    wake: Wake | None = None


class Closed(Base, frozen=True):
    resolves = True
    verdict: Verdict
    commit: ObjectId | None = None
    rests_on: tuple[ObjectId, ...] = ()
    by: StreamId | None = None
    note: str = ""


class Expired(Base, frozen=True):
    """A tick saw this deadline pass. It holds only while no other clone has moved that, or is running an episode."""

    commutes = True
    deadline: int


class Signalled(Base, frozen=True):
    commutes = True


TrustEvent = Founded | Enrolled | Revoked | Disowned
RunEvent = Launched | Ended | Proved | ResultMoved | DeliveryChecked | Sealed | Reviewed | Discarded | Redacted
LifecycleEvent = Started | StageLaunched | Steered | FindingAccepted | SteeringRefused | Exhausted
CommitmentEvent = (
    Opened | Amended | Evaluated | Asserted | Attested | EpisodeStarted | EpisodeEnded
    | LifecycleLinked | Suspended | Resumed | Woken | Closed | Expired
)  # fmt: skip
Event = TrustEvent | RunEvent | LifecycleEvent | CommitmentEvent | Signalled | Merged | Unsupported
