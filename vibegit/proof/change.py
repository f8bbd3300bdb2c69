"""Splits the work into product and verifier files, and builds the trees that combine the two.

                       the base's verifier files    the result's verifier files
the base's product     baseline                     control
the result's product   original                     result
"""

import posixpath
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from vibegit.git.objects import Item
from vibegit.model.proof import Terms
from vibegit.proof.scratch import ScratchRepository
from vibegit.proof.sides import Sides
from vibegit.toolchains import paths
from vibegit.toolchains.mixed import Mixed

READ_LIMIT = 4 << 20  # bytes of a file that is parsed


class FileChange(NamedTuple):
    path: str
    before: Item | None
    after: Item | None


class Change:
    """The difference between two trees. Reports are on neither side: every tree here has the base's."""

    def __init__(
        self, scratch: ScratchRepository, base: str, given: str, terms: Terms, observed: Collection[str] = ()
    ) -> None:
        self._scratch, self.objects = scratch, scratch.objects
        self.base, self.given, self.terms = base, given, terms
        self.sides = Sides(scratch.project(base), scratch.project(given), terms, observed)
        self.product: list[FileChange] = []
        self.verifier: list[FileChange] = []
        self.with_new_inline_tests: set[str] = set()  # files with tests that cannot exist without the new product
        reports: dict[str, Item | None] = {}
        for file in map(FileChange._make, self.objects.changes(base, given)):
            if self.sides.is_report(file.path):
                reports[file.path] = file.before
            else:
                self._sort(file)
        self.result = self.objects.edit(given, reports)

    def knowing(self, observed: Collection[str]) -> Change:
        """The same change, given that the runners took tests or settings from these files."""
        if not any(file.path in observed for file in self.product):
            return self
        return Change(self._scratch, self.base, self.given, self.terms, observed)

    @property
    def paths(self) -> set[str]:
        return {file.path for file in (*self.product, *self.verifier)}

    @cached_property
    def control(self) -> str:
        return self._with(self.base, self.verifier) if self.product else self.result

    @cached_property
    def original(self) -> str:
        return self._with(self.baseline, self.product) if self.verifier else self.result

    @cached_property
    def baseline(self) -> str:
        """The base, with any script of the command that the work brought, since no old test runs without it."""
        return self._with(self.base, self._brought_scripts)

    @cached_property
    def base_has_tests(self) -> bool:
        """False if all that the work does to the verifier is to bring its script, or the project's first tests."""
        if any(file.before for file in self.verifier):
            return True
        added = [file.path for file in self.verifier if file not in self._brought_scripts]
        if self._brought_scripts:
            return any(map(self.sides.steers_the_run, added))
        if not any(map(self.sides.is_test, added)):
            return True
        likeliest_first = sorted(self._scratch.project(self.base).paths, key=lambda path: "test" not in path)
        return any(map(self._may_hold_tests, likeliest_first))

    def read(self, item: Item | None) -> bytes | None:
        """A file's content, which is empty if it is absent. None for a link, a submodule or a huge file."""
        if item is None:
            return b""
        if not item.is_file or self.objects.size(item.id) > READ_LIMIT:
            return None
        return self.objects.read(item.id)

    def _with(self, tree: str, files: Iterable[FileChange]) -> str:
        return self.objects.edit(tree, {file.path: file.after for file in files})

    @cached_property
    def _brought_scripts(self) -> list[FileChange]:
        """New files that the command, as the base has it, asks for by name."""
        words = (word for command in self.sides.base_scripts.commands for word in command)
        asked_for = {posixpath.normpath(word.partition("::")[0]) for word in words} | self.sides.scripts.named
        return [file for file in self.verifier if not file.before and file.path in asked_for]

    def _may_hold_tests(self, path: str) -> bool:
        has_inline_tests = paths.is_source(path) and self.sides.mixed(path) is not None
        return has_inline_tests or self.sides.is_test(path) or self.sides.is_script(path)

    def _sort(self, file: FileChange) -> None:
        is_submodule = any(item and item.is_submodule for item in (file.before, file.after))
        if self.sides.is_verifier(file.path) or (is_submodule and self.sides.is_verifier(f"{file.path}/")):
            self.verifier.append(file)
            return
        mixed = self.sides.mixed(file.path)
        old, new = (self.read(file.before), self.read(file.after)) if mixed else (None, None)
        if mixed is None or old is None or new is None:
            self.product.append(file)
            return
        try:
            self._sort_parts(file, mixed, old, new)
        except ValueError, SyntaxError, RecursionError:
            side = self.product if paths.is_source(file.path) else self.verifier
            side.append(file)

    def _sort_parts(self, file: FileChange, mixed: Mixed, old: bytes, new: bytes) -> None:
        (old_product, old_tests), (new_product, new_tests) = mixed.parts(old), mixed.parts(new)
        if old_tests == new_tests:
            self.product.append(file)
            return
        if old_product == new_product:
            self.verifier.append(file)
            return
        # Both parts changed, so each side gets a file that neither commit has.
        control, original = mixed.join(old, new), mixed.join(new, old)
        control_tests, is_source = mixed.parts(control)[1], paths.is_source(file.path)
        if control_tests == old_tests or (is_source and not file.before):
            self.product.append(file)
        else:
            self.verifier.append(self._replaced(file, control))
            self.product.append(file if is_source and not file.after else self._replaced(file, original))
        if is_source and file.after and (not file.before or control_tests != new_tests):
            self.with_new_inline_tests.add(file.path)

    def _replaced(self, file: FileChange, content: bytes) -> FileChange:
        mode = (file.after or file.before or Item("")).mode
        return file._replace(after=Item(self.objects.write("blob", content), mode))
