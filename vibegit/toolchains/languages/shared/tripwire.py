"""Notices product code that has a say in what is checked. It stops the plain forms of these cheats, not disguises."""

import re

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.syntax import Source, ancestors, one_line, walk

LOOKS = "looks for the test runner"
REACHES = "reaches into the test runner"
SKIPS = "skips tests"
EQUALS = "has an object that equals everything"
RUNNER_VARIABLE = r"""["'`](?P<shown>VIBE_\w*|PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)["'`]"""


def suspicious(rules: Rules, source: Source) -> set[str]:
    """Describes each sign that the file shows, in one phrase."""
    found = set()
    for node in source.find({kind for sign in rules.signs for kind in sign.kinds}):
        phrases = _signs_at(rules, source, node)
        if phrases and not any(rules.is_inert(each) for each in (node, *ancestors(node))):
            found |= phrases
    return found


def _signs_at(rules: Rules, source: Source, node: Node) -> set[str]:
    """The phrases for one node. Each shows its pattern's group `shown`, or else all that matched."""
    code = _bare_text(rules, source, node)
    phrases = set()
    for sign in rules.signs:
        if node.type in sign.kinds and (match := re.match(sign.pattern, code)):
            shown = match.groupdict().get("shown") or match[0]
            phrases.add(f"{sign.phrase}: {shown}".replace("'", '"'))
    return phrases


def _bare_text(rules: Rules, source: Source, code: Node) -> str:
    """The code on one line. A short function also loses its comments and annotations."""
    if code.type not in rules.functions or code.descendant_count > 100:
        return one_line(code)
    kept = ""
    position = code.start_byte
    for node in walk(code, enter=lambda node: not rules.is_inert(node)):
        if rules.is_inert(node):
            kept += source.between(position, node.start_byte)
            position = node.end_byte
    kept += source.between(position, code.end_byte)
    return " ".join(kept.split())
