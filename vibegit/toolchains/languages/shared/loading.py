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


def risky_calls(rules: Rules, code: Node | None) -> Iterator[Node]:
    """The calls made in evaluating the code, other than those that only make a value."""
    if code is None:
        return
    deferred = rules.functions | rules.lambdas
    for node in walk(code, enter=lambda node: node.type not in deferred):
        if node.type in rules.calls and not re.fullmatch(rules.harmless_calls, callee(node)):
            yield node


def callee(call: Node) -> str:
    """The text of a call up to its arguments, without spaces or type arguments."""
    arguments = field(call, "type_arguments", "arguments")
    length = (arguments.start_byte if arguments else call.end_byte) - call.start_byte
    return "".join((call.text or b"")[:length].decode(errors="replace").split())


def exits_on_loading(rules: Rules, source: Source) -> bool:
    """Whether an exit is among the statements that run on loading, or in a function that those call."""
    if _exits_abruptly(rules, source):
        return True
    functions = defaultdict(list)
    for function in source.find(rules.functions | rules.lambdas):
        if name := rules.name(function):
            functions[name].append(function)
    waiting = [source.root, *(each for name in rules.run_by_loader for each in functions.pop(name, []))]
    while waiting:
        for node in _executed(rules, waiting.pop()):
            is_call = node.type in rules.calls
            if (is_call or rules.roles.get(node.type) is Role.THROW) and re.match(rules.exit, one_line(node)):
                return True
            if is_call:
                waiting += functions.pop(callee(node), [])
    return False


def _exits_abruptly(rules: Rules, source: Source) -> bool:
    """A file that forks is excused, since that is how a child process ends."""
    calls = source.find(rules.calls)
    if any(callee(call).endswith("fork") for call in calls):
        return False
    exits = [call for call in calls if re.search(rules.abrupt_exit, one_line(call))]
    return any(not any(is_main_guard(rules, each) for each in ancestors(call)) for call in exits)


def _executed(rules: Rules, code: Node) -> Iterator[Node]:
    def runs(node: Node) -> bool:
        is_deferred = node != code and (node.type in rules.functions or node.type in rules.lambdas)
        return not is_deferred and not is_main_guard(rules, node)

    return (node for node in walk(code, enter=runs) if runs(node))


def is_main_guard(rules: Rules, node: Node) -> bool:
    """Whether this is a branch that does nothing when the file is imported."""
    condition = field(node, "condition")
    if condition is None or field(node, "alternative"):
        return False
    return re.fullmatch(rules.main_guard, "".join(text(condition).split()).strip("()")) is not None
