"""The grammars of JavaScript and TypeScript, and the syntax that they do not know."""

from vibegit.toolchains.languages.shared.respelling import Respelling, as_one_name
from vibegit.toolchains.languages.shared.syntax import Grammar

_MODULE = rb"""(?:"[\w@#~./:-]+"|'[\w@#~./:-]+')"""


def _as_one_string(code: bytes) -> bytes:
    quote = code[:1]
    return quote + as_one_name(code[2:]) + quote


_IN_BOTH = (
    # await using a = b
    Respelling(rb"\b(?P<old>(?:await[ \t]+)?using)[ \t]+[\w$]+\s*(?:[=:]|of\b)", lambda old: b"const"),
    # using(a), where it is a function's name
    Respelling(rb"(?P<old>using)\(", as_one_name),
    # export { a } from "a" with { type: "json" }
    Respelling(rb"""export\b[\w\s$*,{}]{1,2000}?from\s*(?P<old>%s +with *\{[\w "':,-]*\})""" % _MODULE, _as_one_string),
    # import defer * as a from "a", and import source a from "a"
    Respelling(rb"import[ \t]+(?P<old>defer(?=\s*\*)|source(?=\s+[\w$]+\s+from\b))", lambda old: b""),
    Respelling(rb"(?P<old>import\.(?:defer|source))\(", as_one_name),
    # static accessor a = 1
    Respelling(rb"(?P<old>accessor[ \t]+#?)[\w$]+[?!]?[ \t]*[:=;\r\n]", as_one_name),
)
_IN_TYPES = (
    # interface A<in T, out U>
    Respelling(rb"[<,]\s*+(?P<old>in[ \t]+out|in|out)[ \t]+\w+(?=\s*(?:[,>=]|extends\b))", lambda old: b""),
    # export type * as a from "a"
    Respelling(rb"export[ \t]+type(?P<old>[ \t]+\*(?:[ \t]+as[ \t]+[\w$]+)?)", lambda old: b"{}"),
    # typeof import("a"), and import("a").B<C>
    Respelling(rb"typeof[ \t]+(?P<old>import\(%s\))" % _MODULE, as_one_name),
    Respelling(rb"(?P<old>import\(%s\))\.[A-Z]" % _MODULE, as_one_name),
)

JAVASCRIPT = Grammar("tree_sitter_javascript", respellings=_IN_BOTH)
TYPESCRIPT = Grammar("tree_sitter_typescript", "language_typescript", respellings=_IN_BOTH + _IN_TYPES)
TSX = TYPESCRIPT._replace(function="language_tsx")
