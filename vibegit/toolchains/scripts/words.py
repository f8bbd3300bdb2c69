"""Which files the words of one simple command name, and whether it may run them.

No wrapper's options are known here. Any word may name a script, unless it is given to a program that only reads.
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vibegit.toolchains.scripts.expansion import UNKNOWN
from vibegit.toolchains.scripts.shell import Command

_SHELL = re.compile(r"(?:.*/)?(?:ba|da|z|k|a)?sh|source|\.")
_INTERPRETER = re.compile(
    rf"(?:.*/)?(?:(?:python|pypy)[\d.]*|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|tclsh|Rscript|pwsh|bats"
    rf"|coverage|{UNKNOWN})"
)
_SOURCE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|php|java|kts?|scala|groovy|swift|(?:ba|z|k)?sh|bats|lua|pl|t|exs?|awk|tcl|R|ps1)$"
)
# These are common words too, so they count only as a command's first.
_UTILITIES = (
    "test", "[", "cat", "head", "tail", "wc", "sort", "cut", "sed",
    "echo", "printf", "ls", "stat", "file", "find", "cp", "mv", "rm", "ln", "mkdir", "touch", "chmod", "install", "tar",
    "zip", "git", "jq", "which", "type", "sha256sum", "md5sum", "cc",
)  # fmt: skip
_READERS = (
    "grep", "egrep", "fgrep", "rg", "diff", "cmp",
    "mypy", "pyright", "basedpyright", "pyrefly", "ty", "ruff", "flake8", "pyflakes", "pylint", "pycodestyle",
    "pydocstyle", "black", "isort", "bandit", "codespell", "vulture", "py_compile", "compileall", "cython",
    "pyinstaller", "shellcheck", "shfmt", "eslint", "oxlint", "biome", "prettier", "standard", "xo", "tsc", "vue-tsc",
    "tsd", "tsup", "tsdown", "esbuild", "rollup", "webpack", "babel", "swc", "terser", "uglifyjs", "browserify",
    "rimraf", "gofmt", "golint", "staticcheck", "rustc", "rustfmt", "javac", "gcc", "g++", "clang", "clang++",
    "rubocop",
)  # fmt: skip
_ONLY_COMPILES = re.compile(r"\w*sh -n|node (?:-c|--check)|(?:ruby|perl) -c|php -l|go (?:build|vet|fmt)|bun build")
_MEASURES = re.compile(r"--(?:cov|source|include|omit|exclude|ignore(?:-glob)?|collectCoverage\w+|coverage\.\w+)")
_CONFIGURES = re.compile(r"-c|-f|--file|--makefile|--justfile|--rcfile|--noxfile|--(?:\w+-)?config(?:-file)?|--conf")
_DRIVERS = ("make", "gmake", "just", "tox", "nox", "coverage", "awk", "nyc", "c8")
_TOOLS = ("pytest", "coverage", "tox", "nox", "nose2", "django", "twisted", "pip", "uv", "poetry", *_READERS)
_DOCTESTS = ("--doctest-modules", "--xdoctest", "doctest", "xdoctest")
_SHELL_WITHOUT_SCRIPT = re.compile(r"-[a-z]*c")
_WITHOUT_SCRIPT = re.compile(r"-c|-e|--eval|--test")
_MODULE_OPTION = re.compile(r"-[A-Za-ln-z]*m(\S*)")
_DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*")

Role = Literal[
    "program",  # it is executed
    "settings",  # it configures a runner, or a runner takes tests or plugins from it
    "main",  # the entry of a package that is executed
    "word",  # it counts if it is a script
]


class Mention(NamedTuple):
    word: str
    role: Role
    is_certain: bool = False  # the command cannot work without it


class _Program(NamedTuple):
    """What a command's program does with the files that it is given."""

    is_runner: bool
    takes_settings: bool
    runs_doctests: bool

    def only_examines(self, option: str, value: str) -> bool:
        """Whether the value names code under test, or what to measure."""
        if self.runs_doctests and value.endswith(".py"):
            return True
        if self.is_runner and value.endswith(".go"):
            return True
        return bool(_MEASURES.fullmatch(option))

    def mention(self, option: str, value: str) -> Mention:
        if self.takes_settings and _CONFIGURES.fullmatch(option):
            return Mention(value, "settings", is_certain=True)
        may_hold_tests = value.endswith((".rst", ".txt", ".md")) or value.startswith("@")
        if may_hold_tests and (self.is_runner or self.runs_doctests):
            return Mention(value.removeprefix("@"), "settings")
        return Mention(value.partition("::")[0], "word")


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def running_part(words: list[str]) -> list[str]:
    """The words, up to a program that only reads or compiles what follows it."""
    if _program(words) in _UTILITIES:
        return []
    last_interpreter = max((position for position, word in enumerate(words) if _is_interpreter(word)), default=0)
    for position, previous in enumerate(["", *words[:-1]]):
        may_be_a_value = previous.startswith("-") and previous not in ("-m", "--")
        starts_more = 0 < position < last_interpreter
        if may_be_a_value or starts_more or not _only_reads(words[position : position + 2]):
            continue
        if previous == "-m":  # the module's name stays, since a file of the project could stand in for it
            return words[: position + 1]
        return words[:position]
    return words


def _program(words: list[str]) -> str:
    if words[0] == "xargs":
        return next((word for word in words[1:] if word[:1].isalpha()), "echo")
    return words[0]


def _only_reads(words: list[str]) -> bool:
    """Whether a program, given with its first argument, runs none of the files that it is given."""
    name, *argument = words
    if "bin/" in name:
        name = posixpath.basename(name)
    return name in _READERS or bool(_ONLY_COMPILES.fullmatch(" ".join([name, *argument])))


def inner_texts(words: list[str], *, starts_runner: bool) -> list[str]:
    """The words that are shell commands in their turn, as after `sh -c`, `eval` or `concurrently`."""
    for position, word in enumerate(words[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word) and any(map(_SHELL.fullmatch, words[:position])):
            return [words[position + 1]]
    if starts_runner or any(map(_names_a_program, words)):
        return []
    return [word for word in words[1:] if " " in word and not re.match(r"-|\w+=\S* *$", word)]


def _names_a_program(word: str) -> bool:
    return " " not in word and (_is_interpreter(word) or is_source(word))


def mentions(command: Command, *, starts_runner: bool, doctests: bool) -> Iterator[Mention]:
    """The files that a command may run, or take settings from.

    `doctests` says that the project's settings have pytest collect them from the modules that it is given.
    """
    words = running_part(command.words)
    if not words:
        return
    yield from _executed(words, command.input)
    program = _Program(
        is_runner=starts_runner,
        takes_settings=starts_runner or any(posixpath.basename(word) in _DRIVERS for word in words),
        runs_doctests=any(word in _DOCTESTS for word in words) or (doctests and starts_runner),
    )
    for option, value in _with_options([*words, *command.options]):
        if not program.only_examines(option, value):
            yield program.mention(option, value)
    if starts_runner:
        yield from _test_modules(words)
    else:
        yield from _wrapped_script(words)


def _wrapped_script(words: list[str]) -> Iterator[Mention]:
    """The script behind a wrapper, as in `timeout 60 ./check.sh`."""
    first = next(filter(is_source, words), "")
    if first.startswith("./"):
        yield Mention(first, "program", is_certain=True)


def _is_interpreter(word: str) -> bool:
    return word not in (".", UNKNOWN) and bool(_SHELL.fullmatch(word) or _INTERPRETER.fullmatch(word))


def _with_options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each value, with the option that it follows, if any."""
    option = ""
    for word in words:
        if word.startswith("-"):
            option, joined, value = word.partition("=")
            if joined:
                yield option, value
                option = ""
        else:
            if not re.match(r"\w+=", word):
                yield option, word
            option = ""


def _executed(words: list[str], standard_input: str | None) -> Iterator[Mention]:
    """The program, and what an interpreter is given to run."""
    if "/" in words[0]:
        yield Mention(words[0], "program", is_certain=True)
    for position, word in enumerate(words):
        if _is_interpreter(word) or (position == 0 and word in (".", UNKNOWN)):
            operands = list(_operands(words[position + 1 :], is_shell=bool(_SHELL.fullmatch(word))))
            yield from operands
            if standard_input and not operands:
                yield Mention(standard_input, "program", is_certain=True)


def _operands(arguments: list[str], *, is_shell: bool) -> Iterator[Mention]:
    """What an interpreter's arguments have it run.

    A word after an option may be its value or the script, so the search goes on to a word that is surely the script.
    """
    takes_no_script = _SHELL_WITHOUT_SCRIPT if is_shell else _WITHOUT_SCRIPT
    padded = ["", *arguments, ""]
    for previous, word, following in zip(padded, arguments, padded[2:], strict=False):
        if takes_no_script.fullmatch(word):
            return
        if not is_shell and (module := _MODULE_OPTION.fullmatch(word)):
            yield from _module(module[1] or following)
            return
        if _may_be_a_script(word, previous):
            yield Mention(word, "program", is_certain=True)
            if not previous.startswith("-") or is_source(word):
                return


def _may_be_a_script(word: str, previous: str) -> bool:
    return not word.startswith("-") and word != "run" and not _MEASURES.fullmatch(previous)


def _module(name: str) -> Iterator[Mention]:
    """The files that `python -m NAME` may run. One of the project stands in for an installed module of its name."""
    path = name.replace(".", "/")
    is_installed = name.partition(".")[0] in (*sys.stdlib_module_names, *_TOOLS)
    if is_installed:
        yield from (Mention(path + end, "settings") for end in (".py", "/__init__.py", "/__main__.py"))
    else:
        yield Mention(f"{path}.py", "program", is_certain=True)
        yield Mention(f"{path}/__main__.py", "main", is_certain=True)


def _test_modules(words: list[str]) -> Iterator[Mention]:
    """The files that dotted names may mean: unittest's and Django's tests, and pytest's plugins."""
    takes_names = False
    for option, value in _with_options(words):
        is_name = option == "-p" or (takes_names and option in ("", "-v", "-q", "-b", "-f", "--verbose"))
        if is_name and _DOTTED.fullmatch(value):
            parts = value.split(".")
            for length in range(1, len(parts) + 1):
                yield Mention("/".join(parts[:length]) + ".py", "settings")
        takes_names = takes_names or value == "unittest" or (value == "test" and "manage.py" in " ".join(words))
