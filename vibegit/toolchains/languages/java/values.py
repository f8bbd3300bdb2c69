"""Writes, for a Java type, an expression that turns one value of it into another."""

import re

_EMPTY = re.compile(r"null|new [\w.]+(?:<.*>)?\(\)|[\w.]+\.(?:of|empty\w*)\(\)")

# Another value of each type, made from VALUE
_PRIMITIVES = {
    "boolean": "!(VALUE)",
    **{name: f"({name}) ((VALUE) + 1)" for name in ("byte", "short", "char", "int", "long", "float", "double")},
    "String": '"~" + (VALUE) + "~"',
}
# Another value of each type, made from `vibe`, and a value to stand in for null
_OBJECTS = {
    "Boolean": ("!vibe", "true"),
    "Integer": ("vibe + 1", "1"),
    "Long": ("vibe + 1", "1L"),
    "Double": ("vibe + 1", "1.0"),
    "String": ('"~" + vibe + "~"', '"~"'),
    "BigDecimal": ("vibe.add(java.math.BigDecimal.ONE)", "java.math.BigDecimal.ONE"),
    "BigInteger": ("vibe.add(java.math.BigInteger.ONE)", "java.math.BigInteger.ONE"),
}


def other_value(declared: str, value: str) -> str:
    """An expression of the declared type that differs from the value; empty if there is none."""
    if declared in _PRIMITIVES:
        return _PRIMITIVES[declared].replace("VALUE", value)
    present = f"java.util.Optional.<{declared}>ofNullable({value})"
    if declared in _OBJECTS:
        change, sample = _OBJECTS[declared]
        return f"{present}.map(vibe -> {change}).orElse({sample})"
    if declared.endswith("[]") and value != "null":
        return f"{present}.map(vibe -> java.util.Arrays.copyOf(vibe, vibe.length + 1)).orElse(null)"
    if container := re.fullmatch(r"(?:java\.util\.)?(List|Collection|Set|Optional|Map)<([^?]+)>", declared):
        return _other_container(container[1], container[2], value)
    if value == "null":
        return ""
    return "null"


def _other_container(name: str, item: str, value: str) -> str:
    """Adds an item if there is a sample of its type. Otherwise it takes items away."""
    is_empty = _EMPTY.fullmatch(value) is not None
    _, sample = _OBJECTS.get(item, ("", ""))
    if is_empty and not sample:
        return ""
    if name == "Map":
        return f"new java.util.HashMap<{item}>()"
    if name == "Optional" and is_empty:
        return f"java.util.Optional.<{item}>of({sample})"
    if name == "Optional":
        return f"java.util.Optional.<{item}>empty()"
    items = f"new java.util.ArrayList<{item}>({value}).stream()"
    collector = "toSet" if name == "Set" else "toList"
    collect = f"collect(java.util.stream.Collectors.{collector}())"
    if sample:
        return f"java.util.stream.Stream.concat(java.util.stream.Stream.of({sample}), {items}).{collect}"
    return f"{items}.skip(1).{collect}"
