"""A run as a fold of its events."""

from collections.abc import Hashable
from typing import Literal, Self

from msgspec.structs import replace

from vibegit.model import seal
from vibegit.model.claim import Claim
from vibegit.model.entry import Entry, File
from vibegit.model.errors import Refusal
from vibegit.model.events import (
    DeliveryChecked,
    Discarded,
    Ended,
    Ending,
    Launched,
    Proved,
    Redacted,
    ResultMoved,
    Reviewed,
    RunEvent,
    Sealed,
)
from vibegit.model.names import RESULTS, ledger_path, short
from vibegit.model.plans import Target
from vibegit.model.proof import Finding, Proof, Status, Terms, unverified
from vibegit.model.record import Record
from vibegit.model.state import Origin, State

Delivery = Literal["unverified", "delivered", "sealed", "invalidated"]

PROVEN_AFTER = ("exited", "timed_out", "external")  # the endings that a proof follows
_TIME_TO_RECORD = 60  # seconds to stop a proof that is overdue, and to record that


class Step(Record, frozen=True, array_like=True):
    event: str
    at: int
    commit: str
    actor: str
    note: str


class Run(State, frozen=True, kw_only=True):
    launch: Launched
    terms: Terms
    history: tuple[Step, ...]
    prompt: File | None = None
    end: Ended | None = None
    report: File | None = None
    proof: Proof = Proof()
    status: Status = "undeclared"
    proof_record: File | None = None
    changes: tuple[str, ...] = ()  # every change to the terms since launch
    failed: bool = False  # some proof of this result has failed
    failed_under: Terms | None = None  # the terms under which its verifier did
    checked: DeliveryChecked | None = None
    delivered: str | None = None  # the commit in which the change was last found
    absent: bool = False
    seals: tuple[Sealed, ...] = ()  # more than one only if two clones sealed at once
    reviewed: bool = False
    discarded: bool = False
    redacted: bool = False

    @classmethod
    def open(cls, entry: Entry, event: Launched) -> Run:
        return cls(
            id=entry.stream,
            origin=Origin.of(entry),
            launch=event,
            terms=event.terms,
            history=(_step(entry),),
            prompt=entry.file("prompt"),
        )

    @property
    def execution(self) -> Ending | Literal["running"]:
        return self.end.execution if self.end else "running"

    @property
    def live(self) -> bool:
        return not self.unsupported and (self.end is None or self.status == "running")

    @property
    def result(self) -> str | None:
        return self.end.result if self.end else None

    @property
    def claim(self) -> Claim | None:
        return self.end.claim if self.end else None

    @property
    def report_path(self) -> str:
        """Where its report is in the ledger's tree, or would be."""
        return ledger_path(self.id, self.report.name if self.report else "report.md")

    @property
    def target(self) -> Target | None:
        """The branch that it was promised to at launch, or else the one that it was delivered to."""
        if self.launch.target:
            return self.launch.target
        if self.checked and self.delivered:
            return self.checked.target
        return None

    @property
    def delivery(self) -> Delivery:
        if not self.delivered:
            return "unverified"
        if self.absent:
            return "invalidated"
        return "sealed" if self.seals else "delivered"

    @property
    def title(self) -> str:
        return self.launch.title or f"(no task: {self.launch.skill})"

    @property
    def obstacle(self) -> str | None:
        """What kept it from landing, when that was last tried."""
        return self.checked.obstacle if self.checked else None

    @property
    def claims_success(self) -> bool:
        """Whether it exited 0, and valid reports claim that the work is completed. Recorded commits claim that too."""
        end, claim = self.end, self.claim
        if self.execution == "external":
            return True
        if not end or not claim or end.execution != "exited" or end.exit_code != 0 or end.report_error:
            return False
        return claim.consistent and claim.meaning == "completed" and not end.agent_error

    @property
    def deadline(self) -> float:
        """When a clone that cannot see the supervisor stops expecting word from it."""
        if self.end:
            ended_at = max(step.at for step in self.history if step.event == "ended")
            return ended_at + self.terms.time_for_proof + _TIME_TO_RECORD
        setting_up = min(self.terms.timeout, self.launch.timeout) if self.terms.setup else 0
        return self.origin.at + setting_up + self.launch.timeout + 1

    def orphaned(self) -> Run:
        """How a live run reads once its supervisor is known to be dead."""
        if self.end is None:
            return replace(self, end=Ended("lost"))
        return replace(self, proof=unverified("the supervisor died during the proof"), status="invalid")

    def outcome(self) -> Hashable:
        return self.origin.commit, self.execution, self.result, self.status, self.absent, bool(self.delivered)

    def apply(self, entry: Entry) -> Self:
        event = entry.event
        assert isinstance(event, RunEvent)
        run = replace(self, history=(*self.history, _step(entry)))
        match event:
            case Launched():
                raise self.already_open()
            case Ended():
                return run._ended(entry, event)
            case Proved():
                return run._proved(entry, event)
            case ResultMoved():
                self.require_settled()
                moved = Finding("result_moved", f"{RESULTS}{self.id} was moved to {event.to[:12]}, off the result")
                return replace(run, proof=Proof((moved,)), status="stale", reviewed=False)
            case DeliveryChecked():
                return run._checked(event)
            case Sealed():
                self.require_sealable()
                seal.check(event, self.id, self.result, self.target)
                return replace(run, seals=(*self.seals, event))
            case _:
                return run._marked(event)

    def _marked(self, event: Reviewed | Discarded | Redacted) -> Self:
        """Applies what a person says of a settled run. None of it changes the bucket."""
        self.require_settled()
        match event:
            case Reviewed():
                return replace(self, reviewed=True)
            case Discarded():
                return replace(self, discarded=True)
            case Redacted():
                return replace(self, redacted=True)

    def _ended(self, entry: Entry, event: Ended) -> Self:
        if self.end and (self.end.execution != "lost" or event.execution == "lost"):
            raise Refusal("already_ended", f"{self.id} has ended already", self._inspect)
        if event.claim and not entry.file("report"):
            raise Refusal("claim_without_report", "a claim needs the report that makes it", self._inspect)
        status: Status = "running" if event.execution in PROVEN_AFTER else "undeclared"
        return replace(self, end=event, report=entry.file("report"), status=status, proof=Proof(), reviewed=False)

    def _proved(self, entry: Entry, event: Proved) -> Self:
        proof, status = event.proof, event.proof.status(event.terms, entry.format)
        self._require_admissible(event, status)
        if status == "passed" and self.failed:
            proof = replace(proof, findings=(*proof.findings, self._retry(event.reason)))
        failed_under = self.failed_under
        if failed_under is None and proof.has("verifier_failed"):
            failed_under = event.terms
        return replace(
            self,
            terms=event.terms,
            proof=proof,
            status=status,
            proof_record=entry.file("proof"),
            changes=(*self.changes, *self._changes_by(event)),
            failed=self.failed or status == "failed",
            failed_under=failed_under,
            reviewed=self.reviewed and status == self.status,
        )

    def _require_admissible(self, event: Proved, status: Status) -> None:
        if not self.end or event.result != self.result:
            raise Refusal("wrong_result", f"the proof is not of the result of {self.id}", self._inspect)
        if status == "passed" and not event.result:
            raise Refusal("wrong_result", f"{self.id} has no result to prove", self._inspect)
        if status != "failed":  # bad news is always admitted, whichever side of a fork it comes from
            self.require_terms(event.terms, event.reason)

    def _changes_by(self, event: Proved) -> list[str]:
        """How a proof changes the terms, each with the reason given."""
        why = f" ({event.reason})" if event.reason else ""
        return [change + why for change in event.terms.changes_from(self.terms)]

    def _retry(self, reason: str) -> Finding:
        """The finding that marks a pass after a failure. The first such pass needs a reason."""
        earlier = next((finding for finding in self.proof.findings if finding.code == "passed_on_retry"), None)
        if earlier:
            return earlier
        if not reason.strip():
            raise Refusal(
                "reason_required",
                f"the proof of {self.id} passes now, but it failed before, so this pass needs a reason",
                f"git vibe prove {short(self.id)} --reason 'why the failure does not count'",
            )
        return Finding("passed_on_retry", f"an earlier proof of this result failed; reason given: {reason}")

    def _checked(self, event: DeliveryChecked) -> Self:
        self.require_deliverable(event.target)
        if event.found == "present":
            if not event.commit:
                raise Refusal("no_commit", "a delivery must name its commit", self._inspect)
            return replace(self, checked=event, delivered=event.commit, absent=False)
        gone = bool(self.delivered) and event.found == "absent" and not self.absent
        return replace(self, checked=event, absent=self.absent or gone, reviewed=self.reviewed and not gone)

    def require_settled(self) -> None:
        if self.live:
            raise Refusal("run_live", f"{self.id} has not settled yet", f"git vibe await {short(self.id)}")

    def require_undoubted(self) -> None:
        if self.doubt:
            raise Refusal(self.doubt, f"{self.id} is not f: {self.doubt}", self._inspect)

    def require_wanted(self) -> None:
        if self.discarded:
            raise Refusal("discarded", f"{self.id} was discarded", f"git vibe retry {short(self.id)}")

    def require_terms(self, terms: Terms, reason: str) -> None:
        failed, before = self.failed_under, self.terms
        if failed and (terms.verify != failed.verify or failed.holdout not in (None, terms.holdout)):
            raise Refusal(
                "verifier_locked",
                "the verifier has failed on this result, so its command and held-out tests cannot be replaced",
                f"send the work back: git vibe retry {short(self.id)}",
            )
        replaced = before.verify not in (None, terms.verify) or before.holdout not in (None, terms.holdout)
        if replaced and not reason.strip():
            raise Refusal(
                "reason_required", "replacing the verifier or the held-out tests needs a reason", "add --reason TEXT"
            )
        if not set(terms.accept) <= set(before.accept) and not reason.strip():
            raise Refusal("reason_required", "waiving a finding needs a reason", "add --reason TEXT")

    def require_deliverable(self, target: Target | None) -> None:
        self.require_settled()
        if not self.claims_success or self.status != "passed":
            raise Refusal(
                "not_proven",
                f"{self.id} cannot be delivered: that takes exit 0, a claim of completion and a passed proof",
                self._inspect,
            )
        if self.target and target != self.target:
            raise Refusal(
                "target_promised", f"{self.id} was promised to {self.target}", f"git vibe deliver {short(self.id)}"
            )

    def require_sealable(self) -> None:
        self.require_deliverable(self.target)
        self.require_undoubted()
        if self.delivery not in ("delivered", "sealed"):
            raise Refusal("not_delivered", f"{self.id} is not delivered", f"git vibe deliver {short(self.id)}")

    @property
    def _inspect(self) -> str:
        return f"git vibe settlements inspect {short(self.id)}"


def _step(entry: Entry) -> Step:
    return Step(event=entry.event.name, at=entry.at, commit=entry.commit, actor=entry.actor, note=_note(entry))


def _note(entry: Entry) -> str:
    match entry.event:
        case Reviewed(note=note) | Proved(reason=note) | Discarded(reason=note):
            return note
        case DeliveryChecked(found=found, target=target):
            return f"{found} on {target}"
    return ""
