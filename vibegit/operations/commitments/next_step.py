"""What to do next about a commitment. What only a person can say or decide is described, and is never the command."""

from vibegit.ledger.reader import Ledger
from vibegit.model import rules
from vibegit.model.commitment import Commitment
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import short
from vibegit.model.plans import GATES, Criterion
from vibegit.model.run import Run
from vibegit.model.schedule import Standing, awaited
from vibegit.model.settlement import settle
from vibegit.operations.commitments import runs
from vibegit.operations.commitments.work_steps import awaits_acceptance, towards_acceptance, towards_landing
from vibegit.operations.proving.view import NextStep
from vibegit.operations.runs.facts import fact

_TICK = "git vibe commitments tick"


def next_step(ledger: Ledger, standing: Standing) -> NextStep:
    state = standing.commitment
    if state.closed:
        return _after_closing(ledger, state)
    if urgent := _urgent_step(standing):
        return urgent
    if state.has_its_evidence:
        return NextStep(f"{state.command('close')} --verdict fulfilled --at {(state.commit or '')[:12]}")
    if state.wake:
        return NextStep(_TICK, f"it waits until {awaited(state.wake)}")
    if standing.held_as == "expired":
        return NextStep(_TICK, f"this closes it; to keep it, move `expires_at` with `{state.command('amend')} -f`")
    return _towards_evidence(ledger, standing)


def _towards_evidence(ledger: Ledger, standing: Standing) -> NextStep:
    state = standing.commitment
    if state.waits_for_a_person(state.commit, runs.proven(ledger, state, state.commit)):
        return _for_a_person(ledger, standing)
    if changed := runs.awaiting_acceptance(ledger, state):
        return towards_acceptance(changed, send_back=state.command("resume" if state.is_stalled else "work"))
    return _towards_an_episode(standing)


def _after_closing(ledger: Ledger, state: Commitment) -> NextStep:
    """Stops an episode that is still running, or else lands the work that fulfilled it, if that is proven."""
    for run_id in state.running:
        run = rules.find(ledger.state, Run, run_id)
        if run and run.live:
            return NextStep(f"git vibe stop {short(run.id)}", "an episode is still running")
    holder = runs.holder(ledger, state)
    if state.verdict != "fulfilled" or not holder or holder.result != state.commit or holder.delivered:
        return NextStep(None)
    return _towards_landing(ledger, holder)


def _towards_landing(ledger: Ledger, holder: Run) -> NextStep:
    life = rules.find(ledger.state, Lifecycle, holder.launch.lifecycle or "")
    if life and (gaps := rules.baton_of(life, ledger.state).gaps()):
        return NextStep(life.command("status"), f"its lifecycle holds the work back: {gaps[0].cause}")
    if settle(holder).bucket == "f":
        return towards_landing(holder)
    if awaits_acceptance(holder):
        return towards_acceptance(holder, send_back=f"git vibe discard {short(holder.id)} --reason TEXT")
    return NextStep(
        f"git vibe settlements inspect {short(holder.id)}",
        f"the criteria pass, but the work is not proven, so it cannot land: {fact(holder)}",
    )


def _urgent_step(standing: Standing) -> NextStep | None:
    """What comes first even if all the evidence is there."""
    state = standing.commitment
    resume = f"`{state.command('resume')} --note`"
    if state.may_reopen:
        return NextStep(None, f"one clone saw it expire while another went on; undo that with {resume}, or close it")
    if state.closure:
        return NextStep(None, f"two clones disagree on how it ended; decide with `{state.command('close')} --verdict`")
    if standing.held_as == "untrusted":
        return NextStep("git vibe trust list", "if you trust whoever opened it, enrol their key with `trust add`")
    if standing.held_as == "unsupported":
        return NextStep(None, "upgrade git-vibe")
    if state.running:
        return NextStep(f"git vibe await {short(state.running[0])}")
    if state.contested:
        return NextStep(None, f"two clones changed it at once; check what it says now, then go on with {resume}")
    if state.wake and state.wake.kind == "question":
        return NextStep(None, f"answer its question with {resume}")
    if state.blocked:
        return NextStep(None, f"give the worker what it asks for with {resume}")
    return None


def _for_a_person(ledger: Ledger, standing: Standing) -> NextStep:
    """The step towards the first criterion that no episode can meet, the runtime's before a statement."""
    state = standing.commitment
    lacking = sorted(state.short_of(state.commit), key=lambda each: not state.awaits_a_check(each, state.commit))
    if not lacking:
        return NextStep(None, f"add a required criterion with `{state.command('amend')} -f`")
    criterion = lacking[0]
    holder = runs.holder(ledger, state)
    if not state.awaits_a_check(criterion, state.commit):
        return NextStep(None, f"if it holds, say so with `{state.command_to_state(criterion)}`")
    if criterion.kind == "lifecycle":
        return _towards_a_lifecycle(ledger, standing, criterion)
    if holder and holder.delivery not in (criterion.subject, "sealed"):
        return _towards_landing(ledger, holder)
    return NextStep(state.command("evaluate"))


def _towards_a_lifecycle(ledger: Ledger, standing: Standing, criterion: Criterion) -> NextStep:
    state = standing.commitment
    name = criterion.subject.lower()
    batons = rules.batons_of(state, ledger.state, state.lifecycles_before)
    if started := [baton for baton in batons if baton.life.is_called(name)]:
        objecting = [baton for baton in started if baton.objections and baton.work == state.commit]
        baton = (objecting or started)[-1]
        if baton.gaps():
            return NextStep(baton.life.command("status"), f"criterion {criterion.id} waits for this lifecycle")
        return NextStep(state.command("evaluate"), f"{baton.life.id} has completed, and counts if its work is there")
    options = f"--commitment {short(state.id)} --await"
    if name not in ("ship", *GATES):
        return NextStep(None, f"run `git vibe ship start {options}`, with the --manifest that is called {name}")
    if not standing.agent:
        return NextStep(None, f"run `git vibe {name} start {options}`, with an --agent")
    return NextStep(f"git vibe {name} start --agent {standing.agent} {options}")


def _towards_an_episode(standing: Standing) -> NextStep:
    state = standing.commitment
    if standing.held_as == "stalled":
        return NextStep(
            f"git vibe settlements inspect {short(state.episodes[-1].run)}",
            f"see why it stalls, then say what to try instead with `{state.command('resume')} --note`",
        )
    if standing.held_as == "over_budget":
        return NextStep(None, f"raise its budget with `{state.command('amend')} -f`")
    if not standing.agent:
        return NextStep(None, f"run `{state.command('work')}`, with an --agent")
    return NextStep(state.command("work"))
