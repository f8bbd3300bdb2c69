"""The modules of a Maven build, and the classes in their test sources."""

import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners import pom
from vibegit.toolchains.runners.stand_ins.step import Step

_SUFFIXES = (".java", ".kt", ".groovy", ".scala")
_PACKAGE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*package\s+([\w.\x80-\xff]+)", re.MULTILINE)
_UNIT_TEST = re.compile(r"Test.*|.*(?:Test|Tests|TestCase)")
_INTEGRATION_TEST = re.compile(r"IT.*|.*(?:IT|ITCase)")


class Source(NamedTuple):
    path: Path
    file: str  # from the top of the checkout
    module: Path

    @property
    def is_integration_test(self) -> bool:
        """Whether it has a name that, by default, Failsafe takes and Surefire does not."""
        return bool(_INTEGRATION_TEST.fullmatch(self.path.stem)) and not _UNIT_TEST.fullmatch(self.path.stem)

    @property
    def is_named_as_test(self) -> bool:
        return self.is_integration_test or bool(_UNIT_TEST.fullmatch(self.path.stem))

    def qualified(self, class_name: str) -> str:
        """The name of one of its classes, with the package."""
        if package := _PACKAGE.search(self.path.read_bytes()):
            return f"{package[1].decode(errors='replace')}.{class_name}"
        return class_name

    def id_of(self, class_name: str, test: str) -> TestId:
        return TestId(self.file, f"{class_name.rpartition('.')[2]}.{test}")


class Reactor:
    """The modules that Maven builds together. `poms` has each one's pom, by its folder."""

    def __init__(self, step: Step, start: Path) -> None:
        self._step, self._start = step, start
        self._found: dict[tuple[str, Path], Source | None] = {}
        self.poms = {Path(at): each for at, each in pom.reactor(str(start), _read, with_profiles=True).items()}

    @cached_property
    def sources(self) -> list[Source]:
        sources = []
        for module, document in self.poms.items():
            named = pom.folder_at(document, "build/testSourceDirectory", default="src/test")
            paths = {path for folder in {named, "src/test", "src/it"} for path in (module / folder).rglob("*")}
            code = sorted(path for path in paths if path.suffix in _SUFFIXES and path.is_file())
            sources += [Source(path=path, file=self._step.relative(path), module=module) for path in code]
        return sources

    def source_of(self, class_name: str, module: Path) -> Source | None:
        if (class_name, module) not in self._found:
            self._found[class_name, module] = self._find_source(class_name, module)
        return self._found[class_name, module]

    def _find_source(self, class_name: str, module: Path) -> Source | None:
        """The file of a class's own name, or else one in its package that declares it."""
        outer = class_name.partition("$")[0]
        simple = outer.rpartition(".")[2]
        own = [source for source in self.sources if source.module == module]
        for source in own:
            if source.path.stem == simple and source.qualified(simple) == outer:
                return source
        declaration = re.compile(rb"\bclass\s+%s\b" % re.escape(simple.encode()))
        declaring = (source for source in own if declaration.search(source.path.read_bytes()))
        return next((source for source in declaring if source.qualified(simple) == outer), None)

    def module_of(self, path: Path) -> Path | None:
        return next((folder for folder in path.parents if folder in self.poms), None)

    def has_own_excludes(self) -> bool:
        """Whether any pom tells Surefire what to exclude."""
        plugins = (plugin for each in self.poms.values() for plugin in pom.plugins(each, "maven-surefire-plugin"))
        return any(plugin.find(".//excludes") is not None for plugin in plugins)

    def forget_compiling(self, broken: Iterable[Path]) -> None:
        """Has Maven compile the modules of these files anew.

        After an error, javac leaves the classes that it did compile, and Maven's next run would take all for well.
        """
        for module in set(filter(None, map(self.module_of, broken))):
            shutil.rmtree(module / "target/maven-status", ignore_errors=True)

    def selectors(self, modules: set[Path]) -> str | None:
        """What `--projects` takes for these modules. None if only a profile brings one of them."""
        always = [Path(folder) for folder in pom.reactor(str(self._start), _read, with_profiles=False)]
        if len(always) == 1 or not all(module in always and module.is_relative_to(always[0]) for module in modules):
            return None
        return ",".join(sorted(f"./{module.relative_to(always[0])}" for module in modules))

    def reports(self) -> dict[tuple[Path, Path], int]:
        """When each report was written, by its module and its path."""
        found = ((module, path) for module in self.poms for path in module.glob("*/*/TEST-*.xml"))
        return {(module, path): path.stat().st_mtime_ns for module, path in found if path.is_file()}


def _read(path: str) -> bytes | None:
    return Path(path).read_bytes() if Path(path).is_file() else None
