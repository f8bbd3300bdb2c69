"""What a file does as it loads."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.language import TestFileChange
from vibegit.toolchains.languages.shared.rules import Role, Rules
from vibegit.toolchains.languages.shared.shapes import Shape, shape, shapes
from vibegit.toolchains.languages.shared.syntax import Source, ancestors, field, names_in, one_line, text, walk


def compare_tests(rules: Rules, before: Source, after: Source) -> TestFileChange:
    old_helpers, new_helpers = _helpers(rules, before), _helpers(rules, after)
    changed = {
        name for name, code in old_helpers.items() if shapes(rules, code) != shapes(rules, new_helpers.get(name, []))
    }
    old_effects, new_effects = _effects(rules, before), _effects(rules, after)
    gained = _counted(rules, new_effects) - _counted(rules, old_effects)
    changed_or_new = changed | (new_helpers.keys() - old_helpers.keys())
    return TestFileChange(
        runs_more_on_loading=bool(gained or changed_or_new & _reached(new_effects, new_helpers)),
        changed_helpers=frozenset(changed),
    )


def _helpers(rules: Rules, source: Source) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for statement in rules.statements(source.root):
        for name, code in rules.helpers(statement):
            found[name].append(code)
    return found


def _effects(rules: Rules, source: Source) -> list[Node]:
    return [node for statement in rules.statements(source.root) for node in rules.run_on_loading(statement)]


def _counted(rules: Rules, nodes: list[Node]) -> Counter[Shape]:
    return Counter(shape(rules, node) for node in nodes)


def _reached(effects: list[Node], helpers: dict[str, list[Node]]) -> set[str]:
    """The helpers that the effects name, directly or through other helpers."""
    reached: set[str] = set()
    waiting = names_in(*effects) & helpers.keys()
    while waiting:
        name = waiting.pop()
        reached.add(name)
        waiting |= (names_in(*helpers[name]) & helpers.keys()) - reached
    return reached


def evaluated(rules: Rules, code: Node) -> Iterator[Node]:
    """The nodes that are evaluated with the code. That leaves out the insides of the functions that it defines."""
    return walk(code, enter=lambda node: node.type not in rules.callables)


def risky_calls(rules: Rules, code: Node | None) -> Iterator[Node]:
    """The calls made in evaluating the code, other than those that only make a value."""
    if code is None:
        return
    for node in evaluated(rules, code):
        if node.type in rules.calls and not re.fullmatch(rules.harmless_calls, callee(node)):
            yield node


def callee(call: Node) -> str:
    """The text of a call up to its arguments, without spaces or type arguments."""
    code = call.text or b""
    if arguments := field(call, "type_arguments", "arguments"):
        code = code[: arguments.start_byte - call.start_byte]
    return "".join(code.decode(errors="replace").split())


def exits_on_loading(rules: Rules, source: Source) -> bool:
    """Whether importing the file can end the process with exit code 0."""
    return _exits_abruptly(rules, source) or any(_is_exit(rules, node) for node in _executed_on_loading(rules, source))


def _is_exit(rules: Rules, node: Node) -> bool:
    is_call_or_throw = node.type in rules.calls or rules.roles.get(node.type) is Role.THROW
    return is_call_or_throw and re.match(rules.exit, one_line(node)) is not None


def _executed_on_loading(rules: Rules, source: Source) -> Iterator[Node]:
    """The file's top-level code, and that of each of its functions that the loader or such code calls."""
    uncalled = defaultdict(list)
    for function in source.find(rules.callables):
        if name := rules.name(function):
            uncalled[name].append(function)
    waiting = [source.root]
    for name in rules.run_by_loader:
        waiting += uncalled.pop(name, [])
    while waiting:
        for node in _executed(rules, waiting.pop()):
            yield node
            if node.type in rules.calls:
                waiting += uncalled.pop(callee(node), [])


def _exits_abruptly(rules: Rules, source: Source) -> bool:
    """Whether the file has an exit that no runner can catch. One that forks is excused: that is how a child ends."""
    calls = source.find(rules.calls)
    if any(callee(call).endswith("fork") for call in calls):
        return False
    exits = [call for call in calls if re.search(rules.abrupt_exit, one_line(call))]
    return any(not any(is_main_guard(rules, each) for each in ancestors(call)) for call in exits)


def _executed(rules: Rules, code: Node) -> Iterator[Node]:
    def runs(node: Node) -> bool:
        is_deferred = node != code and node.type in rules.callables
        return not is_deferred and not is_main_guard(rules, node)

    return (node for node in walk(code, enter=runs) if runs(node))


def is_main_guard(rules: Rules, node: Node) -> bool:
    """Whether this is a branch that does nothing when the file is imported."""
    condition = field(node, "condition")
    if condition is None or field(node, "alternative"):
        return False
    return re.fullmatch(rules.main_guard, "".join(text(condition).split()).strip("()")) is not None
