"""Every toolchain. Supporting a new tool takes one module, and its name here."""

from functools import cache
from importlib import import_module
from types import ModuleType

from vibegit.toolchains.language import Language
from vibegit.toolchains.runner import Runner
lazy from vibegit.toolchains.installer import Installer

# Each names a module of `languages` that has a LANGUAGE, which is loaded when a file with one of its suffixes is met.
_LANGUAGES = {
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs", ".jsx"),
    "typescript": (".ts", ".mts", ".cts", ".tsx"),
    "go": (".go",),
    "rust": (".rs",),
    "java": (".java",),
}
# Each names a module of `runners` that has a RUNNER.
_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "node_test", "go_test", "cargo", "maven")
# Each names a module of `installers` that has an INSTALLER.
_INSTALLERS = ("uv", "poetry", "pip", "npm", "pnpm", "yarn", "cargo", "go")


@cache
def runners() -> list[Runner]:
    return [_load("runners", name).RUNNER for name in _RUNNERS]


@cache
def installers() -> list[type[Installer]]:
    return [_load("installers", name).INSTALLER for name in _INSTALLERS]


def runners_started_by(words: list[str]) -> list[Runner]:
    """The runners that a simple command, as its words, starts to run tests."""
    return [runner for runner in runners() if runner.is_started_by(words)]


def language_of(path: str) -> Language | None:
    for name, suffixes in _LANGUAGES.items():
        if path.endswith(suffixes):
            language: Language = _load("languages", name).LANGUAGE
            return language
    return None


def has_language(path: str) -> bool:
    """Whether `language_of` would give one. It loads none."""
    return any(map(path.endswith, _LANGUAGES.values()))


def _load(package: str, name: str) -> ModuleType:
    return import_module(f"vibegit.toolchains.{package}.{name}")
