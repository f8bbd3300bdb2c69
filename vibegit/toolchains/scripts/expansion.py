"""What the words of a shell command expand to, as far as that can be told without running anything."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, product, takewhile

from tree_sitter import Node

UNKNOWN = "…"  # stands in a word for what only running could tell
TOP = "/«top»"  # stands for the top of the checkout, in an absolute path
MOST_VALUES = 200


@dataclass
class Scope:
    """What a subshell gets a copy of."""

    folder: str
    variables: dict[str, list[str]]
    earlier_folders: list[str] = field(default_factory=list)

    def copy(self) -> "Scope":
        return replace(self, variables=dict(self.variables), earlier_folders=list(self.earlier_folders))


def resolve(folder: str, word: str) -> str:
    """The path from the top that a word means in a folder."""
    if word.startswith((TOP, UNKNOWN)):
        folder, word = "", word.removeprefix(TOP).lstrip("/")
    path = re.sub(rf"{UNKNOWN}(?:/\.\.?(?=/|$))+", UNKNOWN, posixpath.join(folder, word))
    path = posixpath.normpath(path)
    return "" if path == "." else path


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def fields_of(node: Node, scope: Scope) -> list[list[str]]:
    """For each value of a word, the words that the shell splits it into."""
    if node.type == "command_name":
        node = node.children[0]
    is_split = node.type in ("simple_expansion", "expansion")
    return [value.split() if is_split else [value] for value in values_of(node, scope)]


def values_of(node: Node, scope: Scope) -> list[str]:
    text = text_of(node)
    match node.type:
        case "raw_string":
            return [text[1:-1]]
        case "string" | "concatenation":
            parts = [values_of(child, scope) for child in node.children if child.type != '"']
            return ["".join(choice) for choice in islice(product(*parts), MOST_VALUES)]
        case "simple_expansion" | "expansion":
            return _variable(node, scope)
        case "command_substitution":
            return listed_by(node.named_children[:1], scope) or [_printed_folder(node, scope)]
        case "string_content":
            return [re.sub(r'\\(["$`\\])', r"\1", text)]
    return [re.sub(r"\\(.)", r"\1", text)]


def _variable(node: Node, scope: Scope) -> list[str]:
    name, rest = re.findall(r"\$\{?(\w*)(?:\[.\])?(.*?)\}?$", text_of(node), re.DOTALL)[0]
    if name == "PWD":
        return [f"{TOP}/{scope.folder}"]
    known = scope.variables.get(name, [])
    if not rest:
        return known or [UNKNOWN]
    if default := re.match(r":?[-=](.*)", rest):
        return known or [UNKNOWN if "$" in default[1] else default[1].strip("\"'")]
    return [UNKNOWN]


def _printed_folder(node: Node, scope: Scope) -> str:
    """The output of the few commands by which a script finds its way: `pwd`, `dirname`, `cd … && pwd`."""
    inner = node.named_children[0] if node.named_children else node
    steps = inner.named_children if inner.type == "list" else [inner]
    path = f"{TOP}/{scope.folder}"
    for step in steps:
        program = text_of(step.child_by_field_name("name"))
        arguments = [values_of(each, scope)[0] for each in step.children_by_field_name("argument")]
        if program in ("cd", "realpath", "readlink") and arguments:
            path = f"{TOP}/{resolve(scope.folder, arguments[-1])}"
        elif program == "dirname" and arguments and UNKNOWN not in arguments[-1]:
            path = posixpath.dirname(arguments[-1]) or "."
        elif program == "git" and "--show-toplevel" in arguments:
            path = TOP
        elif program != "pwd":
            return UNKNOWN
    return path


def listed_by(nodes: list[Node], scope: Scope) -> list[str]:
    """Globs for the files that `ls` or `find` prints, if one of them starts the first of these commands."""
    if not nodes or nodes[0].type == "pipeline":
        return listed_by(nodes[0].named_children, scope) if nodes else []
    program = text_of(nodes[0].child_by_field_name("name"))
    arguments = [values_of(each, scope)[0] for each in nodes[0].children_by_field_name("argument")]
    if program == "ls":
        return [word for word in arguments if not word.startswith("-")]
    return found_by(arguments) if program == "find" else []


def found_by(arguments: list[str]) -> list[str]:
    """Globs for what `find` finds with these arguments."""
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments)) or ["."]
    names = [name for option, name in pairwise(arguments) if option == "-name"] or ["*"]
    return [f"{folder}/**/{name}" for folder in folders for name in names]
