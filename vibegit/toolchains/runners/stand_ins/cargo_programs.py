"""Runs the tests of one cargo target, and reports them."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from vibegit.toolchains.results import Result, TestId
from vibegit.toolchains.runners.stand_ins import libtest
from vibegit.toolchains.runners.stand_ins.cargo_build import Launch
from vibegit.toolchains.runners.stand_ins.cargo_command import harness_options
from vibegit.toolchains.runners.stand_ins.options import Options
from vibegit.toolchains.runners.stand_ins.process import Process, output_of
from vibegit.toolchains.runners.stand_ins.step import Step

_GRACE = 0.5  # seconds in which a program may finish after a failure, since only then does it print the message
_QUIET = ("-q", "--quiet", "--format=terse")  # these have the harness print dots for names
_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line (\d+)\)")


class Ending(NamedTuple):
    passed: bool
    cut_short: bool = False  # it exited with 0 before its end


class _Ran(NamedTuple):
    exit_code: int
    output: str
    errors: str

    @property
    def how_it_ended(self) -> str:
        if self.exit_code < 0:
            return f"by signal {-self.exit_code}"
        return f"with exit code {self.exit_code}"


def run(step: Step, launch: Launch) -> Ending:
    if launch.target.kind == "doc":
        return _Doctests(step, launch).run()
    if launch.target.has_harness():
        return _Tests(step, launch).run()
    return _OwnHarness(step, launch).run()


class _Program:
    """What all kinds of test program share. `ids` maps the names that the program uses to those of the journal."""

    def __init__(self, step: Step, launch: Launch) -> None:
        self._step, self._launch = step, launch
        self._is_quiet = False

    def _alias(self, name: str) -> str:
        return f"{self._launch.target.crate}::{name}"

    def _wanted(self, ids: dict[str, TestId]) -> list[str]:
        return [name for name, test in ids.items() if self._step.is_wanted(test, self._alias(name))]

    def _listing(self, command: list[str]) -> str | None:
        return output_of(command, self._launch.env, self._launch.folder)

    def _report(self, test: TestId, name: str, result: Result, message: str = "") -> None:
        self._step.report(test, result, message if result == "failed" else "", aliases=(self._alias(name),))

    def _list(self, ids: dict[str, TestId]) -> Ending:
        for name in self._wanted(ids):
            self._report(ids[name], name, "listed")
        return Ending(passed=True)

    def _start(self, command: list[str], *, stop_at_failure: bool = False) -> _Ran:
        self._launch.heading.show()
        process = Process(command, self._launch.env, self._launch.folder)
        output: list[str] = []
        errors: list[str] = []
        for line in process.lines():
            stream = errors if line.is_error else output
            stream.append(line.text)
            if not (self._is_quiet and line.text.endswith(" ... ok\n")):
                line.show()
            if stop_at_failure and libtest.is_failure(line.text):
                process.stop_in(_GRACE)
        return _Ran(exit_code=process.wait(), output="".join(output), errors="".join(errors))


class _OwnHarness(_Program):
    """A target with `harness = false` is one test, named after the target."""

    def run(self) -> Ending:
        name = self._launch.target.name
        test = TestId(self._step.relative(self._launch.target.root), name)
        if self._step.request.list_only:
            return self._list({name: test})
        if not self._wanted({name: test}):
            return Ending(passed=True)
        ran = self._start(self._launch.command)
        self._report(test, name, "failed" if ran.exit_code else "passed", libtest.error_in(ran.errors or ran.output))
        return Ending(passed=ran.exit_code == 0)


class _Tests(_Program):
    """A program with the standard test harness."""

    def run(self) -> Ending:
        step, target = self._step, self._launch.target
        program, *arguments = self._launch.command
        given = harness_options(arguments)
        self._is_quiet = given.has("quiet") or given.last("format") == "terse"
        options = given.without("quiet", "format")
        listing = self._listing([program, *options.words(), "--list"])
        if listing is None or not re.search(r"^\d+ tests?, \d+ benchmarks?$", listing, re.MULTILINE):
            return self._report_unloaded()
        ids = {name: TestId(step.relative(target.file_of(name)), name) for name in libtest.listed(listing)}
        if step.request.list_only:
            return self._list(ids)
        return self._run_wanted(program, options, ids)

    def _run_wanted(self, program: str, options: Options, ids: dict[str, TestId]) -> Ending:
        wanted = self._wanted(ids)
        if not wanted:
            return Ending(passed=True)
        unfiltered = options.without("", "skip", "exact")
        if len(wanted) == len(ids):
            command = [program, *options.words()]
        else:
            command = [program, *unfiltered.words(), "--exact", *wanted]
        ran = self._start(command, stop_at_failure=self._step.request.stop_at_failure)
        outcome = self._report_run(ran, wanted, ids)
        if outcome.is_complete:
            return Ending(passed=ran.exit_code == 0)
        serial = [program, *unfiltered.without("test-threads").words(), "--test-threads=1", "--exact"]
        exited_with_0 = self._after_death(serial, outcome, {name: ids[name] for name in wanted})
        return Ending(passed=ran.exit_code == 0, cut_short=ran.exit_code == 0 or exited_with_0)

    def _after_death(self, serial: list[str], outcome: libtest.Outcome, ids: dict[str, TestId]) -> bool:
        """Runs the unfinished tests one at a time, which shows the one that ends the program.

        Returns whether the program exited with 0 among them.
        """
        exited_with_0 = False
        remaining = outcome.not_reached(ids)
        while remaining and not self._has_seen_enough(outcome):
            ran = self._start([*serial, *remaining], stop_at_failure=self._step.request.stop_at_failure)
            outcome = self._report_run(ran, remaining, ids)
            if ran.exit_code == 0 and not outcome.is_complete:
                exited_with_0 = True
            if outcome.not_reached(remaining) == remaining:  # it dies before any test
                break
            remaining = outcome.not_reached(remaining)
        return exited_with_0

    def _has_seen_enough(self, outcome: libtest.Outcome) -> bool:
        """Whether to leave the other tests unrun. Chosen tests all get their turn, unless a failure ends the run."""
        knows_the_fatal_test = outcome.running is not None
        if self._step.request.stop_at_failure:
            return knows_the_fatal_test or bool(outcome.failed)
        return knows_the_fatal_test and self._step.chosen is None

    def _report_run(self, ran: _Ran, names: list[str], ids: dict[str, TestId]) -> libtest.Outcome:
        outcome = libtest.read(ran.output, names)
        last_words = libtest.error_in(ran.errors)
        for name, result in outcome.results.items():
            self._report(ids[name], name, result, outcome.messages.get(name) or last_words)
        was_stopped = self._step.request.stop_at_failure and bool(outcome.failed)
        if outcome.running and not was_stopped:
            message = f"the program ended {ran.how_it_ended}\n{last_words}"
            self._report(ids[outcome.running], outcome.running, "failed", message)
        return outcome

    def _report_unloaded(self) -> Ending:
        """Reports a program that ends before its harness starts."""
        ran = self._start([*self._launch.command, "--list"])
        root = TestId(self._step.relative(self._launch.target.root))
        self._step.report(root, "unloaded", libtest.error_in(ran.errors) or "the program ended before its tests")
        return Ending(passed=False, cut_short=ran.exit_code == 0)


class _Doctests(_Program):
    """rustdoc, which builds and runs the examples in a library's documentation."""

    def run(self) -> Ending:
        command = ["" if word in _QUIET else word for word in self._launch.command]  # each follows a `--test-args`
        self._is_quiet = command != self._launch.command
        if self._step.request.list_only:
            return self._list(self._listed(command) or {})
        if self._step.wants_every_test:
            return self._run_doctests(command, {})
        ids = self._listed(command)
        if ids is None:
            return self._run_doctests(command, {})
        wanted = self._wanted(ids)
        if not wanted:
            return Ending(passed=True)
        skips = [f"--test-args=--skip={word}" for word in _words_to_skip(list(ids), wanted)]
        return self._run_doctests([*command, *skips], ids)

    def _listed(self, command: list[str]) -> dict[str, TestId] | None:
        """All the doctests. None if rustdoc cannot list them."""
        listing = self._listing([*command, "--test-args=--list"])
        if listing is None:
            return None
        return self._ids(libtest.listed(listing))

    def _run_doctests(self, command: list[str], listed: dict[str, TestId]) -> Ending:
        ran = self._start(command)
        outcome = libtest.read_doctests(ran.output)
        ids = self._ids(list(outcome.results)) | listed
        wanted = self._wanted(ids)
        for name in wanted:
            if name in outcome.results:
                self._report(ids[name], name, outcome.results[name], outcome.messages.get(name, ""))
        unwanted = ids.keys() - wanted
        only_unwanted_failed = outcome.is_complete and bool(outcome.failed) and outcome.failed <= unwanted
        passed = ran.exit_code == 0 or only_unwanted_failed
        return Ending(passed=passed, cut_short=passed and not outcome.is_complete)

    def _ids(self, names: list[str]) -> dict[str, TestId]:
        """Names doctests without their lines, so that they keep their ids when code moves."""
        parsed = (found for name in names if (found := _DOCTEST.fullmatch(name)))
        ids: dict[str, TestId] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for found in sorted(parsed, key=lambda found: int(found[3])):
            file = self._step.relative(Path(self._launch.folder, found[1]))
            item = found[2] or ""
            counts[file, item] += 1
            label = "doctest" if counts[file, item] == 1 else f"doctest {counts[file, item]}"
            ids[found[0]] = TestId(file, f"{item} ({label})".lstrip())
        return ids


def _words_to_skip(names: list[str], wanted: list[str]) -> list[str]:
    """For each other doctest, a word of its name that is in no wanted name. rustdoc splits its arguments at spaces.

    One that has no such word runs all the same, and its result is ignored.
    """
    kept = "\n".join(wanted)
    words = (next((word for word in name.split() if word not in kept), None) for name in set(names) - set(wanted))
    return sorted({word for word in words if word})
