"""The simple commands of a shell text, with their words expanded as far as that can be done without running it."""

import re
from functools import cache
from itertools import islice, product
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from vibegit.toolchains.scripts.expansion import (
    MOST_VALUES,
    TOP,
    UNKNOWN,
    Scope,
    fields_of,
    found_by,
    listed_by,
    resolve,
    text_of,
    values_of,
)

Output = Literal["shown", "saved", "examined"]

_MOST_ASSIGNMENTS, _LONGEST_VALUE = 5, 2000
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


class _Place(NamedTuple):
    """What the surrounding syntax says of a node."""

    scope: Scope
    output: Output = "shown"
    input: str | None = None
    repeats: bool = False
    listed: tuple[str, ...] = ()  # globs for the file names that are piped to it


def commands(text: str, folder: str = "", script: str = "") -> list[Command]:
    """In the order written, whether or not a condition guards them. `script` is the file that holds the text."""
    root = _parser().parse(text.replace("\r\n", "\n").encode(errors="replace")).root_node
    variables = {name: [f"{TOP}/{script}"] for name in _OWN_PATH if script}
    found: list[Command] = []
    functions: set[str] = set()
    waiting = [(root, _Place(Scope(folder, variables)))]
    while waiting:
        node, place = waiting.pop()
        if node.type == "command":
            found += _simple_commands(node, place)
        elif node.type in ("variable_assignment", "for_statement"):
            _assign(node, place.scope)
        elif node.type == "test_command":
            found.append(Command(["test"], place.scope.folder))
        elif node.type == "function_definition":
            functions.add(text_of(node.child_by_field_name("name")))
        waiting += reversed(_children(node, place))
    return [command._replace(is_function=command.words[0] in functions) for command in found]


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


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
            readers = [text_of(child).split()[:1] for child in children[1:]]
            is_shown = all(reader and reader[0] in _ONLY_SHOW for reader in readers)
            first = place if is_shown else place._replace(output="examined")
            last = place._replace(listed=tuple(listed_by(children, place.scope)))
            return [*((child, first) for child in children[:-1]), (children[-1], last)]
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
        operator = re.split(r"[^\d<>&]", text_of(redirection))[0]
        path = values_of(target, place.scope)[0]
        if operator == "<":
            place = place._replace(input=path)
        elif re.fullmatch(r"[1&]?>>?", operator) and not path.startswith("/dev/") and place.output == "shown":
            place = place._replace(output="saved")
    return place


def _assign(node: Node, scope: Scope) -> None:
    name = text_of(node.child_by_field_name("name") or node.child_by_field_name("variable"))
    given = node.children_by_field_name("value")
    is_array = bool(given) and given[0].type == "array"
    if is_array:
        given = given[0].named_children
    values = [value for each in given for value in values_of(each, scope)]
    if node.type == "for_statement":
        scope.variables[name] = [word for value in values for word in value.split()] or [UNKNOWN]
    else:  # which of several assignments holds is not known, so all do
        short = [value for value in values if len(value) < _LONGEST_VALUE]
        possible = list(dict.fromkeys([*scope.variables.get(name, ()), *short]))
        most = MOST_VALUES if is_array else _MOST_ASSIGNMENTS
        scope.variables[name] = possible[-most:] or [""]


def _simple_commands(node: Node, place: _Place) -> list[Command]:
    """One for each value that its variables may have."""
    scope, place = place.scope, _with_redirections(node, place)
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    settings = [child for child in node.named_children if child.type == "variable_assignment"]
    variables = tuple(
        (text_of(setting.child_by_field_name("name")), values_of(value, scope)[0])
        for setting in settings
        for value in setting.children_by_field_name("value")
    )
    here = Command([], scope.folder, output=place.output, input=place.input, variables=variables, repeats=place.repeats)
    found = []
    for choice in islice(product(*(fields_of(part, scope) for part in parts)), MOST_VALUES):
        words = [word for fields in choice for word in fields]
        if words and words[0] in ("cd", "pushd", "popd"):
            _change_folder(words, scope)
            break
        if words and words[0] == "read" and place.listed:
            scope.variables[words[-1]] = list(place.listed)
        elif words and words[0] not in _SET_THE_SCENE:
            found.append(_with_listed_files(here._replace(words=words), place.listed))
    return found


def _with_listed_files(command: Command, listed: tuple[str, ...]) -> Command:
    """Gives `xargs`, and the program of `find -exec`, the files that they will be given."""
    words = command.words
    if words[0] == "xargs":
        return command._replace(words=[*words, *listed], repeats=True)
    if words[0] == "find" and "-exec" in words[:-1]:
        start = words.index("-exec")
        return command._replace(words=[*words[start + 1 :], *found_by(words[1:start])], repeats=True)
    return command


def _change_folder(words: list[str], scope: Scope) -> None:
    if words[0] == "popd" or words[-1] == "-":
        scope.folder = scope.earlier_folders.pop() if scope.earlier_folders else UNKNOWN
    else:
        scope.earlier_folders.append(scope.folder)
        scope.folder = resolve(scope.folder, words[-1])
