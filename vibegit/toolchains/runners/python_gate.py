"""Works out the Python part of a project's gate: each project's tests, and its type check."""

import posixpath
import re
import shlex
from functools import cached_property

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.runners import nested, pytest_settings, python_types
from vibegit.toolchains.runners.python_interpreters import Interpreter, has_own_environment, interpreters

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "pytest.ini", "Pipfile")
_NESTED_MANIFESTS = ("pyproject.toml", "setup.py", "manage.py", "pytest.ini", "requirements.txt")
_OTHER_STACKS = ("Cargo.toml", "go.mod", "pom.xml")
_ASIDE = re.compile(
    r"(?:^|/)(?:\.[^/]+|docs?|_?examples?|samples?|(?:test)?fixtures|testdata|_?vendor(?:ed)?|third_party|node_modules"
    r"|site-packages|templates?|[^/]*\{\{[^/]*)/"
)
_IN_TESTS = re.compile(r"(?:^|/)test(?:s|ing)?/")
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")
_FOR_PYTEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$")
_NEEDS_PYTEST = re.compile(rb"(?m)^(?:import pytest|from pytest|(?:async )?def test|class Test\w*:)")
_DJANGO_SETTINGS = re.compile(r"(?=.*test)(?:\w+/)*\w*settings\.py")
_OWN_RUNNERS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_MOST_FILES_READ = 200


def detect(project: Project) -> list[Detected]:
    parts: list[Detected] = []
    covered: set[str] = set()
    sources = _sources_by_project(project)
    for folder, paths in sources.items():
        root = _Root(project, folder, paths, list(sources))
        if folder in covered or project.from_package(folder) is None or not root.has_tests:
            continue
        if root.is_stray:
            parts.append(Detected(None, left_out=(f"{root.tests[0]}, since this is not a Python project",)))
        else:
            parts += root.gate()
            covered |= root.covered
    return parts


def _sources_by_project(project: Project) -> dict[str, list[str]]:
    paths = [path for path in project.paths if path.endswith(".py") and not _ASIDE.search(path)]
    if not paths:
        return {}
    folders = _project_folders(project)
    sources: dict[str, list[str]] = {folder: [] for folder in folders}
    for path in paths:
        sources[_nearest(path, folders)].append(path)
    return sources


def _project_folders(project: Project) -> list[str]:
    """The top, and the folders below it that hold a project of their own. Outer ones come first."""
    found = {folder for name in _NESTED_MANIFESTS for folder in nested.folders_with(project, name)}
    return sorted({""} | {each for each in found if not _ASIDE.search(f"{each}/") and not _IN_TESTS.search(f"{each}/")})


def _nearest(path: str, folders: list[str]) -> str:
    return next(folder for folder in reversed(folders) if not folder or path.startswith(f"{folder}/"))


class _Root:
    """One Python project. Its paths are from its own folder."""

    def __init__(self, project: Project, folder: str, paths: list[str], all_folders: list[str]) -> None:
        self._project, self._folder = project, folder
        self._prefix = posixpath.join(folder, "")
        self._paths = {path.removeprefix(self._prefix) for path in paths}
        self._inner = [each for each in all_folders if each != folder and each.startswith(self._prefix)]
        self._settings = pytest_settings.settings(self._read)
        self.tests = sorted(filter(_TEST_FILE.search, self._paths))
        self.covered: set[str] = set()  # inner projects whose tests its gate runs too

    @property
    def has_tests(self) -> bool:
        has_own_runner = not self._paths.isdisjoint(_OWN_RUNNERS)
        return bool(self.tests) or has_own_runner or self._settings is not None

    @property
    def is_stray(self) -> bool:
        """Whether its tests are only a few Python files in the project of another stack."""
        if self._folder or not self.tests or any(self._read(name) is not None for name in _MANIFESTS):
            return False
        has_node_tests = re.search(rb'"test"\s*:\s*"(?!echo)', self._read("package.json") or b"")
        return bool(has_node_tests) or any(name in self._project.paths for name in _OTHER_STACKS)

    def gate(self) -> list[Detected]:
        candidates = interpreters(self._project, self._folder)
        for python in candidates:
            if command := self._test_command(python):
                types = python_types.type_check(self._project, self._folder, python)
                return [self._placed(Detected(command, link=python.link)), *map(self._placed, types)]
        where = f" in {self._folder}" if self._folder else ""
        return [Detected(None, left_out=(f"the Python tests{where}, since {self._obstacle(candidates)}",))]

    def _obstacle(self, candidates: list[Interpreter]) -> str:
        """Why none of the interpreters has a command for the tests."""
        if not candidates:
            return "Python is not installed"
        if self._is_django or self._is_django_app:
            return f"Django is not installed for {candidates[0].command}"
        if "pytest" in candidates[0].modules:
            return "none of their files holds a test"
        return f"pytest is not installed for {candidates[0].command}"

    def _test_command(self, python: Interpreter) -> str | None:
        if self._prefers_pytest(python):
            return self._pytest(python)
        start = self._import_path(python) + python.command
        if self._is_django:
            return f"{start} manage.py test --noinput" if "django" in python.modules else None
        for own_runner in _OWN_RUNNERS:
            if own_runner in self._paths:
                return f"{start} {own_runner}"
        if self._is_django_app:
            command = f"{start} -m django test --noinput --settings={self._django_settings}"
            return command if "django" in python.modules else None
        return self._by_its_tests(python, start)

    def _prefers_pytest(self, python: Interpreter) -> bool:
        """Whether the project is set up for pytest, and this Python has what that takes."""
        needed = {"pytest", "pytest_django"} if self._is_django else {"pytest"}
        is_set_up = self._settings is not None or any(path.endswith("conftest.py") for path in self._paths)
        return is_set_up and needed <= python.modules

    def _by_its_tests(self, python: Interpreter, start: str) -> str | None:
        """The command for a project that has only its test files to go by."""
        if "pytest" in python.modules and (any(map(_FOR_PYTEST.search, self.tests)) or self._needs_pytest):
            return self._pytest(python)
        if self.tests and not self._needs_pytest:
            return " && ".join(f"{start} -m unittest{options}" for options in self._discoveries())
        return None

    def _pytest(self, python: Interpreter) -> str:
        test_paths = pytest_settings.words((self._settings or {}).get("testpaths"))
        words = [self._import_path(python) + python.start("pytest"), "-q"]
        for inner in self._inner:
            relative = inner.removeprefix(self._prefix)
            if test_paths and not any(_overlap(relative, path) for path in test_paths):
                continue
            if has_own_environment(self._project, inner):
                words.append(shlex.quote(f"--ignore={relative}"))
            else:
                self.covered.add(inner)
        if self._settings is None and not any(map(_FOR_PYTEST.search, self.tests)):
            words += map(shlex.quote, self.tests)
        return " ".join(words)

    def _discoveries(self) -> list[str]:
        """The options of each run of unittest. One run looks only into packages, and only for one pattern."""
        found = set()
        for test in self.tests:
            start = posixpath.dirname(test)
            while start and f"{start}/__init__.py" in self._paths:
                start = posixpath.dirname(start)
            options = f" -s {shlex.quote(start)}" if start else ""
            if not posixpath.basename(test).startswith("test"):
                options += " -p '*_test.py'"
            if b"class " in (self._read(test) or b""):
                found.add(f" discover{options}" if options else "")
        return sorted(found)

    def _import_path(self, python: Interpreter) -> str:
        is_in_src = any(path.startswith("src/") for path in self._paths)
        return "PYTHONPATH=src:$PYTHONPATH " if is_in_src and python.is_bare else ""

    def _placed(self, part: Detected) -> Detected:
        if part.command:
            return part._replace(command=nested.placed(self._project, self._folder, part.command))
        return part

    @cached_property
    def _is_django(self) -> bool:
        return b"django" in (self._read("manage.py") or b"").lower()

    @property
    def _is_django_app(self) -> bool:
        """Whether it is a reusable app that Django's own runner can test."""
        return self._django_settings is not None and not self._needs_pytest

    @cached_property
    def _django_settings(self) -> str | None:
        """The settings module with which a reusable Django app is tested."""
        candidates = sorted(path for path in self._paths if _DJANGO_SETTINGS.fullmatch(path))
        path = next((path for path in candidates if b"INSTALLED_APPS" in (self._read(path) or b"")), None)
        return path.removesuffix(".py").replace("/", ".") if path else None

    @cached_property
    def _needs_pytest(self) -> bool:
        texts = (self._read(test) or b"" for test in self.tests[:_MOST_FILES_READ])
        return any(_NEEDS_PYTEST.search(text.removeprefix(b"\xef\xbb\xbf")) for text in texts)

    def _read(self, path: str) -> bytes | None:
        return self._project.read(self._prefix + path)


def _overlap(folder: str, test_path: str) -> bool:
    """Whether one lies in the other. A glob stands for the folder that it starts in."""
    start = posixpath.normpath(test_path.partition("*")[0] or ".")
    return start == "." or f"{folder}/".startswith(f"{start}/") or start.startswith(f"{folder}/")
