"""Programs that run shell texts from a file of the project: make, just, and JavaScript's package managers."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from vibegit.toolchains.scripts.expansion import resolve
from vibegit.toolchains.scripts.recipes import Justfile, Makefile

_RECIPES: dict[str, type[Makefile | Justfile]] = {"make": Makefile, "gmake": Makefile, "just": Justfile}
_PACKAGE_MANAGERS = re.compile(r"p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|turbo|lerna|nx|--run")
_EVERY_PACKAGE = re.compile(r"-r|--recursive|-ws?|--workspaces?|workspaces?|-F|--filter|turbo|lerna|nx")
_SHORT_NAMES = {"t": "test", "tst": "test"}


class Called(NamedTuple):
    """What such a program runs."""

    texts: list[tuple[str, str]]  # each shell text, with the folder that it runs in
    files: list[str]  # that are wholly a part of the verifier


def called_by(words: list[str], folder: str, read: Callable[[str], str], paths: Collection[str]) -> Called:
    for position, word in enumerate(words):
        program = posixpath.basename(word)
        if program in _RECIPES:
            return _recipes(_RECIPES[program], words[position + 1 :], folder, read)
        if _PACKAGE_MANAGERS.fullmatch(program) and (program != "--run" or "node" in words):
            texts = _package_scripts([program, *words[position + 1 :]], folder, read, paths)
            return Called(texts=list(texts), files=[])
    return Called(texts=[], files=[])


def _take(words: list[str], *options: str) -> tuple[list[str], list[str]]:
    """The values of these options, and the other words."""
    values, others = [], []
    rest = iter(words)
    for word in rest:
        option, joined, value = word.partition("=")
        if option in options:
            values.append(value if joined else next(rest, ""))
        elif word[:2] in options:
            values.append(word[2:])
        else:
            others.append(word)
    return values, others


def _recipes(kind: type[Makefile | Justfile], words: list[str], folder: str, read: Callable[[str], str]) -> Called:
    folders, words = _take(words, "-C", "--directory", "--working-directory")
    files, words = _take(words, "-f", "--file", "--makefile", "--justfile")
    for each in folders:
        folder = resolve(folder, each)
    given = dict(word.split("=", 1) for word in words if re.match(r"\w+=", word))
    recipes = kind(read, folder, given)
    for name in files or kind.names:
        recipes.load(resolve(folder, name))
    targets = [word for word in words if not re.match(r"-|\w+=|\d+$|…$", word)]
    return Called(texts=[(text, folder) for text in recipes.texts(targets)], files=recipes.files)


def _package_scripts(
    words: list[str], folder: str, read: Callable[[str], str], paths: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The text of each script that a package manager's command may run, with its package's folder."""
    passed_on = ""
    if "--" in words:
        end = words.index("--")
        words, passed_on = words[:end], shlex.join(words[end + 1 :])
    folders, words = _take(words, "--prefix", "-C", "--dir", "--cwd")
    if any(_EVERY_PACKAGE.fullmatch(word.partition("=")[0]) for word in words):
        packages = _every_package(words, folder, paths)
    else:
        packages = [_nearest_package(resolve(folder, "".join(folders[-1:])), read)]
    for package in packages:
        scripts = _scripts_of(read(posixpath.join(package, "package.json")))
        for text in _texts_of(words[1:], scripts, passed_on):
            yield text, package


def _every_package(words: list[str], folder: str, paths: Collection[str]) -> list[str]:
    """The workspaces that the words name, and all other packages below the top."""
    workspaces, _ = _take(words, "-w", "--workspace")
    packages = [resolve(folder, workspace) for workspace in workspaces]
    packages += [posixpath.dirname(path) for path in paths if path.endswith("/package.json")]
    return list(dict.fromkeys(packages))


def _texts_of(arguments: list[str], scripts: dict[str, str], passed_on: str) -> Iterator[str]:
    """The scripts that any of the arguments names, each with those that run before and after it."""
    for argument in arguments:
        pattern = _SHORT_NAMES.get(argument, argument.removeprefix("npm:"))
        for name, text in scripts.items():
            if fnmatchcase(name, pattern):
                yield from filter(None, (scripts.get(f"pre{name}"), f"{text} {passed_on}", scripts.get(f"post{name}")))


def _nearest_package(folder: str, read: Callable[[str], str]) -> str:
    while folder.strip("/") and not read(f"{folder}/package.json"):
        folder = posixpath.dirname(folder)
    return folder


def _scripts_of(manifest: str) -> dict[str, str]:
    try:
        return {name: text for name, text in json.loads(manifest)["scripts"].items() if isinstance(text, str)}
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return {}
