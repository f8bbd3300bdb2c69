"""The tests inside a Rust source file: each item under `#[cfg(test)]` or `#[test]`, and the examples in its docs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from vibegit.toolchains.edits import Edit, spliced
from vibegit.toolchains.languages.shared.syntax import Grammar, Source, encoded, field, one_line, text

GRAMMAR = Grammar("tree_sitter_rust")
_FOR_TESTS = re.compile(r"#\[(?:cfg\((?:all\((?:[^()]*,)?)?test[,)]|(?:\w+::)*(?:test|rstest|test_case|bench)[\](])")
_LEADING = ("attribute_item", "line_comment", "block_comment")
_SPACES_COUNT = ("string_literal", "raw_string_literal", "char_literal", "line_comment")


def leading(item: Node) -> list[Node]:
    """The attributes and comments that stand before an item, and belong to it."""
    found: list[Node] = []
    before = item.prev_named_sibling
    while before and before.type in _LEADING and not text(before).startswith(("//!", "/*!")):
        found.insert(0, before)
        before = before.prev_named_sibling
    return found


def is_test_item(node: Node) -> bool:
    """Whether the node is an item that only tests have, or an attribute of one."""
    while node.type in _LEADING and node.next_named_sibling:
        node = node.next_named_sibling
    return any(_FOR_TESTS.match("".join(text(each).split())) for each in leading(node))


class _Container(NamedTuple):
    """A file, a module or an `impl`."""

    path: str
    body: Node
    start: int
    end: int

    @property
    def items(self) -> list[Node]:
        return [each for each in self.body.named_children if each.type not in _LEADING]

    @property
    def tests(self) -> list[tuple[int, int]]:
        return [(leading(item)[0].start_byte, item.end_byte) for item in self.items if is_test_item(item)]


class _Doc(NamedTuple):
    """The doc comments of one item."""

    comments: list[Node]
    vacant_place: int  # where they would go, if there are none

    @property
    def start(self) -> int:
        return self.comments[0].start_byte if self.comments else self.vacant_place

    @property
    def lines(self) -> str:
        return "".join(text(each).rstrip() + "\n" for each in self.comments)

    @property
    def examples(self) -> list[list[str]]:
        """The lines of each code block, without their comment marks and indentation."""
        prose = "\n".join(text(each)[len("///") :].strip() for each in self.comments)
        return [block.splitlines() for block in prose.split("```")[1::2]]

    @property
    def removal(self) -> list[Edit]:
        return [(each.start_byte, each.end_byte, b"") for each in self.comments]


class InlineTests:
    def parts(self, data: bytes) -> tuple[object, object]:
        without_tests = _with_tests(data, {})
        docs = _docs(without_tests)
        product = spliced(without_tests, [edit for doc in docs.values() for edit in doc.removal])
        examples = {name: doc.examples for name, doc in docs.items() if doc.examples}
        return _without_layout(product), (_tests(data), examples)

    def join(self, product: bytes, tests: bytes) -> bytes:
        wanted = _docs(tests)
        edits = []
        for name, doc in _docs(product).items():
            if name in wanted and wanted[name].examples != doc.examples:
                edits += [(doc.start, doc.start, encoded(wanted[name].lines)), *doc.removal]
        return _with_tests(spliced(product, edits), _tests(tests))


def _without_layout(data: bytes) -> tuple[list[bytes], list[str]]:
    """The code's words, and the text of its literals and comments, in which spaces and line ends have a meaning."""
    exact = Source(GRAMMAR, "", data).find(_SPACES_COUNT)
    return data.split(), [text(node).replace("\r\n", "\n").rstrip() for node in exact]


def _containers(data: bytes) -> list[_Container]:
    """The file, and every module and `impl` in it that is not for tests."""
    root = Source(GRAMMAR, "", data).root
    found = [_Container(path="", body=root, start=root.start_byte, end=len(data))]
    for container in found:
        for path, item in _named_items(container):
            body = field(item, "body")
            if body and body.type == "declaration_list":
                found.append(_Container(path=path, body=body, start=body.start_byte + 1, end=body.end_byte - 1))
    return found


def _named_items(container: _Container) -> Iterator[tuple[str, Node]]:
    """The items that are not for tests, each under a name that no other has."""
    taken = set()
    for item in container.items:
        if is_test_item(item):
            continue
        path = f"{container.path} {item.type} {_item_name(item)}"
        while path in taken and item.type in ("impl_item", "mod_item", "function_item"):
            path += " again"
        taken.add(path)
        yield path, item


def _item_name(item: Node) -> str:
    if item.type == "impl_item":
        return f"{one_line(field(item, 'trait'))} {one_line(field(item, 'type'))}"
    return one_line(field(item, "name"))


def _tests(data: bytes) -> dict[str, bytes]:
    texts = {each.path: [data[start:end] for start, end in each.tests] for each in _containers(data)}
    return {path: b"\n\n".join(items) for path, items in texts.items() if items}


def _with_tests(data: bytes, wanted: dict[str, bytes]) -> bytes:
    edits = []
    for container in _containers(data):
        edits += [(start, end, b"") for start, end in container.tests]
        if container.path in wanted:
            edits.append((container.end, container.end, b"\n" + wanted[container.path] + b"\n"))
    return spliced(data, edits)


def _docs(data: bytes) -> dict[str, _Doc]:
    """The `//!` lines of the file and of each module, and the `///` lines of each item."""
    docs = {}
    for container in _containers(data):
        inner = [each for each in container.body.named_children if text(each).startswith("//!")]
        docs[container.path + "!"] = _Doc(comments=inner, vacant_place=container.start)
        for path, item in _named_items(container):
            outer = [each for each in leading(item) if text(each).startswith("///")]
            docs[path] = _Doc(comments=outer, vacant_place=item.start_byte)
    return docs
