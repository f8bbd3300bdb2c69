"""Which ledger format an event is written in, and what each format can hold.

An event is judged by the rules of its own format (`proof.RULES`), so a rule can change without making history faulty.
"""

from vibegit.model import events as ev
from vibegit.model.names import MERGES, TRUST, kind_of
from vibegit.model.proof import FORMAT, Terms


def format_for(stream: str) -> int:
    """The format of a new event. What every stream depends on stays in the first, which every release can read."""
    return 1 if stream in (TRUST, MERGES) or kind_of(stream) == "signal" else FORMAT


def earliest_format(event: ev.Event) -> int:
    """The first format that can hold the event."""
    match event:
        case ev.Launched():
            is_new = _has_new_terms(event.terms) or bool(event.title or event.race) or event.attempt > 1
        case ev.Started() | ev.Opened():
            is_new = _has_new_terms(event.terms)
        case ev.Ended():
            has_new_facts = bool(event.fingerprints or event.size or event.borrowed) or event.sandbox != "none"
            is_new = has_new_facts or event.execution == "external"
        case ev.DeliveryChecked():
            is_new = event.obstacle is not None
        case ev.Discarded() | ev.Redacted():
            is_new = True
        case ev.Proved():
            proof = event.proof
            has_new_facts = bool(proof.functions or proof.shown_by or proof.packages) or proof.sandbox != "none"
            is_new = _has_new_terms(event.terms) or has_new_facts
        case _:
            is_new = False
    return 2 if is_new else 1


def _has_new_terms(terms: Terms) -> bool:
    return terms.expect == "chore" or bool(terms.untested or terms.mutants or terms.accept or terms.packages)
