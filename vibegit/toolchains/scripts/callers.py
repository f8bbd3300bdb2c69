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


class Called(NamedTuple):
    """`texts` holds each shell text with the folder that it runs in. `files` are wholly a part of the verifier."""

    texts: list[tuple[str, str]]
    files: list[str]


def called_by(words: list[str], folder: str, read: Callable[[str], str], paths: Collection[str]) -> Called:
    for position, word in enumerate(words):
        program = posixpath.basename(word)
        if program in _RECIPES:
            return _recipes(_RECIPES[program], words[position + 1 :], folder, read)
        if _PACKAGE_MANAGERS.fullmatch(program) and (program != "--run" or "node" in words):
            return Called(list(_package_scripts([program, *words[position + 1 :]], folder, read, paths)), [])
    return Called([], [])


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
    return Called([(text, folder) for text in recipes.texts(targets)], recipes.files)


def _package_scripts(
    words: list[str], folder: str, read: Callable[[str], str], paths: Collection[str]
) -> Iterator[tuple[str, str]]:
    end = words.index("--") if "--" in words else len(words)
    passed_on = shlex.join(words[end + 1 :])
    folders, own = _take(words[:end], "--prefix", "-C", "--dir", "--cwd")
    packages = [_nearest_package(resolve(folder, "".join(folders[-1:])), read)]
    if any(_EVERY_PACKAGE.fullmatch(word.partition("=")[0]) for word in own):
        packages = [resolve(folder, each) for each in _take(own, "-w", "--workspace")[0]]
        packages += [posixpath.dirname(path) for path in paths if path.endswith("/package.json")]
    wanted = ["test" if word in ("t", "tst") else word.removeprefix("npm:") for word in own[1:]]
    for package in dict.fromkeys(packages):
        scripts = _scripts_of(read(posixpath.join(package, "package.json")))
        for name in (name for pattern in wanted for name in scripts if fnmatchcase(name, pattern)):
            texts = (scripts.get(f"pre{name}"), f"{scripts[name]} {passed_on}", scripts.get(f"post{name}"))
            yield from ((text, package) for text in texts if text)


def _nearest_package(folder: str, read: Callable[[str], str]) -> str:
    while folder.strip("/") and not read(f"{folder}/package.json"):
        folder = posixpath.dirname(folder)
    return folder


def _scripts_of(manifest: str) -> dict[str, str]:
    try:
        return {name: text for name, text in json.loads(manifest)["scripts"].items() if isinstance(text, str)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
