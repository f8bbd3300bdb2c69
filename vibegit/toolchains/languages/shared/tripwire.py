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
    """One phrase for each sign. It shows the pattern's group `shown`, or else all that matched."""
    found = set()
    for node in source.find({kind for sign in rules.signs for kind in sign.kinds}):
        code = _bare_text(rules, source, node) if node.type in rules.functions else one_line(node)
        for sign in rules.signs:
            match = re.match(sign.pattern, code) if node.type in sign.kinds else None
            if match and not any(rules.is_inert(each) for each in (node, *ancestors(node))):
                shown = match.groupdict().get("shown") or match[0]
                found.add(f"{sign.phrase}: {shown}".replace("'", '"'))
    return found


def _bare_text(rules: Rules, source: Source, function: Node) -> str:
    """A function on one line, without its comments and annotations. A long one is left as it is."""
    if function.descendant_count > 100:
        return one_line(function)
    inert = [node for node in walk(function, enter=lambda node: not rules.is_inert(node)) if rules.is_inert(node)]
    starts = [function.start_byte, *(node.end_byte for node in inert)]
    ends = [*(node.start_byte for node in inert), function.end_byte]
    return " ".join("".join(map(source.between, starts, ends)).split())
