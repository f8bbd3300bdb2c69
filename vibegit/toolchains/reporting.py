"""Passes a request to whichever runners a command starts, and gathers their report."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from vibegit.toolchains import journal, registry
from vibegit.toolchains.overlap import Overlap
from vibegit.toolchains.results import BrokenResults, Report, Request, TestStep
from vibegit.toolchains.runners import python
lazy from vibegit.toolchains.runners import generic


def promises_results(command: str, junit: str | None) -> bool:
    """Whether the contract itself says that there will be per-test results."""
    return bool(junit or re.search(r"VIBE_JUNIT|VIBE_JEST_JSON", command))


class Reporting:
    """For the commands of one checkout, one after another. `junit` is a glob for the JUnit XML that they write."""

    def __init__(self, checkout: Path, junit: str | None = None) -> None:
        self._checkout, self._junit = checkout, junit
        self._folder = checkout.parent / ".tests"
        self._junit_file, self._jest_file = self._folder / "junit.xml", self._folder / "jest.json"

    def prepare(self, command: str, request: Request, env: Mapping[str, str]) -> dict[str, str]:
        """Clears the last report, and returns `env` with every runner's hook attached."""
        journal.begin(self._folder, self._checkout, request)
        for stale in self._declared_files():  # results that came with the tree are nobody's observation
            stale.unlink()
        paths = {journal.VARIABLE: self._folder, "VIBE_JUNIT": self._junit_file, "VIBE_JEST_JSON": self._jest_file}
        attached = {**env, **{name: str(path) for name, path in paths.items()}}
        for runner in registry.runners():
            runner.attach(attached, self._folder)
        python.guard_hooks(attached, self._folder, command, self._checkout)
        return attached

    def gather(self, command: str) -> Report | None:
        """Returns None if the command gave only an exit code. Raises BrokenResults."""
        report = journal.read(self._folder)
        files = sorted({*self._folder.glob("*.xml"), *self._folder.glob(self._jest_file.name), *self._declared_files()})
        if not files:
            return report if report.steps else None
        overlap = Overlap(report)
        for written in self._read(files, is_only_source=not report.steps):
            cases = overlap.new_cases(written) if report.steps else written.cases
            for test, case in cases.items():
                journal.add_case(report, test, case)
                report.verifier_files |= written.verifier_files & {test.file}
            report.cut_short |= written.cut_short
        return report

    def script(self, steps: Sequence[TestStep]) -> str:
        """Writes a script that starts these runners again, and returns the command for it. Call it after `prepare`."""
        lines = []
        for step in steps:
            words = ["env", "-i", *(f"{name}={value}" for name, value in step.env.items()), *step.command]
            lines.append(f"(cd {shlex.quote(step.folder)} && exec {shlex.join(words)}) || status=$?")
        each_once = dict.fromkeys(lines)  # one program may have started its runner several times
        path = self._folder / "steps.sh"
        path.write_text("\n".join(["status=0", *each_once, "exit $status\n"]), errors="surrogateescape")
        return f"sh {shlex.quote(str(path))}"

    def _read(self, files: list[Path], *, is_only_source: bool) -> list[Report]:
        """Reads results files. Where hooks have reported too, what cannot be read is passed over."""
        try:
            journal.require_plain(files)
        except BrokenResults:
            if is_only_source:
                raise
            return []
        reports = []
        for file in files:
            read = generic.read_jest if file == self._jest_file else generic.read_junit
            try:
                reports.append(read(file, self._checkout))
            except BrokenResults:
                if is_only_source:
                    raise
        return reports

    def _declared_files(self) -> list[Path]:
        if not self._junit or self._junit.startswith("/"):
            return []
        top = self._checkout.resolve()
        found = self._checkout.glob(self._junit)
        return [file for file in found if file.parent.resolve().is_relative_to(top) and not file.is_dir()]
