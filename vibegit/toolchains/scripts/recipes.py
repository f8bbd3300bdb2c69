"""The shell texts that make or just would run for some targets. They are read, since a makefile can run code."""

import posixpath
import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from vibegit.toolchains.scripts.expansion import TOP, resolve

_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.-]+)\s*(\+|\?|!|:{0,3})=\s*(.*)")
_INNERMOST = re.compile(r"\$\(([^$()]*)\)|\$\{([^${}]*)\}|\$([@<^*\w])")
_DOLLAR, _OPEN, _CLOSE = "\ue000", "\ue001", "\ue002"  # what is left for the shell, while make's own are expanded
_FOR_THE_SHELL = str.maketrans({_DOLLAR: "$", _OPEN: "(", _CLOSE: ")"})
_MOST_ROUNDS, _LONGEST = 30, 100_000


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Recipes:
    """The rules of a makefile or a justfile. Both sides of a condition count.

    `read` gives a file's text, with plain line ends. `given` are the variables that the command line sets. `files` are
    those that the rules came from, or would if they existed.
    """

    def __init__(self, read: Callable[[str], str], folder: str, given: dict[str, str]) -> None:
        self.files: list[str] = []
        self.rules: dict[str, Rule] = defaultdict(Rule)
        self._read, self._folder, self._given = read, folder, given
        self._variables: dict[str, str] = {}

    def load(self, path: str) -> None:
        if path not in self.files:
            self.files.append(path)
            self._parse(re.sub(r"\\\n\s*", " ", self._read(path)), path)

    def texts(self, targets: list[str]) -> list[str]:
        """What the targets and all that they need run. With no targets, the default one."""
        first = [name for name in self.rules if not name.startswith(".") and "%" not in name][:1]
        seen: set[str] = set()
        names = targets or self._variables.get(".DEFAULT_GOAL", "").split() or first
        return [text for name in names for text in self._texts(name, seen)]

    def _texts(self, target: str, seen: set[str]) -> Iterator[str]:
        if target in seen or len(target) > 200 or len(seen) > 500:
            return
        seen.add(target)
        for rule, stem in self._rules_for(target):
            needs = [need.replace("%", stem) for need in rule.needs]
            for need in needs:
                yield from self._texts(need, seen)
            automatic = {"@": target, "*": stem, "<": " ".join(needs[:1]), "^": " ".join(needs)}
            yield from (self._expand(line, automatic).lstrip("@-+ \t") for line in rule.lines)

    def _rules_for(self, target: str) -> Iterator[tuple[Rule, str]]:
        """Its own rule and, if that has no recipe, each pattern rule that fits, with what `%` stands for."""
        own = self.rules.get(target, Rule())
        yield own, ""
        if own.lines:
            return
        for pattern in self._patterns:
            start, _, end = pattern.partition("%")
            if target.startswith(start) and target.endswith(end):
                yield self.rules[pattern], target.removeprefix(start).removesuffix(end)

    @cached_property
    def _patterns(self) -> list[str]:
        return [name for name in self.rules if "%" in name]

    def _parse(self, text: str, path: str) -> None:
        raise NotImplementedError

    def _expand(self, text: str, automatic: dict[str, str]) -> str:
        raise NotImplementedError


class Makefile(Recipes):
    names = ("GNUmakefile", "makefile", "Makefile")

    def _parse(self, text: str, path: str) -> None:
        current: list[Rule] = []
        for line in self._take_definitions(text).splitlines():
            statement = line.partition("#")[0].strip()
            if line.startswith("\t") and current:
                for rule in current:
                    rule.lines.append(line)
            elif assignment := _ASSIGNMENT.fullmatch(statement):
                self._assign(*assignment.groups())
            elif re.match(r"[-s]?include\s", statement):
                for name in self._expand(statement, {}).split()[1:]:
                    self.load(resolve(self._folder, name))
            elif ":" in statement and not re.match(r"(?:else\s+)?ifn?(?:eq|def)\b", statement):
                current = self._add_rules(statement)

    def _take_definitions(self, text: str) -> str:
        """Sets the variables that `define` blocks give, and returns the rest of the text."""
        for name, body in re.findall(r"(?ms)^define +(\S+)[^\n]*\n(.*?)^endef", text):
            self._variables[name] = re.sub(r"(?m)^\s*[@+-]+", "", body)
        return re.sub(r"(?ms)^define .*?^endef", "", text)

    def _assign(self, name: str, operator: str, value: str) -> None:
        earlier = self._variables.get(name, "")
        value = value.replace(f"$({name})", earlier)
        if operator == "!":
            value = f"$(shell {value})"
        if earlier not in value:  # it is not known which assignment holds, so all do
            value = f"{earlier} {value}"
        self._variables[name] = value

    def _add_rules(self, statement: str) -> list[Rule]:
        heading, _, line = statement.partition(";")
        targets, _, needs = self._expand(heading, {}).partition(":")
        if assignment := _ASSIGNMENT.fullmatch(needs.strip()):
            self._assign(*assignment.groups())
            return []
        rules = [self.rules[target] for target in targets.split()]
        for rule in rules:
            rule.needs += needs.rpartition(":")[2].replace("|", " ").split()
            if line:
                rule.lines.append(line)
        return rules

    def _expand(self, text: str, automatic: dict[str, str]) -> str:
        built_in = {"MAKE": "make", "CURDIR": f"{TOP}/{self._folder}", "SHELL": "sh", "RM": "rm", "CC": "cc"}
        variables = ChainMap(automatic, self._given, self._variables, built_in)
        for _ in range(_MOST_ROUNDS):
            text = text[:_LONGEST].replace("$$", _DOLLAR)
            text = re.sub(r"(?<!\$)\(([^$()]*)\)", rf"{_OPEN}\1{_CLOSE}", text)
            text = _INNERMOST.sub(lambda match: _make_value("".join(match.groups("")), variables), text)
            if "$" not in text:
                break
        return text.translate(_FOR_THE_SHELL)


def _make_value(reference: str, variables: Mapping[str, str]) -> str:
    """What `$(reference)` expands to. A function that is not known here gives all its arguments."""
    function, _, arguments = reference.partition(" ")
    parts = arguments.split(",")
    if not arguments:
        return variables.get(reference, f"{_DOLLAR}{reference.partition(':')[0]}")
    if function == "shell":
        return f"{_DOLLAR}{_OPEN}{arguments}{_CLOSE}"
    if function == "call":
        given = {str(position): part for position, part in enumerate(parts)}
        return re.sub(
            r"\$\((\d)\)|\$(\d)", lambda match: given.get(match[1] or match[2], ""), variables.get(parts[0], "")
        )
    if function == "foreach" and len(parts) > 2:
        return " ".join(",".join(parts[2:]).replace(_DOLLAR + parts[0], value) for value in parts[1].split())
    if function in ("if", "filter", "filter-out"):
        return " ".join(parts[1:])
    return " ".join(parts)


class Justfile(Recipes):
    names = ("justfile", "Justfile", ".justfile")

    def _parse(self, text: str, path: str) -> None:
        for statement, body in re.findall(r"(?m)^(\S.*)((?:\n(?:[ \t].*)?$)*)", text):
            if alias := re.match(r"alias +(\S+) *:= *(\S+)", statement):
                self.rules[alias[1]].needs.append(alias[2])
            elif assignment := re.match(r"(?:export +)?([\w-]+) *:= *(.*)", statement):
                self._variables[assignment[1]] = "".join(re.findall(r"""["']([^"']*)["']""", assignment[2])[-1:])
            elif imported := re.match(r"""import\?? +["'](.*)["']""", statement):
                self.load(resolve(posixpath.dirname(path), imported[1]))
            elif recipe := re.match(r"@?([\w-]+)([^:]*):(?!=)([^#]*)", statement):
                self._variables |= dict(re.findall(r"""([\w-]+)=["']([^"']*)""", recipe[2]))
                rule = self.rules[recipe[1]]
                rule.needs += re.findall(r"[\w-]+", recipe[3])
                if body.lstrip().startswith("#!"):  # one script, where otherwise each line has its own shell
                    rule.lines.append(body)
                else:
                    rule.lines += body.strip().splitlines()

    def _expand(self, text: str, automatic: dict[str, str]) -> str:
        variables = {"justfile_directory()": f"{TOP}/{self._folder}"} | self._variables | self._given
        return re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda match: variables.get(match[1], "$unknown"), text)
