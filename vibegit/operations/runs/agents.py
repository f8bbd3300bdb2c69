"""Which program a run starts, and with what arguments."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.agents.registry import PRESETS
from vibegit.model.config import Agent, Config
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG
from vibegit.model.proof import Terms

_PLACEHOLDER = re.compile(r"(?<!\$)\{(brief|report|verify|allow)\}")
_SIMPLE_COMMAND = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|\n()])+""")
_REDIRECTIONS = re.compile(r" \d?>[>&]? ?[\w./-]+")
_TEST_RUNNER = re.compile(r"(?:[\w./=-]+ )*?(?:(?:[\w./-]*/)?(?:pytest|unittest|jest|vitest|rspec)|(?<= )test)(?= |$)")
_RULE_SYNTAX = re.compile(r"[(),*\n]")  # it would make a rule of the agent's mean something else


class Installed(NamedTuple):
    """`path` is None where the program is missing, and `fix` then says how to get it."""

    name: str
    program: str
    path: str | None
    fix: str


def known(config: Config) -> dict[str, Agent]:
    return PRESETS | config.agents


def installed(config: Config, top: Path) -> list[Installed]:
    """Every known agent. None of them is started."""
    return [locate(name, agent, top) for name, agent in known(config).items()]


def locate(name: str, agent: Agent, top: Path) -> Installed:
    program = agent.command[0]
    fix = agent.install or f"install {program}, or correct the command"
    return Installed(name, program, shutil.which(top / Path(program).expanduser() if "/" in program else program), fix)


def choose(config: Config, name: str | None, command: tuple[str, ...] = ()) -> tuple[str, Agent]:
    """A command given word for word is read like the agent of the same name, if there is one."""
    agents = known(config)
    if command:
        name = name or re.sub(r"[^\w.-]", "_", PurePath(command[0]).name)[:64] or "command"
        like = agents.get(name, Agent(command))
        return name, replace(like, command=command, args=(), env={}, literal=True)
    name = name or config.agent
    for each in (name, name.lower()) if name else ():
        if each in agents:
            return each, agents[each]
    import difflib

    nearest = difflib.get_close_matches(name[:100], agents, 1) if name else []
    raise Refusal(
        "unknown_agent",
        f"there is no agent '{name}'" + "".join(f"; did you mean '{each}'?" for each in nearest)
        if name
        else "no agent was named, and none is the default",
        f"use --agent with one of {', '.join(agents)}, or set `agent` in {CONFIG}; `run` also takes `-- CMD`",
    )


def invocation(agent: Agent, terms: Terms, brief: str, report: str) -> tuple[list[str], dict[str, str]]:
    """The command and its own environment. A word is there once for each value of its placeholder."""
    values = {
        "brief": [brief],
        "report": [report],
        "verify": [terms.verify] if terms.verify and terms.expect != "none" else [],
        "allow": list(dict.fromkeys((*_prefixes(terms.verify or ""), "git vibe check", *agent.allow))),
    }

    def filled(word: str) -> Iterator[str]:
        if agent.literal or not (found := _PLACEHOLDER.search(word)):
            yield word
            return
        for value in values[found[1]]:
            yield from (word[: found.start()] + value + rest for rest in filled(word[found.end() :]))

    words = [each for word in (*agent.command, *agent.args) for each in filled(word)]
    return words, {name: "\n".join(filled(value)) for name, value in agent.env.items()}


def _prefixes(verify: str) -> Iterator[str]:
    """What lets a worker run the verifier. Agents judge each part of a compound command alone."""
    for found in _SIMPLE_COMMAND.findall(verify):
        part = _REDIRECTIONS.sub("", found).strip()
        if runner := _TEST_RUNNER.match(part):
            yield runner[0]  # with any arguments, so that it can run a single test
        elif part and not _RULE_SYNTAX.search(part):
            yield part
