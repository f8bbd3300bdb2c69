"""Passes a request to whichever runners a command starts, and gathers their report."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from vibegit.toolchains import journal, registry
from vibegit.toolchains.results import Report, Request, TestStep


class Reporting:
    """For the commands of one checkout, one after another. `junit` is a glob for the JUnit XML that they write."""

    def __init__(self, checkout: Path, junit: str | None = None) -> None:
        self._checkout, self._junit = checkout, junit
        self._folder = checkout.parent / ".tests"

    def prepare(self, command: str, request: Request, env: Mapping[str, str]) -> dict[str, str]:
        """Clears the last report, and returns `env` with every runner's hook attached."""
        journal.begin(self._folder, self._checkout, request)
        attached = {**env, journal.VARIABLE: str(self._folder)}
        for runner in registry.runners():
            runner.attach(attached, self._folder)
        return attached

    def gather(self, command: str) -> Report | None:
        """Returns None if the command gave only an exit code. Raises BrokenResults."""
        report = journal.read(self._folder)
        return report if report.steps else None

    def script(self, steps: Sequence[TestStep]) -> str:
        """Writes a script that starts these runners again, and returns the command for it. Call it after `prepare`."""
        lines = ["status=0"]
        for step in steps:
            words = ["env", "-i", *(f"{name}={value}" for name, value in step.env.items()), *step.command]
            lines.append(f"(cd {shlex.quote(step.folder)} && exec {shlex.join(words)}) || status=$?")
        path = self._folder / "steps.sh"
        path.write_text("\n".join([*lines, "exit $status\n"]), errors="surrogateescape")
        return f"sh {shlex.quote(str(path))}"
