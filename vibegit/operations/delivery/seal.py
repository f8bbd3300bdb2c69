"""The only source of seals."""

import time

from vibegit.git.commits import commit_text
from vibegit.model import rules, seal
from vibegit.model.errors import Refusal
from vibegit.model.events import Sealed
from vibegit.model.names import SEALS, short
from vibegit.model.run import Run
from vibegit.model.text import count
from vibegit.operations.delivery import tags
from vibegit.operations.delivery.deliver import deliver
from vibegit.operations.delivery.verify import verify
from vibegit.operations.lifecycles.standing import run_to_ship
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import prove
from vibegit.operations.runs.facts import fact
from vibegit.operations.workspace import Workspace


def ship(space: Workspace, fragment: str) -> Run:
    """Seals a run. It relies on nothing that was worked out before: not the index, the proof, or the delivery."""
    ledger = space.ledger = space.ledger.from_scratch()
    writer = space.writer
    run = run_to_ship(space, fragment)
    run = prove.record_if_moved(space, run) or run
    tags.restore(ledger)
    rules.require_sealable(run, ledger.state)
    if space.repository.ref(SEALS.rstrip("/")):
        raise Refusal("tag_in_the_way", "beside a tag called `seal`, git can keep no seal/… tag", "rename that tag")
    person = space.person
    if person.id not in ledger.trust().active("ship"):
        raise rules.needs_role(("ship",))
    if problems := verify(ledger):
        raise Refusal(
            "ledger_faulty",
            f"the ledger has {count(len(problems), 'problem')}: {problems[0].message}",
            "git vibe verify",
        )
    run = prove.again(space, run, Options(), "")
    if run.status != "passed":
        raise Refusal(
            "not_proven",
            f"the fresh proof is {run.status}: {fact(run)}",
            f"git vibe settlements inspect {short(run.id)}",
        )
    run = deliver(space, run, afresh=True)
    checked = run.checked
    assert checked and run.result
    if checked.found != "present" or not checked.commit:
        raise Refusal(
            "not_delivered",
            f"it is not delivered to {checked.target} now: {checked.detail}",
            f"git vibe deliver {short(run.id)}",
        )
    # The tag points at an empty commit on top of the delivered one, where `git describe` never meets it.
    tree = space.objects.commit(checked.commit).tree
    anchor = commit_text(tree, [checked.commit], space.repository.identity, time.time(), f"Seal {run.id}\n".encode())
    message = seal.message(
        run.id, run.result, checked.target, checked.commit, run.terms, run.changes, run.proof, ledger.tip()
    )
    tag = person.sign_tag(f"seal/{run.id}", space.objects.write("commit", anchor), message)
    writer.record(run.id, Sealed(tag, anchor.decode()), signer=person)
    run = ledger.get(Run, run.id)
    tags.write(ledger, run)
    return run
