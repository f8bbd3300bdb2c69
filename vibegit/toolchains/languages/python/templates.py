"""The text of Python mutants."""

from tree_sitter import Node

from vibegit.toolchains.languages.python.inert import is_docstring
from vibegit.toolchains.languages.shared.rules import GUARD, Definition, Insertions
from vibegit.toolchains.languages.shared.syntax import Source, field, first_part, has_child, parts, text, walk

_SCOPES = ("function_definition", "lambda", "class_definition")

# It takes even the built-in names from their module, since the file around it may have given them other meanings.
_OTHER_VALUE = """\
def _vibe_other(on, value, depth=0):
    if not on:
        return value
    import collections.abc as abc, copy, datetime, enum, itertools, numbers, pathlib, types
    from builtins import Exception, bool, bytearray, bytes, dict, frozenset, getattr, hasattr, isinstance
    from builtins import any, len, list, next, object, set, str, tuple, type, vars, zip
    def other(inner):
        return _vibe_other(on, inner, depth + 1)
    try:
        if value is None or isinstance(value, bool):
            return not value
        if isinstance(value, enum.Enum):
            return next(member for member in type(value) if member is not value)
        if isinstance(value, numbers.Number):
            return value + 1 if value + 1 != value else type(value)(0)
        if isinstance(value, (str, bytes, bytearray)):
            mark = "~" if isinstance(value, str) else b"~"
            middle = len(value) // 2
            return mark + value[1:middle] + mark + value[middle:-1] + mark if len(value) > 1 else value + mark
        if isinstance(value, (datetime.date, datetime.timedelta)):
            return value + datetime.timedelta(days=1, seconds=3661)
        if isinstance(value, pathlib.PurePath):
            return value.parent / ("~" + value.name + "~")
        if depth > 3:
            return value
        if isinstance(value, tuple) and value:
            items = [other(item) for item in value]
            if any(item is not old for item, old in zip(items, value)):
                return value._make(items) if hasattr(value, "_make") else tuple(items)
        if isinstance(value, (list, tuple)):
            items = [other(item) for item in (*value, value[0])] if value else ["~"]
            return items if isinstance(value, list) else tuple(items)
        if isinstance(value, (set, frozenset)):
            return type(value)([other(item) for item in list(value)[1:]] if value else ["~"])
        if isinstance(value, dict):
            result = copy.copy(value)
            for key in value:
                result[key] = other(value[key])
            result["~"] = next((item for item in value.values()), "~")
            return result
        if type(value).__name__ == "frozendict":
            return type(value)(_vibe_other(on, dict(value), depth))
        if type(value).__module__ == "string.templatelib" and hasattr(value, "interpolations"):
            return type(value)("~", *value, "~")
        if isinstance(value, abc.Iterator) and not hasattr(value, "read") and not depth:
            return itertools.islice(value, 1, None)
        if hasattr(type(value), "__dataclass_fields__") or isinstance(value, types.SimpleNamespace):
            result, changed = copy.copy(value), False
            for name in getattr(value, "__dataclass_fields__", None) or list(vars(value)):
                item = other(getattr(value, name))
                changed = changed or item is not getattr(value, name)
                object.__setattr__(result, name, item)
            if changed:
                return result
    except Exception:
        pass
    return value if depth else None
"""


def prelude(source: Source) -> Insertions:
    """Defines the helper as early as the language allows."""
    for statement in parts(source.root):
        if is_docstring(statement) or statement.type == "future_import_statement":
            continue
        if indentation(source, statement):  # it follows a semicolon
            return [(statement.start_byte, "\n" + _OTHER_VALUE)]
        return [(statement.start_byte, _OTHER_VALUE)]
    return []


def indentation(source: Source, node: Node) -> str:
    """What stands before the node on its line."""
    return source.between(source.data.rfind(b"\n", 0, node.start_byte) + 1, node.start_byte).lstrip("\ufeff")


def _starts_its_line(source: Source, node: Node) -> bool:
    return not indentation(source, node).strip()


def guarded_line(source: Source, statement: Node, opening: str) -> Insertions:
    """Puts `opening` before a simple statement. One that follows a colon moves to a line of its own."""
    if _starts_its_line(source, statement):
        return [(statement.start_byte, opening)]
    if statement != first_part(statement.parent) or not statement.parent:
        return []
    return [(statement.start_byte, f"\n{_deeper(source, statement.parent)}{opening}")]


def at_start(function: Definition, lines: list[str]) -> Insertions:
    """Has the function start with these lines, after its docstring."""
    source = function.source
    statements = parts(function.body)
    if not statements:  # the grammar accepts this, though Python does not
        return []
    first, *others = statements
    if not _starts_its_line(source, first):
        indent = _deeper(source, function.body)
        return [(first.start_byte, f"\n{_indented(lines, indent)}\n{indent}")]
    indent = indentation(source, first)
    code = _indented(lines, indent)
    if not is_docstring(first):
        return [(first.start_byte - len(indent), f"{code}\n")]
    if others and not _starts_its_line(source, others[0]):
        return [(others[0].start_byte, f"\n{code}\n{indent}")]
    end_of_line = source.data.find(b"\n", first.end_byte)
    if end_of_line < 0:
        return [(len(source.data), f"\n{code}")]
    return [(end_of_line + 1, f"{code}\n")]


def _indented(lines: list[str], indent: str) -> str:
    return "\n".join(indent + line for line in lines)


def _deeper(source: Source, block: Node) -> str:
    return indentation(source, block.parent or block) + " "


def put_back(old: Definition, new: Definition) -> Insertions:
    """Runs the old body as an inner function, so that its local names and its `yield`s stay its own."""
    is_async = has_child(new.node, "async")
    if has_child(old.node, "async") != is_async:
        return []
    # A plain function can return the generator that its old body makes. No other change of kind can be bridged.
    if _yields(old) != _yields(new) and (is_async or _yields(new)):
        return []
    call = f"_vibe_old({', '.join(_parameter_names(new))})"
    keyword = "async def" if is_async else "def"
    body = ["  " + line for line in _lines(old)]
    finish = _delegation(call, is_async=is_async, is_generator=_yields(new))
    return at_start(new, [f"if {GUARD}:", f" {keyword} {call}:", *body, *finish])


def _delegation(call: str, *, is_async: bool, is_generator: bool) -> list[str]:
    """The lines with which a function hands on all that the call gives."""
    if is_async and is_generator:
        return [f" async for _vibe_item in {call}: yield _vibe_item", " return"]
    if is_async:
        return [f" return await {call}"]
    if is_generator:
        return [f" return (yield from {call})"]
    return [f" return {call}"]


def _yields(function: Definition) -> bool:
    return any(node.type == "yield" for node in walk(function.body, enter=lambda node: node.type not in _SCOPES))


def _parameter_names(function: Definition) -> list[str]:
    names = []
    for parameter in parts(field(function.node, "parameters")):
        name = next((node for node in walk(parameter) if node.type == "identifier"), None)
        if name:
            names.append(text(name))
    return names


def _lines(function: Definition) -> list[str]:
    """The body's lines. A string that spans lines stays in one piece, so that indenting them leaves it alone."""
    source, body = function.source, function.body
    strings = [node for node in walk(body, enter=lambda node: node.type != "string") if node.type == "string"]
    lines = [""]
    if _starts_its_line(source, body):
        lines = [indentation(source, body)]
    position = body.start_byte
    for start, end in [*(node.byte_range for node in strings), (body.end_byte, body.end_byte)]:
        rest_of_line, *next_lines = source.between(position, start).split("\n")
        lines[-1] += rest_of_line
        lines += next_lines
        lines[-1] += source.between(start, end)
        position = end
    return lines
