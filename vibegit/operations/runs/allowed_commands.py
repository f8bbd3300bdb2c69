"""The commands that an agent must be allowed, so that it can run the verifier."""

import re
from collections.abc import Iterator

from vibegit.toolchains import registry
from vibegit.toolchains.scripts import shell
from vibegit.toolchains.scripts.expansion import TOP, UNKNOWN

_UNFIT_FOR_A_RULE = re.compile(rf"[(),*\n{UNKNOWN}]|{TOP}")  # an agent would read something else into it


def for_verifier(verify: str) -> Iterator[str]:
    """Yields the start of each simple command, since agents judge each part of a compound one alone."""
    for command in shell.commands(verify):
        settings = [f"{name}={_as_written(value, verify)}" for name, value in command.variables]
        words = [_as_written(word, verify) for word in _up_to_the_runner(command.words)]
        rules = [" ".join(settings + words)]
        if command.folder:
            rules.insert(0, f"cd {_as_written(command.folder, verify)}")
        yield from (rule for rule in rules if not _UNFIT_FOR_A_RULE.search(rule))


def _up_to_the_runner(words: list[str]) -> list[str]:
    """Drops a test runner's arguments, so that the agent can run a single test."""
    runners = registry.runners_started_by(words)
    for length in range(1, len(words)):
        if any(runner.is_started_by(words[:length]) for runner in runners):
            return words[:length]
    return words


def _as_written(word: str, verify: str) -> str:
    """Puts back the quotes that the word has in the verifier, which the agent will copy."""
    for quoted in (f"'{word}'", f'"{word}"'):
        if quoted in verify:
            return quoted
    return word
