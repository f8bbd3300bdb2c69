"""One command in one checkout. Workers, set-ups, verifiers, probes and shell criteria all run as jobs."""

import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vibegit.git.repository import Repository
from vibegit.jobs import process
from vibegit.jobs.environment import environment
from vibegit.model.config import Permissions

Role = Literal["worker", "setup", "verifier", "probe"]
FLOOD = 64 << 20  # bytes of output, past which any job but a worker is stopped


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """A checkout in which jobs run, one after another. The folder that holds the checkout is theirs too."""

    repository: Repository
    checkout: Path
    links: tuple[str, ...] = ()
    permissions: Permissions = field(default_factory=Permissions)
    hidden: tuple[Path, ...] = ()  # folders that its jobs must not read, such as held-out tests

    def environment(self) -> dict[str, str]:
        return environment(self.repository, self.checkout, self.links, self.permissions.pass_env)


@dataclass(frozen=True, kw_only=True)
class Job:
    """`env` is laid over the workplace's environment."""

    role: Role
    command: Sequence[str]
    workplace: Workplace
    log: Path
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: Path | None = None

    def run(
        self,
        should_stop: Callable[[float], bool] = lambda seconds: False,
        on_start: Callable[[int], None] = lambda pid: None,
    ) -> process.Exit:
        """Runs the command to its end, and appends its output to the log."""
        is_worker = self.role == "worker"
        return process.supervise(
            self.command,
            cwd=self.workplace.checkout,
            env={**self.workplace.environment(), **self.env},
            log=self.log,
            timeout=self.timeout,
            stdin=self.stdin,
            flood_limit=None if is_worker else FLOOD,
            stop_with=signal.SIGTERM if is_worker else signal.SIGINT,
            on_start=on_start,
            should_stop=should_stop,
        )
