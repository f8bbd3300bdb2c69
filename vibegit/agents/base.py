"""What the module of each agent provides."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from vibegit.agents.events import Reader
from vibegit.model.config import Agent

HOOK_SECONDS = 1800  # the agents' own limits would cut a proof short


class StopHook(Struct, frozen=True, kw_only=True):
    """Where a project's settings hold the agent's end-of-turn hook. `timeout` is in the agent's own unit."""

    path: str
    event: str
    timeout: int
    next_step: str


class State(Struct, frozen=True, kw_only=True):
    """Where an agent keeps its settings, sessions and login. Its worker gets a private copy of them."""

    folder: str  # under the home folder
    variable: str | None = None  # names the folder, where the user has moved it
    logins: tuple[str, ...] = ()  # files in the folder that hold its tokens; it may refresh those that are JSON
    scratch: tuple[str, ...] = ()  # patterns for what it writes in the folder, and can start without
    beside: tuple[str, ...] = ()  # files in the home folder that it writes too
    keychain: bool = False  # whether its login is in the keychain, on macOS

    def path(self, env: Mapping[str, str]) -> Path:
        if self.variable and env.get(self.variable):
            return Path(env[self.variable]).expanduser().absolute()
        return Path.home() / self.folder


class KnownAgent(Struct, frozen=True, kw_only=True):
    """A built-in agent. `has_own_sandbox` is given the words of the command, and the checkout that it starts in."""

    preset: Agent
    reader: type[Reader]
    state: State
    stop_hook: StopHook | None = None
    has_own_sandbox: Callable[[Sequence[str], Path], bool] = lambda command, checkout: False
    sandbox_needs_proc: bool = True  # whether that must mount a /proc, which root cannot do inside another
