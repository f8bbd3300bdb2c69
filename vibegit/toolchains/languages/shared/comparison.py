"""Compares two versions of a product file."""

import re
from collections import defaultdict
from functools import cached_property

from vibegit.toolchains.language import Function, Mutant, SourceChange
from vibegit.toolchains.languages.shared.mutants import Mutator, holds_an_opaque_local
from vibegit.toolchains.languages.shared.outline import Outline, paired, parameter_names, short_name
from vibegit.toolchains.languages.shared.rules import Definition, Rules, Step
from vibegit.toolchains.languages.shared.shapes import Shape, Union, shape
from vibegit.toolchains.languages.shared.steps import Steps
from vibegit.toolchains.languages.shared.syntax import Source, field, line, names_in, parts, text

_LIMIT = 5  # mutants of one function, before its throw


class Comparison:
    def __init__(self, rules: Rules, before: Source, after: Source) -> None:
        self._rules = rules
        self._before = Outline(rules, before)
        self._after = Outline(rules, after)
        self._mutator = Mutator(rules, after)
        self._pairs = paired(self._before, self._after)

    def change(self) -> SourceChange:
        differing = [(old, new) for old, new in self._pairs if not self._are_equal(old, new)]
        functions = [self._function(old, new) for old, new in differing if new]
        statements_differ = self._before.outside() != self._after.outside()
        lost_a_function = any(old and not new and old.node in self._before.outermost for old, new in differing)
        outside = statements_differ or lost_a_function or self._imports_differ() or self._namesakes_traded_places()
        return SourceChange(
            changes_logic=outside or bool(differing),
            functions=tuple(sorted(filter(None, functions), key=lambda function: function.line)),
            changes_logic_outside=outside,
            mutants_outside=self._mutants_outside() if statements_differ else (),
        )

    def _are_equal(self, old: Definition | None, new: Definition | None) -> bool:
        if old is None or new is None:
            return False
        if [node.text for node in old.declaration] == [node.text for node in new.declaration]:
            return True
        return self._before.shape_of(old) == self._after.shape_of(new)

    def _imports_differ(self) -> bool:
        before, after = self._before, self._after
        differing = [each.name for each, _ in before.imports ^ after.imports]
        return not all(
            outline.is_only_a_type(name) or all(each.name != name for each, _ in outline.imports)
            for name in differing
            for outline in (before, after)
        )

    def _namesakes_traded_places(self) -> bool:
        """Of two definitions with one name and signature, the place decides which counts."""
        by_name = defaultdict(list)
        for old, new in self._pairs:
            if old and new:
                by_name[new.name].append((old, new))
        places = defaultdict(list)
        for name, pairs in by_name.items():
            for old, new in pairs if len(pairs) > 1 else ():
                places[name, self._after.signature(new)].append((new.node.start_byte, old.node.start_byte))
        return any(sorted(each) != sorted(each, key=lambda place: place[1]) for each in places.values())

    def _mutants_outside(self) -> tuple[Mutant, ...]:
        old, new = (
            Steps(self._rules, each.source.root, each.left_out_of_outside) for each in (self._before, self._after)
        )
        changed = [step for step in new.changed_since(old) if step.value not in self._after.left_out_of_outside]
        return tuple(self._mutator.silent(new, changed, _LIMIT + 1))

    def _function(self, old: Definition | None, new: Definition) -> Function | None:
        """None if there is nothing that a test could check."""
        if self._rules.is_abstract(new):
            return None
        steps = Steps(self._rules, new.body, self._after.declarations)
        changed: list[Step] = []
        mutants: list[Mutant] = []
        if old:
            old_steps = Steps(self._rules, old.body, self._before.declarations)
            body_differs = self._work(self._before, old, old_steps) != self._work(self._after, new, steps)
            if not body_differs and self._before.signature(old) == self._after.signature(new):
                return None
            changed = steps.changed_since(old_steps)
            mutants += self._put_back(old, new) if body_differs else []
        mutants += self._silent(steps, changed, _LIMIT - len(mutants))
        is_empty = all(re.match(self._rules.placeholder, text(step.node)) for step in steps.working)
        throw = self._mutator.mutant("throw", line(new.node), "the function throwing", self._rules.thrown(new))
        return Function(
            name=new.name,
            line=line(new.node),
            is_new=old is None,
            is_stub=is_empty and not mutants,
            mutants=(*mutants, throw),
        )

    def _work(self, outline: Outline, function: Definition, steps: Steps) -> Shape:
        """The body's shape, without what is idle."""
        if not steps.working:
            return ()
        return shape(self._rules, function.body, Union(outline.declarations, steps.idle))

    def _silent(self, steps: Steps, changed: list[Step], limit: int) -> list[Mutant]:
        """Mutants of the changed statements; failing that, of those inside them; failing that, of any."""
        inside = dict.fromkeys(each for step in changed for each in steps.inside(step) if each.node not in steps.idle)
        transparent = [step for step in steps.working if not holds_an_opaque_local(self._rules, step)]
        for chosen in (changed, list(inside), transparent, steps.working):
            if mutants := self._mutator.silent(steps, chosen, limit):
                return mutants
        return []

    def _put_back(self, old: Definition, new: Definition) -> list[Mutant]:
        """The old body as a mutant, unless it would only fail for want of something that is gone."""
        lost_parameters = parameter_names(old) - parameter_names(new)
        gone = (self._gone_names - names_in(new.body, field(new.node, "parameters"))) | lost_parameters
        if names_in(old.body) & (gone | self._called_differently):
            return []
        insertions = self._rules.put_back(old, new)
        return (
            [self._mutator.mutant("put_back", line(new.node), "its old body put back", insertions)]
            if insertions
            else []
        )

    @cached_property
    def _gone_names(self) -> set[str]:
        return self._before.declared_names() - self._after.declared_names()

    @cached_property
    def _called_differently(self) -> set[str]:
        """The functions that no longer take the arguments that they did."""
        names = set()
        for old, new in self._pairs:
            if old and new and text(field(old.node, "parameters")) != text(field(new.node, "parameters")):
                (old_least, old_most), (new_least, new_most) = self._arity(old), self._arity(new)
                if new_least > old_least or new_most < old_most:
                    names.add(short_name(new))
        return names

    def _arity(self, function: Definition) -> tuple[int, int]:
        parameters = parts(field(function.node, "parameters"))
        optional = self._rules.optional_parameters
        required = [each for each in parameters if each.type not in optional and not field(each, "value")]
        return len(required), len(parameters)
