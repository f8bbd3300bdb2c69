"""Decides whether an event may enter the ledger, given everything that its parents know.

Append and replay both call `admit`. The rules of a single stream live with its fold, which applies them again
whenever trust changes or forks are joined. Those here hold only at the event's own parents.
"""

from collections.abc import Callable

from vibegit.model import events as ev
from vibegit.model import seal
from vibegit.model.baton import Baton, FirstFormatBaton
from vibegit.model.commitment import Commitment
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import kind_of
from vibegit.model.plans import Spec, is_at_least
from vibegit.model.proof import FORMAT
from vibegit.model.run import Run
from vibegit.model.settlement import on_the_facts
from vibegit.model.stream import AnyState, step
from vibegit.model.trust import Trust

StateOf = Callable[[str], AnyState | None]  # looks up a stream's state by its id

_EVENTS_BY_KIND = {
    "run": ev.RunEvent,
    "lifecycle": ev.LifecycleEvent,
    "commitment": ev.CommitmentEvent,
    "signal": ev.Signalled,
    "trust": ev.TrustEvent,
    "ledger": ev.Merged,
}


def admit(entry: Entry, trust: Trust, state_of: StateOf) -> AnyState | None:
    """Returns the stream's state after the event, or raises a Refusal."""
    event = entry.event
    if not isinstance(event, _EVENTS_BY_KIND[kind_of(entry.stream)]):  # type: ignore[arg-type]
        raise Refusal("wrong_stream", f"'{event.name}' is not an event of {entry.stream}", "git vibe verify")
    if isinstance(event, ev.Merged):
        return None
    if isinstance(event, ev.TrustEvent):
        trust.check(entry.signer, event)
        return None
    if "runner" not in event.roles and not trust.holds(entry.signer, event.roles, entry.clock):
        raise needs_role(event.roles)
    before = state_of(entry.stream)
    if isinstance(before, Commitment):
        _check_commitment(before, event, state_of, entry.format)
    after = step(before, entry)
    if isinstance(before, Lifecycle):
        _check_lifecycle(before, event, state_of, entry.format)
    if isinstance(before, Run):
        _check_run(before, event, state_of, entry.format)
    if isinstance(before, Commitment) and isinstance(event, ev.Closed) and entry.format > 1:
        _require_open_gates(before, event, state_of)
    return after


def needs_role(roles: tuple[ev.Role, ...]) -> Refusal:
    """The refusal for a key that has none of these roles."""
    return Refusal(
        "not_authorised",
        f"this takes a signing key that is enrolled as {' or '.join(roles)}",
        f"someone with a ship key can enrol yours: git vibe trust add --role {roles[0]} KEY",
    )


def find[S: AnyState](state_of: StateOf, kind: type[S], stream: str) -> S | None:
    """The stream's state, if it has one of this kind."""
    state = state_of(stream)
    return state if isinstance(state, kind) else None


def baton_of(life: Lifecycle, state_of: StateOf, format_: int = FORMAT) -> Baton:
    """Where the lifecycle stands by the rules of a format, but never by rules older than the lifecycle."""
    kind = FirstFormatBaton if max(format_, life.origin.format) == 1 else Baton
    return kind(life, lambda run: find(state_of, Run, run))


def batons_of(state: Commitment, state_of: StateOf, skip: int = 0) -> list[Baton]:
    """Where each of the commitment's lifecycles stands, oldest first."""
    found = (find(state_of, Lifecycle, each) for each in state.lifecycles[skip:])
    return [baton_of(life, state_of) for life in found if life]


def require_sealable(run: Run, state_of: StateOf, format_: int = FORMAT) -> None:
    """Raises a Refusal unless the run, and its lifecycle if it has one, are ready for a seal."""
    if run.seals:
        raise Refusal("already_sealed", f"{run.id} is sealed already", f"git tag -v seal/{run.id}")
    run.require_wanted()
    if run.launch.lifecycle:
        life = find(state_of, Lifecycle, run.launch.lifecycle)
        if life is None:
            raise Refusal("unknown_id", f"its lifecycle {run.launch.lifecycle} is not in the ledger", "git vibe sync")
        baton_of(life, state_of, format_).require_sealable(run)
    run.require_sealable()


def episode_end(run: Run) -> ev.EpisodeEnded:
    """The one event that may end this run's episode."""
    return ev.EpisodeEnded(
        run=run.id,
        ending=on_the_facts(run).reason or "unsettled",
        result=run.result,
        learned=run.claim.learned if run.claim else None,
        cost_usd=run.end.cost_usd if run.end else None,
    )


def _check_run(run: Run, event: ev.Event, state_of: StateOf, format_: int) -> None:
    if isinstance(event, ev.Sealed):
        require_sealable(run, state_of, format_)
        if seal.field(event.tag, "Delivered") != run.delivered:
            raise Refusal("seal_mismatch", "the tag does not name the delivered commit", "seal it again")


def _check_lifecycle(life: Lifecycle, event: ev.Event, state_of: StateOf, format_: int) -> None:
    if isinstance(event, ev.Steered):
        baton_of(life, state_of, format_).check_steering(event)
    if isinstance(event, ev.StageLaunched):
        baton_of(life, state_of, format_).check_launch(event)
    if isinstance(event, ev.FindingAccepted):
        baton_of(life, state_of, format_).check_acceptance(event)


def _check_commitment(state: Commitment, event: ev.Event, state_of: StateOf, format_: int) -> None:
    if isinstance(event, ev.Closed):
        _check_closure(state, event, state_of)
        return
    if not (isinstance(event, ev.Resumed) and state.may_reopen and format_ > 1):
        state.require_open()
    match event:
        case ev.Amended(spec=Spec() as spec):
            _require_no_weaker(state, spec)
        case ev.EpisodeStarted() if state.running:
            raise Refusal("episode_running", f"episode {state.running[0]} has not ended", state.command("show"))
        case ev.EpisodeEnded():
            _require_true_ending(state, event, state_of)
        case ev.Suspended() if event.wake.kind == "after":
            _require_no_cycle(state, event.wake.subject, state_of)
        case ev.Woken():
            _require_wakeable(state, event)
        case ev.Resumed():
            _require_resumable(state)


def _check_closure(state: Commitment, event: ev.Closed, state_of: StateOf) -> None:
    show = state.command("show")
    if not state.contested:  # closing it again is how a contest between two closures ends
        state.require_open()
    is_fulfilled = event.verdict == "fulfilled" and not state.outstanding(event.commit)
    if is_fulfilled and event.rests_on != state.grounds(event.commit):
        raise Refusal("wrong_grounds", "the closure does not name the events that it rests on", show)
    if event.by is None:
        return
    if event.verdict != "superseded" or event.by == state.id or not find(state_of, Commitment, event.by):
        raise Refusal("bad_successor", "only `superseded` takes --by, and it names another commitment", show)


def _require_open_gates(state: Commitment, event: ev.Closed, state_of: StateOf) -> None:
    """Refuses a fulfilment if a lifecycle that it rests on has met an objection since it was evaluated."""
    if event.verdict != "fulfilled":
        return
    for criterion in state.spec.criteria:
        if criterion.kind != "lifecycle" or not criterion.required:
            continue
        batons = [baton for baton in batons_of(state, state_of) if baton.life.is_called(criterion.subject)]
        is_objected_to = any(baton.objections for baton in batons if baton.work == event.commit)
        if is_objected_to or all(baton.gaps() for baton in batons):
            cause = f"the {criterion.subject} lifecycle no longer meets the criterion {criterion.id}"
            raise Refusal("gate_closed", cause, state.command("evaluate"))


def _require_no_weaker(state: Commitment, spec: Spec) -> None:
    keeps_criteria = set(state.spec.criteria) <= set(spec.criteria)
    if not keeps_criteria or not is_at_least(spec.evidence, state.spec.evidence):
        raise Refusal(
            "weaker_spec",
            "an amendment cannot change or remove a criterion, or lower the evidence it takes",
            f"open a new commitment, then: {state.command('close')} --verdict superseded --by NEW",
        )


def _require_true_ending(state: Commitment, event: ev.EpisodeEnded, state_of: StateOf) -> None:
    run = find(state_of, Run, event.run)
    if run is None or run.live or episode_end(run) != event:
        raise Refusal("episode_mismatch", f"that is not how {event.run} ended", state.command("show"))


def _require_wakeable(state: Commitment, event: ev.Woken) -> None:
    if not state.wake or state.wake.kind == "question" or state.wake != event.wake:
        raise Refusal("not_suspended", f"{state.id} waits for nothing that the runtime can see", state.command("show"))


def _require_resumable(state: Commitment) -> None:
    if not (state.wake or state.blocked or state.stalls or state.lessons or state.contested):
        raise Refusal("not_suspended", f"{state.id} is not suspended, blocked or stalled", state.command("show"))


def _require_no_cycle(state: Commitment, awaited: str, state_of: StateOf) -> None:
    """Follows what each commitment waits for, and refuses a chain that comes back on itself."""
    chain = [state.id]
    while awaited not in chain:
        other = find(state_of, Commitment, awaited)
        if other is None:
            raise Refusal("unknown_id", f"there is no commitment {awaited}", "git vibe commitments list")
        if other.closed or not other.wake or other.wake.kind != "after":
            return
        chain.append(awaited)
        awaited = other.wake.subject
    raise Refusal("cycle", f"they would wait for ever: {' -> '.join([*chain, awaited])}", "resume one of them first")
