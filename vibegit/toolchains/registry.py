"""Every toolchain. Supporting a new tool takes one module, and its name here."""

from functools import cache
from importlib import import_module
from types import ModuleType

from vibegit.toolchains.language import Language
from vibegit.toolchains.runner import Runner
lazy from vibegit.toolchains.installer import Installer

# Each names a module of `languages` that has a LANGUAGE, or of `runners` that has a RUNNER.
_LANGUAGES = ("python", "javascript", "typescript", "go", "rust", "java")
_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha", "node_test", "go_test", "cargo", "maven")
# Each names a module of `installers` that has an INSTALLER.
_INSTALLERS = ("uv", "poetry", "pip", "npm", "pnpm", "yarn", "cargo", "go")


@cache
def languages() -> list[Language]:
    return [module.LANGUAGE for module in _load("languages", _LANGUAGES)]


@cache
def runners() -> list[Runner]:
    return [module.RUNNER for module in _load("runners", _RUNNERS)]


@cache
def installers() -> list[type[Installer]]:
    return [module.INSTALLER for module in _load("installers", _INSTALLERS)]


def language_of(path: str) -> Language | None:
    return next((language for language in languages() if path.endswith(language.suffixes)), None)


def _load(package: str, names: tuple[str, ...]) -> list[ModuleType]:
    return [import_module(f"vibegit.toolchains.{package}.{name}") for name in names]
