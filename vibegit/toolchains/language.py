"""What the proof asks of a programming language."""

from typing import Literal, NamedTuple, Protocol

from vibegit.toolchains.edits import Edit
from vibegit.toolchains.mixed import Mixed


class Unparsable(Exception):
    """The grammar cannot read the changed part of a file."""


class Mutant(NamedTuple):
    """One way to break code on purpose. Its edits apply to the new version of the file.

    The original text stays in the file, behind a guard. The `dormant` edits add the same text as the `active` ones,
    with the guard turned the other way, so they change no behaviour: they build exactly if the active ones do.
    Edits of several mutants can be combined where they do not overlap. Equal edits then count once.
    """

    kind: Literal["put_back", "silent", "throw"]
    line: int
    description: str  # fits "no test fails with …": "the condition negated"
    active: tuple[Edit, ...]
    dormant: tuple[Edit, ...]


class Function(NamedTuple):
    """A function whose logic is new or changed. Its mutants are in the order in which to try them."""

    name: str  # with what encloses it: Cart.total
    line: int
    is_new: bool
    is_stub: bool  # it has nothing to mutate, so its only mutant is a throw
    mutants: tuple[Mutant, ...]


class SourceChange(NamedTuple):
    """How the logic of one product file changed."""

    changes_logic: bool = False
    functions: tuple[Function, ...] = ()
    changes_logic_outside: bool = False  # beyond the bodies of functions that the new version has
    mutants_outside: tuple[Mutant, ...] = ()


class TestFileChange(NamedTuple):
    """How a change to one test file could reach the tests of other files."""

    runs_more_on_loading: bool = False
    changed_helpers: frozenset[str] = frozenset()  # names of what was there before, and is no test


class Language(Protocol):
    """Reads source files. An absent file is given as empty. The path says which dialect a file is in."""

    def compare(self, path: str, before: bytes, after: bytes) -> SourceChange:
        """Compares two versions of a product file. Raises Unparsable."""

    def compare_tests(self, path: str, before: bytes, after: bytes) -> TestFileChange:
        """Compares two versions of a test file. Raises Unparsable."""

    def suspicious(self, path: str, source: bytes) -> set[str]:
        """What the code does that a product has no reason to, each fit to follow "it now …"."""

    def exits_on_loading(self, path: str, source: bytes) -> bool:
        """Whether importing the file can end the process with exit code 0."""

    def inline_tests(self, *, doctests: bool) -> Mixed | None:
        """How to part the tests inside a product file from its code. `doctests`: the runner collects examples."""
