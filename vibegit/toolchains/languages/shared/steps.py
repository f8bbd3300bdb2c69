"""The statements of a function, or of a file outside its functions, and which of them changed."""

import re
from collections import Counter
from collections.abc import Container
from difflib import SequenceMatcher

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Role, Rules, Step
from vibegit.toolchains.languages.shared.shapes import Shape, Union, shape
from vibegit.toolchains.languages.shared.syntax import names_in, text, walk

EXITS = (Role.RETURN, Role.THROW, Role.JUMP)
_BARE_CALL = re.compile(r"(?:await )?(?!print)\w+\(")  # nothing shows what it changes
_ONLY_ASKS = re.compile(r"(?i)(?:\w+\.)*(?:(?:\w*_|[skg])?log|logging|logrus|\w*logger)(?:\(\))?\??[.:]|len\(")
_RETURNS_NOTHING = re.compile(r"return(?: None| undefined)?;?$")


class Steps:
    """The statements in a body, however deep. `idle` are those that only log, or that can make no difference."""

    def __init__(self, rules: Rules, body: Node, left_out: Container[Node]) -> None:
        self._rules = rules
        self._left_out = left_out
        self._all: list[Step] = []
        self._parents: dict[Node, Step] = {}
        self._children: dict[Node, list[Step]] = {}
        self._steering: dict[Node, set[str]] = {}
        self._collect(body)
        self.idle = self._find_idle()
        self.working = [step for step in self._all if step.node not in self.idle]

    def _collect(self, body: Node) -> None:
        rules = self._rules
        waiting: list[tuple[Node, str, Step | None]] = [(body, "", None)]
        while waiting:
            node, parent_kind, parent = waiting.pop()
            if node in self._left_out or rules.is_inert(node):
                continue
            step = self._step(node, parent_kind)
            if step:
                self._add(step, parent)
            waiting += [(child, node.type, step or parent) for child in reversed(node.named_children)]

    def _step(self, node: Node, parent_kind: str) -> Step | None:
        if node.type in self._rules.blocks:
            return None
        if not parent_kind:  # the whole body is an expression
            return Step(Role.RETURN, node, value=node)
        step = self._rules.step(node, parent_kind)
        if step is None and parent_kind in self._rules.blocks:
            return Step(Role.OTHER, node)
        return step

    def _add(self, step: Step, parent: Step | None) -> None:
        self._all.append(step)
        self._children[step.node] = []
        if parent:
            self._parents[step.node] = parent
            self._children[parent.node].append(step)

    def _find_idle(self) -> frozenset[Node]:
        idle: set[Node] = set()
        for step in reversed(self._all):
            code = text(step.node)
            if re.match(self._rules.logging, code) or code in ("()", ";"):
                idle |= {step.node, *(each.node for each in self.inside(step))}
            elif self._only_guards(step, idle):
                idle.add(step.node)
        last = next((step for step in reversed(self._all) if step.node not in self._parents), None)
        if last and _RETURNS_NOTHING.match(text(last.node)):
            idle.add(last.node)
        return frozenset(idle)

    def _only_guards(self, step: Step, idle: set[Node]) -> bool:
        """Whether this is a branch with nothing but idle statements, and a condition that has no effect."""
        inner = self._children[step.node]
        if step.role is not Role.BRANCH or not step.value or not inner or any(each.node not in idle for each in inner):
            return False
        calls = [node for node in walk(step.value) if node.type in self._rules.calls]
        return all(_ONLY_ASKS.match(text(call)) for call in calls)

    def around(self, step: Step) -> list[Step]:
        """The statements that hold this one, innermost first."""
        found = []
        while step.node in self._parents:
            step = self._parents[step.node]
            found.append(step)
        return found

    def inside(self, step: Step) -> list[Step]:
        found = list(self._children[step.node])
        for each in found:
            found += self._children[each.node]
        return found

    def changed_since(self, earlier: Steps) -> list[Step]:
        """The statements that are new, different or moved. A statement is not changed by those inside it."""
        old, new = earlier._own_shapes(), self._own_shapes()
        if len(old) * len(new) > 1_000_000:  # too many to align quickly
            added = Counter(new) - Counter(old)
            return [step for step, each in zip(self.working, new, strict=True) if each in added]
        changes = SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes()
        return [step for tag, _, _, start, end in changes if tag != "equal" for step in self.working[start:end]]

    def _own_shapes(self) -> list[Shape]:
        without = Union(self._left_out, self._children)
        return [shape(self._rules, step.node, without) for step in self.working]

    def could_make_a_loop_endless(self, step: Step) -> bool:
        """Whether a loop around the statement may depend on it to end."""
        loops = [each for each in self.around(step) if each.role is Role.WHILE]
        affected = [step, *self.inside(step)]
        return any(self._steers(each, self._steering_names(loop)) for loop in loops for each in affected)

    def _steers(self, step: Step, steering: set[str]) -> bool:
        """Whether the statement leaves a loop, or may change one of the names that its end depends on."""
        if step.role in EXITS or (step.role is Role.EFFECT and _BARE_CALL.match(text(step.node))):
            return True
        return step.role in (Role.EFFECT, Role.BINDING) and not steering.isdisjoint(_written(step))

    def _steering_names(self, loop: Step) -> set[str]:
        """The names that the loop's end depends on, directly or through one another."""
        if loop.node not in self._steering:
            names = names_in(loop.value)
            while more := self._names_behind(loop, names) - names:
                names |= more
            self._steering[loop.node] = names
        return self._steering[loop.node]

    def _names_behind(self, loop: Step, steering: set[str]) -> set[str]:
        """The names that decide whether the loop's steering statements run, and what they assign."""
        names: set[str] = set()
        for step in self.inside(loop):
            if self._steers(step, steering):
                names |= names_in(*(each.value for each in self.around(step) if each.role is Role.BRANCH))
                if step.role not in EXITS:
                    names |= names_in(step.node)
        return names


def _written(step: Step) -> set[str]:
    """The names whose values the statement may change."""
    return names_in(step.target or step.node)
