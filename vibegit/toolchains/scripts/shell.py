"""The simple commands of a shell text, with their words expanded as far as that can be done without running it."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, product
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "…"  # stands in a word for what only running could tell
TOP = "/«top»"  # stands for the top of the checkout, in an absolute path

Output = Literal["shown", "saved", "examined"]

_MOST_VALUES = 200
_ONLY_SHOW = ("tee", "tail", "head", "cat", "ts")
_SET_THE_SCENE = ("set", "shopt", "umask", "ulimit")
_OWN_PATH = ("0", "BASH_SOURCE", "BASH_SOURCE[0]")


class Command(NamedTuple):
    words: list[str]
    folder: str  # from the top
    output: Output = "shown"
    input: str | None = None  # the file that it reads with `<`
    variables: tuple[tuple[str, str], ...] = ()  # that are set for it alone
    repeats: bool = False
    is_function: bool = False  # it calls one that the same text defines

    @property
    def options(self) -> list[str]:
        """The words that it is given through a variable, such as NODE_OPTIONS."""
        return [word for name, value in self.variables if name.endswith(("OPTIONS", "OPTS")) for word in value.split()]


@dataclass
class _Scope:
    """What a subshell gets a copy of."""

    folder: str
    variables: dict[str, list[str]]
    earlier_folders: list[str] = field(default_factory=list)

    def copy(self) -> "_Scope":
        return replace(self, variables=dict(self.variables), earlier_folders=list(self.earlier_folders))


class _Place(NamedTuple):
    """What the surrounding syntax says of a node."""

    scope: _Scope
    output: Output = "shown"
    input: str | None = None
    repeats: bool = False


def commands(text: str, folder: str = "", script: str = "") -> list[Command]:
    """In the order written, whether or not a condition guards them. `script` is the file that holds the text."""
    root = _parser().parse(text.replace("\r\n", "\n").encode(errors="replace")).root_node
    variables = {name: [f"{TOP}/{script}"] for name in _OWN_PATH if script}
    found: list[Command] = []
    functions: set[str] = set()
    waiting = [(root, _Place(_Scope(folder, variables)))]
    while waiting:
        node, place = waiting.pop()
        if node.type == "command":
            found += _simple_commands(node, place)
        elif node.type in ("variable_assignment", "for_statement"):
            _assign(node, place.scope)
        elif node.type == "test_command":
            found.append(Command(["test"], place.scope.folder))
        elif node.type == "function_definition":
            functions.add(_text(node.child_by_field_name("name")))
        waiting += reversed(_children(node, place))
    return [command._replace(is_function=command.words[0] in functions) for command in found]


def resolve(folder: str, word: str) -> str:
    """The path from the top that a word means in a folder."""
    if word.startswith((TOP, UNKNOWN)):
        folder, word = "", word.removeprefix(TOP).lstrip("/")
    path = re.sub(rf"{UNKNOWN}(?:/\.\.?(?=/|$))+", UNKNOWN, posixpath.join(folder, word))
    path = posixpath.normpath(path)
    return "" if path == "." else path


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _children(node: Node, place: _Place) -> list[tuple[Node, _Place]]:
    children = node.named_children
    match node.type:
        case "subshell":
            place = place._replace(scope=place.scope.copy())
        case "command_substitution" | "process_substitution":
            place = _Place(place.scope.copy(), output="examined")
        case "for_statement" | "while_statement":
            place = place._replace(repeats=True)
        case "command":
            children = [child for child in children if child.type != "variable_assignment"]
        case "pipeline" if children:
            readers = [_text(child).split()[:1] for child in children[1:]]
            is_shown = all(reader and reader[0] in _ONLY_SHOW for reader in readers)
            first = place if is_shown else place._replace(output="examined")
            return [*((child, first) for child in children[:-1]), (children[-1], place)]
        case "redirected_statement":
            return _redirected(node, place)
    return [(child, place) for child in children]


def _redirected(node: Node, place: _Place) -> list[tuple[Node, _Place]]:
    """The grammar hangs the redirection of `a && b >file` on the whole list, where the shell gives it to `b`."""
    children = node.named_children
    inner = _with_redirections(node, place)
    if children[0].type != "list":
        return [(child, inner) for child in children]
    *before, last = children[0].named_children
    return [*((child, place) for child in before), (last, inner), *((child, place) for child in children[1:])]


def _with_redirections(node: Node, place: _Place) -> _Place:
    for redirection in node.children_by_field_name("redirect"):
        target = redirection.child_by_field_name("destination")
        if target is None:
            continue
        operator = re.split(r"[^\d<>&]", _text(redirection))[0]
        path = _values(target, place.scope)[0]
        if operator == "<":
            place = place._replace(input=path)
        elif re.fullmatch(r"[1&]?>>?", operator) and not path.startswith("/dev/") and place.output == "shown":
            place = place._replace(output="saved")
    return place


def _assign(node: Node, scope: _Scope) -> None:
    name = _text(node.child_by_field_name("name") or node.child_by_field_name("variable"))
    given = node.children_by_field_name("value")
    if given and given[0].type == "array":
        given = given[0].named_children
    values = [value for each in given for value in _values(each, scope)]
    if node.type == "for_statement":
        scope.variables[name] = [word for value in values for word in value.split()] or [UNKNOWN]
    else:  # which of several assignments holds is not known, so all do
        scope.variables[name] = [*scope.variables.get(name, ()), *values][:_MOST_VALUES] or [""]


def _simple_commands(node: Node, place: _Place) -> list[Command]:
    """One for each value that its variables may have."""
    scope, place = place.scope, _with_redirections(node, place)
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    settings = [child for child in node.named_children if child.type == "variable_assignment"]
    variables = tuple(
        (_text(setting.child_by_field_name("name")), _values(value, scope)[0])
        for setting in settings
        for value in setting.children_by_field_name("value")
    )
    here = Command([], scope.folder, output=place.output, input=place.input, variables=variables, repeats=place.repeats)
    found = []
    for choice in islice(product(*(_fields(part, scope) for part in parts)), _MOST_VALUES):
        words = [word for fields in choice for word in fields]
        if words and words[0] in ("cd", "pushd", "popd"):
            _change_folder(words, scope)
            break
        if words and words[0] not in _SET_THE_SCENE:
            found.append(here._replace(words=words))
    return found


def _change_folder(words: list[str], scope: _Scope) -> None:
    if words[0] == "popd" or words[-1] == "-":
        scope.folder = scope.earlier_folders.pop() if scope.earlier_folders else UNKNOWN
    else:
        scope.earlier_folders.append(scope.folder)
        scope.folder = resolve(scope.folder, words[-1])


def _fields(node: Node, scope: _Scope) -> list[list[str]]:
    """For each value of a word, the words that the shell splits it into."""
    if node.type == "command_name":
        node = node.children[0]
    is_split = node.type in ("simple_expansion", "expansion")
    return [value.split() if is_split else [value] for value in _values(node, scope)]


def _values(node: Node, scope: _Scope) -> list[str]:
    text = _text(node)
    match node.type:
        case "raw_string":
            return [text[1:-1]]
        case "string" | "concatenation":
            parts = [_values(child, scope) for child in node.children if child.type != '"']
            return ["".join(choice) for choice in islice(product(*parts), _MOST_VALUES)]
        case "simple_expansion" | "expansion":
            return _variable(node, scope)
        case "command_substitution":
            return [_printed_folder(node, scope)]
        case "string_content":
            return [re.sub(r'\\(["$`\\])', r"\1", text)]
    return [re.sub(r"\\(.)", r"\1", text)]


def _variable(node: Node, scope: _Scope) -> list[str]:
    name, rest = re.findall(r"\$\{?(\w*)(?:\[.\])?(.*?)\}?$", _text(node), re.DOTALL)[0]
    if name == "PWD":
        return [f"{TOP}/{scope.folder}"]
    known = scope.variables.get(name, [])
    if not rest:
        return known or [UNKNOWN]
    if default := re.match(r":?[-=](.*)", rest):
        return known or [UNKNOWN if "$" in default[1] else default[1].strip("\"'")]
    return [UNKNOWN]


def _printed_folder(node: Node, scope: _Scope) -> str:
    """The output of the few commands by which a script finds its way: `pwd`, `dirname`, `cd … && pwd`."""
    inner = node.named_children[0] if node.named_children else node
    steps = inner.named_children if inner.type == "list" else [inner]
    path = f"{TOP}/{scope.folder}"
    for step in steps:
        program = _text(step.child_by_field_name("name"))
        arguments = [_values(each, scope)[0] for each in step.children_by_field_name("argument")]
        if program in ("cd", "realpath", "readlink") and arguments:
            path = f"{TOP}/{resolve(scope.folder, arguments[-1])}"
        elif program == "dirname" and arguments and UNKNOWN not in arguments[-1]:
            path = posixpath.dirname(arguments[-1]) or "."
        elif program == "git" and "--show-toplevel" in arguments:
            path = TOP
        elif program != "pwd":
            return UNKNOWN
    return path
