"""TypeScript: JavaScript, with types that are erased."""

from tree_sitter import Node

from vibegit.toolchains.language import Language
from vibegit.toolchains.languages.javascript.grammar import TSX, TYPESCRIPT
from vibegit.toolchains.languages.javascript.rules import JavaScript
from vibegit.toolchains.languages.shared.language import SyntaxLanguage
from vibegit.toolchains.languages.shared.syntax import Grammar, field, has_child, kind, kinds

_PARAMETERS = kinds("required_parameter optional_parameter")
_OPERATIONS = kinds("ternary_expression unary_expression")
_ERASED_WITH_KEYWORD = {
    "import_statement": ("type",),
    "import_specifier": ("type",),
    "export_statement": ("type",),
    "export_specifier": ("type",),
    "public_field_definition": ("declare", "abstract"),
}
_ERASED_EXCEPT_IN = {
    "accessibility_modifier": _PARAMETERS,  # there it declares a member, and assigns it
    "readonly": _PARAMETERS,
    "?": _OPERATIONS,
    "!": _OPERATIONS,
    "type_identifier": JavaScript.scopes,
}


class TypeScript(JavaScript):
    grammar = TYPESCRIPT
    inert_suffixes = (".d.ts", ".d.mts", ".d.cts")

    inert = JavaScript.inert | kinds(
        """type_annotation asserts_annotation type_predicate_annotation type_arguments type_parameters generic_type
        nested_type_identifier type_query interface_declaration type_alias_declaration ambient_declaration
        function_signature method_signature abstract_method_signature index_signature implements_clause
        override_modifier abstract"""
    )
    casts = kinds("as_expression satisfies_expression non_null_expression")
    transparent = JavaScript.transparent | {"type_assertion"}
    synonyms = {"abstract_class_declaration": "class_declaration", "optional_parameter": "required_parameter"}
    erases_types = True

    def grammar_for(self, path: str) -> Grammar:
        return TSX if path.endswith(".tsx") else self.grammar

    def is_inert(self, node: Node) -> bool:
        node_kind = node.type
        if node_kind == "export_statement" and (declaration := field(node, "declaration")):
            return self.is_inert(declaration)
        if node_kind in _ERASED_WITH_KEYWORD:
            return any(has_child(node, keyword) for keyword in _ERASED_WITH_KEYWORD[node_kind])
        if node_kind in _ERASED_EXCEPT_IN:
            return kind(node.parent) not in _ERASED_EXCEPT_IN[node_kind]
        if node_kind == "class_heritage":
            return not has_child(node, "extends_clause")
        if node_kind == "required_parameter":
            return kind(field(node, "pattern")) == "this"
        return super().is_inert(node)


LANGUAGE: Language = SyntaxLanguage(TypeScript())
