"""The stand-in for Maven. It cannot list tests, so a request for a list runs them."""

import re
from pathlib import Path

from vibegit.toolchains.journal import without_colour
from vibegit.toolchains.runners.stand_ins import maven_choice, maven_command, maven_output, maven_wrapper
from vibegit.toolchains.runners.stand_ins.maven_choice import Choice
from vibegit.toolchains.runners.stand_ins.maven_output import Crash
from vibegit.toolchains.runners.stand_ins.maven_results import Results
from vibegit.toolchains.runners.stand_ins.maven_sources import Reactor
from vibegit.toolchains.runners.stand_ins.options import Options
from vibegit.toolchains.runners.stand_ins.process import Process
from vibegit.toolchains.runners.stand_ins.step import Step

_NO_MATCH_IS_FINE = (
    "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false", "-Dit.failIfNoSpecifiedTests=false",
    "-Dfailsafe.failIfNoSpecifiedTests=false",
)  # fmt: skip
_NOT_WHEN_CHOOSING = (
    "jacoco", "checkstyle", "pmd", "cpd", "spotbugs", "spotless.check", "enforcer", "rat", "maven.javadoc",
)  # fmt: skip
_GRACE = 0.5  # seconds in which Maven may finish by itself after a failure


def main(step: Step) -> int:
    java, arguments = maven_wrapper.split(step.arguments)
    options = maven_command.parse(arguments)
    if options is None:
        step.hand_over()
    step.start("maven")
    return _Run(step, [step.program, *java], options).run()


class _Run:
    def __init__(self, step: Step, launcher: list[str], options: Options) -> None:
        self._step = step
        self._launcher = launcher
        self._options = options
        self._reactor = Reactor(step, Path(options.last("file")).absolute())
        self._left_out = maven_choice.left_out(step, self._reactor.sources)
        self._results = Results(step, self._reactor)
        self._exit_code = 0
        # Then Maven goes on after a failed test, and the results decide the exit code.
        self._goes_on = step.request.list_only or not step.wants_every_test

    def run(self) -> int:
        step = self._step
        if step.chosen is None:
            self._run_all()
        else:
            choices = maven_choice.chosen(step, self._reactor.sources)
            self._run_chosen({part for choice in choices for part in self._restricted(choice)})
        if not self._results.cut_short:
            step.end(passed=self._exit_code == 0 and not self._results.has_failure)
        if step.request.list_only:
            return 0
        if self._goes_on and self._results.has_failure:
            return self._exit_code or 1
        return self._exit_code

    def _restricted(self, choice: Choice) -> set[Choice]:
        option = "Dit.test" if choice.source.is_integration_test else "Dtest"
        return maven_choice.restricted(choice, own_filter=self._options.last(option))

    def _run_all(self) -> None:
        """Runs the user's command, without the known failures.

        `-Dtest` would void the pom's own includes and excludes, and only it can leave out a method. So unless the user
        gave one, a class with a known failure is kept out of the run, and its other tests have a run of their own.
        """
        if not self._left_out:
            self._start([])
        elif self._options.has("Dtest"):
            self._start([self._filter("test", [self._options.last("Dtest")])])
        else:
            classes = {Choice(choice.source, choice.source.path.stem) for choice in self._left_out}
            self._start(self._excluding(classes))
            self._run_chosen(classes - self._left_out)

    def _excluding(self, classes: set[Choice]) -> list[str]:
        """The arguments that keep these classes out of a run."""
        patterns = [f"{pattern}.class" for pattern in _patterns(classes)]
        if not self._reactor.has_own_excludes():
            patterns.append("**/*$*")  # the default, which any other exclusion would replace
        file = self._step.scratch_file(".excludes")
        file.write_text("\n".join(patterns))
        return [f"-Dsurefire.excludesFile={file}", f"-Dfailsafe.excludesFile={file}", *_NO_MATCH_IS_FINE]

    def _run_chosen(self, choices: set[Choice]) -> None:
        """Runs them, and again those that a crash robbed of their turn: one by one in the class that crashed."""
        if not choices or self._must_stop():
            return
        crashes = self._start(self._choosing(choices), choices)
        if not crashes or len(choices) == 1:
            return
        unheard = self._results.unheard(choices)
        suspects = {choice for choice in unheard if any(choice.holds(crash.class_name) for crash in crashes)}
        if not suspects:
            return
        for suspect in sorted(suspects):
            self._run_chosen({suspect})
        self._run_chosen(unheard - suspects)

    def _choosing(self, choices: set[Choice]) -> list[str]:
        """The arguments that run these tests, and as little else as possible."""
        integration = {choice for choice in choices if choice.source.is_integration_test}
        added = [
            *_NO_MATCH_IS_FINE,
            *(f"-D{plugin}.skip=true" for plugin in _NOT_WHEN_CHOOSING),
            "--fail-at-end",
            self._filter("test", _patterns(choices - integration)),
            self._filter("it.test", _patterns(integration)),
        ]
        selectors = self._reactor.selectors({choice.source.module for choice in choices})
        if selectors and not self._options.has("projects", "N", "non-recursive"):
            added += ["--projects", selectors, "--also-make"]
        return added

    def _filter(self, name: str, wanted: list[str]) -> str:
        """The argument that sets a property to these patterns, less the user's exclusions and the known failures."""
        if not any(wanted):
            wanted = ["NoSuchTest"]
        own_exclusions = re.findall(r"![^,]*", self._options.last(f"D{name}"))
        unwanted = [f"!{pattern}" for pattern in _patterns(self._left_out)]
        return f"-D{name}={','.join([*wanted, *own_exclusions, *unwanted])}"

    def _must_stop(self) -> bool:
        return self._step.request.stop_at_failure and (self._results.has_failure or self._exit_code != 0)

    def _start(self, added: list[str], choices: set[Choice] | None = None) -> set[Crash]:
        """Runs Maven once, for the choices or for all tests, and reports. Returns its crashes."""
        self._results.classes.clear()
        output, code = self._run_maven(added)
        self._results.report_new_files()
        if code is None:
            self._exit_code = 1
            return set()
        self._exit_code = self._exit_code or code
        if code:
            errors = maven_output.compiler_errors(output)
            self._results.report_unbuilt(errors, choices)
            self._reactor.forget_compiling(errors)
        crashes = maven_output.crashes(output, code)
        for crash in crashes:
            self._results.report_crash(crash, choices)
        return crashes

    def _run_maven(self, added: list[str]) -> tuple[str, int | None]:
        """Returns the output and the exit code, which is None if Maven was stopped at a failure."""
        process = Process(self._words(added), self._step.env)
        lines = []
        is_stopped = False
        for line in process.lines():
            lines.append(line.text)
            if not (self._options.has("quiet") and maven_output.is_chatter(line.text)):
                line.show()
            if not is_stopped and self._must_stop_at(line.text):
                is_stopped = True
                process.stop_in(_GRACE)
        output = without_colour("".join(lines))
        if log := self._options.last("log-file"):
            Path(log).write_text(output)
        if is_stopped:
            process.wait()
            return output, None
        return output, process.exit_code()

    def _words(self, added: list[str]) -> list[str]:
        replaced = [word[1:].partition("=")[0] for word in added if word.startswith("-D")]
        options = self._options.without("quiet", "log-file", *replaced)
        words = [*self._launcher, *options.words(), *added]
        if self._goes_on:
            words.append("-Dmaven.test.failure.ignore=true")
        return words

    def _must_stop_at(self, line: str) -> bool:
        """Whether the line tells of a failure that ends the run. A known one does not, nor one that was not chosen."""
        if not self._step.request.stop_at_failure or not maven_output.is_class_failure(line):
            return False
        self._results.report_new_files()
        return self._results.has_failure


def _patterns(choices: set[Choice]) -> list[str]:
    return sorted(pattern for choice in choices for pattern in choice.patterns())
