"""Turns what the operator asks for into a task's first attempt."""

from typing import NamedTuple

from vibegit.model.config import Agent
from vibegit.model.events import Launched
from vibegit.model.text import one_line
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import agents, launch, prove, starting_point
from vibegit.operations.runs.launch import LaunchRequest
from vibegit.operations.runs.run_files import Allowance
from vibegit.operations.runs.starting_point import StartingPoint
from vibegit.operations.workspace import Workspace


class Order(NamedTuple):
    """What all the tasks of one command share."""

    agents: tuple[str, ...]
    program: tuple[str, ...]
    skill: str
    base: str
    options: Options
    deliver_to: str | None
    timeout: float
    allowance: Allowance
    is_episode: bool = False  # whose commitment says where it starts


def requests(space: Workspace, order: Order, prompts: list[str]) -> list[list[LaunchRequest]]:
    """For each task, the request of each agent."""
    space.require_operator()
    commit = space.repository.commit(order.base)
    workers = [agents.choose(space.config, name, order.program) for name in order.agents or (None,)]
    space.ledger.require()
    target = launch.target(space, order.deliver_to)
    base, start, previous = StartingPoint(commit) if order.is_episode else starting_point.at(space, commit, target)
    options = order.options
    if previous and not options.holdout:
        options = options._replace(holdout=prove.held_out(space, previous, previous.terms))

    def request(prompt: str, name: str, agent: Agent) -> LaunchRequest:
        event = Launched(
            agent=one_line(name, 64),
            skill=one_line(order.skill, 64) or "implement",
            base=base,
            start=start,
            terms=launch.terms(space, options.for_task(prompt)),
            timeout=order.timeout,
            target=target,
            parent=previous.id if previous else None,
            attempt=previous.launch.attempt + 1 if previous else 1,
        )
        return LaunchRequest(
            event=launch.titled(space, event, prompt),
            agent=agent,
            prompt=prompt,
            holdout=options.holdout,
            allowance=order.allowance,
        )

    return [[request(prompt, name, agent) for name, agent in workers] for prompt in prompts]
