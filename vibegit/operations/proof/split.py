"""Splits a change into verifier files and product, and builds the four trees of the matrix."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from vibegit.git.objects import Item, Objects
from vibegit.model.names import CONFIG
from vibegit.model.patterns import Patterns, is_report
from vibegit.model.proof import Terms
from vibegit.operations.proof.commands import ABOUT_CHECKING, paths_run
from vibegit.toolchains import mixed

TESTS = (
    "tests/", "test/", "spec/", "__tests__/", "__snapshots__/", "__mocks__/", "__fixtures__/", "testdata/",
    "test_*", "*_test.*", "*.test.*", "*.spec.*", "*.test-d.*", "conftest.py", "tests.py", "test.py", "tests.rs",
    "test.js", "*.snap", "*.golden", "*.approved.*",
)  # fmt: skip
RUNNER_CONFIGURATION = (
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py",
    "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "jest.config.*", "jest.setup.*", "vitest.config.*",
    "vitest.setup.*", "vitest.workspace.*", "setupTests.*", ".mocharc.*", ".npmrc", ".coveragerc",
    "**/.cargo/config.toml", "nextest.toml",
)  # fmt: skip
SOURCE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|scala|cs|swift|[ch](?:pp)?|cc|sh|lua|pl|exs?|vue|svelte)$"
)

_PYTEST_CONFIGURATION = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
    "Makefile",
)
_PROSE = re.compile(
    r"(?i:\.(?:md|rst|adoc))$|(?:^|/)(?:CHANGE|NEWS|HISTORY|AUTHORS|CONTRIBUTORS)[A-Z]*(?:\.txt)?$|^\.github/.*\.ya?ml$"
)
_EXAMINED = re.compile(r"(?<!\|)\|\s*(?:grep|diff|cmp|wc|jq)\b|\$\([a-z.]")
_MIXED_LIMIT = 4 << 20


class Change(NamedTuple):
    path: str
    before: Item | None
    after: Item | None


class Split:
    """Reports are neither verifier nor product: every tree has the base's."""

    def __init__(self, objects: Objects, base: str, result: str, terms: Terms, ran: Collection[str] = ()) -> None:
        """`base` and `result` are trees. `ran` are files that tests were seen to come from."""
        self._ran = ran
        self.objects, self.base, self._given, self.terms = objects, base, result, terms
        self.product: list[Change] = []
        self.verifier: list[Change] = []
        self.stranded: list[str] = []  # mixed files with tests that cannot exist without the new product
        reports: dict[str, Item | None] = {}
        for change in map(Change._make, objects.changes(base, result)):
            if self.is_report(change.path):
                reports[change.path] = change.before
            else:
                self._sort(change)
        self.result = objects.edit(result, reports)

    def having_seen(self, tests: Collection[str]) -> "Split":
        """A changed file that the runner took tests from is a verifier file, whatever it is called."""
        homes = {home for home, _, name in (test.partition("::") for test in tests) if _is_a_test_file(home, name)}
        homes |= {home.rpartition(".")[0] for home in homes}  # without the class
        ran = {
            path
            for path, _, _ in self.product
            if path in homes or (path.endswith(".py") and path[:-3].replace("/", ".") in homes)
        }
        return Split(self.objects, self.base, self._given, self.terms, ran) if ran else self

    @cached_property
    def control(self) -> str:
        """The base's product under the result's verifier files."""
        if not self.product:
            return self.result
        return self.objects.edit(self.base, {change.path: change.after for change in self.verifier})

    @cached_property
    def original(self) -> str:
        """The result's product under the base's verifier files."""
        if not self.verifier:
            return self.result
        return self.objects.edit(self.baseline, {change.path: change.after for change in self.product})

    @cached_property
    def baseline(self) -> str:
        """The base, with any script of the command that the work brought: the old tests cannot run without it."""
        return self.objects.edit(self.base, {change.path: change.after for change in self._brought})

    @property
    def tests_only(self) -> bool:
        """A line in the changelog or a CI workflow does not make it more."""
        return bool(self.verifier) and all(_PROSE.search(change.path) for change in self.product)

    @property
    def paths(self) -> set[str]:
        return {change.path for change in (*self.product, *self.verifier)}

    def as_it_was(self, path: str) -> Item | None:
        """A verifier file as the base has it; a mixed one with the result's product part."""
        return self.objects.item(self.original, path)

    def is_report(self, path: str) -> bool:
        return is_report(path, self.terms.reports)

    def is_verifier(self, path: str) -> bool:
        """Whole files only. The user's patterns have the last word, except over the configuration itself."""
        chosen = self._chosen.decides(path)
        if chosen is not None and path != CONFIG:
            return chosen
        return path == CONFIG or self._is_run(path) or path in self._ran or self._defaults.matches(path)

    def is_test(self, path: str) -> bool:
        """Tests and their data, as opposed to what starts or configures the runner."""
        return self._tests.matches(path) and not self._is_run(path)

    def is_product(self, path: str) -> bool:
        return not self.is_verifier(path) and not self.is_report(path)

    @cached_property
    def base_has_tests(self) -> bool:
        """False if the work only adds: the verifier's own script, or the project's first test files."""
        if any(change.before for change in self.verifier):
            return True
        added = [change.path for change in self.verifier]
        if self._brought and not any(map(Patterns((*RUNNER_CONFIGURATION, "conftest.py")).matches, added)):
            return False
        if self._doctests or not any(map(self._tests.matches, added)):
            return True
        paths = sorted(self.objects.files(self.base), key=lambda path: "test" not in path)  # the likeliest first
        return any(self._tests.matches(path) or path.endswith(".rs") or self._is_run(path) for path in paths)

    @cached_property
    def _brought(self) -> list[Change]:
        """A new `pytest.py` is not among them: `python -m pytest` ran without it."""
        named = paths_run(self.terms.verify or "", certain=True)
        return [change for change in self.verifier if not change.before and change.path in named]

    @cached_property
    def scripts(self) -> set[str]:
        """What the command runs, and the checking scripts that those, make or npm run in their turn."""
        command = self.terms.verify or ""
        found = paths_run(command)
        if self._doctests:  # the modules that pytest is given are then product
            found = {path for path in found if not path.endswith(".py")} | paths_run(command, certain=True)
        callers = {"Makefile": r"\bmake\b", "justfile": r"\bjust\b", "package.json": r"\b(?:p?npm|yarn)\b"}
        waiting = [*found, *(path for path, program in callers.items() if re.search(program, command))]
        while waiting:
            path = waiting.pop()
            if SOURCE.search(path) and not path.endswith(".sh"):
                continue
            called = self._checks_run_by(path) - found
            found |= called
            waiting += called
        return found

    def _checks_run_by(self, script: str) -> set[str]:
        """A program whose output the script examines is under test. One that a wrapper only hands over to is not."""
        text = re.sub(r'(?m)^\s*(?:#.*|[@-]+|"[^"]*":\s*")|",?\s*$', "", self.text(script))
        text = re.sub(r'\$\(dirname "?\$0"?\)', posixpath.dirname(script) or ".", text)
        text = re.sub(r"(?m)^(\s*for .*)\n((?:\s*do\s*\n)?)(.*)", r"\1;\3", text)
        lines = {line for line in text.splitlines() if line.strip() and not line.startswith("set ")}
        is_wrapper = len(lines) == 1 and script.endswith(".sh") and not self._tests.matches(script)
        run = (each for line in lines if not _EXAMINED.search(line) for each in paths_run(line))
        return {each for each in run if ABOUT_CHECKING.search(each) or (is_wrapper and each.endswith(".sh"))}

    def _is_run(self, path: str) -> bool:
        return path in self.scripts or any("*" in each and fnmatchcase(path, each) for each in self.scripts)

    def _sort(self, change: Change) -> None:
        path, before, after = change
        if self.is_verifier(path):
            self.verifier.append(change)
            return
        kind = mixed.kind_of(path, doctests=path.endswith(".py") and self._doctests)
        items = [item for item in (before, after) if item]
        if not kind or self._chosen.decides(path) is False or not all(map(self._is_small_file, items)):
            self.product.append(change)
            return
        old, new = (self.objects.read(item.id) if item else b"" for item in (before, after))
        try:
            (old_product, old_tests), (new_product, new_tests) = kind.parts(old), kind.parts(new)
            if old_tests == new_tests:
                self.product.append(change)
            elif old_product == new_product:
                self.verifier.append(change)
            else:
                self._cross(change, kind, old, new)
        except (ValueError, SyntaxError, RecursionError):
            (self.product if SOURCE.search(path) else self.verifier).append(change)

    def _cross(self, change: Change, kind: mixed.Mixed, old: bytes, new: bytes) -> None:
        """Both parts changed, so each side gets a file that neither commit has."""
        path, before, after = change
        is_source = bool(SOURCE.search(path))
        control, original = kind.join(old, new), kind.join(new, old)
        mode = (after or before or Item("")).mode

        def stored(data: bytes) -> Item:
            return Item(self.objects.write("blob", data), mode)

        if (before or not is_source) and kind.parts(control)[1] != kind.parts(old)[1]:
            self.verifier.append(Change(path, before, stored(control)))
            self.product.append(Change(path, before, stored(original) if after or not is_source else None))
        else:
            self.product.append(change)
        if is_source and after and (not before or kind.parts(control)[1] != kind.parts(new)[1]):
            self.stranded.append(path)

    def _is_small_file(self, item: Item) -> bool:
        return item.is_file and self.objects.size(item.id) <= _MIXED_LIMIT

    def text(self, path: str) -> str:
        """A file as both sides have it."""
        inside = path and not path.startswith(("/", "../")) and path not in (".", "..")
        items = {self.objects.item(tree, path) for tree in (self.base, self._given)} if inside else set()
        data = (self.objects.read(item.id) for item in items if item and self._is_small_file(item))
        return b"\n".join(data).decode(errors="replace")

    @cached_property
    def _settings(self) -> str:
        """Where pytest may be told what to collect. Only the base has a say, or a worker could recast its product."""
        files = (self.objects.file(self.base, name) or b"" for name in _PYTEST_CONFIGURATION)
        lines = (self.terms.verify or "") + "\n" + b"\n".join(files).decode(errors="replace")
        return re.sub(r"(?m)^\s*[#;].*", "", lines)

    @cached_property
    def _doctests(self) -> bool:
        return bool(re.search(r"--doctest-modules|--xdoctest|-m doctest .*\.py", self._settings))

    @cached_property
    def _defaults(self) -> Patterns:
        return Patterns((*TESTS, *RUNNER_CONFIGURATION, *self._collected))

    @cached_property
    def _tests(self) -> Patterns:
        return Patterns((*TESTS, *self._collected, *self.terms.verifier_files))

    @cached_property
    def _collected(self) -> list[str]:
        """The documents and modules that pytest is told to take tests from."""
        documents = re.findall(r"""--doctest-glob[=\s",']+\\?["']?([^\s"',\\\]]+)""", self._settings)
        declared = re.findall(r"(?m)^python_files\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", self._settings)
        modules = [name for name in re.findall(r"[\w*/.-]+\.py", " ".join(declared)) if name != "*.py"]
        return [*documents, *modules]

    @cached_property
    def _chosen(self) -> Patterns:
        return Patterns(self.terms.verifier_files)


def _is_a_test_file(home: str, name: str) -> bool:
    """A doctest, or a linter run as a test, comes from a product file."""
    return bool(re.search(r"\.[cm]?[jt]sx?$", home) or re.fullmatch(r"test\w*(?:\[.*)?", name))
