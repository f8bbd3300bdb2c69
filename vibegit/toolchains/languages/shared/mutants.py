"""Chooses how to break changed statements, and in what order."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from vibegit.toolchains.edits import Edit
from vibegit.toolchains.language import Mutant
from vibegit.toolchains.languages.shared.rules import GUARD, MARK, ONE, Insertions, Role, Rules, Step
from vibegit.toolchains.languages.shared.steps import EXITS, Steps
from vibegit.toolchains.languages.shared.syntax import Source, encoded, field, kind, line, one_line, text, unwrapped

# How easily a test overlooks a mutant of each role. Each statement around the mutated one adds 2.
_OBSCURITY = {Role.RETURN: 0, Role.BRANCH: 1, Role.EFFECT: 1, Role.BINDING: 2, Role.FOR_EACH: 2, Role.WHILE: 2}
_OBSCURITY_OF_OTHERS = 3
_IS_NULL = re.compile(r"\S+ ?(?:is|===?) ?(?:None|null|nil|undefined)")
_IS_NOT_NULL = re.compile(r"\S+ ?(?:is not|!==?) ?(?:None|null|nil|undefined)")


class _Break(NamedTuple):
    description: str
    insertions: Insertions


class Mutator:
    """Makes the mutants of one file."""

    def __init__(self, rules: Rules, source: Source) -> None:
        self._rules = rules
        self._source = source
        self._prelude = rules.prelude(source)

    def mutant(
        self, kind: Literal["put_back", "silent", "throw"], at_line: int, description: str, insertions: Insertions
    ) -> Mutant:
        on, off = self._rules.guards
        active = self._edits(insertions, guard=on, one="1", mark="~")
        dormant = self._edits(insertions, guard=off, one="0", mark="")
        return Mutant(kind=kind, line=at_line, description=description, active=active, dormant=dormant)

    def _edits(self, insertions: Insertions, *, guard: str, one: str, mark: str) -> tuple[Edit, ...]:
        return tuple(
            (at, at, encoded(code.replace(GUARD, guard).replace(ONE, one).replace(MARK, mark)))
            for at, code in (*self._prelude, *insertions)
        )

    def silent(self, steps: Steps, chosen: list[Step], limit: int) -> list[Mutant]:
        """The best mutants of the chosen statements. No statement gets a second before each has its first."""
        firsts: list[Mutant] = []
        seconds: list[Mutant] = []
        for step in sorted(chosen, key=lambda step: _obscurity(steps, step)):
            if len(firsts) == limit:
                break
            breaks = [each for each in self._breaks(steps, step) if each.insertions]
            mutants = [self.mutant("silent", line(step.node), *each) for each in breaks]
            firsts += mutants[:1]
            seconds += mutants[1:]
        return [*firsts, *seconds][:limit]

    def _breaks(self, steps: Steps, step: Step) -> Iterator[_Break]:
        rules, source = self._rules, self._source
        if step.role is Role.OTHER or re.match(f"{rules.placeholder}|{rules.needed}", text(step.node)):
            return
        can_be_changed = not steps.could_make_a_loop_endless(step)
        if step.role is Role.RETURN and step.value:
            yield _Break("another value returned", rules.changed_value(source, step))
            if can_be_changed and rules.may_return_nothing(step):
                yield _Break("the statement dropped", rules.dropped(source, step))
        elif can_be_changed:
            yield from self._breaks_of_flow(steps, step)

    def _breaks_of_flow(self, steps: Steps, step: Step) -> Iterator[_Break]:
        rules, source = self._rules, self._source
        match step.role:
            case Role.BRANCH:
                if step.value:
                    description, template = self._other_decision(steps, step)
                    yield _Break(description, rules.decided(source, step.value, template))
            case Role.BINDING:
                if step.value:
                    yield _Break("another value assigned", rules.changed_value(source, step))
            case Role.FOR_EACH | Role.WHILE:
                if _can_be_skipped(step):
                    yield _Break("the loop skipped", rules.dropped(source, step))
            case _:
                if _can_be_dropped(rules, steps, step):
                    yield _Break("the statement dropped", rules.dropped(source, step))

    def _other_decision(self, steps: Steps, branch: Step) -> tuple[str, tuple[str, str]]:
        """Chooses the description and the template for a branch.

        The condition is negated, unless that leads to a throw or to the use of a null. Any test would notice those.
        """
        never = ("the condition never true", self._rules.never)
        always = ("the condition always true", self._rules.always)
        condition = one_line(branch.value).strip("()")
        if _throws_if_taken(steps, branch):
            return never
        if _has_a_throw_nearby(steps, branch) or _IS_NULL.fullmatch(condition):
            return always
        if _IS_NOT_NULL.fullmatch(condition):
            return never
        return "the condition negated", self._rules.negated


def _throws_if_taken(steps: Steps, branch: Step) -> bool:
    taken = field(branch.node, "consequence")
    if taken is None:
        return False
    throws = [step.node for step in steps.inside(branch) if step.role is Role.THROW]
    return any(taken.start_byte <= throw.start_byte < taken.end_byte for throw in throws)


def _has_a_throw_nearby(steps: Steps, branch: Step) -> bool:
    """Whether a throw is in any arm of the branch, or is the statement after it."""
    next_node = branch.node.next_named_sibling
    following = [step for step in steps.working if step.node == next_node]
    return any(step.role is Role.THROW for step in (*steps.inside(branch), *following))


def _obscurity(steps: Steps, step: Step) -> int:
    around = steps.around(step)
    if step.role is Role.BINDING:  # the declaration that holds a binding does not hide it
        around = [each for each in around if each.role is not Role.OTHER]
    return 2 * len(around) + _OBSCURITY.get(step.role, _OBSCURITY_OF_OTHERS)


def _can_be_skipped(loop: Step) -> bool:
    """Whether the code still builds with a guard before the loop.

    Nothing may come between a loop and its label, and nothing need follow a loop that has no condition.
    """
    is_endless = loop.role is Role.WHILE and text(loop.value).strip("();").lower() in ("", "true", "1")
    return not is_endless and kind(loop.node.parent) != "labeled_statement"


def _can_be_dropped(rules: Rules, steps: Steps, step: Step) -> bool:
    """Whether the code still builds without the statement.

    A compiler that checks paths does without an exit only in a branch with no `else`, where code goes on anyway.
    """
    if step.role not in EXITS or not rules.checks_paths:
        return True
    around = steps.around(step)
    return bool(around) and around[0].role is Role.BRANCH and field(around[0].node, "alternative") is None


def holds_an_opaque_local(rules: Rules, step: Step) -> bool:
    """Whether the statement names the result of a call. That may be an object with no other value of its type."""
    value = unwrapped(step.value, "await", "await_expression", "expression_list")
    is_local = re.fullmatch(r"[\w$, ]+", text(step.target)) is not None
    return step.role is Role.BINDING and is_local and kind(value) in rules.calls
