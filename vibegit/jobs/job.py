"""One command in one checkout. Workers, set-ups, verifiers, probes and shell criteria all run as jobs."""

import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vibegit.agents.base import State
from vibegit.git.repository import Repository
from vibegit.jobs import links, process, sandbox
from vibegit.jobs.environment import environment, secret_variables
from vibegit.jobs.sandbox import launch, policy
from vibegit.model.config import Permissions

Role = Literal["worker", "setup", "verifier", "probe"]
FLOOD = 64 << 20  # bytes of output, past which any job but a worker is stopped


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """A checkout in which jobs run, one after another. The folder that holds the checkout is theirs too.

    What they write to their home, caches and temporary folder is kept there, so each sees what the last one left.
    """

    repository: Repository
    checkout: Path
    links: tuple[str, ...] = ()
    permissions: Permissions = field(default_factory=Permissions)
    hidden: tuple[Path, ...] = ()  # folders that its jobs must not read, such as held-out tests

    def environment(self) -> dict[str, str]:
        """The variables that every job gets. A worker gets the secret-named ones as well."""
        return environment(self.repository, self.checkout, self.permissions.pass_env)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A command, and the role that decides what it may do. `env` is laid over the workplace's environment."""

    role: Role
    command: Sequence[str]
    workplace: Workplace
    log: Path
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: Path | None = None
    agent: State | None = None  # the settings and login that a worker needs
    confined: bool = True  # false only for an agent whose own sandbox cannot start inside ours

    def run(
        self,
        should_stop: Callable[[float], bool] = lambda seconds: False,
        on_start: Callable[[int], None] = lambda pid: None,
    ) -> process.Exit:
        """Runs the command to its end, and appends its output to the log. Raises Refusal if no sandbox works."""
        is_worker = self.role == "worker"
        command = process.Command(
            words=self.command,
            cwd=self.workplace.checkout,
            env=self._environment(),
            log=self.log,
            timeout=self.timeout,
            stdin=self.stdin,
            flood_limit=None if is_worker else FLOOD,
            stop_with=signal.SIGTERM if is_worker else signal.SIGINT,
            on_start=on_start,
            should_stop=should_stop,
        )
        mechanism = sandbox.require(self.workplace.repository)
        if mechanism is None or not self.confined:
            return process.run(command)
        return launch.run(mechanism, policy.for_job(self, command.env, links.overlays(self.workplace)), command)

    def _environment(self) -> dict[str, str]:
        env = self.workplace.environment()
        if self.role == "worker":
            env |= secret_variables()
        return {**env, **self.env}
