"""Tells verifier files, which decide what is checked, from product. This is the one place that does."""

from collections.abc import Collection
from functools import cached_property

from vibegit.model.names import CONFIG
from vibegit.model.patterns import Patterns, is_report
from vibegit.model.proof import Terms
from vibegit.toolchains import paths, registry
from vibegit.toolchains.mixed import Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected
from vibegit.toolchains.scripts import Scripts


class Sides:
    """`observed` are the files that the runners said they took tests or settings from."""

    def __init__(self, base: Project, result: Project, terms: Terms, observed: Collection[str] = ()) -> None:
        self._base, self._result, self._terms, self._observed = base, result, terms, observed
        self._command = terms.verify or ""
        self._users = Patterns(terms.verifier_files)

    def is_report(self, path: str) -> bool:
        return is_report(path, self._terms.reports)

    def is_verifier(self, path: str) -> bool:
        """Whether the whole file is one. The user's patterns have the last word, except over the contract itself."""
        if path == CONFIG:
            return True
        users_word = self._users.decides(path)
        if users_word is not None:
            return users_word
        return path in self._observed or self._tests.matches(path) or self.steers_the_run(path)

    def is_product(self, path: str) -> bool:
        return not self.is_verifier(path) and not self.is_report(path)

    def is_test(self, path: str) -> bool:
        """Whether it is named like a test, or like a helper or data of one."""
        return self._tests.matches(path)

    def is_script(self, path: str) -> bool:
        """Whether the command runs it, on the base or on the result."""
        return any(scripts.runs(path) for scripts in (self.base_scripts, self.scripts))

    def steers_the_run(self, path: str) -> bool:
        """Whether it starts or configures a runner."""
        return self._configuration.matches(path) or self.is_script(path)

    def mixed(self, path: str) -> Mixed | None:
        """How to part the file, if it can hold both product and tests."""
        if self._users.decides(path) is False:
            return None
        return paths.mixed_file(path, doctests=any(each.doctests for each in self._collected))

    @cached_property
    def scripts(self) -> Scripts:
        return Scripts(self._command, self._result.read, self._result.paths)

    @cached_property
    def base_scripts(self) -> Scripts:
        return Scripts(self._command, self._base.read, self._base.paths)

    @cached_property
    def _collected(self) -> list[Collected]:
        """Only the base has a say in this, or a worker could recast its product as tests."""
        return [runner.collected(self._base, self._command) for runner in registry.runners()]

    @cached_property
    def _tests(self) -> Patterns:
        configured = [pattern for each in self._collected for pattern in each.patterns]
        return Patterns((*paths.test_patterns(), *configured))

    @cached_property
    def _configuration(self) -> Patterns:
        return Patterns(paths.configuration_patterns())
