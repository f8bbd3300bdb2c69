"""The tests inside a Rust source file: each item under `#[cfg(test)]` or `#[test]`, and the examples in its docs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from vibegit.toolchains.edits import spliced

_RUST = Language(tree_sitter_rust.language())
_FOR_TESTS = re.compile(rb"#\[(?:cfg\((?:all\((?:[^()]*,)?)?test[,)]|(?:\w+::)?test[\](])")


class _Module(NamedTuple):
    path: bytes
    end: int
    tests: list[tuple[int, int]]


class _Doc(NamedTuple):
    start: int
    comments: list[Node]

    @property
    def text(self) -> bytes:
        return b"".join((each.text or b"").rstrip() + b"\n" for each in self.comments)

    @property
    def examples(self) -> list[list[bytes]]:
        return [block.split() for block in self.text.split(b"```")[1::2]]


class InlineTests:
    def parts(self, data: bytes) -> tuple[object, object]:
        bare = _with_tests(data, {})
        comments = (each for doc in _docs(bare).values() for each in doc.comments)
        product = spliced(bare, [(each.start_byte, each.end_byte, b"") for each in comments])
        examples = {name: doc.examples for name, doc in _docs(bare).items() if doc.examples}
        return product.split(), (_tests(data), examples)

    def join(self, product: bytes, tests: bytes) -> bytes:
        wanted, edits = _docs(tests), []
        for name, doc in _docs(product).items():
            if name in wanted and wanted[name].examples != doc.examples:
                edits += [(doc.start, doc.start, wanted[name].text)]
                edits += [(each.start_byte, each.end_byte, b"") for each in doc.comments]
        return _with_tests(spliced(product, edits), _tests(tests))


def _with_tests(data: bytes, wanted: dict[bytes, bytes]) -> bytes:
    edits = []
    for module in _parse(data):
        edits += [(start, end, b"") for start, end in module.tests]
        if module.path in wanted:
            edits.append((module.end, module.end, b"\n" + wanted.pop(module.path) + b"\n"))
    return spliced(data, edits)


def _docs(data: bytes) -> dict[bytes, _Doc]:
    return dict(_documented(Parser(_RUST).parse(data).root_node, b""))


def _documented(body: Node, path: bytes) -> Iterator[tuple[bytes, _Doc]]:
    """The `//!` lines of a file or module, and the `///` lines of each item in it."""
    inner = [each for each in body.named_children if (each.text or b"").startswith(b"//!")]
    yield path + b"!", _Doc(inner[0].start_byte if inner else body.start_byte + 1 if path else 0, inner)
    comments: list[Node] = []
    for item in body.named_children:
        if item.type.endswith(("attribute_item", "comment")):
            comments += [item] if (item.text or b"").startswith(b"///") else []
            continue
        fields = filter(
            None, map(item.child_by_field_name, ("name",) if item.type != "impl_item" else ("trait", "type"))
        )
        name = b" ".join((path, item.type.encode(), *(each.text or b"" for each in fields)))
        yield name, _Doc((comments[0] if comments else item).start_byte, comments)
        if (block := item.child_by_field_name("body")) and block.type == "declaration_list":
            yield from _documented(block, name)
        comments = []


def _tests(data: bytes) -> dict[bytes, bytes]:
    modules = (module for module in _parse(data) if module.tests)
    return {module.path: b"\n\n".join(data[start:end] for start, end in module.tests) for module in modules}


def _parse(data: bytes) -> list[_Module]:
    return list(_modules(Parser(_RUST).parse(data).root_node, b"", len(data)))


def _modules(body: Node, path: bytes, end: int) -> Iterator[_Module]:
    tests, leading = [], []
    for item in body.named_children:
        if item.type == "attribute_item" or (
            item.type.endswith("comment") and not (item.text or b"").startswith(b"//!")
        ):
            leading.append(item)
            continue
        if any(_FOR_TESTS.match(b"".join((each.text or b"").split())) for each in leading):
            tests.append((leading[0].start_byte, item.end_byte))
        elif item.type == "mod_item" and (inner := item.child_by_field_name("body")):
            name = item.child_by_field_name("name")
            yield from _modules(inner, b"%s::%s" % (path, name.text if name else b""), inner.end_byte - 1)
        leading = []
    yield _Module(path, end, tests)
