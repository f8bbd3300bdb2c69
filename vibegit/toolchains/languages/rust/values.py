"""Writes, for a Rust type, an expression that turns one value of it into another."""

import re

from tree_sitter import Node

from vibegit.toolchains.languages.shared.syntax import Source, enclosing, field, kind, parts, text

# Each takes the value as `v`. They use methods only, so that they need neither imports nor `std`.
_BY_NAME = {
    r"bool": "!v",
    r"[iu](?:\d+|size)": "v.wrapping_add(1)",
    r"f32|f64": "if v + 1.0 > v { v + 1.0 } else { 0.0 }",
    r"char": "if v == '~' { '-' } else { '~' }",
    r"String": "{ let mut v = v; v.pop(); v.insert(0, '~'); v.push('~'); v }",
    r"&(?:'\w+ )?str": 'if v == "~" { "" } else { "~" }',
    r"Cow<(?:'\w+, ?)?str>": "{ let mut v = v; v.to_mut().insert(0, '~'); v.to_mut().push('~'); v }",
    r"Ordering": "if v.is_eq() { 0.cmp(&1) } else { v.reverse() }",
    r"Duration": "v * 2 + core::time::Duration::from_secs(1)",
    r"PathBuf": 'v.join("~")',
}
_COLLECTIONS = ("Vec", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet")
_TYPE_DEFINITIONS = ("struct_item", "enum_item", "type_item")
_EMPTY = re.compile(r"None$|vec!\[\s*\]$|[\w:<>]+::(?:new|default)\(\)$|&\[\]$")


def name_of(type_node: Node | None) -> str:
    """A type's name without its path and its arguments."""
    return text(type_node).partition("<")[0].rpartition("::")[2].strip()


def _arguments(type_node: Node) -> list[Node]:
    return [each for each in parts(field(type_node, "type_arguments")) if each.type != "lifetime"]


def is_result_of_nothing(type_node: Node | None) -> bool:
    if type_node is None or not name_of(type_node).endswith("Result"):
        return False
    return text(type_node).endswith("fmt::Result") or [text(each) for each in _arguments(type_node)[:1]] == ["()"]


def for_simple_type(name: str) -> str:
    name = re.sub(r"^(?:\w+::)+", "", name)
    return next((code for pattern, code in _BY_NAME.items() if re.fullmatch(pattern, name)), "")


def for_constant(name: str) -> str:
    if re.fullmatch(r"&(?:'\w+ )?str", name):
        return 'if v.len() == 1 { "~~" } else { "~" }'
    if re.match(r"&(?:'\w+ )?\[[^;]*\]$", name):
        return "if let [_, rest @ ..] = v { rest } else { v }"
    return for_simple_type(name) if re.fullmatch(r"bool|char|[fiu]\w+", name) else ""


def other_value(source: Source, type_node: Node, written: str = "", depth: int = 0) -> str:
    """Empty if there is no way, or if the way would leave the value as it is `written`."""
    name = name_of(type_node)
    if simple := for_simple_type(text(type_node)):
        return simple
    if depth > 3:
        return ""
    if type_node.type == "tuple_type":
        return _other_members(source, dict(enumerate(parts(type_node))), depth)
    if _arguments(type_node) and (name in (*_COLLECTIONS, "Option") or name.endswith("Result")):
        return _other_container(source, type_node, written, depth)
    if re.match(r"&(?:'\w+ )?\[[^;]*\]$", text(type_node)):
        return "" if _EMPTY.match(written) else "v.get(1..).unwrap_or(v)"
    return _other_of_own_type(source, type_node, written, depth)


def _other_container(source: Source, type_node: Node, written: str, depth: int) -> str:
    name, item = name_of(type_node), _arguments(type_node)[0]
    other_item = other_value(source, item, depth=depth + 1)
    is_simple = bool(for_simple_type(text(item))) and name_of(item) != "Ordering"
    has_default = is_simple or name_of(item) in (*_COLLECTIONS, "Option", "()")
    if name.endswith("Result"):
        if written.startswith("Err("):
            return "v.or(Ok(Default::default()))" if has_default else ""
        inner = other_value(source, item, written.removeprefix("Ok(").removesuffix(")"), depth + 1)
        return f"v.map(|v| {inner})" if inner else ""
    if _EMPTY.match(written) and not (has_default and name in ("Option", "Vec")):
        return ""
    if name == "Option":
        some = f"Some({other_item})" if other_item else "None"
        return f"match v {{ Some(v) => {some}, None => {'Some(Default::default())' if has_default else 'None'} }}"
    if name == "Vec" and has_default and other_item:
        return f"v.into_iter().chain(Some(Default::default())).map(|v| {other_item}).collect()"
    return "v.into_iter().skip(1).collect()"


def _other_members(source: Source, members: dict[int, Node] | dict[str, Node], depth: int) -> str:
    others = {name: other_value(source, member, depth=depth + 1) for name, member in members.items()}
    changes = "".join(f"v.{name} = {{ let v = v.{name}; {code} }}; " for name, code in others.items() if code)
    return f"{{ let mut v = v; {changes}v }}" if changes else ""


def _other_of_own_type(source: Source, type_node: Node, written: str, depth: int) -> str:
    """For a struct, an enum or an alias that the file defines."""
    path = name = name_of(type_node)
    if name == "Self":
        name = name_of(field(enclosing(type_node, ["impl_item"]), "type"))
    if kind(field(type_node, "type") or type_node) != "type_identifier" or type_node.type == "reference_type":
        return ""
    definitions = [each for each in source.find(_TYPE_DEFINITIONS) if text(field(each, "name")) == name]
    if len(definitions) != 1:
        return ""
    if aliased := field(definitions[0], "type"):
        return other_value(source, aliased, written, depth + 1)
    return _other_of_definition(source, definitions[0], path, depth)


def _other_of_definition(source: Source, definition: Node, path: str, depth: int) -> str:
    body = field(definition, "body")
    if body is None:
        return ""
    if body.type == "enum_variant_list":
        plain = [
            text(field(each, "name")) for each in parts(body) if each.type == "enum_variant" and not field(each, "body")
        ]
        if len(plain) < 2 or depth:
            return ""
        return f"if let {path}::{plain[0]} = v {{ {path}::{plain[1]} }} else {{ {path}::{plain[0]} }}"
    if body.type == "ordered_field_declaration_list":
        return _other_members(source, dict(enumerate(body.children_by_field_name("type"))), depth)
    members = {text(field(each, "name")): member for each in parts(body) if (member := field(each, "type"))}
    return _other_members(source, members, depth)
