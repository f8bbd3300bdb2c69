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

    def copy(self) -> Scope:
        return replace(self, variables=dict(self.variables), earlier_folders=list(self.earlier_folders))


def resolve(folder: str, word: str) -> str:
    """The path from the top that a word means in a folder."""
    if word.startswith((TOP, UNKNOWN)):
        folder, word = "", word.removeprefix(TOP).lstrip("/")
    path = re.sub(rf"{UNKNOWN}(?:/\.\.?(?=/|$))+", UNKNOWN, posixpath.join(folder, word))
    path = posixpath.normpath(path)
    return "" if path == "." else path


def text_of(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def fields_of(node: Node, scope: Scope) -> list[list[str]]:
    """For each value of a word, the words that the shell splits it into."""
    if node.type == "command_name":
        node = node.children[0]
    values = values_of(node, scope)
    if node.type in ("simple_expansion", "expansion"):
        return [value.split() for value in values]
    return [[value] for value in values]


def values_of(node: Node, scope: Scope) -> list[str]:
    """Each value that a word may have, without its quotes."""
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
    default = re.match(r":?[-=](.*)", rest)
    if default and known:
        return known
    if default and "$" not in default[1]:
        return [default[1].strip("\"'")]
    return [UNKNOWN]


def _printed_folder(substitution: Node, scope: Scope) -> str:
    """The output of the few commands by which a script finds its way: `pwd`, `dirname`, `cd … && pwd`."""
    steps = substitution.named_children[:1]
    if not steps:
        return UNKNOWN
    if steps[0].type == "list":
        steps = steps[0].named_children
    path = f"{TOP}/{scope.folder}"
    for step in steps:
        program, arguments = _program_and_arguments(step, scope)
        if program != "pwd":
            path = _folder_found_by(program, arguments, scope)
        if path == UNKNOWN:
            break
    return path


def _folder_found_by(program: str, arguments: list[str], scope: Scope) -> str:
    if not arguments:
        return UNKNOWN
    if program in ("cd", "realpath", "readlink"):
        return f"{TOP}/{resolve(scope.folder, arguments[-1])}"
    if program == "dirname" and UNKNOWN not in arguments[-1]:
        return posixpath.dirname(arguments[-1]) or "."
    if program == "git" and "--show-toplevel" in arguments:
        return TOP
    return UNKNOWN


def _program_and_arguments(command: Node, scope: Scope) -> tuple[str, list[str]]:
    """A command's program, and the first value of each of its arguments."""
    arguments = [values_of(each, scope)[0] for each in command.children_by_field_name("argument")]
    return text_of(command.child_by_field_name("name")), arguments


def listed_by(nodes: list[Node], scope: Scope) -> list[str]:
    """Globs for the files that `ls` or `find` prints, if one of them starts the first of these commands."""
    if not nodes:
        return []
    if nodes[0].type == "pipeline":
        return listed_by(nodes[0].named_children, scope)
    program, arguments = _program_and_arguments(nodes[0], scope)
    if program == "ls":
        return [word for word in arguments if not word.startswith("-")]
    if program == "find":
        return found_by(arguments)
    return []


def found_by(arguments: list[str]) -> list[str]:
    """Globs for what `find` finds with these arguments."""
    folders = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments)) or ["."]
    names = [name for option, name in pairwise(arguments) if option == "-name"] or ["*"]
    return [f"{folder}/**/{name}" for folder in folders for name in names]
