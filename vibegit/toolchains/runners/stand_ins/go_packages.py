"""The packages that a `go test` command covers, and the tests that their files declare."""

import re
from functools import cached_property
from pathlib import Path

import msgspec
import tree_sitter_go
from tree_sitter import Language, Node, Parser

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.stand_ins.go_command import Command
from vibegit.toolchains.runners.stand_ins.process import output_of
from vibegit.toolchains.runners.stand_ins.step import Step

_CHOOSE_FILES = ("C", "tags", "race", "msan", "asan", "mod", "modfile", "overlay", "compiler")
_TEST_NAME = re.compile(r"(Test|Fuzz|Example)(.?)")
_EXPECTED_OUTPUT = re.compile(rb"(?://|/\*)\s*(?:unordered )?output:", re.IGNORECASE)


class _Listed(msgspec.Struct, rename="pascal"):
    import_path: str
    dir: str = ""
    test_go_files: list[str] = []
    x_test_go_files: list[str] = []


class Package:
    def __init__(self, step: Step, import_path: str, folder: str, test_files: tuple[str, ...]) -> None:
        self.import_path, self.folder = import_path, folder
        self._paths = [Path(folder, name) for name in test_files]
        self.test_files = [step.relative(path) for path in self._paths]
        self.root = step.relative(Path(folder)) if folder else ""

    @cached_property
    def _declared(self) -> dict[str, str]:
        files = zip(self._paths, self.test_files, strict=True)
        return {name: file for path, file in files for name in declared_tests(path.read_bytes())}

    @property
    def has_test_main(self) -> bool:
        return "TestMain" in self._declared

    @property
    def tests(self) -> list[str]:
        """The names of the top-level tests."""
        return [name for name in self._declared if name != "TestMain"]

    def id_of(self, name: str) -> TestId:
        return TestId(self._declared.get(name.partition("/")[0], ""), name)

    def alias_of(self, name: str) -> str:
        return f"{self.import_path}::{name}"


def list_packages(step: Step, command: Command) -> list[Package] | None:
    """Asks go which packages the command covers. None if it cannot tell, as when `go.mod` is broken."""
    fields = "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles"
    flags = command.flags.only(*_CHOOSE_FILES).words()
    printed = output_of([step.program, "list", *flags, "-e", "-find", fields, *command.packages], step.env)
    if printed is None:
        return None
    listed = msgspec.json.Decoder(_Listed).decode_lines(printed)
    return [Package(step, each.import_path, each.dir, (*each.test_go_files, *each.x_test_go_files)) for each in listed]


def declared_tests(source: bytes) -> list[str]:
    """The functions that `go test` runs, `TestMain` among them."""
    root = Parser(Language(tree_sitter_go.language())).parse(source).root_node
    names = []
    for function in root.children:
        node = function.child_by_field_name("name")
        if function.type != "function_declaration" or node is None:
            continue
        name = (node.text or b"").decode(errors="replace")
        found = _TEST_NAME.match(name)
        if found and not found[2].islower() and (found[1] != "Example" or _expects_output(function)):
            names.append(name)
    return names


def _expects_output(node: Node) -> bool:
    if node.type == "comment":
        return bool(_EXPECTED_OUTPUT.match(node.text or b""))
    return any(map(_expects_output, node.children))
