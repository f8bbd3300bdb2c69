"""Compares two versions of a product file."""

import re
from collections import Counter, defaultdict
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
        differs_outside = statements_differ or self._declarations_differ()
        return SourceChange(
            changes_logic=differs_outside or bool(differing),
            functions=tuple(sorted(filter(None, functions), key=lambda function: function.line)),
            changes_logic_outside=differs_outside,
            mutants_outside=self._mutants_outside() if statements_differ else (),
        )

    def _declarations_differ(self) -> bool:
        """Whether a function is gone, an import changed, or a name now means another definition."""
        gone = {old.node for old, new in self._pairs if old and not new}
        return bool(gone & self._before.outermost) or self._imports_differ() or self._namesakes_traded_places()

    def _are_equal(self, old: Definition | None, new: Definition | None) -> bool:
        if old is None or new is None:
            return False
        if [node.text for node in old.declaration] == [node.text for node in new.declaration]:
            return True
        return self._before.shape_of(old) == self._after.shape_of(new)

    def _imports_differ(self) -> bool:
        names = {each.name for each, _ in self._before.imports ^ self._after.imports}
        return any(self._before.needs_import(name) or self._after.needs_import(name) for name in names)

    def _namesakes_traded_places(self) -> bool:
        """Whether two definitions with one name and signature changed their order, which decides which counts."""
        kept = [(old, new) for old, new in self._pairs if old and new]
        counts = Counter(new.name for _, new in kept)
        old_places = defaultdict(list)
        for old, new in sorted(kept, key=lambda pair: pair[1].node.start_byte):
            if counts[new.name] > 1:
                old_places[new.name, self._after.signature(new)].append(old.node.start_byte)
        return any(places != sorted(places) for places in old_places.values())

    def _mutants_outside(self) -> tuple[Mutant, ...]:
        old = Steps(self._rules, self._before.source.root, self._before.left_out_of_outside)
        new = Steps(self._rules, self._after.source.root, self._after.left_out_of_outside)
        changed = [step for step in new.changed_since(old) if step.value not in self._after.left_out_of_outside]
        return tuple(self._mutator.silent(new, changed, _LIMIT + 1))

    def _function(self, old: Definition | None, new: Definition) -> Function | None:
        """Describes a new or changed function, with its mutants. None if there is nothing that a test could check."""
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
            if body_differs:
                mutants += self._put_back(old, new)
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
        if not insertions:
            return []
        return [self._mutator.mutant("put_back", line(new.node), "its old body put back", insertions)]

    @cached_property
    def _gone_names(self) -> set[str]:
        return self._before.declared_names() - self._after.declared_names()

    @cached_property
    def _called_differently(self) -> set[str]:
        """The functions that no longer take the arguments that they did."""
        names = set()
        for old, new in self._pairs:
            if old and new and text(field(old.node, "parameters")) != text(field(new.node, "parameters")):
                old_least, old_most = self._arity(old)
                new_least, new_most = self._arity(new)
                if new_least > old_least or new_most < old_most:
                    names.add(short_name(new))
        return names

    def _arity(self, function: Definition) -> tuple[int, int]:
        """The least and the most arguments that the function takes."""
        parameters = parts(field(function.node, "parameters"))
        optional = self._rules.optional_parameters
        required = [each for each in parameters if each.type not in optional and not field(each, "value")]
        return len(required), len(parameters)
