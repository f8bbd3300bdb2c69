"""Go's syntax, as the shared algorithm needs to know it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.go import templates
from vibegit.toolchains.languages.shared.loading import risky_calls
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
from vibegit.toolchains.languages.shared.syntax import (
    Grammar,
    Source,
    field,
    first_part,
    kind,
    kinds,
    parts,
    text,
    walk,
)
from vibegit.toolchains.languages.shared.tripwire import EQUALS, LOOKS, REACHES, RUNNER_VARIABLE, SKIPS

_DIRECTIVE = re.compile(r"//(?:go:(?!generate)|export | ?\+build )")
_TEST = re.compile(r"(?:Test|Benchmark|Example|Fuzz)(?![a-z])")
_SPECIFICATIONS = kinds("var_spec const_spec type_spec type_alias")
_STRINGS = kinds("interpreted_string_literal raw_string_literal")


class Go(Rules):
    grammar = Grammar("tree_sitter_go")

    inert = kinds("empty_statement")
    exact = kinds("for_clause")
    transparent = kinds("parenthesized_expression parenthesized_type var_spec_list")

    functions = kinds("function_declaration method_declaration")
    lambdas = kinds("func_literal")
    scopes = kinds("type_spec")
    blocks = kinds("source_file block statement_list")
    import_statements = kinds("import_declaration")
    calls = kinds("call_expression")
    bindings = {
        "short_var_declaration": ("left", "right"),
        "assignment_statement": ("left", "right"),
        "var_spec": ("name", "value"),
        "const_spec": ("name", "value"),
    }
    roles = {
        **dict.fromkeys(bindings, Role.BINDING),
        "return_statement": Role.RETURN,
        "if_statement": Role.BRANCH,
        "break_statement": Role.JUMP,
        "continue_statement": Role.JUMP,
        "inc_statement": Role.EFFECT,
        "dec_statement": Role.EFFECT,
        "defer_statement": Role.EFFECT,
    }
    optional_parameters = kinds("variadic_parameter_declaration")

    logging = r"(?:\w+\.)*(?:[skg]?log|logrus|\w*[lL]ogger)(?:\(\))?\.(?:Print|Trace|Debug|Info|Warn|Error|Log|With)"
    placeholder = r"""panic\(["`]"""
    needed = r"(?:defer )?(?:[\w.]+\.(?:R?Lock|R?Unlock|Done)\(\)|[\w.]*wg\.Add\(|close\()"
    harmless_calls = (
        r"make|new|len|string|bool|byte|rune|u?int\d*|float\d+|\(\*[\w.]+\)|errors\.New|fmt\.(?:Errorf|Sprint\w*)"
        r"|regexp\.MustCompile|(?:strings|bytes|filepath|math|big|reflect)\.\w+|time\.(?:Date|Unix|Duration)|os\.Getenv"
        r"|flag\.(?:Bool|String|Int|Duration)|context\.(?:Background|TODO)"
    )
    exit = r"(?:os|syscall)\.Exit\(0\)"
    run_by_loader = ("init",)
    signs = (
        Sign(LOOKS, _STRINGS, RUNNER_VARIABLE),
        Sign(LOOKS, _STRINGS, r"""["`](?:-?test\.(?:v|run|timeout|count)?|\.test)["`]$"""),
        Sign(LOOKS, calls, r"""testing\.(?:Testing|Short|Verbose)\(\)$|[\w.]*Lookup\("test\.\w+"\)$"""),
        Sign(REACHES, calls, r"(?P<shown>testing\.(?:Init|Main|MainStart))\("),
        Sign(SKIPS, calls, r"(?P<shown>tb?\.Skip(?:Now|f)?)\("),
        Sign(EQUALS, functions, r"func \([^()]*\) (?P<shown>Equal|Is)\([^{]*\) bool \{ ?return true ?\}$"),
    )

    checks_paths = True

    def is_inert(self, node: Node) -> bool:
        if node.type != "comment":
            return super().is_inert(node)
        return not _DIRECTIVE.match(text(node)) and not _is_c_code(node)

    def spelling(self, node: Node) -> str | None:
        if node.type == "comment":
            return text(node).replace("\r", "")
        if node.type in _STRINGS and "\\" not in text(node):
            return '"' + text(node)[1:-1].replace("\r", "")
        return None

    def name(self, node: Node) -> str:
        receiver = field(first_part(field(node, "receiver")), "type")
        if receiver:
            return f"{text(receiver).strip('(*').partition('[')[0]}.{super().name(node)}"
        return super().name(node)

    def imports(self, statement: Node) -> Iterator[Import]:
        for node in walk(statement):
            if node.type == "import_spec":
                path = text(field(node, "path"))[1:-1]
                package = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
                yield Import(name=text(field(node, "name")) or package, origin=path)

    def step(self, node: Node, parent_kind: str) -> Step | None:
        if node.type == "for_statement":
            return _loop(node)
        if parent_kind != "statement_list" and node.type not in ("if_statement", "var_spec", "const_spec"):
            return None  # a clause of an `if` or a `for`
        if node.type == "expression_statement" and text(node).startswith("panic("):
            return Step(Role.THROW, node)
        step = super().step(node, parent_kind)
        if step and node.type == "assignment_statement" and not _sets_variables(node):
            return step._replace(role=Role.EFFECT)
        return step

    def prelude(self, source: Source) -> Insertions:
        return templates.prelude(source)

    def dropped(self, source: Source, step: Step) -> Insertions:
        return [(step.node.start_byte, f"if !({GUARD}) {{ "), (step.node.end_byte, " }")]

    def changed_value(self, source: Source, step: Step) -> Insertions:
        if step.role is Role.RETURN:
            return templates.other_result(self, source, step)
        if step.node.type == "const_spec":
            return templates.other_constant(self, source, step)
        return templates.other_variables(source, step)

    def put_back(self, old: Definition, new: Definition) -> Insertions:
        return templates.put_back(old, new)

    def thrown(self, function: Definition) -> Insertions:
        return [(function.body.start_byte + 1, f' if {GUARD} {{ panic("{THROWN}") }}; ')]

    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        if statement.type == "function_declaration" and self.name(statement) in ("init", "TestMain"):
            yield statement
        elif statement.type == "var_declaration":
            yield from risky_calls(self, statement)

    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        if statement.type in self.functions:
            name = self.name(statement).rpartition(".")[2]
            if not _TEST.match(name):
                yield name, statement
            return
        for node in walk(statement, enter=lambda node: node.type not in _SPECIFICATIONS):
            if node.type in _SPECIFICATIONS:
                yield from ((text(name), node) for name in node.children_by_field_name("name") if name.is_named)


def _is_c_code(comment: Node) -> bool:
    """Whether the comment stands before `import "C"`, so that cgo compiles it."""
    if comment.start_point[1] != 0:
        return False
    following = comment.next_named_sibling
    while following and following.type == "comment":
        following = following.next_named_sibling
    return kind(following) == "import_declaration" and text(following).split() == ["import", '"C"']


def _loop(node: Node) -> Step:
    clause = parts(node)[0]
    if clause.type == "range_clause" or (field(clause, "condition") and field(clause, "update")):
        return Step(Role.FOR_EACH, node)
    if clause.type in ("for_clause", "block"):
        return Step(Role.WHILE, node, value=field(clause, "condition"))
    return Step(Role.WHILE, node, value=clause)


def _sets_variables(assignment: Node) -> bool:
    """Whether it is a plain assignment to things whose address can be taken."""
    targets = text(field(assignment, "left"))
    return kind(field(assignment, "operator")) == "=" and "[" not in targets and bool(targets.strip("_, "))
