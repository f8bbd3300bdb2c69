"""Seal tags. The ledger says which exist, and the refs follow it."""

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import seal
from vibegit.model.entry import Problem
from vibegit.model.names import SEALS
from vibegit.model.run import Run


def sealed_runs(ledger: Ledger) -> dict[str, Run]:
    """The sealed runs, by the ref that each one's tag belongs at."""
    return {SEALS + run.id: run for run in ledger.select(Selection(sealed=True))}


def names(run: object, tag: str | None) -> bool:
    """Whether this is a run, and the tag is one of its seals."""
    return isinstance(run, Run) and any(seal.tag_id(each) == tag for each in run.seals)


def _restorable(ledger: Ledger, run: Run) -> bool:
    """Whether this clone has the delivered commit, without which it cannot have the tag."""
    return ledger.objects.has(seal.field(run.seals[0].tag, "Delivered") or "")


def write(ledger: Ledger, run: Run) -> None:
    objects, event = ledger.objects, run.seals[0]
    objects.write("commit", event.anchor.encode())
    objects.swap(SEALS + run.id, None, objects.write("tag", event.tag.encode()))


def restore(ledger: Ledger) -> list[str]:
    """Writes the tags that are missing. One that has been moved is evidence, and stays."""
    present = ledger.repository.git.refs(SEALS)
    missing = [run for ref, run in sealed_runs(ledger).items() if ref not in present and _restorable(ledger, run)]
    for run in missing:
        write(ledger, run)
    return [f"seal/{run.id}" for run in missing]


def problems(ledger: Ledger) -> list[Problem]:
    """Where the tags differ from the seals in the ledger."""
    present, sealed = ledger.repository.git.refs(SEALS), sealed_runs(ledger)
    found = []
    for ref in sorted(present.keys() | sealed.keys()):
        name = ref.removeprefix("refs/tags/")
        if ref in sealed:
            found += _compare(ledger, name, present.get(ref), sealed[ref])
        else:
            found += _unnamed(ledger, name, present[ref])
    return found


def _compare(ledger: Ledger, name: str, tag: str | None, run: Run) -> list[Problem]:
    """What is wrong with a sealed run's tag."""
    if tag and names(run, tag):
        ledger.objects.read(tag)  # which raises if it is damaged
        return []
    if tag:
        code, cause = "seal_moved", f"is not the one that the ledger holds; delete it (git tag -d {name})"
    elif _restorable(ledger, run):
        code, cause = "seal_missing", "is missing"
    else:
        return []
    commit = next(step.commit for step in run.history if step.event == "sealed")
    return [Problem(code=code, commit=commit, message=f"the tag {name} {cause}; `git vibe gc` restores it")]


def _unnamed(ledger: Ledger, name: str, tag: str) -> list[Problem]:
    commit = ledger.repository.git.commit(tag) or tag
    found = [Problem("seal_unrecorded", commit, f"the ledger does not name the tag {name}: sync, or git tag -d {name}")]
    named = seal.field(ledger.objects.read(tag).decode(errors="replace"), "Ledger") or ""
    if ledger.objects.hash.is_id(named) and not ledger.holds(named):
        found.append(Problem("rewound", named, f"the ledger does not hold this commit, which the tag {name} names"))
    return found
