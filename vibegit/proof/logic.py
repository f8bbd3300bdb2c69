"""Finds the logic that the work changed, and the ways to break it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from vibegit.git.objects import Item
from vibegit.model.patterns import Patterns
from vibegit.model.proof import Expect
from vibegit.proof.change import Change, FileChange
from vibegit.toolchains import dependencies, edits, paths, registry
from vibegit.toolchains.language import Mutant, SourceChange, Unparsable

_GARBAGE = b")]} git vibe made this file unloadable on purpose {[(\n"
_UNLOADABLE = Mutant(kind="throw", line=1, description="the file made unloadable", active=(), dormant=())


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """Something that a test can be asked to check: a function, or else what a file holds outside its functions."""

    path: str
    name: str = ""
    line: int = 1
    mutants: tuple[Mutant, ...]
    is_new: bool = False
    is_stub: bool = False

    def having(self, *kinds: Literal["put_back", "silent", "throw"]) -> list[Break]:
        return [Break(self, mutant) for mutant in self.mutants if mutant.kind in kinds]

    def __str__(self) -> str:
        return f"{self.path}:{self.line} {self.name}" if self.name else self.path


class Break(NamedTuple):
    """One mutant of one target."""

    target: Target
    mutant: Mutant


class Logic:
    """The logic of a change. A data file, a template and a file in an unknown language all count."""

    def __init__(self, change: Change) -> None:
        self._change, self._objects = change, change.objects
        self._needs_no_test = Patterns(change.terms.untested)
        self.paths: list[str] = []  # whose logic changed
        self.functions: list[Target] = []
        self.outside: list[Target] = []  # one for each file that is left, and whose logic changed outside functions
        self.unread: list[str] = []  # source in which no function could be found
        self.only_in_functions = True
        for file in change.product:
            if self._may_hold_logic(file.path):
                self._add(file._replace(after=self._objects.item(change.result, file.path)))

    @property
    def kind(self) -> Expect:
        """The kind of work that this is, going by the diff alone."""
        if self.paths:
            return "change"
        return "preserve" if self.changes_tests else "chore"

    @cached_property
    def changes_tests(self) -> bool:
        """Whether tests changed in more than their layout and comments."""
        return any(map(self._changes_tests, self._change.verifier))

    @cached_property
    def changes_dependencies(self) -> bool:
        return any(dependencies.is_dependency_file(file.path) for file in self._change.product)

    def whole_product(self) -> list[str]:
        """The product's source files. Failing those, its files that can hold logic; and failing those, any."""
        files = self._objects.files(self._change.result)
        product = [path for path, item in files.items() if item.is_file and self._change.sides.is_product(path)]
        logic = list(filter(self._may_hold_logic, product))
        return list(filter(paths.is_source, logic)) or logic or product

    def all_functions(self, path: str) -> list[Target]:
        """Every function of a product file, changed or not."""
        compared = self._compare(FileChange(path, None, self._objects.item(self._change.result, path)))
        return list(_targets(path, compared)) if compared else []

    def broken(self, breaks: Iterable[Break], *, dormant: bool = False) -> str:
        """The result's tree with these mutants in it, which must not overlap."""
        by_path: dict[str, list[Mutant]] = {}
        for target, mutant in breaks:
            by_path.setdefault(target.path, []).append(mutant)
        files = {path: self._mutated(path, mutants, dormant) for path, mutants in by_path.items()}
        return self._objects.edit(self._change.result, files)

    def _mutated(self, path: str, mutants: list[Mutant], dormant: bool) -> Item:
        item = self._objects.item(self._change.result, path)
        assert item
        if _UNLOADABLE in mutants:
            return item if dormant else Item(self._objects.write("blob", _GARBAGE), item.mode)
        chosen = dict.fromkeys(edit for each in mutants for edit in (each.dormant if dormant else each.active))
        return Item(self._objects.write("blob", edits.spliced(self._objects.read(item.id), chosen)), item.mode)

    def _changes_tests(self, file: FileChange) -> bool:
        sides = self._change.sides
        if not sides.is_test(file.path) and (sides.steers_the_run(file.path) or not paths.is_source(file.path)):
            return False
        if not sides.is_verifier(file.path):
            return True  # the tests inside a product file
        compared = self._compare(file)
        return compared is None or compared.changes_logic

    def _may_hold_logic(self, path: str) -> bool:
        if self._needs_no_test.matches(path):
            return False
        return not paths.holds_no_logic(path) and not dependencies.is_dependency_file(path)

    def _add(self, file: FileChange) -> None:
        compared = self._compare(file)
        if compared is None:
            compared = SourceChange(changes_logic=True, changes_logic_outside=True)
            if file.after and (paths.is_source(file.path) or file.after.is_submodule):
                self.unread.append(file.path)
        if not compared.changes_logic:
            return
        self.paths.append(file.path)
        self.functions += _targets(file.path, compared)
        if compared.changes_logic_outside:
            self.only_in_functions = False
            if file.after and file.after.is_file:
                self.outside.append(Target(path=file.path, mutants=(*compared.mutants_outside, _UNLOADABLE)))

    def _compare(self, file: FileChange) -> SourceChange | None:
        """None where no language can say what changed."""
        language = registry.language_of(file.path)
        if language is None:
            return None
        before, after = self._change.read(file.before), self._change.read(file.after)
        if before is None or after is None:
            return None
        try:
            return language.compare(file.path, before, after)
        except Unparsable:
            return None


def unloadable(path: str) -> Break:
    return Break(Target(path=path, mutants=(_UNLOADABLE,)), _UNLOADABLE)


def combinable(breaks: Iterable[Break]) -> tuple[list[Break], list[Break]]:
    """Those that fit into one tree, and those that must wait for another."""
    together: list[Break] = []
    waiting: list[Break] = []
    for each in breaks:
        same_file = (other.mutant for other in together if other.target.path == each.target.path)
        clashes = any(_clash(each.mutant, other) for other in same_file)
        (waiting if clashes else together).append(each)
    return together, waiting


def _clash(one: Mutant, other: Mutant) -> bool:
    return _UNLOADABLE in (one, other) or edits.overlap(one.active, other.active)


def _targets(path: str, compared: SourceChange) -> Iterator[Target]:
    for name, line, is_new, is_stub, mutants in compared.functions:
        yield Target(path=path, name=name, line=line, mutants=mutants, is_new=is_new, is_stub=is_stub)
