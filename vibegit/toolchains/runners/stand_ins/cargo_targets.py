"""The targets that a `cargo test` command covers, and which of them hold a file."""

import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import msgspec

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.stand_ins import rust_modules
from vibegit.toolchains.runners.stand_ins.cargo_command import CHOOSE_TARGETS, Command
from vibegit.toolchains.runners.stand_ins.options import Options
from vibegit.toolchains.runners.stand_ins.process import output_of
from vibegit.toolchains.runners.stand_ins.step import Step

DOCTEST = re.compile(r"\(doctest(?: \d+)?\)$")  # the end of a doctest's name
_DOC_EXAMPLE = re.compile(rb"```|~~~|^\s*//[/!](?: {5}| ?\t)", re.MULTILINE)
_PLURALS = {"lib": "lib", "bin": "bins", "test": "tests", "example": "examples", "bench": "benches"}


class Described(msgspec.Struct):
    """A target, as cargo's JSON has it."""

    kind: list[str]
    name: str
    src_path: str
    test: bool = False
    doctest: bool = False
    required_features: list[str] = msgspec.field(name="required-features", default=[])

    @property
    def plain_kind(self) -> str:
        return self.kind[0] if self.kind[0] in (*_PLURALS, "custom-build") else "lib"


class _Package(msgspec.Struct):
    id: str
    name: str
    version: str
    manifest_path: str
    targets: list[Described]
    features: dict[str, list[str]]


class _Metadata(msgspec.Struct):
    packages: list[_Package]
    workspace_default_members: list[str] | None = None


class Target(NamedTuple):
    """The doctests of a library count as a target of the kind `doc`."""

    kind: str
    name: str
    root: Path
    manifest: Path
    package: str  # as `--package` takes it
    has_features: bool  # its package declares some
    needs_features: bool

    @property
    def crate(self) -> str:
        return self.name.replace("-", "_")

    @property
    def flags(self) -> tuple[str, ...]:
        """What chooses it. cargo refuses the name of a target whose features are off, but passes it over in a group."""
        if self.kind in ("lib", "doc"):
            return (f"--{self.kind}",)
        return (f"--{_PLURALS[self.kind]}",) if self.needs_features else (f"--{self.kind}={self.name}",)

    def file_of(self, test: str) -> Path:
        return rust_modules.file_of(self.root, tuple(test.split("::")[:-1]))

    def has_harness(self) -> bool:
        """Whether the standard test harness runs it. Only the manifest tells."""
        declared = tomllib.loads(self.manifest.read_text("utf-8-sig")).get(self.kind, [])
        tables = [declared] if self.kind == "lib" else [table for table in declared if table.get("name") == self.name]
        return not any(table and table.get("harness") is False for table in tables)


def list_targets(step: Step, command: Command) -> list[Target] | None:
    """Every target of the packages that the command chooses. None if cargo cannot tell."""
    where = command.options.only("manifest-path", "config", "Z").words()
    query = [step.program, *command.start.words(), "metadata", "--no-deps", "--format-version=1", *where]
    printed = output_of(query, step.env)
    if printed is None:
        return None
    targets = []
    for package in _chosen_packages(msgspec.json.decode(printed, type=_Metadata), command.options):
        for described in package.targets:
            targets += [
                Target(
                    kind=kind,
                    name=described.name,
                    root=Path(described.src_path),
                    manifest=Path(package.manifest_path),
                    package=f"{package.name}@{package.version}",
                    has_features=bool(package.features),
                    needs_features=bool(described.required_features),
                )
                for kind in _kinds_to_test(described, command.options)
            ]
    return targets


def _chosen_packages(metadata: _Metadata, options: Options) -> list[_Package]:
    def is_named(package: _Package, option: str) -> bool:
        specs = options.values(option)
        return package.id in specs or any(fnmatchcase(package.name, re.split("[@:]", spec)[0]) for spec in specs)

    if options.has("workspace", "all"):
        return [package for package in metadata.packages if not is_named(package, "exclude")]
    if options.has("package"):
        return [package for package in metadata.packages if is_named(package, "package")]
    members = metadata.workspace_default_members
    return [package for package in metadata.packages if members is None or package.id in members]


def _kinds_to_test(target: Described, options: Options) -> list[str]:
    kind = target.plain_kind
    if kind not in _PLURALS:
        return []
    if options.has(*CHOOSE_TARGETS):
        in_group = options.has(_PLURALS[kind]) and kind != "test"
        is_named = any(fnmatchcase(target.name, pattern) for pattern in options.values(kind))
        is_tested = in_group or is_named or options.has("all-targets") or (options.has("tests") and target.test)
        has_doctests = options.has("doc")
    else:
        is_tested, has_doctests = target.test, target.doctest and not options.has("")
    kinds = [kind] if is_tested else []
    return [*kinds, "doc"] if kind == "lib" and has_doctests else kinds


def holders(targets: list[Target], test: TestId, checkout: Path) -> list[Target]:
    """The targets that may hold a chosen test."""
    file = checkout / test.file
    if not file.is_file():
        return []
    owners = [target for target in targets if file.is_relative_to(target.manifest.parent.resolve())]
    depth = max((len(target.manifest.parts) for target in owners), default=0)
    near = [target for target in owners if len(target.manifest.parts) == depth]
    docs = [target for target in near or targets if target.kind == "doc"]
    if DOCTEST.search(test.name):
        return docs
    programs = [target for target in targets if target.kind != "doc"]
    if test.name:
        return [target for target in programs if target.file_of(test.name).resolve() == file]
    found = [target for target in programs if _has_module_at(target, file)]
    if not found and file.suffix == ".rs":  # a `#[path]` may lead to it
        found = [target for target in near if target.kind != "doc"]
    is_documented = all(target.kind != "test" for target in found) and _DOC_EXAMPLE.search(file.read_bytes())
    return [*found, *docs] if is_documented else found


def _has_module_at(target: Target, file: Path) -> bool:
    root = target.root.resolve()
    if file == root or not file.is_relative_to(root.parent):
        return file == root
    modules = tuple(part for part in file.relative_to(root.parent).with_suffix("").parts if part != "mod")
    return rust_modules.file_of(root, modules).resolve() == file
