"""JavaScript's syntax, as the shared algorithm needs to know it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.javascript import imports, loading, templates
from vibegit.toolchains.languages.javascript.grammar import JAVASCRIPT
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
    kind,
    kinds,
    one_line,
    parts,
    text,
    unwrapped,
)
from vibegit.toolchains.languages.shared.tripwire import EQUALS, LOOKS, REACHES, RUNNER_VARIABLE, SKIPS

_WRAPPERS = kinds("parenthesized_expression as_expression satisfies_expression")
_EXPORTS = re.compile(r"^(?:module\.)?exports\b\.?|^this\.|(?<=\.)prototype\.")
_MAKES_A_VALUE = re.compile(
    r"(?:Math\.\w+|JSON\.\w+|Number|String|Boolean|parse(?:Int|Float)"
    r"|.*\.(?:map|filter|reduce|join|slice|split|replace|trim|some|every|includes|to[A-Z]\w*))$",
    re.DOTALL,
)
_FOR_CLAUSES = ("initializer", "condition", "increment")
_MODE = r"(?:process|import\.meta)\.env\.(?:NODE_ENV|MODE)"


class JavaScript(Rules):
    grammar = JAVASCRIPT

    inert = kinds("empty_statement")
    punctuation = kinds("( ) , ; { }")
    exact = kinds("array array_pattern")
    transparent = kinds(
        "parenthesized_expression formal_parameters statement_block required_parameter optional_parameter"
    )
    unordered = kinds("export_clause")

    functions = kinds("function_declaration generator_function_declaration method_definition")
    lambdas = kinds("arrow_function function_expression generator_function")
    scopes = kinds("class class_declaration abstract_class_declaration internal_module object")
    blocks = kinds("program statement_block class_body")
    import_statements = kinds("import_statement")
    calls = kinds("call_expression new_expression")
    bindings = {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "augmented_assignment_expression": ("left", "right"),
        "pair": ("key", "value"),
        "field_definition": ("property", "value"),
        "public_field_definition": ("name", "value"),
        "enum_assignment": ("name", "value"),
    }
    roles = {
        "return_statement": Role.RETURN,
        "if_statement": Role.BRANCH,
        "for_in_statement": Role.FOR_EACH,
        "for_statement": Role.WHILE,
        "while_statement": Role.WHILE,
        "do_statement": Role.WHILE,
        "throw_statement": Role.THROW,
        "break_statement": Role.JUMP,
        "continue_statement": Role.JUMP,
        "variable_declarator": Role.BINDING,
        "field_definition": Role.BINDING,
        "public_field_definition": Role.BINDING,
    }
    expression_roles = {"assignment_expression": Role.BINDING, "string": Role.OTHER, "internal_module": Role.OTHER}
    optional_parameters = kinds("assignment_pattern rest_pattern optional_parameter")

    logging = (
        r"(?:[\w#]+\.)*(?:[_#]?log|\w*[lL]ogger)\??\.(?:trace|debug|verbose|info|warn|error|fatal|log)\("
        r"|console\.(?:debug|trace)\(|debug\("
    )
    harmless_calls = (
        r"require(?:\.resolve)?|import|createRequire|String|Number|Symbol|BigInt|Array(?:\.\w+)?|JSON\.\w+|Math\.\w+"
        r"|new(?:Map|Set|Date|URL|RegExp|\w*Error|Text(?:En|De)coder|Uint8Array|Array)|Object\.(?:freeze|keys|values|entries)"
        r"|(?:path\.)?(?:join|resolve|dirname)|fileURLToPath|Buffer\.from|(?:jest|vi)\.fn|this\.(?:timeout|slow)"
        r"|.*\.(?:map|filter|join|split|trim|repeat|concat|slice)"
    )
    exit = r"process\.(?:exit|reallyExit)\(0?\)"
    main_guard = (
        r".*(?:require\.main===?module|module===?require\.main|!module\.parent|import\.meta\.main|process\.argv\[1\]).*"
    )
    signs = (
        Sign(LOOKS, kinds("string template_string"), RUNNER_VARIABLE),
        Sign(
            LOOKS,
            kinds("member_expression"),
            r"[\w.]*env\??\.(?P<shown>VIBE_\w*|VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT)$",
        ),
        Sign(
            LOOKS,
            kinds("shorthand_property_identifier_pattern"),
            r"(?:VIBE_\w*|VITEST|JEST_WORKER_ID|NODE_TEST_CONTEXT)$",
        ),
        Sign(
            LOOKS, kinds("binary_expression"), rf"""{_MODE} ?[!=]==? ?["']test["']$|["']test["'] ?[!=]==? ?{_MODE}$"""
        ),
        Sign(LOOKS, kinds("unary_expression"), r"typeof (?:jest|vi|describe|it|expect)$"),
        Sign(
            REACHES,
            kinds("member_expression"),
            r"(?:global|globalThis)\.(?:expect|it|test|describe|jest)$|expect\.extend$",
        ),
        Sign(REACHES, kinds("assignment_expression"), r"(?P<shown>assert\.\w*(?:[eE]qual|ok|throws)) ?="),
        Sign(SKIPS, kinds("member_expression"), r"(?:it|test|describe)\.(?:skip|only)$"),
        Sign(
            EQUALS,
            kinds("method_definition pair"),
            r"(?P<shown>asymmetricMatch)\b.*(?:=> ?true|\{ ?return true;? ?\})$",
        ),
    )

    negated = (f"({GUARD}) === !(", ")")

    def spelling(self, node: Node) -> str | None:
        match node.type:
            case "string":
                return '"' + without_quoting(text(node)[1:-1])
            case "number":
                return text(node).lower().replace("_", "")
            case "jsx_text":
                return re.sub(r"\s*\n\s*", " ", re.sub(r"^\s*\n\s*|\s*\n\s*$", "", text(node)))
            case "for" if node.parent and node.parent.type == "for_statement":
                # Semicolons do not count, so this keeps `for (a;;)` apart from `for (;a;)`.
                present = [name for name in _FOR_CLAUSES if text(field(node.parent, name)) not in ("", ";")]
                return " ".join(["for", *present])
        return None

    def is_import(self, node: Node) -> bool:
        if node.type in imports.DECLARATIONS:
            return all(imports.is_require(field(each, "value")) for each in parts(node))
        return super().is_import(node)

    def imports(self, statement: Node) -> Iterator[Import]:
        if statement.type in imports.DECLARATIONS:
            return imports.required(statement)
        return imports.imported(self, statement)

    def name(self, node: Node) -> str:
        own = one_line(field(node, "name"))
        binder = self._binder(node)
        if binder is None or node.type in self.functions:
            return own
        if binder.type == "export_statement":
            return own or "default"
        bound = _EXPORTS.sub("", one_line(field(binder, self.bindings[binder.type][0]))).strip("\"'")
        if not bound and not own and node.type in self.lambdas:
            return "default"
        return bound or own

    def _binder(self, node: Node) -> Node | None:
        """What gives this value a name, if anything does."""
        parent = node.parent
        while parent and parent.type in _WRAPPERS:
            parent = parent.parent
        if kind(parent) in (*self.bindings, "export_statement"):
            return parent
        return None

    def declaration(self, function: Node) -> tuple[Node, ...]:
        node = self._binder(function) or function
        if node.type.endswith("assignment_expression") and enclosing(node, self.callables):
            return (function,)  # when it is assigned is the outer function's doing
        for holder in (imports.DECLARATIONS | {"expression_statement"}, {"export_statement"}):
            if node.parent and node.parent.type in holder and len(parts(node.parent)) == 1:
                node = node.parent
        declaration = [node]
        while (before := declaration[0].prev_named_sibling) and before.type == "decorator":
            declaration.insert(0, before)
        return tuple(declaration)

    def step(self, node: Node, parent_kind: str) -> Step | None:
        is_in_a_loops_header = parent_kind == "for_statement" and node != field(node.parent, "body")
        if is_in_a_loops_header and node.type == "expression_statement":
            return None
        if _is_counting_loop(node):
            return Step(Role.FOR_EACH, node)
        if node.type == "export_statement" and field(node, "value"):
            return Step(Role.BINDING, node, value=field(node, "value"))
        if self.is_import(node) or templates.calls_super(node):
            return Step(Role.OTHER, node)
        return super().step(node, parent_kind)

    def may_return_nothing(self, step: Step) -> bool:
        if kind(step.value) == "undefined":
            return True
        call = unwrapped(step.value, "await_expression")
        declared = text(field(enclosing(step.node, self.callables), "return_type"))
        if kind(call) != "call_expression" or (declared and "void" not in declared):
            return False
        return not _MAKES_A_VALUE.match(text(field(call, "function")))

    def prelude(self, source: Source) -> Insertions:
        return templates.prelude(source, typed=self.erases_types)

    def dropped(self, source: Source, step: Step) -> Insertions:
        if step.role is Role.RETURN and step.node == step.value:
            return self.wrapped(source, step.node, f"({GUARD} ? undefined : (", "))")
        return super().dropped(source, step)

    def changed_value(self, source: Source, step: Step) -> Insertions:
        if step.value is None or imports.is_require(step.value):
            return []
        return self.wrapped(source, step.value, f"(__vibeOther({GUARD}, (", ")))")

    def put_back(self, old: Definition, new: Definition) -> Insertions:
        return templates.put_back(self, old, new)

    def thrown(self, function: Definition) -> Insertions:
        throw = f'throw new Error("{THROWN}")'
        if function.body.type == "statement_block":
            return templates.at_start(function.body, f"if ({GUARD}) {throw}")
        return self.wrapped(function.source, function.body, f"({GUARD} ? (() => {{ {throw} }})() : (", "))")

    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        return loading.run_on_loading(self, statement)

    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        return loading.helpers(self, statement)


def _is_counting_loop(node: Node) -> bool:
    if node.type != "for_statement":
        return False
    return field(node, "increment") is not None and text(field(node, "condition")) != ";"
