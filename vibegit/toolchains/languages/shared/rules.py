"""What a language says about itself: tables of node kinds, a few questions, and templates for mutants."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from vibegit.toolchains.languages.shared.syntax import Grammar, Source, field, first_part, one_line
from vibegit.toolchains.mixed import Mixed

# In a template, these stand for what differs between a mutant and its dormant twin
GUARD = "\0guard"  # true, or false
ONE = "\0one"  # 1, or 0: for constants, which cannot branch
MARK = "\0mark"  # a character, or none
THROWN = "broken on purpose by git vibe"
Insertions = list[tuple[int, str]]  # positions and templates; empty if there is no such mutant


class Role(Enum):
    """What a statement does, which decides how it can be broken."""

    RETURN = auto()
    BRANCH = auto()
    EFFECT = auto()  # it can be left out
    BINDING = auto()  # it gives a name or a member its value, and later code may need it to have one
    FOR_EACH = auto()
    WHILE = auto()  # a loop that ends only if its body sees to that
    THROW = auto()
    JUMP = auto()
    OTHER = auto()


class Step(NamedTuple):
    """A statement. Its value is what it returns, assigns, tests, or evaluates for the effect."""

    role: Role
    node: Node
    value: Node | None = None
    target: Node | None = None


class Definition(NamedTuple):
    """A function with a body."""

    name: str
    node: Node
    body: Node
    declaration: tuple[Node, ...]  # all that is there only to declare it, such as its decorators
    source: Source


class Import(NamedTuple):
    name: str  # that it binds; empty if it binds none that is known
    origin: str


class Sign(NamedTuple):
    """Code that a product has no reason to hold: a node of one of the kinds, whose text starts with the pattern."""

    phrase: str
    kinds: frozenset[str]
    pattern: str


class Rules(ABC):
    """All that the shared algorithm knows of one language. The defaults suit a language with braces."""

    grammar: Grammar
    inert_suffixes: tuple[str, ...] = ()

    # What counts when two pieces of code are compared
    inert: frozenset[str] = frozenset()  # beyond comments
    punctuation = frozenset("(),;")  # it says nothing that the tree does not
    exact: frozenset[str] = frozenset()  # here punctuation does count, but for a trailing comma
    tuples_by_comma: frozenset[str] = frozenset()  # here a trailing comma counts too, if it is the only one
    transparent: frozenset[str] = frozenset()  # around a single child, these mean just that child
    casts: frozenset[str] = frozenset()  # these are erased, and mean their first child
    synonyms: Mapping[str, str] = {}
    unordered: frozenset[str] = frozenset()
    erases_types = False

    # Where things are
    functions: frozenset[str]
    lambdas: frozenset[str] = frozenset()  # functions with no name of their own
    scopes: frozenset[str] = frozenset()  # their names lead the names of the functions in them
    blocks: frozenset[str]  # their children are statements
    import_statements: frozenset[str]
    calls: frozenset[str]
    bindings: Mapping[str, tuple[str, str]]  # the fields of the target and of the value
    roles: Mapping[str, Role]
    expression_roles: Mapping[str, Role] = {}  # any other expression that stands as a statement is an effect
    optional_parameters: frozenset[str] = frozenset()

    # What code means, as patterns for the start of its text
    logging: str
    placeholder = r"(?!)"  # it stands where the work is yet to be done
    needed = r"(?!)"  # without it, later code fails or waits for ever
    harmless_calls: str  # they make a value, and change nothing
    exit = r"(?!)"  # it ends the process with exit code 0
    abrupt_exit = r"(?!)"  # the same, past any test runner's handlers, so it counts in every function
    main_guard = r"(?!)"  # a condition that is false while the file is imported
    run_by_loader: tuple[str, ...] = ()  # the names of functions that run without being called
    signs: tuple[Sign, ...]

    # How to write a mutant
    guards = ("1 > 0", "1 < 0")  # true and false, in a form that no compiler calls code unreachable for
    comment = "//"
    negated = (f"({GUARD}) != (", ")")
    never = (f"!({GUARD}) && (", ")")
    always = (f"({GUARD}) || (", ")")
    checks_paths = False  # the compiler refuses a path that lacks its return

    @cached_property
    def callables(self) -> frozenset[str]:
        """The kinds of all functions, named or not."""
        return self.functions | self.lambdas

    def grammar_for(self, path: str) -> Grammar:
        return self.grammar

    def is_inert(self, node: Node) -> bool:
        return node.type in self.inert or (node.is_extra and not node.is_error)

    def spelling(self, node: Node) -> str | None:
        """One spelling for all the ways to write a literal. None has the node compared by its children."""
        return None

    def children(self, node: Node) -> list[Node]:
        """The children by which a node is compared."""
        return node.children

    def is_import(self, node: Node) -> bool:
        return node.type in self.import_statements

    def name(self, node: Node) -> str:
        """What a function or a scope is called. Empty if it is anonymous."""
        return one_line(field(node, "name"))

    def declaration(self, function: Node) -> tuple[Node, ...]:
        return (function,)

    def is_abstract(self, function: Definition) -> bool:
        """Whether the function has a body only because the syntax asks for one."""
        return False

    def statements(self, block: Node) -> list[Node]:
        return [each for each in block.named_children if not self.is_inert(each)]

    def step(self, node: Node, parent_kind: str) -> Step | None:
        """The node as a statement, if it is one with a role."""
        if node.type == "expression_statement":
            inner = first_part(node) or node
            role = self.expression_roles.get(inner.type, Role.EFFECT)
        elif node.type in self.roles:
            inner, role = node, self.roles[node.type]
        else:
            return None
        if inner.type in self.bindings:
            target, value = self.bindings[inner.type]
            return Step(role, node, value=field(inner, value), target=field(inner, target))
        if role in (Role.BRANCH, Role.WHILE):
            return Step(role, node, value=field(inner, "condition"))
        if role is Role.RETURN:
            return Step(role, node, value=first_part(inner))
        return Step(role, node, value=inner)

    def may_return_nothing(self, step: Step) -> bool:
        """Whether a returned call may be there for its effect alone."""
        return False

    def inline_tests(self, *, doctests: bool) -> Mixed | None:
        return None

    def prelude(self, source: Source) -> Insertions:
        """What every mutant of the file needs, such as a helper."""
        return []

    def dropped(self, source: Source, step: Step) -> Insertions:
        return [(step.node.start_byte, f"if ({GUARD}) {{}} else ")]

    def decided(self, source: Source, condition: Node, template: tuple[str, str]) -> Insertions:
        """Has a condition come out as `negated`, `never` or `always` says."""
        opening, closing = template
        return self.wrapped(source, condition, f"({opening}", f"{closing})")

    def wrapped(self, source: Source, node: Node, opening: str, closing: str) -> Insertions:
        """Surrounds an expression. A comment repeats the lines that this splits, so that a search still finds them."""
        lines = source.whole_lines(node).splitlines()
        split_lines = dict.fromkeys([lines[0], lines[-1]])
        echo = "".join(f" {self.comment} {each}\n" for each in split_lines if len(each) < 500)
        return [(node.start_byte, opening + echo), (node.end_byte, closing)]

    @abstractmethod
    def imports(self, statement: Node) -> Iterator[Import]:
        """What an import statement brings in, other than types that are erased."""

    @abstractmethod
    def changed_value(self, source: Source, step: Step) -> Insertions:
        """Has a statement return or assign another value, of the same type where possible."""

    @abstractmethod
    def put_back(self, old: Definition, new: Definition) -> Insertions:
        """Has the old body run in place of the new."""

    @abstractmethod
    def thrown(self, function: Definition) -> Insertions:
        """Has the function fail as it starts."""

    @abstractmethod
    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        """The parts of a test file's top-level statement that run on loading, and could change other code."""

    @abstractmethod
    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        """What a test file's top-level statement defines other than tests: each name, with each piece of its code."""
