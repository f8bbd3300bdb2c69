"""Python's grammar, and the syntax that it does not know."""

import re

from vibegit.toolchains.languages.shared.respelling import Respelling, as_one_name
from vibegit.toolchains.languages.shared.syntax import Grammar


def _in_brackets(depth: int) -> bytes:
    """A pattern for square brackets and what they hold, which may be brackets down to this depth."""
    if depth == 0:
        return rb"\[[^][]*+\]"
    return rb"\[(?:[^][]++|%s)*+\]" % _in_brackets(depth - 1)


_GAP = rb"(?:\s|#.{0,200}\n)*+"  # space and comments
_RESPELLINGS = (
    # lazy import a
    Respelling(rb"(?m)(?:^|[;:]|\xef\xbb\xbf)[ \t]*+(?P<old>lazy[ \t]+(?:import|from))\b", lambda old: old.split()[1]),
    # class A[T = int], as a list of two parameters
    Respelling(
        rb"(?m)^[ \t]*+(?:(?:async[ \t]+)?def|class|type)[ \t]+\w+[ \t]*(?P<old>%s)" % _in_brackets(depth=5),
        lambda old: re.sub(rb"(?<![=!<>])=(?!=)", b",", old),
    ),
    # [*(a, b) for a in c], as a negation. The grammar knows a star only before a name.
    Respelling(rb"""[\[({,=]%s(?P<old>\*)(?=[\[({"']|[bfr]{1,2}["']|await\b)""" % _GAP, lambda old: b"-"),
    # {**a for a in b}, as a pair
    Respelling(rb"\{%s(?P<old>\*\*)" % _GAP, lambda old: b"_:"),
    # case +1:
    Respelling(rb"(?m)^[ \t]++case\b(?P<old>.*)", lambda old: old.replace(b"+", b"-")),
    # type(a).b = 1, which the grammar takes for a type alias
    Respelling(rb"(?P<old>type)[ \t]*[(\[]", as_one_name),
)

GRAMMAR = Grammar("tree_sitter_python", respellings=_RESPELLINGS)
