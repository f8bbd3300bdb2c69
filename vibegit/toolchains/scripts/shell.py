"""The simple commands of a shell text, with their words expanded as far as that can be done without running it."""

import re
from collections.abc import Iterator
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


class _Context(NamedTuple):
    """What the surrounding syntax says of a node."""

    scope: Scope
    output: Output = "shown"
    input: str | None = None
    repeats: bool = False
    listed: tuple[str, ...] = ()  # globs for the file names that are piped to it


def commands(text: str, folder: str = "", script: str = "") -> list[Command]:
    """Lists the commands as written, whether or not a condition guards them. `script` is the text's file."""
    root = _parser().parse(text.replace("\r\n", "\n").encode(errors="replace")).root_node
    variables = {name: [f"{TOP}/{script}"] for name in _OWN_PATH if script}
    found: list[Command] = []
    functions: set[str] = set()
    waiting = [(root, _Context(Scope(folder, variables)))]
    while waiting:
        node, context = waiting.pop()
        if node.type == "command":
            found += _simple_commands(node, context)
        elif node.type == "variable_assignment":
            _assign(node, context.scope)
        elif node.type == "for_statement":
            _assign_loop_variable(node, context.scope)
        elif node.type == "test_command":
            found.append(Command(["test"], context.scope.folder))
        elif node.type == "function_definition":
            functions.add(text_of(node.child_by_field_name("name")))
        waiting += reversed(_children(node, context))
    return [command._replace(is_function=command.words[0] in functions) for command in found]


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _children(node: Node, context: _Context) -> list[tuple[Node, _Context]]:
    children = node.named_children
    if node.type == "pipeline" and children:
        return _piped(children, context)
    if node.type == "redirected_statement":
        return _redirected(node, context)
    if node.type == "command":
        children = [child for child in children if child.type != "variable_assignment"]
    inner = _context_inside(node, context)
    return [(child, inner) for child in children]


def _context_inside(node: Node, context: _Context) -> _Context:
    match node.type:
        case "subshell":
            return context._replace(scope=context.scope.copy())
        case "command_substitution" | "process_substitution":
            return _Context(context.scope.copy(), output="examined")
        case "for_statement" | "while_statement":
            return context._replace(repeats=True)
    return context


def _piped(stages: list[Node], context: _Context) -> list[tuple[Node, _Context]]:
    """The stages of a pipeline. What the earlier ones print is examined, unless the later ones only show it."""
    *earlier, last = stages
    writing = context
    if not all(map(_only_shows, stages[1:])):
        writing = context._replace(output="examined")
    reading = context._replace(listed=tuple(listed_by(stages, context.scope)))
    return [*((stage, writing) for stage in earlier), (last, reading)]


def _only_shows(stage: Node) -> bool:
    words = text_of(stage).split()
    return bool(words) and words[0] in _ONLY_SHOW


def _redirected(node: Node, context: _Context) -> list[tuple[Node, _Context]]:
    """The parts of a statement with redirections.

    The grammar hangs the redirection of `a && b >file` on the whole list, where the shell gives it to `b`.
    """
    children = node.named_children
    inner = _with_redirections(node, context)
    if children[0].type != "list":
        return [(child, inner) for child in children]
    *before, last = children[0].named_children
    return [*((child, context) for child in before), (last, inner), *((child, context) for child in children[1:])]


def _with_redirections(node: Node, context: _Context) -> _Context:
    for redirection in node.children_by_field_name("redirect"):
        target = redirection.child_by_field_name("destination")
        if target is None:
            continue
        operator = re.split(r"[^\d<>&]", text_of(redirection))[0]
        path = values_of(target, context.scope)[0]
        if operator == "<":
            context = context._replace(input=path)
        elif re.fullmatch(r"[1&]?>>?", operator) and not path.startswith("/dev/") and context.output == "shown":
            context = context._replace(output="saved")
    return context


def _assign(node: Node, scope: Scope) -> None:
    """Adds to the values that a variable may have, since it is not known which of several assignments holds."""
    name = text_of(node.child_by_field_name("name"))
    given, most = node.children_by_field_name("value"), _MOST_ASSIGNMENTS
    if given and given[0].type == "array":
        given, most = given[0].named_children, MOST_VALUES
    values = [value for each in given for value in values_of(each, scope) if len(value) < _LONGEST_VALUE]
    possible = list(dict.fromkeys([*scope.variables.get(name, ()), *values]))
    scope.variables[name] = possible[-most:] or [""]


def _assign_loop_variable(loop: Node, scope: Scope) -> None:
    name = text_of(loop.child_by_field_name("variable"))
    values = [value for each in loop.children_by_field_name("value") for value in values_of(each, scope)]
    scope.variables[name] = " ".join(values).split() or [UNKNOWN]


def _simple_commands(node: Node, context: _Context) -> list[Command]:
    """One command for each value that its variables may have. `cd` and `read` change the scope instead."""
    scope = context.scope
    context = _with_redirections(node, context)
    variables = _own_variables(node, scope)
    found = []
    for words in _expansions(node, scope):
        if words[0] in ("cd", "pushd", "popd"):
            _change_folder(words, scope)
            break
        if words[0] == "read" and context.listed:
            scope.variables[words[-1]] = list(context.listed)
        elif words[0] not in _SET_THE_SCENE:
            command = Command(
                words=words,
                folder=scope.folder,
                output=context.output,
                input=context.input,
                variables=variables,
                repeats=context.repeats,
            )
            found.append(_with_listed_files(command, context.listed))
    return found


def _own_variables(command: Node, scope: Scope) -> tuple[tuple[str, str], ...]:
    """The variables that are set in front of a command."""
    assignments = [child for child in command.named_children if child.type == "variable_assignment"]
    return tuple(
        (text_of(assignment.child_by_field_name("name")), values_of(value, scope)[0])
        for assignment in assignments
        for value in assignment.children_by_field_name("value")
    )


def _expansions(command: Node, scope: Scope) -> Iterator[list[str]]:
    """Each list of words that a command may expand to. None is empty."""
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    for choice in islice(product(*(fields_of(part, scope) for part in parts)), MOST_VALUES):
        if words := [word for fields in choice for word in fields]:
            yield words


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
