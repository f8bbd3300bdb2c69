"""The command line of Maven."""

from fnmatch import fnmatchcase

from vibegit.toolchains.runners.stand_ins.options import Option, Options, positional, take

# Those that reach the tests, as shell patterns.
GOALS = ("test", "prepare-package", "package", "*integration-test", "verify", "install", "deploy", "surefire:test")

_SHORT = {
    "D": "define", "P": "activate-profiles", "T": "threads", "b": "builder", "f": "file", "gs": "global-settings",
    "gt": "global-toolchains", "l": "log-file", "pl": "projects", "q": "quiet", "rf": "resume-from", "s": "settings",
    "t": "toolchains",
}  # fmt: skip
_WITH_VALUE = {*_SHORT.values(), "color"} - {"quiet"}


def parse(arguments: list[str]) -> Options | None:
    """Reads what follows `mvn`. None unless it runs tests. A property becomes an option such as `Dtest`."""
    options = []
    remaining = iter(arguments)
    for word in remaining:
        name, equals, value = word.lstrip("-").partition("=")
        name = _SHORT.get(name, name)
        if not word.startswith("-"):
            options.append(positional(word))
        elif equals:
            options.append(_as_property(Option(name, value, (word,))))
        else:
            options.append(_as_property(take(name, word, remaining, needs_value=name in _WITH_VALUE)))
    given = Options(options)
    if not _runs_tests(given):
        return None
    return given


def _runs_tests(options: Options) -> bool:
    if any(option.value in (None, "true") for option in options.only("DskipTests", "Dmaven.test.skip")):
        return False
    return any(fnmatchcase(goal, pattern) for goal in options.values("") for pattern in GOALS)


def _as_property(option: Option) -> Option:
    if option.name != "define" or option.value is None:
        return option
    name, equals, value = option.value.partition("=")
    return Option(f"D{name}", value if equals else None, option.words)
