"""Reads the scripts of a `package.json`: what each one runs, and whether it is fit for a gate."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import dropwhile, groupby, pairwise, takewhile

MANAGERS = ("npm", "pnpm", "yarn", "bun")

_RUNNERS = {"jest": "jest", "vitest": "vitest", "mocha": "mocha", "_mocha": "mocha"}
_STARTS_JEST = ("react-scripts", "react-app-rewired", "craco")
_RUNS_SCRIPTS = ("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently")
_WRAPPERS = (
    *MANAGERS, "npx", "pnpx", "bunx", "node", "tsx", "env", "cross-env", "dotenv", "c8", "nyc", "timeout", "time",
    "nice", "xvfb-run",
)  # fmt: skip
_TAKE_PACKAGES = ("install", "i", "add", "remove", "uninstall", "ls", "view", "why")
_RUN_NO_TESTS = {"--version", "--help", "--init"}
_TAKES_A_VALUE = ("--prefix", "-C", "--dir", "--cwd", "--filter", "-F", "--workspace")
_UNFIT_LETTERS = {"tsc": "-w", "prettier": "-w", "ava": "-u", "playwright": "-u", "bun": "-u"}
_SUFFIX_OR_VERSION = re.compile(r"(?:\.[cm]?js|@[\w.]+)$")
_ASSIGNMENT = re.compile(r"\w+=")


def simple_commands(script: str) -> list[list[str]]:
    """The words of each command in a script, without the variables that are set for it."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = script.split()
    groups = groupby(words, key=lambda word: set(word) <= set(";&|()"))
    commands = (list(dropwhile(_ASSIGNMENT.match, group)) for is_operator, group in groups if not is_operator)
    return [command for command in commands if command]


def programs(words: list[str]) -> list[str]:
    """The program that a command starts, and if that only wraps another, each word that may name the other."""
    names = [_SUFFIX_OR_VERSION.sub("", posixpath.basename(word)) for word in dropwhile(_ASSIGNMENT.match, words)]
    return names if names and names[0] in _WRAPPERS else names[:1]


def runner_started_by(words: list[str]) -> str | None:
    """The name of the test runner that a command starts, if it starts one that has a hook."""
    if _RUN_NO_TESTS.intersection(words):
        return None
    names = programs(list(takewhile(lambda word: word not in _TAKE_PACKAGES, words)))
    if "test" in words and any(name in _STARTS_JEST for name in names):
        return "jest"
    if "--test" in words and ("node" in names or "tsx" in names):
        return "node_test"
    return next((_RUNNERS[name] for name in names if name in _RUNNERS), None)


def script_run_by(words: list[str]) -> str | None:
    """The script that a command such as `npm run lint`, `yarn lint` or `node --run lint` asks for."""
    if programs(words)[:1] == ["node"]:
        options = [part for word in words for part in word.split("=", 1)]
        if script := next((word for before, word in pairwise(options) if before == "--run"), None):
            return script
    manager = next((place for place, name in enumerate(programs(words)) if name in MANAGERS), None)
    if manager is None:
        return None
    rest = list(dropwhile(_ASSIGNMENT.match, words))[manager:]
    for before, word in pairwise(rest):
        if not word.startswith("-") and before not in _TAKES_A_VALUE and word not in ("run", "run-script"):
            return "test" if word == "t" else word
    return None


def is_unfit(words: list[str]) -> bool:
    """Whether a command rewrites files or never ends. The runners that have a hook are kept from both."""
    if runner_started_by(words):
        return False
    options = {word.partition("=")[0] for word in words if not word.endswith("=false")}
    unfit = {"--fix", "--write", "--update-snapshots", "--watch", "--watchAll"}
    unfit.update(_UNFIT_LETTERS[name] for name in programs(words) if name in _UNFIT_LETTERS)
    return bool(options & unfit) or "nodemon" in programs(words)


class Scripts:
    """The scripts of one package, by name."""

    def __init__(self, scripts: Mapping[str, str]) -> None:
        self._scripts = scripts

    def __contains__(self, name: object) -> bool:
        return name in self._scripts

    def steps(self, name: str) -> list[str]:
        """The parts that `&&` joins in a script, and in those that run before and after it."""
        texts = [self._scripts.get(each, "") for each in (f"pre{name}", name, f"post{name}")]
        return [step.strip() for text in texts for step in _split_at_and(text) if step.strip()]

    def reached_by(self, script: str) -> list[list[str]]:
        """Every command that a script's text runs, through other scripts too."""
        commands, seen = simple_commands(script), set()
        for words in commands:
            for name in self.called_by(words):
                if name not in seen:
                    seen.add(name)
                    commands.extend(simple_commands(" && ".join(self.steps(name))))
        return commands

    def called_by(self, words: list[str]) -> list[str]:
        """The names of the scripts that a command starts."""
        if any(name in _RUNS_SCRIPTS for name in programs(words)):
            wanted = [re.sub(r"^(?:p?npm|yarn)(?::| run | )", "", word) for word in words[1:]]
            return [name for name in self._scripts if any(fnmatchcase(name, pattern) for pattern in wanted)]
        name = script_run_by(words)
        return [name] if name and name in self._scripts else []


def _split_at_and(text: str) -> Iterator[str]:
    """Splits at each `&&` that is outside quotes and brackets."""
    start = depth = 0
    for token in re.finditer(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|[()]|&&""", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == "&&" and depth == 0:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]
