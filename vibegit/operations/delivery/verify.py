"""Checks the whole record from raw objects: every signature, rule, tree, file and seal. Sealing does this first."""

from contextlib import ExitStack

from vibegit.git.objects import Unreadable
from vibegit.ledger.reader import Ledger
from vibegit.ledger.survey import Survey
from vibegit.model.entry import Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, REMOTES, SEEN
from vibegit.operations.delivery import tags


def verify(ledger: Ledger) -> list[Problem]:
    """Returns all that is wrong with the record. Give it a ledger that replays from scratch."""
    repository = ledger.repository
    tip = repository.ref(LEDGER)
    seen = repository.ref(SEEN)
    if seen and not tip:
        cause = f"{LEDGER} has been deleted, and {SEEN} recalls this commit"
        return [Problem(code="rewound", commit=seen, message=cause)]
    try:
        with ExitStack() as stack:
            survey = Survey(ledger, stack)
            problems = ledger.problems([SEEN, *repository.git.refs(f"{REMOTES}*/ledger")])
            problems += ledger.read(survey.problems)
        return problems + tags.problems(ledger)
    except Unreadable as error:
        return [Problem(code=error.code, commit=error.id, message=error.message)]
    except Refusal as refusal:
        if tip and refusal.code == "ledger_rerooted":
            return [Problem(code="rerooted", commit=ledger.root_of(tip), message=refusal.message)]
        raise
