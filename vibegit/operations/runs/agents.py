"""Which program a run starts, and with what arguments."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple
lazy import difflib
lazy import shutil

from msgspec.structs import replace

from vibegit.agents.base import KnownAgent
from vibegit.agents.registry import AGENTS, PRESETS
from vibegit.model.config import Agent, Config
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG
from vibegit.model.proof import Terms
lazy from vibegit.operations.runs import allowed_commands

_PLACEHOLDER = re.compile(r"(?<!\$)\{(brief|report|verify|allow)\}")


class Installed(NamedTuple):
    """`path` is None where the program is missing, and `fix` then says how to get it."""

    name: str
    program: str
    path: str | None
    fix: str


def known(config: Config) -> dict[str, Agent]:
    return PRESETS | config.agents


def installed(config: Config, top: Path) -> list[Installed]:
    """Looks for the program of every known agent, and starts none."""
    return [locate(name, agent, top) for name, agent in known(config).items()]


def locate(name: str, agent: Agent, top: Path) -> Installed:
    program = agent.command[0]
    fix = agent.install or f"install {program}, or correct the command"
    path = _which(program, top)
    return Installed(name=name, program=program, path=path, fix=fix)


def _which(program: str, top: Path) -> str | None:
    if "/" in program:
        return shutil.which(top / Path(program).expanduser())
    return shutil.which(program)


def choose(config: Config, name: str | None, command: tuple[str, ...] = ()) -> tuple[str, Agent]:
    """The agent of a run, and its name. A command given word for word is read like the agent of the same name."""
    agents = known(config)
    if command:
        name = name or re.sub(r"[^\w.-]", "_", PurePath(command[0]).name)[:64] or "command"
        like = agents.get(name, Agent(command=command))
        return name, replace(like, command=command, args=(), env={}, literal=True)
    name = name or config.agent
    hint = f"use --agent with one of {', '.join(agents)}, or set `agent` in {CONFIG}; `run` also takes `-- CMD`"
    if not name:
        raise Refusal("unknown_agent", "no agent was named, and none is the default", hint)
    for spelling in (name, name.lower()):
        if spelling in agents:
            return spelling, agents[spelling]
    message = f"there is no agent '{name}'"
    if nearest := difflib.get_close_matches(name[:100], agents, 1):
        message += f"; did you mean '{nearest[0]}'?"
    raise Refusal("unknown_agent", message, hint)


def built_in(agent: Agent) -> KnownAgent | None:
    """The built-in agent whose program this is, or whose events it prints."""
    return AGENTS.get(PurePath(agent.command[0]).name) or AGENTS.get(agent.events)


def has_own_sandbox(agent: Agent, checkout: Path) -> bool:
    """Whether the command starts a built-in agent with its own sandbox on."""
    kind = built_in(agent)
    return kind is not None and kind.has_own_sandbox([*agent.command, *agent.args], checkout)


def invocation(agent: Agent, terms: Terms, brief: str, report: str) -> tuple[list[str], dict[str, str]]:
    """The command and its own environment. A word is there once for each value of its placeholder."""
    words = [*agent.command, *agent.args]
    if agent.literal:
        return words, dict(agent.env)
    allowed = [*allowed_commands.for_verifier(terms.verify or ""), "git vibe check", *agent.allow]
    values = {
        "brief": [brief],
        "report": [report],
        "verify": [terms.verify] if terms.verify and terms.expect != "none" else [],
        "allow": list(dict.fromkeys(allowed)),
    }
    command = [filled for word in words for filled in _fill(word, values)]
    return command, {name: "\n".join(_fill(value, values)) for name, value in agent.env.items()}


def _fill(word: str, values: dict[str, list[str]]) -> Iterator[str]:
    found = _PLACEHOLDER.search(word)
    if found is None:
        yield word
        return
    for value in values[found[1]]:
        for rest in _fill(word[found.end() :], values):
            yield word[: found.start()] + value + rest
