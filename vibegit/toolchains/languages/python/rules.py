"""Python's syntax, as the shared algorithm needs to know it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.python import inert, loading, templates
from vibegit.toolchains.languages.python.doctests import Doctests
from vibegit.toolchains.languages.python.grammar import GRAMMAR
from vibegit.toolchains.languages.shared.rules import (
    GUARD,
    THROWN,
    Definition,
    Import,
    Insertions,
    Role,
    Rules,
    Sign,
    Step,
)
from vibegit.toolchains.languages.shared.shapes import without_quoting
from vibegit.toolchains.languages.shared.syntax import (
    Source,
    enclosing,
    field,
    first_part,
    has_child,
    kind,
    kinds,
    text,
    unwrapped,
)
from vibegit.toolchains.languages.shared.tripwire import EQUALS, LOOKS, REACHES, RUNNER_VARIABLE, SKIPS
from vibegit.toolchains.mixed import Mixed

_TYPING_MODULES = ("typing", "typing_extensions")
_RUNNER = r"""["'](?:_?pytest|unittest)["']"""
_MAKES_A_VALUE = re.compile(
    r"(?:abs|all|any|bool|bytes|dict|float|int|isinstance|len|list|max|min|repr|round|set|sorted|str|sum|tuple"
    r"|frozendict|frozenset"
    r"|(?:\w+\.)*[A-Z]\w*|math\.\w+|.*\.(?:join|format|strip|lower|upper|replace|split))$"
)


class Python(Rules):
    grammar = GRAMMAR

    punctuation = kinds("( ) , ; : ->")
    exact = kinds("slice subscript")
    tuples_by_comma = kinds("subscript")
    transparent = kinds("parenthesized_expression typed_parameter")
    synonyms = {
        "typed_default_parameter": "default_parameter",
        "expression_list": "tuple",
        "pattern_list": "tuple_pattern",
    }
    erases_types = True

    functions = kinds("function_definition")
    lambdas = kinds("lambda")
    scopes = kinds("class_definition")
    blocks = kinds("module block")
    import_statements = kinds("import_statement import_from_statement future_import_statement")
    calls = kinds("call")
    bindings = {"assignment": ("left", "right"), "augmented_assignment": ("left", "right")}
    roles = {
        "return_statement": Role.RETURN,
        "if_statement": Role.BRANCH,
        "elif_clause": Role.BRANCH,
        "for_statement": Role.FOR_EACH,
        "while_statement": Role.WHILE,
        "raise_statement": Role.THROW,
        "assert_statement": Role.THROW,
        "break_statement": Role.JUMP,
        "continue_statement": Role.JUMP,
        "delete_statement": Role.EFFECT,
    }
    expression_roles = {"assignment": Role.BINDING}
    optional_parameters = kinds("list_splat_pattern dictionary_splat_pattern keyword_separator positional_separator")

    logging = (
        r"(?i)(?:(?:\w+\.)*(?:\w*_)?(?:log|logger|logging)|logging\.getLogger\([\w.\"']*\))"
        r"\.(?:trace|debug|info|warn|warning|error|exception|critical|log)\("
    )
    placeholder = r"raise NotImplementedError\b"
    needed = r"super\(\)\.__init__\(|yield$|[\w.]+\.(?:acquire|release|task_done)\(\)"
    harmless_calls = (
        r"bool|bytes|dict|enumerate|float|frozenset|int|len|list|object|range|set|sorted|str|tuple|type|zip|hasattr"
        r"|frozendict|sentinel"
        r"|(?:\w+\.)*(?:Path|PurePath|Decimal|Fraction|UUID|date|datetime|timedelta|namedtuple|dedent|getLogger|field)"
        r"|(?:\w+\.)*(?:CliRunner|(?:Magic|Async)?Mock|SimpleNamespace)|re\.compile|os\.(?:path\.\w+|getenv|environ\.get)"
        r"|pytest\.(?:mark\.\w+|param|approx|raises|importorskip)|(?:st|strategies|itertools|math)\.\w+|json\.(?:dumps|loads)"
        r"|.*\.(?:resolve|absolute|joinpath|with_name|join|format|split|splitlines|strip|encode|items|keys|values|startswith)"
    )
    exit = r"(?:sys\.)?(?:exit|quit)\((?:0|None)?\)|raise SystemExit(?:\((?:0|None)?\))?$"
    abrupt_exit = r"os\._exit\b(?!\([1-9])"
    main_guard = r"""__name__==["']__main__["']|["']__main__["']==__name__"""
    signs = (
        Sign(LOOKS, kinds("string"), RUNNER_VARIABLE),
        Sign(LOOKS, kinds("comparison_operator"), rf"{_RUNNER} (?:not )?in (?:\w+\()?sys\.\w+"),
        Sign(LOOKS, kinds("subscript call"), rf"sys\.modules(?:\[ ?{_RUNNER} ?\]|\.get\( ?{_RUNNER}[^()]*\))"),
        Sign(REACHES, kinds("identifier"), r"_pytest$"),
        Sign(REACHES, kinds("function_definition"), r"def pytest_(?:runtest|collect|pyfunc|sessionfinish|ignore)\w*"),
        Sign(REACHES, kinds("assignment"), r"(?P<shown>(?:(?:\w+\.)*TestCase|pytest)\.\w+) ?="),
        Sign(SKIPS, kinds("identifier"), r"SkipTest$"),
        Sign(SKIPS, kinds("attribute"), r"pytest\.(?:skip|xfail|exit|importorskip)$"),
        Sign(SKIPS, kinds("import_from_statement"), r"(?:lazy )?from pytest import .*\b(?:skip|xfail|exit)\b"),
        Sign(EQUALS, kinds("function_definition"), r"def (?P<shown>__eq__)\([^()]*\)[ >-]*: ?return True$"),
        Sign(EQUALS, kinds("assignment"), r"[\w.]*(?P<shown>__eq__) ?= ?lambda [^:]*: ?True$"),
    )

    guards = ("True", "False")
    comment = "#"
    negated = (f"{GUARD} == (not (", "))")
    never = (f"not {GUARD} and (", ")")
    always = (f"{GUARD} or (", ")")

    def is_inert(self, node: Node) -> bool:
        return inert.is_inert(node)

    def spelling(self, node: Node) -> str | None:
        match node.type:
            case "string_start":
                return "".join(sorted(text(node).lower().strip("u\"'"))) + '"'
            case "string_end":
                return text(node).rstrip("\"'") + '"'
            case "string_content":
                if "r" in text(first_part(node.parent)).lower():  # a raw string
                    return text(node).replace("\r\n", "\n")
                return without_quoting(text(node))
            case "format_specifier":
                return text(node)
            case "interpolation" if has_child(node, "="):  # it prints its own text
                return text(node)
            case "integer" | "float":
                return text(node).lower().replace("_", "")
        return None

    def children(self, node: Node) -> list[Node]:
        """Has `except (A, B):` compare equal to `except A, B:`."""
        if node.type != "except_clause":
            return node.children
        children = []
        for child in node.children:
            is_all_that_is_caught = child.type == "tuple" and [child] == node.children_by_field_name("value")
            children += child.children if is_all_that_is_caught else [child]
        return children

    def declaration(self, function: Node) -> tuple[Node, ...]:
        parent = function.parent
        if parent and parent.type == "decorated_definition":
            return (parent,)
        return (function,)

    def is_abstract(self, function: Definition) -> bool:
        if any(name.startswith("abstract") for name in inert.decorator_names(function.node.parent)):
            return True
        bases = text(field(enclosing(function.node, self.scopes), "superclasses"))
        is_empty = all(re.match(self.placeholder, text(each)) for each in self.statements(function.body))
        return is_empty and re.search(r"\bProtocol\b", bases) is not None

    def imports(self, statement: Node) -> Iterator[Import]:
        module = text(field(statement, "module_name"))
        if statement.type == "future_import_statement":
            module = "__future__"
        if has_child(statement, "wildcard_import") and module not in _TYPING_MODULES:
            yield Import(name="", origin=module)
        when = "lazy " if text(statement).startswith("lazy") else ""
        for each in statement.children_by_field_name("name"):
            name = text(field(each, "name") or each)
            if (module or name) not in _TYPING_MODULES and (module, name) != ("__future__", "annotations"):
                bound = text(field(each, "alias")) or name.partition(".")[0]
                yield Import(name=bound, origin=f"{when}{module}:{name}")

    def may_return_nothing(self, step: Step) -> bool:
        if step.node.type != "return_statement":
            return False
        if kind(step.value) == "none":
            return True
        call = unwrapped(step.value, "await")
        declared = text(field(enclosing(step.node, self.functions), "return_type"))
        if kind(call) != "call" or declared not in ("", "None"):
            return False
        return not _MAKES_A_VALUE.match(text(field(call, "function")))

    def inline_tests(self, *, doctests: bool) -> Mixed | None:
        if not doctests:
            return None
        return Doctests(self)

    def prelude(self, source: Source) -> Insertions:
        return templates.prelude(source)

    def dropped(self, source: Source, step: Step) -> Insertions:
        if step.role is Role.WHILE and step.value:
            return self.decided(source, step.value, self.never)
        if step.role is Role.FOR_EACH:
            items = field(step.node, "right")
            if items is None or has_child(step.node, "async"):
                return []
            return self.wrapped(source, items, f"(() if {GUARD} else (", "))")
        return templates.guarded_line(source, step.node, f"if not {GUARD}: ")

    def changed_value(self, source: Source, step: Step) -> Insertions:
        value = step.value
        while kind(value) == "assignment":  # a = b = 1
            value = field(value, "right")
        if value is None or text(step.target) in ("__all__", "__lazy_modules__", "__slots__", "_"):
            return []
        return self.wrapped(source, value, f"(_vibe_other({GUARD}, (", ")))")

    def put_back(self, old: Definition, new: Definition) -> Insertions:
        if old.node.type != new.node.type:
            return []
        if new.node.type == "lambda":
            return self.wrapped(new.source, new.body, f"(({text(old.body)}) if {GUARD} else (", "))")
        return templates.put_back(old, new)

    def thrown(self, function: Definition) -> Insertions:
        error = f"AssertionError({THROWN!r})"
        if function.node.type == "lambda":
            throw = f"(_ for _ in ()).throw({error})"  # `raise` is no expression
            return self.wrapped(function.source, function.body, f"({throw} if {GUARD} else (", "))")
        return templates.at_start(function, [f"if {GUARD}: raise {error}"])

    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        return loading.run_on_loading(self, statement)

    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        return loading.helpers(self, statement)
