"""The project's configuration, once it has been read and checked."""

from typing import Literal

from vibegit.model.proof import Terms
from vibegit.model.record import Record

Events = Literal["claude", "codex", "gemini", "aider", "text"]

MOST_ATTEMPTS = 100
MOST_JOBS = 64


class Agent(Record, frozen=True):
    """`args` follow `command`. Unless the agent is `literal`, both may hold placeholders, as may `env`."""

    command: tuple[str, ...]
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    allow: tuple[str, ...] = ()  # shell commands that it may run unasked, beside the verifier
    ignore: tuple[str, ...] = ()  # what it leaves in a checkout that is no work, as in .gitignore
    events: Events = "text"  # the format of what it prints
    linger: float = 10  # seconds of silence after its last event, before it is taken to hang
    install: str | None = None
    login: str | None = None
    literal: bool = False


class Permissions(Record, frozen=True):
    """What the user opens to jobs. It comes from their configuration and options, never from the work."""

    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    sockets: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()


class Config(Record, frozen=True):
    ledger: str | None = None
    agent: str | None = None
    agents: dict[str, Agent] = {}
    permissions: Permissions = Permissions()
    terms: Terms = Terms()
    deliver_to: str | None = None
    probe: str | None = None
    attempts: int = 1
    jobs: int = 4
