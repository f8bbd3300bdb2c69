"""Opens, amends and closes commitments, and records the evidence in between."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model import rules
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.names import inside_repository
from vibegit.model.plans import Spec, Target, Verdict
from vibegit.model.run import Run
from vibegit.operations.commitments.runs import holder
from vibegit.operations.workspace import Workspace
lazy from vibegit.config import spec
lazy from vibegit.jobs import process
lazy from vibegit.operations.commitments.criteria import Observer
lazy from vibegit.operations.proving.engine import engine
lazy from vibegit.operations.proving.options import recordable
lazy from vibegit.operations.runs import starting_point
lazy from vibegit.operations.runs.starting_point import StartingPoint

OPENINGS = "refs/vibe/commitments/"  # keeps each opening commit from git's gc
_UNCOMMITTED = ("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")


def record(space: Workspace, state: Commitment, event: ev.Event) -> Commitment:
    """Records an event, and returns the state after it."""
    space.writer.record(state.id, event)
    return space.ledger.get(Commitment, state.id)


def open_(space: Workspace, path: Path) -> Commitment:
    """Opens a commitment at HEAD, from a spec file."""
    space.ledger.require()
    # What the project's own verifier needs to run carries over. What it is held to does not.
    terms = recordable(replace(space.config.terms, verify=None, junit=None, controls=()), space.secrets)
    event = ev.Opened(spec=_recordable(space, spec.read(path)), base=space.repository.commit("HEAD"), terms=terms)
    name = space.new_id("cmt")
    space.writer.record(name, event)
    space.objects.set_ref(OPENINGS + name, event.base)
    return space.ledger.get(Commitment, name)


def amend(space: Workspace, state: Commitment, path: Path | None, pinned: bool | None) -> Commitment:
    """Applies an amendment file, moves the pin, or both. Any amendment but a bare pin clears a stall."""

    def decide() -> Iterable[Draft]:
        current = space.ledger.get(Commitment, state.id).spec
        amended = None
        if path:
            amended = _recordable(space, spec.amend(current, path))
        elif pinned is None:
            amended = current  # it only clears a stall
        return [Draft(state.id, ev.Amended(spec=amended, pinned=pinned))]

    space.writer.append(decide)
    return space.ledger.get(Commitment, state.id)


def _recordable(space: Workspace, spec: Spec) -> Spec:
    """The spec itself, unless its criteria hold a secret, which masking would break."""
    for criterion in spec.criteria:
        space.secrets.refuse_in(f"criterion '{criterion.id}'", f"{criterion.subject}\n{criterion.text or ''}")
    return spec


def starting_at(space: Workspace, state: Commitment, commit: str, target: Target | None) -> StartingPoint:
    """Where further work begins: at the latest result, unless the operator's commit has gone beyond that."""
    run = holder(space.ledger, state)
    if not run or not run.result:
        return starting_point.at(space, commit, target)
    has_merged_it = commit != run.result and space.objects.contains(commit, run.result)
    if has_merged_it or _is_overtaken(space, run, commit):
        return starting_point.at(space, commit, target)
    return StartingPoint(base=run.launch.base, start=run.result)


def latest_work(space: Workspace, state: Commitment) -> str:
    """The commit that holds the commitment's latest result, or else HEAD."""
    run = holder(space.ledger, state)
    head = space.repository.commit("HEAD")
    if not run or not run.result or _is_overtaken(space, run, head):
        return head
    return run.result


def _is_overtaken(space: Workspace, run: Run, commit: str) -> bool:
    """Whether the run holds no work, as after an early crash, and the commit has moved on from its base."""
    is_empty = run.end is not None and run.end.size is not None and run.end.size.files == 0
    base = run.launch.base
    return is_empty and commit not in (base, run.result) and space.objects.contains(commit, base)


def fixed_at_head(space: Workspace, state: Commitment, work: str) -> ev.Evaluated | None:
    """The evaluation of HEAD, if a person's own commits pass all that is required and can be checked there."""
    head = space.repository.commit("HEAD")
    if space.objects.contains(work, head):
        return None
    event = observe(space, state, head)
    if _falls_short(state, event):
        return None
    space.console.note(f"HEAD meets the criteria, and the latest result of {state.id} does not")
    return replace(event, chosen=True)


def _falls_short(state: Commitment, event: ev.Evaluated) -> bool:
    return any(each.outcome != "passed" and state.criterion(each.criterion).required for each in event.observations)


def _subject(space: Workspace, state: Commitment, revision: str | None) -> str:
    """The commit that a statement or a closure is about."""
    if revision:
        return space.repository.commit(revision)
    return state.chosen or latest_work(space, state)


def observe(space: Workspace, state: Commitment, commit: str, only: Collection[str] | None = None) -> ev.Evaluated:
    """Checks the criteria, or `only` some, at a commit. Returns the event without recording it."""
    space.require_operator()
    space.require_trusted(state.id, state.origin.signer, state.untrusted)
    if not space.objects.has(commit):
        raise Refusal(
            "result_missing",
            f"this clone lacks {commit[:12]}, the latest work on {state.id}",
            "run `git vibe sync` on the clone that has it, and then here",
        )
    wanted = [each for each in state.spec.criteria if each.checkable and (only is None or each.id in only)]
    with process.catching_interrupts(), engine(space, space.config.permissions) as proofs:
        observer = Observer(space, proofs, state, commit)
        event = ev.Evaluated(commit=commit, observations=tuple(map(observer.observe, wanted)))
    process.require_uninterrupted()
    return event


def refreshed(space: Workspace, state: Commitment, commit: str, names: Collection[str]) -> Commitment:
    """Observes these criteria again, and records that only if it is news."""
    if not names and state.commit == commit:
        return state
    event = observe(space, state, commit, names)
    known = {name: evidence.outcome for name, evidence in state.at(commit).items()}
    is_news = any(known.get(each.criterion) != each.outcome for each in event.observations)
    if is_news or state.commit != commit:
        return record(space, state, event)
    return state


def evaluate(space: Workspace, state: Commitment, revision: str | None) -> Commitment:
    """Checks every checkable criterion, and records what it found.

    Without a revision it checks the latest work and, if that falls short, a HEAD that has moved on.
    """
    state.require_open()
    commit = space.repository.commit(revision) if revision else latest_work(space, state)
    event = replace(observe(space, state, commit), chosen=bool(revision))
    if not revision and _falls_short(state, event):
        event = fixed_at_head(space, state, commit) or event
    if _falls_short(state, event) and space.repository.git.maybe(*_UNCOMMITTED):
        space.console.warn("only commits are evaluated, and this checkout has changes that are not committed")
    return record(space, state, event)


def assert_(
    space: Workspace, state: Commitment, criterion: str, note: str, cite: str | None, revision: str | None
) -> Commitment:
    """Records a statement that a criterion holds, which may cite a file."""
    event = ev.Asserted(commit=_subject(space, state, revision), criterion=criterion, note=note)
    if cite is not None:
        path, blob = _cited(space, event.commit, cite)
        event = replace(event, cited_path=path, cited_blob=blob)
    return record(space, state, event)


def _cited(space: Workspace, commit: str, given: str) -> tuple[str, str]:
    """A cited file's path and blob. The path may be given from the current folder or from the repository's top."""
    absolute = Path(given).parent.resolve() / Path(given).name
    from_here = os.path.relpath(absolute, space.repository.checkout.resolve())
    for candidate in (from_here, given):
        with suppress(ValueError):
            path = inside_repository(candidate)
            if (item := space.objects.item(commit, path)) and item.is_file:
                return path, item.id
    raise Refusal("bad_citation", f"{commit[:12]} has no file '{given}'", "cite a file that is committed there")


def attest(space: Workspace, state: Commitment, criterion: str, note: str, revision: str | None) -> Commitment:
    """Records, under the user's own signing key, that a criterion holds."""
    event = ev.Attested(commit=_subject(space, state, revision), criterion=criterion, note=note)
    space.writer.record(state.id, event, signer=space.person)
    return space.ledger.get(Commitment, state.id)


def close(
    space: Workspace,
    state: Commitment,
    verdict: Verdict,
    *,
    by: str | None = None,
    note: str = "",
    revision: str | None = None,
) -> Commitment:
    """Closes a commitment. `by` names the one that supersedes it."""
    successor = space.ledger.get(Commitment, by).id if by else None
    commit = _subject(space, state, revision) if verdict == "fulfilled" else None
    if commit and not state.outstanding(commit):
        _check_again(space, state, commit)

    def decide() -> Iterable[Draft]:
        latest = rules.find(space.ledger.state, Commitment, state.id) or state
        grounds = latest.grounds(commit) if commit else ()
        return [Draft(state.id, ev.Closed(verdict=verdict, commit=commit, rests_on=grounds, by=successor, note=note))]

    space.writer.append(decide)
    space.objects.set_ref(OPENINGS + state.id, None)
    return space.ledger.get(Commitment, state.id)


def _check_again(space: Workspace, state: Commitment, commit: str) -> None:
    """Observes what can change while the commit stays the same: a delivery can be undone, and a lifecycle reopened."""
    fluid = [each.id for each in state.spec.criteria if each.fluid and each.required]
    if not fluid or state.closed:
        return
    if not state.closure:
        refreshed(space, state, commit, fluid)
    elif _falls_short(state, observe(space, state, commit, fluid)):  # no evidence can follow a contested closure
        cause = f"{state.id} no longer meets its criteria at {commit[:12]}"
        raise Refusal("not_fulfilled", cause, "close it with another verdict")
