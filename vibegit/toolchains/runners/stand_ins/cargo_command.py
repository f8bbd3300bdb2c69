"""The command line of `cargo test`."""

from typing import NamedTuple

from vibegit.toolchains.runners.stand_ins import options
from vibegit.toolchains.runners.stand_ins.options import Options

CHOOSE_PACKAGES = ("package", "workspace", "all", "exclude")
CHOOSE_TARGETS = (
    "lib", "bins", "bin", "examples", "example", "tests", "test", "benches", "bench", "all-targets", "doc",
)  # fmt: skip

_WITH_VALUE = (
    "package", "exclude", "bin", "example", "test", "bench", "features", "jobs", "profile", "target", "target-dir",
    "manifest-path", "lockfile-path", "message-format", "color", "config", "Z", "C",
)  # fmt: skip
_SHORT = {"p": "package", "F": "features", "j": "jobs", "q": "quiet", "h": "help", "m": "manifest-path"}


class Command(NamedTuple):
    start: Options  # before the subcommand, such as `+stable`
    options: Options
    rest: list[str]  # for the test programs


def parse(arguments: list[str]) -> Command | None:
    """Reads what follows `cargo`. None unless it runs tests."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    given = options.parse(arguments[:split], with_value=_WITH_VALUE, short=_SHORT)
    rest = arguments[split + 1 :]
    places = [place for place, option in enumerate(given) if not option.name and not option.words[0].startswith("+")]
    if not places or given[places[0]].value not in ("test", "t"):
        return None
    if given.has("no-run", "help", "unit-graph") or harness_options(rest).has("list", "help"):
        return None
    return Command(start=Options(given[: places[0]]), options=Options(given[places[0] + 1 :]), rest=rest)


def harness_options(words: list[str]) -> Options:
    """Reads the arguments of a test program."""
    with_value = ("skip", "test-threads", "format", "color", "logfile", "shuffle-seed", "Z")
    return options.parse(words, with_value=with_value, short=_SHORT)
