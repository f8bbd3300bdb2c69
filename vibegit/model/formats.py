"""Which ledger format an event is written in, and what each format can hold.

An event is judged by the rules of its own format (`proof.RULES`), so a rule can change without making history faulty.
"""

from vibegit.model import events as ev
from vibegit.model.names import MERGES, TRUST, kind_of
from vibegit.model.proof import FORMAT, Terms

_NEW_EVENTS = (ev.Discarded, ev.Redacted, ev.Expired)


def format_for(stream: str) -> int:
    """The format of a new event. What every stream depends on stays in the first, which every release can read."""
    return 1 if stream in (TRUST, MERGES) or kind_of(stream) == "signal" else FORMAT


def earliest_format(event: ev.Event) -> int:
    """The first format that can hold the event."""
    is_new = isinstance(event, _NEW_EVENTS) or _has_new_run_fields(event) or _has_new_plan_fields(event)
    return 2 if is_new else 1


def _has_new_run_fields(event: ev.Event) -> bool:
    match event:
        case ev.Launched():
            return _has_new_terms(event.terms) or bool(event.title or event.race) or event.attempt > 1
        case ev.Ended():
            lists_findings = event.claim is not None and event.claim.findings is not None
            has_new_facts = bool(event.fingerprints or event.size or event.borrowed) or event.sandbox != "none"
            return has_new_facts or lists_findings or event.execution == "external"
        case ev.DeliveryChecked():
            return event.obstacle is not None
        case ev.Proved():
            proof = event.proof
            has_new_facts = bool(proof.functions or proof.shown_by or proof.packages) or proof.sandbox != "none"
            return _has_new_terms(event.terms) or has_new_facts
    return False


def _has_new_plan_fields(event: ev.Event) -> bool:
    """The same for the events of lifecycles and commitments."""
    match event:
        case ev.Started() | ev.Opened():
            return _has_new_terms(event.terms)
        case ev.StageLaunched():
            return event.answers is not None
        case ev.FindingAccepted():
            return event.report is not None or event.number > 1
    return False


def _has_new_terms(terms: Terms) -> bool:
    return terms.expect == "chore" or bool(terms.untested or terms.mutants or terms.accept or terms.packages)
