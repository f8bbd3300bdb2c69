"""Turns a request into Surefire's patterns. In a test's name, `Outer$Inner.method[1]`, the class has no package."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.stand_ins.maven_sources import Source
from vibegit.toolchains.runners.stand_ins.step import Step


class Choice(NamedTuple):
    """A method, with all its parameters. Without one, a class with those nested in it."""

    source: Source
    class_name: str
    method: str = ""

    def holds(self, class_name: str) -> bool:
        return self.source.qualified(self.class_name).partition("$")[0] == class_name.partition("$")[0]

    def patterns(self) -> list[str]:
        path = self.source.qualified(self.class_name).replace(".", "/")
        if self.method:
            return [f"{path}#{self.method}+{self.method}[*]"]
        return [path, f"{path}$*"]


def chosen(step: Step, sources: list[Source]) -> dict[Choice, list[TestId]]:
    """The chosen tests, by what runs them."""
    by_file = {source.file: source for source in sources}
    choices = defaultdict(list)
    for test in step.chosen or ():
        if source := by_file.get(test.file):
            choices[_choice_for(source, test)].append(test)
    return dict(choices)


def _choice_for(source: Source, test: TestId) -> Choice:
    """The test's method. For a whole file, or a test that goes by a display name, it is the whole class."""
    class_name, _, name = test.name.partition(".")
    class_name = class_name or source.path.stem
    if method := re.match(r"[\w$]+(?=$|[\[({])", name):
        return Choice(source, class_name, method[0])
    return Choice(source, class_name)


def left_out(step: Step, sources: list[Source]) -> set[Choice]:
    """The known failures that are a class or a method. Surefire cannot leave out one case of a method."""
    if step.request.leave_out is None:
        return set()
    methods = defaultdict(list)
    for known in step.request.known_failures:
        if found := re.search(r"([\w$]+)(?:::|\.)([\w$]+)$", known):
            methods[found[1].partition("$")[0]].append((found[1], found[2]))
    choices = set()
    for source in sources:
        if step.is_left_out(TestId(source.file), source.qualified(source.path.stem)):
            choices.add(Choice(source, source.path.stem))
        for class_name, method in methods[source.path.stem]:
            if step.is_left_out(source.id_of(class_name, method), f"{source.qualified(class_name)}::{method}"):
                choices.add(Choice(source, class_name, method))
    return choices


def restricted(choice: Choice, own_filter: str) -> set[Choice]:
    """What the user's own `-Dtest` leaves of a choice. Its wildcards are read here; a `%regex` leaves all."""
    patterns = [pattern.strip() for pattern in own_filter.split(",")]
    wanted = [pattern for pattern in patterns if pattern and not pattern.startswith("!")]
    if not wanted or "%regex[" in own_filter:
        return {choice}
    return {part for pattern in wanted for part in _matching(choice, pattern)}


def _matching(choice: Choice, pattern: str) -> list[Choice]:
    """What one pattern, `classes#method+method`, leaves of a choice."""
    classes, _, methods = pattern.partition("#")
    if not _is_class_matched(choice, classes):
        return []
    globs = [method.partition("[")[0] for method in methods.split("+") if method]
    if not globs:
        return [choice]
    if not choice.method:
        return [choice._replace(method=glob) for glob in globs]
    if any(fnmatchcase(choice.method, glob) for glob in globs):
        return [choice]
    return []


def _is_class_matched(choice: Choice, pattern: str) -> bool:
    """Whether the pattern names the choice's class, or the class that it is nested in."""
    glob = re.sub(r"\.(?:java|class|\*)$", "", pattern).replace(".", "/").replace("**/", "*") or "*"
    name = choice.source.qualified(choice.class_name).replace(".", "/")
    outer = name.partition("$")[0]
    return fnmatchcase(f"/{name}", f"*/{glob}") or fnmatchcase(f"/{outer}", f"*/{glob}")
