"""The command line of `go test`, and the patterns of its `-run` and `-skip`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibegit.toolchains.runners.stand_ins.options import Option, Options, take

_WITH_VALUE = frozenset({
    "C", "asmflags", "bench", "benchtime", "blockprofile", "blockprofilerate", "buildmode", "compiler", "count",
    "covermode", "coverpkg", "coverprofile", "cpu", "cpuprofile", "exec", "fuzz", "fuzzminimizetime", "fuzztime",
    "gccgoflags", "gcflags", "installsuffix", "ldflags", "list", "memprofile", "memprofilerate", "mod", "modfile",
    "mutexprofile", "mutexprofilefraction", "o", "outputdir", "overlay", "p", "parallel", "pgo", "pkgdir", "run",
    "shuffle", "skip", "tags", "timeout", "toolexec", "trace", "vet",
})  # fmt: skip
_SWITCHES = frozenset({
    "a", "artifacts", "asan", "benchmem", "buildvcs", "c", "cover", "failfast", "fullpath", "h", "help", "json",
    "linkshared", "modcacherw", "msan", "n", "race", "short", "trimpath", "v", "work", "x",
})  # fmt: skip


class Command(NamedTuple):
    flags: Options  # those that go knows
    packages: list[str]
    rest: list[str]  # for the test programs

    def is_on(self, name: str) -> bool:
        switches = self.flags.only(name)
        return bool(switches) and switches[-1].value not in ("false", "0", "f", "F", "False", "FALSE")


def parse(arguments: list[str]) -> Command | None:
    """Reads what follows `go`. None unless it runs tests."""
    if "test" not in arguments:
        return None
    before = arguments[: arguments.index("test")]
    if read_flags(before).flags.only("C").words() != before:  # only `-C folder` may precede a subcommand
        return None
    command = read_flags([*before, *arguments[len(before) + 1 :]])
    if command.flags.has("list", "h", "help") or command.is_on("c") or command.is_on("n"):
        return None
    return command


def read_flags(words: list[str]) -> Command:
    """Parts the words into go's flags, the packages, and what goes to the test programs.

    As go has it, the packages stand together, and before any flag that it does not know.
    """
    flags: list[Option] = []
    packages: list[str] = []
    rest: list[str] = []
    may_be_package = True
    may_be_value = False  # of an unknown flag
    remaining = iter(words)
    for word in remaining:
        follows_unknown_flag, may_be_value = may_be_value, False
        if word in ("--", "-args", "--args"):
            rest += [word, *remaining]
        elif flag := _known_flag(word, remaining):
            flags.append(flag)
            if packages:
                may_be_package = False
        elif word.startswith("-"):
            rest.append(word)
            may_be_package = False
            may_be_value = "=" not in word
        elif may_be_package:
            packages.append(word)
        elif follows_unknown_flag:
            rest.append(word)
        else:
            rest += ["-args", word, *remaining]
    return Command(flags=Options(flags), packages=packages, rest=rest)


def _known_flag(word: str, remaining: Iterator[str]) -> Option | None:
    """Reads a flag of go's own, with its value. None for any other word."""
    name, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
    if not word.startswith("-") or name not in _WITH_VALUE | _SWITCHES:
        return None
    if equals:
        return Option(name, value, (word,))
    return take(name, word, remaining, needs_value=name in _WITH_VALUE)


def pattern_for(names: Iterable[str]) -> str:
    """Matches exactly these tests and subtests. Parents come first, since the first alternative to fit decides."""
    children = defaultdict(list)
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        *parents, last = map(re.escape, name.split("/"))
        children["".join(f"^{parent}$/" for parent in parents)].append(last)
    return "|".join(f"{parents}^({'|'.join(last)})$" for parents, last in children.items())


def is_let_through(name: str, *, run: str, skip: str) -> bool:
    """Whether `-run` and `-skip` let a top-level test start."""
    try:
        is_run = any(re.search(levels[0], name) for levels in _alternatives(run))
        skips = [levels for levels in _alternatives(skip) if skip and re.search(levels[0], name)]
    except re.error:
        return True
    return is_run and not (skips and len(skips[0]) == 1)


def _alternatives(pattern: str) -> list[list[str]]:
    """Splits a pattern at each `|` outside brackets, and each part into its levels at each such `/`."""
    alternatives, depth = [[""]], 0
    for token in re.findall(r"\\.|\[(?:\\.|[^]\\])*\]|.", pattern):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "|" and depth == 0:
            alternatives.append([""])
        elif token == "/" and depth == 0:
            alternatives[-1].append("")
        else:
            alternatives[-1][-1] += token
    return alternatives
