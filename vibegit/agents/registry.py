"""The agents that are built in. To add one, write its module, and name it here and in `model.config.Events`."""

from vibegit.agents import aider, claude, codex, gemini
from vibegit.agents.base import KnownAgent
from vibegit.agents.events import Reader, TextReader
from vibegit.model.config import Events

AGENTS: dict[str, KnownAgent] = {
    "claude": claude.AGENT,
    "codex": codex.AGENT,
    "gemini": gemini.AGENT,
    "aider": aider.AGENT,
}
PRESETS = {name: agent.preset for name, agent in AGENTS.items()}
STOP_HOOKS = {name: agent.stop_hook for name, agent in AGENTS.items() if agent.stop_hook}


def reader(events: Events) -> Reader:
    return AGENTS[events].reader() if events in AGENTS else TextReader()
