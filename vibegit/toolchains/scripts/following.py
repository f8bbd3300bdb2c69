"""Follows a command through all that it calls."""

import posixpath
import re
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from vibegit.toolchains import registry
from vibegit.toolchains.project import as_text
from vibegit.toolchains.runners import pytest_settings
from vibegit.toolchains.scripts import shell, words
from vibegit.toolchains.scripts.callers import called_by
from vibegit.toolchains.scripts.expansion import UNKNOWN, resolve
from vibegit.toolchains.scripts.shell import Command
from vibegit.toolchains.scripts.words import Mention

_ABOUT_CHECKING = re.compile(r"(?<![a-z])(?:(?:run)?tests?|checks?|verify|specs?|lint|ci)(?![a-z])", re.IGNORECASE)
_A_TEST = re.compile(r"(?:^|/)(?:(?:tests?|spec|__tests__)/|test_[^/]*$)|[._](?:test|spec)\.[^/]*$|\.bats$")
_SHELL_SHEBANG = re.compile(r"#!.*\b(?:(?:ba|da|z|k|a)?sh|bats)\b")
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ksh", ".bats")
_WILDCARD = re.compile(rf"[*?{UNKNOWN}]")
_DEEPEST, _MOST_STEPS = 30, 20_000


class _Origin(NamedTuple):
    """Where a shell text comes from."""

    is_command: bool  # it is the command itself, as opposed to something that it calls
    script: str = ""
    depth: int = 0


class Scripts:
    """What a command runs. `read` gives a tracked file, or None. Given `paths`, globs and workspaces are followed too.

    Every script that the command names counts. So does every script that those name in their turn, but for a program
    under test: one whose output is examined, or that a test runs and whose name says nothing of checking.
    """

    def __init__(self, command: str, read: Callable[[str], bytes | None], paths: Collection[str] = ()) -> None:
        self.named: set[str] = set()  # that the command itself certainly executes
        self.steps: list[Command] = []  # every simple command that it can reach
        self.starts_runner = False
        self._read, self._paths = read, paths
        self._doctests = pytest_settings.collected(read, []).doctests
        self._mixed = {name for runner in registry.runners() for name in runner.mixed_files}
        self._files: set[str] = set()  # paths and globs that count, whatever they hold
        self._if_scripts: set[str] = set()
        self._followed: set[tuple[str, str, str]] = set()
        self._has_several_steps = False
        self._follow([(command, "")], _Origin(is_command=True))

    @property
    def commands(self) -> list[list[str]]:
        return [step.words for step in self.steps]

    @property
    def folders(self) -> set[str]:
        """The folders that its commands run in."""
        return {step.folder for step in self.steps}

    @property
    def is_one_program(self) -> bool:
        """Whether the command comes down to one start of one program. `cd` and `set` are not steps."""
        return bool(self.steps) and not self._has_several_steps

    def runs(self, path: str) -> bool:
        """Whether the file is a script that the command runs, or settings that it gives to a runner."""
        if posixpath.basename(path) in self._mixed:
            return False
        if any(_matches(path, pattern) for pattern in self._files):
            return True
        return any(_matches(path, pattern) for pattern in self._if_scripts) and self._is_script(path)

    def _follow(self, texts: list[tuple[str, str]], origin: _Origin) -> None:
        """Adds the commands of shell texts, each of which comes with the folder that it runs in."""
        if origin.depth > _DEEPEST or len(self.steps) > _MOST_STEPS:
            return
        found: list[Command] = []
        for text, folder in texts:
            if (text, folder, origin.script) not in self._followed:
                self._followed.add((text, folder, origin.script))
                found += shell.commands(text, folder, origin.script)
        if len(found) > 1 or any(command.repeats for command in found):
            self._has_several_steps = True
        for command in found:
            self._add_command(command, origin._replace(depth=origin.depth + 1))

    def _add_command(self, command: Command, origin: _Origin) -> None:
        self.steps.append(command)
        running = words.running_part(command.words)
        starts_runner = bool(running and registry.runners_started_by(running))
        self.starts_runner |= starts_runner
        for mention in words.mentions(command, starts_runner=starts_runner, doctests=self._doctests):
            path = resolve(command.folder, mention.word)
            if _is_definite(path) and not _is_under_test(path, mention, command, origin, starts_runner):
                self._add_file(path, mention, command, origin)
        if not running:
            return
        inner = words.inner_texts(running, starts_runner=starts_runner)
        self._follow([(text, command.folder) for text in inner], origin)
        called = called_by(command.words, command.folder, self._text, self._paths)
        self._files.update(called.files)
        self._follow(called.texts, _Origin(is_command=False, depth=origin.depth))

    def _add_file(self, pattern: str, mention: Mention, command: Command, origin: _Origin) -> None:
        if mention.role == "word":
            self._if_scripts.add(pattern)
        else:
            self._files.add(pattern)
        if origin.is_command and mention.is_certain and self._is_one_script(pattern):
            self.named.add(pattern)
        if mention.role == "settings":
            return
        for path in self._paths_for(pattern):
            if self._is_shell_script(path, is_executed=mention.role == "program"):
                inside = _Origin(is_command=False, script=path, depth=origin.depth)
                self._follow([(self._text(path), command.folder)], inside)

    def _is_one_script(self, pattern: str) -> bool:
        return not _WILDCARD.search(pattern) and bool(self._text(pattern)) and self.runs(pattern)

    def _paths_for(self, pattern: str) -> list[str]:
        """The files that a pattern means. Where none is known to fit, a folder that is not known stands for the top."""
        if not _WILDCARD.search(pattern):
            return [pattern]
        fitting = [path for path in self._paths if _matches(path, pattern)]
        return fitting or [pattern.removeprefix(f"{UNKNOWN}/")]

    def _is_script(self, path: str) -> bool:
        return words.is_source(path) or self._text(path).startswith("#!")

    def _is_shell_script(self, path: str, *, is_executed: bool) -> bool:
        text = self._text(path)
        if text.startswith("#!"):
            return bool(_SHELL_SHEBANG.match(text))
        is_plain = is_executed and not words.is_source(path) and "\0" not in text
        return bool(text) and (path.endswith(_SHELL_SUFFIXES) or is_plain)

    def _text(self, path: str) -> str:
        """A tracked file's text, which is empty if there is no such file."""
        if path in ("", "..") or path.startswith(("/", "../")) or "\0" in path:
            return ""
        return as_text(self._read(path))


def _is_under_test(path: str, mention: Mention, command: Command, origin: _Origin, starts_runner: bool) -> bool:
    """Whether the file is a program under test, and so no part of the verifier."""
    if starts_runner or mention.role == "settings":
        return False
    is_a_check = bool(_ABOUT_CHECKING.search(path))
    if origin.is_command:
        return mention.role == "main" and command.output == "examined" and not is_a_check
    if command.output == "examined":
        return True
    return not is_a_check and (command.output == "saved" or bool(_A_TEST.search(origin.script)))


def _is_definite(path: str) -> bool:
    """Whether enough is known of the file's name or folder that it could not be just any file."""
    known = _WILDCARD.sub("", posixpath.splitext(path)[0]).strip("/")
    is_any_shell_script = path.endswith(_SHELL_SUFFIXES)
    return bool(known) or is_any_shell_script or (UNKNOWN not in path and words.is_source(path))


def _matches(path: str, pattern: str) -> bool:
    if path == pattern or not _WILDCARD.search(pattern):
        return path == pattern
    glob = pattern.replace(UNKNOWN, "**")
    if "**" not in glob and path.count("/") != glob.count("/"):
        return False
    return fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", ""))
