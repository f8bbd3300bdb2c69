"""Looks up a commitment's episodes and lifecycles."""

import time
from collections.abc import Iterator

from vibegit.ledger.reader import Ledger
from vibegit.locks import is_held
from vibegit.model import rules
from vibegit.model.baton import is_clean
from vibegit.model.commitment import Commitment
from vibegit.model.config import Config
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.commitments.work_steps import awaits_acceptance
from vibegit.operations.runs.run_files import RunFiles, as_it_stands
from vibegit.operations.workspace import Workspace
lazy from vibegit.operations.runs import agents


def owning_agent(config: Config, state: Commitment) -> str | None:
    """The agent that the commitment's owner names, in any letter case."""
    owner = state.spec.owner
    if not owner:
        return None
    known = agents.known(config)
    if owner in known:
        return owner
    return next((name for name in known if name.lower() == owner.lower()), None)


def agent_for(space: Workspace, state: Commitment) -> str | None:
    """Who works on it unless another is named: its owner, the default agent, or else the last episode's."""
    try:
        config = space.config
    except Refusal:  # a query does not depend on the configuration
        return None
    if named := owning_agent(config, state) or config.agent:
        return named
    last = rules.find(space.ledger.state, Run, state.episodes[-1].run) if state.episodes else None
    if last and last.launch.agent in agents.known(config):
        return last.launch.agent
    return None


def holder(ledger: Ledger, state: Commitment) -> Run | None:
    """The run with its latest result: an episode, or the proven last write of a lifecycle completed since.

    Discarded work is passed over.
    """
    for baton in reversed(rules.batons_of(state, ledger.state, state.lifecycles_before)):
        if baton.phase == "completed" and baton.last_write and is_clean(baton.last_write):
            return baton.last_write
    for episode in reversed(state.episodes):
        run = rules.find(ledger.state, Run, episode.run) if episode.result else None
        if run and not run.discarded:
            return run
    return None


def open_work(ledger: Ledger, stream: str) -> str | None:
    """The commit that a lifecycle's next stage or a commitment's next episode starts from, while it is open."""
    match state := ledger.state(stream):
        case Commitment() if not state.closed:
            run = holder(ledger, state)
            return run.result if run else None
        case Lifecycle():
            baton = rules.baton_of(state, ledger.state)
            return None if baton.phase in ("completed", "failed") else baton.work
    return None


def writes(ledger: Ledger, state: Commitment) -> list[Run]:
    """Its episodes and its lifecycles' last writes, less those that were discarded."""
    episodes = [rules.find(ledger.state, Run, episode.run) for episode in state.episodes]
    last_writes = [baton.last_write for baton in rules.batons_of(state, ledger.state)]
    return [run for run in (*episodes, *last_writes) if run and not run.discarded]


def proven(ledger: Ledger, state: Commitment, commit: str | None) -> str | None:
    """The holder's id, if it is f and the commit is its result. Only a `run` criterion asks."""
    if not any(criterion.kind == "run" for criterion in state.spec.criteria):
        return None
    run = holder(ledger, state)
    if run and run.result == commit and settle(run).bucket == "f":
        return run.id
    return None


def awaiting_acceptance(ledger: Ledger, state: Commitment) -> Run | None:
    """The holder, if all that fails on its result may be down to changed tests, which a person must judge."""
    run = holder(ledger, state)
    if not run or run.result != state.commit or not awaits_acceptance(run):
        return None
    failing = {each.kind for each in state.short_of(run.result) if state.awaits_a_check(each, run.result)}
    return run if failing and failing <= {"shell", "run"} else None


def abandoned(ledger: Ledger, state: Commitment) -> Iterator[Run]:
    """The runs of episodes that have not ended, and that no supervisor is left to end."""
    for run_id in state.running:
        is_supervised = is_held(RunFiles(ledger.repository, run_id).lock)
        recorded = rules.find(ledger.state, Run, run_id)
        if is_supervised or not recorded:
            continue
        run = as_it_stands(ledger, recorded)
        ran_on_another_clone = is_supervised is None
        may_still_end_there = ran_on_another_clone and run.execution != "lost" and time.time() <= run.deadline
        if not run.live and not may_still_end_there:
            yield run
