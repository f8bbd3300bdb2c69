"""What bubblewrap, Landlock and Seatbelt each provide."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypedDict

from vibegit.jobs.sandbox.policy import Policy
from vibegit.model.proof import Sandbox


class GuardArguments(TypedDict):
    """The arguments of the launcher's `Guard`."""

    offline: bool
    unix_folders: list[str] | None


@dataclass(frozen=True, kw_only=True)
class Confinement:
    """How to start one job."""

    prefix: Sequence[str] = ()  # the command that starts the launcher
    env: Mapping[str, str] = field(default_factory=dict)  # laid over the job's
    ruleset: int | None = None  # for the launcher, as is `guard`
    guard: GuardArguments | None = None
    agent_folder: Path | None = None  # where the host finds what the agent writes to its folder


class Mechanism(Protocol):
    @property
    def name(self) -> Sandbox: ...

    @property
    def overlays(self) -> bool: ...

    def confine(self, policy: Policy, env: Mapping[str, str], cleanup: ExitStack) -> Confinement:
        """Prepares a job's start. What must last until its end goes on `cleanup`."""

    def gaps(self) -> list[str]:
        """What a job can do under this mechanism that the policy forbids, or cannot do that it allows."""
