"""Works out the gate of each package in a project: its build, its type check and its tests."""

import posixpath
import re
import shlex
import shutil
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.runners import nested
from vibegit.toolchains.runners.package_scripts import (
    MANAGERS,
    Scripts,
    is_unfit,
    programs,
    runner_started_by,
    simple_commands,
)

_LOCK_FILES = {"package-lock.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_TYPE_CHECKS = ("typecheck", "type-check", "check-types", "check:types", "test:types", "tsc")
_TYPE_CHECKERS = {"tsc", "vue-tsc", "tsgo"}
_INSTALLED_BY_NAME = {"jest", "vitest", "mocha", "react-scripts", "ava", "tap", "tape", "jasmine", "uvu", "karma"}
_RUNS_EVERY_PACKAGE = {"-r", "--recursive", "--workspaces", "-ws", "--ws", "workspaces", "turbo", "lerna", "nx"}
_TEST_FILE = re.compile(r"(?:^|[/._-])(?:tests?|spec)[/._-].*(?<=[jt]s)x?$")
_OUTPUT_FOLDERS = ("dist", "build", "lib", "out")
_MOST_FILES_READ = 200
_OWN_PROGRAMS_FIRST = 'PATH="$PWD/node_modules/.bin:$PATH"'


class _Manifest(msgspec.Struct, rename="camel"):
    name: str = ""
    main: object = None
    exports: object = None
    workspaces: object = None
    package_manager: object = None
    scripts: dict[str, object] | None = None
    dependencies: dict[str, object] | None = None
    dev_dependencies: dict[str, object] | None = None


class _Step(NamedTuple):
    command: str
    is_fit: bool


class _Package:
    """A folder with a `package.json`. Its `lineage` is itself and then the packages around it, nearest first."""

    def __init__(self, project: Project, folder: str, manifest: _Manifest, outer: _Package | None) -> None:
        self.project, self.folder, self.manifest = project, folder, manifest
        self.lineage: list[_Package] = [self, *outer.lineage] if outer else [self]
        self.inner: list[_Package] = []  # at any depth
        scripts = {name: text for name, text in (manifest.scripts or {}).items() if isinstance(text, str)}
        self.scripts = Scripts(scripts)
        self.has_tests = bool(scripts.get("test", "").strip()) and "no test specified" not in scripts["test"]

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def tracks(self, name: str) -> bool:
        """Whether git has that file or folder, or a file of that name with a suffix."""
        path = self.path(name)
        return any(each == path or each.startswith((f"{path}/", f"{path}.")) for each in self.project.paths)

    def commands(self, script: str) -> list[list[str]]:
        return self.scripts.reached_by(f"npm run {shlex.quote(script)}")

    def programs(self, script: str) -> set[str]:
        return {name for words in self.commands(script) for name in programs(words)}

    @property
    def is_workspace(self) -> bool:
        pnpm_settings = self.project.read(self.path("pnpm-workspace.yaml")) or b""
        return bool(self.manifest.workspaces) or b"packages:" in pnpm_settings

    @property
    def manager(self) -> str:
        """The one that the project asks for, if it is installed."""
        for package in self.lineage:
            named = str(package.manifest.package_manager).partition("@")[0]
            locked = [manager for lock, manager in _LOCK_FILES.items() if package.path(lock) in self.project.paths]
            for manager in (named, *locked):
                if manager in _LOCK_FILES.values() and shutil.which(manager):
                    return manager
        return "npm"

    def can_run(self, program: str) -> bool:
        """Whether a program is installed, or the package or one around it says where to get it."""
        for package in self.lineage:
            declared = {**(package.manifest.dependencies or {}), **(package.manifest.dev_dependencies or {})}
            if program in declared or (self.project.checkout / package.path("node_modules/.bin") / program).exists():
                return True
        return bool(shutil.which(program))


def detect(project: Project) -> list[Detected]:
    found = []
    gated: list[_Package] = []
    for package in _packages(project):
        if project.from_package(package.folder) is None:
            continue
        if not package.has_tests or any(_covers(outer, package) for outer in gated):
            continue
        if nested.aside(package.folder):
            found.append(Detected(None, left_out=(f"the tests of {package.folder}, which is not the product",)))
            continue
        found.append(_gate(package))
        if found[-1].command:
            gated.append(package)
    return found


def _packages(project: Project) -> list[_Package]:
    """Those with a manifest that can be read, the outer ones first."""
    manifests = [PurePosixPath(path) for path in project.paths if posixpath.basename(path) == "package.json"]
    packages: dict[PurePosixPath, _Package] = {}
    for path in sorted(manifests, key=lambda path: (len(path.parts), path)):
        if "node_modules" in path.parts:
            continue
        try:
            manifest = msgspec.json.decode((project.read(str(path)) or b"").decode("utf-8-sig"), type=_Manifest)
        except ValueError:
            continue
        outer = next((packages[folder] for folder in path.parents if folder in packages), None)
        package = packages[path.parent] = _Package(project, str(path.parent), manifest, outer)
        for around in package.lineage[1:]:
            around.inner.append(package)
    return list(packages.values())


def _covers(outer: _Package, inner: _Package) -> bool:
    """Whether the outer package's tests take in those of the inner one."""
    if outer not in inner.lineage:
        return False
    words = {posixpath.normpath(word.rpartition("=")[2]) for each in outer.commands("test") for word in each}
    if posixpath.relpath(inner.folder, outer.folder) in words:
        return True
    if not outer.is_workspace:
        return False
    searching = _runners(outer) & {"jest", "vitest"}  # these search every folder
    return inner.manifest.name in words or _runs_every_package(outer) or bool(searching & _runners(inner))


def _runs_every_package(workspace: _Package) -> bool:
    managing = (words for words in workspace.commands("test") if not runner_started_by(words))
    return any(_RUNS_EVERY_PACKAGE.intersection(words) for words in managing)


def _runners(package: _Package) -> set[str | None]:
    return {runner_started_by(words) for words in package.commands("test")}


def _gate(package: _Package) -> Detected:
    where = "" if package.folder == "." else f" in {package.folder}"
    if missing := _missing_programs(package):
        return Detected(None, left_out=(f"`{package.manager} test`{where}, since {missing[0]} is not installed",))

    tests = _steps(package, "test")
    before = [step for script in _scripts_before_tests(package) for step in _steps(package, script)]
    unfit = [step.command for step in (*tests, *before) if not step.is_fit]
    left_out = tuple(f"`{step}`{where}, since it rewrites files, watches them or cannot run here" for step in unfit)
    if not any(step.is_fit for step in tests):
        return Detected(None, left_out=left_out)
    fit = [step.command for step in (*before, *tests) if step.is_fit]
    command = nested.placed(package.project, package.folder, " && ".join(fit))
    modules = package.path("node_modules")
    link = (modules,) if (package.project.checkout / modules).is_dir() else ()
    return Detected(command, link=link, left_out=left_out)


def _missing_programs(package: _Package) -> list[str]:
    missing = [name for name in ("node", package.manager) if not shutil.which(name)]
    runners = sorted(package.programs("test") & _INSTALLED_BY_NAME)
    return missing + [name for name in runners if not package.can_run(name)]


def _steps(package: _Package, script: str, callers: tuple[str, ...] = ()) -> list[_Step]:
    """A script as one step or, if a part of it is not fit for a gate, as a step for each part."""
    if all(map(_can_use, package.commands(script)[1:])):
        run = "test" if script == "test" else f"run {shlex.quote(script)}"
        return [_Step(f"{package.manager} {run}", is_fit=True)]
    steps = []
    for step in package.scripts.steps(script):
        commands = simple_commands(step)
        called = package.scripts.called_by(commands[0]) if len(commands) == 1 else []
        if all(map(_can_use, package.scripts.reached_by(step))):
            steps.append(_Step(_with_path(step), is_fit=True))
        elif called and not {script, *callers}.intersection(called):
            for name in called:
                steps += _steps(package, name, (*callers, script))
        else:
            steps.append(_Step(step, is_fit=False))
    return _keeping_folder(steps)


def _keeping_folder(steps: list[_Step]) -> list[_Step]:
    """A script's steps, in a shell of their own if one changes the folder, which must not affect the next script."""
    fit = [step.command for step in steps if step.is_fit]
    programs = [words[0] for command in fit for words in simple_commands(command)]
    if "cd" not in programs:
        return steps
    unfit = [step for step in steps if not step.is_fit]
    if set(programs) == {"cd"}:
        return unfit
    return [*unfit, _Step(f"({' && '.join(fit)})", is_fit=True)]


def _with_path(step: str) -> str:
    """A step of a script, as it must be written to run outside the package manager."""
    commands = simple_commands(step)
    if all(words[0] in (*MANAGERS, "cd", "node") for words in commands):
        return step
    if len(commands) == 1:
        return f"{_OWN_PROGRAMS_FIRST} {step}"
    return f"({_OWN_PROGRAMS_FIRST}; {step})"


def _can_use(words: list[str]) -> bool:
    lacks_manager = words[0] in MANAGERS and not shutil.which(words[0])
    return not lacks_manager and not is_unfit(words)


def _scripts_before_tests(package: _Package) -> list[str]:
    already_run = {name for words in package.commands("test") for name in package.scripts.called_by(words)}
    build = "build" if "build" in package.scripts and _tests_need_build(package) else None
    scripts = dict.fromkeys([build, _type_check(package)])
    return [script for script in scripts if script and script not in already_run]


def _type_check(package: _Package) -> str | None:
    """The script that checks the types, unless the tests do. Without one, a build may check them."""
    named = next((name for name in _TYPE_CHECKS if name in package.scripts), None)
    if named:
        in_tests = package.commands("test")
        return None if all(words in in_tests for words in package.commands(named)[1:]) else named
    if package.programs("test") & _TYPE_CHECKERS or not package.programs("build") & _TYPE_CHECKERS:
        return None
    return "build"


def _tests_need_build(package: _Package) -> bool:
    """Whether the tests name output that git does not hold, by its folder or through a package's entry point."""
    members = (each for each in package.inner if not nested.aside(each.folder))
    if package.is_workspace and any(map(_has_built_entry, members)):
        return True
    outputs = [folder for folder in _OUTPUT_FOLDERS if not package.tracks(folder)]
    words = [posixpath.normpath(word) for each in package.commands("test") for word in each[1:]]
    return any(word.partition("/")[0] in outputs for word in words) or _tests_import(package, outputs)


def _tests_import(package: _Package, outputs: list[str]) -> bool:
    mentions = [rf"['\"](?:\.\.?/)+{folder}[/'\"]" for folder in outputs]
    if _has_built_entry(package):
        itself = rf"\.\.(?:/\.\.)*/?|{re.escape(package.manifest.name)}"
        mentions.append(rf"(?:from|import|require)[\s(]*['\"](?:{itself})['\"]")
    if not mentions:
        return False
    mention = re.compile("|".join(mentions).encode())
    prefix = "" if package.folder == "." else f"{package.folder}/"
    files = sorted(path for path in package.project.paths if path.startswith(prefix) and _TEST_FILE.search(path))
    return any(mention.search(package.project.read(path) or b"") for path in files[:_MOST_FILES_READ])


def _has_built_entry(package: _Package) -> bool:
    entries = _strings_in([package.manifest.main, package.manifest.exports])
    return any("*" not in entry and not package.tracks(entry) for entry in entries)


def _strings_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings_in(each)]
    return [value] if isinstance(value, str) else []
