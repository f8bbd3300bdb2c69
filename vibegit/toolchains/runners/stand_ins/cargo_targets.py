"""The targets that a `cargo test` command covers, and which of them hold a file."""

import re
import tomllib
from collections.abc import Iterator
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
        """Its kind, with every sort of library as `lib`."""
        if self.kind[0] in (*_PLURALS, "custom-build"):
            return self.kind[0]
        return "lib"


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
    """Something that cargo can test. The doctests of a library count as a target of the kind `doc`."""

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
    def flag(self) -> str:
        """The argument that has cargo test it."""
        if self.kind in ("lib", "doc"):
            return f"--{self.kind}"
        if self.needs_features:  # if they are off, cargo refuses its name, but passes it over in a group
            return f"--{_PLURALS[self.kind]}"
        return f"--{self.kind}={self.name}"

    def file_of(self, test: str) -> Path:
        return rust_modules.file_of(self.root, tuple(test.split("::")[:-1]))

    def has_harness(self) -> bool:
        """Whether the standard test harness runs it. Only the manifest tells."""
        manifest = tomllib.loads(self.manifest.read_text("utf-8-sig"))
        if self.kind == "lib":
            tables = [manifest.get("lib", {})]
        else:
            tables = [table for table in manifest.get(self.kind, []) if table.get("name") == self.name]
        return all(table.get("harness", True) for table in tables)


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


def _kinds_to_test(target: Described, options: Options) -> Iterator[str]:
    kind = target.plain_kind
    if kind in _PLURALS and _is_tested(target, options):
        yield kind
    if kind == "lib" and _has_doctests_run(target, options):
        yield "doc"


def _is_tested(target: Described, options: Options) -> bool:
    if not options.has(*CHOOSE_TARGETS):
        return target.test
    kind = target.plain_kind
    is_in_a_chosen_group = kind != "test" and options.has(_PLURALS[kind])
    is_named = any(fnmatchcase(target.name, pattern) for pattern in options.values(kind))
    return is_in_a_chosen_group or is_named or options.has("all-targets") or (options.has("tests") and target.test)


def _has_doctests_run(library: Described, options: Options) -> bool:
    if options.has(*CHOOSE_TARGETS):
        return options.has("doc")
    has_a_name_filter = options.has("")
    return library.doctest and not has_a_name_filter


def holders(targets: list[Target], test: TestId, checkout: Path) -> list[Target]:
    """The targets that may hold a chosen test."""
    file = checkout / test.file
    if not file.is_file():
        return []
    if DOCTEST.search(test.name):
        return _doctest_holders(targets, file)
    if test.name:
        return [target for target in _programs(targets) if target.file_of(test.name).resolve() == file]
    return _file_holders(targets, file)


def _file_holders(targets: list[Target], file: Path) -> list[Target]:
    """The targets that may hold any of a file's tests."""
    found = [target for target in _programs(targets) if _has_module_at(target, file)]
    if not found and file.suffix == ".rs":  # a `#[path]` may lead to it
        found = _programs(_of_nearest_package(targets, file))
    is_integration_test = any(target.kind == "test" for target in found)
    if not is_integration_test and _DOC_EXAMPLE.search(file.read_bytes()):
        found += _doctest_holders(targets, file)
    return found


def _doctest_holders(targets: list[Target], file: Path) -> list[Target]:
    """The doctests of the file's package. Any package may include a file that is in none."""
    candidates = _of_nearest_package(targets, file) or targets
    return [target for target in candidates if target.kind == "doc"]


def _programs(targets: list[Target]) -> list[Target]:
    return [target for target in targets if target.kind != "doc"]


def _of_nearest_package(targets: list[Target], file: Path) -> list[Target]:
    """The targets of the innermost package whose folder holds the file."""
    owners = [target for target in targets if file.is_relative_to(target.manifest.parent.resolve())]
    depth = max((len(target.manifest.parts) for target in owners), default=0)
    return [target for target in owners if len(target.manifest.parts) == depth]


def _has_module_at(target: Target, file: Path) -> bool:
    root = target.root.resolve()
    if file == root:
        return True
    if not file.is_relative_to(root.parent):
        return False
    modules = tuple(part for part in file.relative_to(root.parent).with_suffix("").parts if part != "mod")
    return rust_modules.file_of(root, modules).resolve() == file
