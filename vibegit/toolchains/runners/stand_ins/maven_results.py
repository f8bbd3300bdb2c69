"""Writes what became of Maven's tests into the journal."""

import re
from pathlib import Path

from vibegit.toolchains.results import Result, TestId
from vibegit.toolchains.runners.stand_ins import maven_choice, maven_output
from vibegit.toolchains.runners.stand_ins.maven_choice import Choice
from vibegit.toolchains.runners.stand_ins.maven_output import Crash, Reported
from vibegit.toolchains.runners.stand_ins.maven_sources import Reactor
from vibegit.toolchains.runners.stand_ins.step import Step


class Results:
    """Reports the tests of one step. Make it before Maven starts: a report that is already there never counts."""

    def __init__(self, step: Step, reactor: Reactor) -> None:
        self._step, self._reactor = step, reactor
        self._seen = reactor.reports()
        self.classes: set[str] = set()  # that have a report
        self.has_failure = False
        self.cut_short = False  # a JVM exited with 0 during its tests

    def report_new_files(self) -> None:
        """Reads the reports that were written since the last call."""
        earlier, self._seen = self._seen, self._reactor.reports()
        for (module, path), written in sorted(self._seen.items(), key=lambda item: item[1]):
            if earlier.get((module, path)) != written:
                self._report_file(module, path)

    def unheard(self, choices: set[Choice]) -> set[Choice]:
        """The choices whose class has no report."""
        return {choice for choice in choices if not any(map(choice.holds, self.classes))}

    def _report_file(self, module: Path, path: Path) -> None:
        try:
            cases = list(maven_output.read_report(path))
        except SyntaxError:
            self.has_failure = True
            return
        for case in cases:
            self._report_case(module, case)
        self.classes.update(case.class_name for case in cases)

    def _report_case(self, module: Path, case: Reported) -> None:
        test = self._id_of(module, case)
        family = ""
        if test.name.endswith("]"):  # one case of a method with parameters
            family = re.sub(r"[({\[].*", "", test.name)
        alias = "::".join(filter(None, (case.class_name, case.test)))
        is_chosen = self._step.is_chosen(test) or self._step.is_chosen(TestId(test.file, family))
        is_whole_class = not case.test
        if (is_chosen or is_whole_class) and not self._step.is_left_out(test, alias):
            self._step.used([test.file])
            self._report(test, case.result, case.message, family=family, aliases=(alias,))

    def _id_of(self, module: Path, case: Reported) -> TestId:
        source = self._reactor.source_of(case.class_name, module)
        if source is None:
            return TestId("", f"{case.class_name}.{case.test}")
        if not case.test:
            return TestId(source.file)
        return source.id_of(case.class_name, case.test)

    def report_unbuilt(self, errors: dict[Path, str], choices: set[Choice] | None) -> None:
        """Reports the test files that the compiler's errors kept from running.

        The compiler takes a module's tests together, and a module that needs a broken one is never built.
        """
        if not errors:
            return
        if choices is None:
            modules = {self._reactor.module_of(path) for path in errors}
            sources = {each for each in self._reactor.sources if each.module in modules and each.is_named_as_test}
        else:
            sources = {choice.source for choice in self.unheard(choices)}
        for source in sorted(sources):
            self._report(TestId(source.file), "unloaded", errors.get(source.path) or next(iter(errors.values())))

    def report_crash(self, crash: Crash, choices: set[Choice] | None) -> None:
        """Reports a JVM that ended during its tests.

        Surefire names only the class. So a test has failed if it ran alone, and otherwise its file is unloaded.
        """
        self.has_failure = True
        if crash.exit_code == 0:
            self.cut_short = True
        message = f"the JVM ended with exit code {crash.exit_code} during {crash.class_name or 'the tests'}"
        if choices is None:
            sources = (self._reactor.source_of(crash.class_name, module) for module in self._reactor.poms)
            if source := next(filter(None, sources), None):
                self._report(TestId(source.file), "unloaded", message)
        elif len(choices) == 1:
            (choice,) = choices
            for test in maven_choice.chosen(self._step, [choice.source]).get(choice, [TestId(choice.source.file)]):
                self._report(test, "failed" if test.name else "unloaded", message)

    def _report(
        self, test: TestId, result: Result, message: str, *, family: str = "", aliases: tuple[str, ...] = ()
    ) -> None:
        if result in ("failed", "unloaded"):
            self.has_failure = True
        self._step.report(test, result, message, family=family, aliases=aliases)
