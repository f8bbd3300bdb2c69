"""Sets one value in a YAML file that a person wrote, and leaves every other character where it is."""

import json
import posixpath
import re
from collections.abc import Sequence

import yaml

from vibegit.config.yaml_text import plain_key


class Name(str):
    """A key that the user chose, such as a folder. Unlike one of ours, its spelling counts."""


def with_value(text: str, keys: Sequence[str], value: str | tuple[str, ...]) -> str:
    """Sets the value at a path of keys, in a valid mapping or no text. Raises ValueError at an alias on the way."""
    written = _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"
    documents = yaml.compose_all(re.sub("[\t\xa0]", " ", text), yaml.SafeLoader)  # this parser counts characters
    node = next((each for each in documents if isinstance(each, yaml.MappingNode)), None)
    if node:
        start, end, new = _edit(text, node, keys, written)
    else:
        start = end = len(text)
        new = keys[0] + _rest(keys[1:], written, 0) + "\n"
        if text and not text.endswith("\n"):
            new = "\n" + new
    if "\r\n" in text:
        new = new.replace("\n", "\r\n")
    return text[:start] + new + text[end:]


def _edit(text: str, mapping: yaml.MappingNode, keys: Sequence[str], written: str) -> tuple[int, int, str]:
    """The span to replace, and what with."""
    column = None if mapping.flow_style else mapping.value[0][0].start_mark.column
    for key, node in mapping.value:
        if not _is_key(key.value, keys[0]):
            continue
        if node.start_mark.index < key.end_mark.index or text.startswith("&", node.start_mark.index):
            raise ValueError(f"`{key.value}` shares its value with another key")
        if isinstance(node, yaml.MappingNode) and keys[1:]:
            return _edit(text, node, keys[1:], written)
        return key.end_mark.index, _end(text, node), _rest(keys[1:], written, column)
    pair = _key(keys[0]) + _rest(keys[1:], written, column)
    if column is None:
        inside = text.index("{", mapping.start_mark.index) + 1
        return inside, inside, f"{pair}, " if mapping.value else pair
    last = _end(text, mapping)
    end = last + len(re.split(r"[\r\n]", text[last:], maxsplit=1)[0])
    return end, end, f"\n{'':{column}}{pair}"


def _is_key(written: str, key: str) -> bool:
    return (posixpath.normpath(written) if isinstance(key, Name) else plain_key(written)) == key


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_][\w./-]*", key) else json.dumps(key, ensure_ascii=False)


def _rest(keys: Sequence[str], written: str, column: int | None) -> str:
    """What follows a key that stands at this column, or within braces."""
    if not keys:
        return f": {written}"
    if column is None:
        return f": {{{_key(keys[0])}{_rest(keys[1:], written, None)}}}"
    return f":\n{'':{column + 2}}{_key(keys[0])}{_rest(keys[1:], written, column + 2)}"


def _end(text: str, node: yaml.Node) -> int:
    """Where a node's own text stops. The parser counts the comments and blank lines after a block too."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return max(_end(text, each) for each in (last if isinstance(last, tuple) else node.value))
    return len(text[: node.end_mark.index].rstrip())


def _scalar(text: str) -> str:
    """The text as a YAML value, in quotes if it is short, a number, or holds anything special."""
    plain = re.fullmatch(r"[\w./][\w ./=$-]*(?<! )", text) and not text.isdigit() and len(text) > 5
    return text if plain else json.dumps(text, ensure_ascii=False)
