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

SHELL = re.compile(r"(?:.*/)?(?:ba|da|z|k|a)?sh|source|\.")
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


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def running_part(words: list[str]) -> list[str]:
    """The words, up to a program that only reads or compiles what follows it."""
    program = words[0]
    if program == "xargs":
        program = next((word for word in words[1:] if word[:1].isalpha()), "echo")
    if program in _UTILITIES:
        return []
    last_interpreter = max((position for position, word in enumerate(words) if _is_interpreter(word)), default=0)
    for position, word in enumerate(words):
        previous = words[position - 1] if position else ""
        name = posixpath.basename(word) if "bin/" in word else word
        may_be_a_value = previous.startswith("-") and previous not in ("-m", "--")
        reads = name in _READERS or _ONLY_COMPILES.fullmatch(" ".join([name, *words[position + 1 : position + 2]]))
        starts_more = 0 < position < last_interpreter
        if reads and not may_be_a_value and not starts_more:
            return words[: position + 1] if previous == "-m" else words[:position]
    return words


def inner_texts(words: list[str], *, starts_runner: bool) -> list[str]:
    """The words that are shell commands in their turn, as after `sh -c`, `eval` or `concurrently`."""
    for position, word in enumerate(words[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word) and any(map(SHELL.fullmatch, words[:position])):
            return [words[position + 1]]
    if starts_runner or any(_is_interpreter(word) or is_source(word) for word in words if " " not in word):
        return []
    return [word for word in words[1:] if " " in word and not re.match(r"-|\w+=\S* *$", word)]


def mentions(command: Command, *, starts_runner: bool, doctests: bool) -> Iterator[Mention]:
    """`doctests` says that the project's settings have pytest collect them from the modules that it is given."""
    words = running_part(command.words)
    if not words:
        return
    yield from _executed(words, command.input)
    is_configurable = starts_runner or any(posixpath.basename(word) in _DRIVERS for word in words)
    gives_modules = any(word in _DOCTESTS for word in words) or (doctests and starts_runner)
    for option, value in _with_options([*words, *command.options]):
        is_product = (gives_modules and value.endswith(".py")) or (starts_runner and value.endswith(".go"))
        if is_product or _MEASURES.fullmatch(option):
            continue
        if is_configurable and _CONFIGURES.fullmatch(option):
            yield Mention(value, "settings", is_certain=True)
        elif (starts_runner or gives_modules) and (value.endswith((".rst", ".txt", ".md")) or value.startswith("@")):
            yield Mention(value.removeprefix("@"), "settings")
        else:
            yield Mention(value.partition("::")[0], "word")
    if starts_runner:
        yield from (Mention(path, "settings") for path in _test_modules(words))
    elif (first := next(filter(is_source, words), "")).startswith("./"):  # as behind `timeout 60`
        yield Mention(first, "program", is_certain=True)


def _is_interpreter(word: str) -> bool:
    return word not in (".", UNKNOWN) and bool(SHELL.fullmatch(word) or _INTERPRETER.fullmatch(word))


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
            operands = list(_operands(words[position + 1 :], is_shell=bool(SHELL.fullmatch(word))))
            yield from operands
            if standard_input and not operands:
                yield Mention(standard_input, "program", is_certain=True)


def _operands(arguments: list[str], *, is_shell: bool) -> Iterator[Mention]:
    """A word after an option may be its value or the script, so the search goes on to a word that is surely one."""
    previous = ""
    for position, word in enumerate(arguments):
        if re.fullmatch(r"-[a-z]*c" if is_shell else r"-c|-e|--eval|--test", word):
            return
        if not is_shell and (module := re.fullmatch(r"-[A-Za-ln-z]*m(\S*)", word)):
            yield from _module(module[1] or "".join(arguments[position + 1 : position + 2]))
            return
        if not word.startswith("-") and word != "run" and not _MEASURES.fullmatch(previous):
            yield Mention(word, "program", is_certain=True)
            if not previous.startswith("-") or is_source(word):
                return
        previous = word


def _module(name: str) -> Iterator[Mention]:
    """A local file stands in for an installed module of the same name."""
    path = name.replace(".", "/")
    is_installed = name.partition(".")[0] in (*sys.stdlib_module_names, *_TOOLS)
    if is_installed:
        yield from (Mention(path + end, "settings") for end in (".py", "/__init__.py", "/__main__.py"))
    else:
        yield Mention(f"{path}.py", "program", is_certain=True)
        yield Mention(f"{path}/__main__.py", "main", is_certain=True)


def _test_modules(words: list[str]) -> Iterator[str]:
    """The files that dotted names may mean: unittest's and Django's tests, and pytest's plugins."""
    takes_names = False
    for option, value in _with_options(words):
        is_name = option == "-p" or (takes_names and option in ("", "-v", "-q", "-b", "-f", "--verbose"))
        if is_name and _DOTTED.fullmatch(value):
            parts = value.split(".")
            yield from ("/".join(parts[:length]) + ".py" for length in range(1, len(parts) + 1))
        takes_names = takes_names or value == "unittest" or (value == "test" and "manage.py" in " ".join(words))
