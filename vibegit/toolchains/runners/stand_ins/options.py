"""A command line as options that can be looked up, dropped and written back."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple


class Option(NamedTuple):
    """An option, with the words that gave it. A word that is no option has an empty name, and itself as the value."""

    name: str
    value: str | None
    words: tuple[str, ...]


class Options(tuple[Option, ...]):
    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self)

    def values(self, *names: str) -> list[str]:
        return [option.value for option in self if option.name in names and option.value is not None]

    def last(self, name: str) -> str:
        """The value that counts. Empty if there is none."""
        return next(reversed(self.values(name)), "")

    def only(self, *names: str) -> Options:
        return Options(option for option in self if option.name in names)

    def without(self, *names: str) -> Options:
        return Options(option for option in self if option.name not in names)

    def words(self) -> list[str]:
        return [word for option in self for word in option.words]


def parse(words: Iterable[str], *, with_value: Collection[str], short: Mapping[str, str]) -> Options:
    """Reads `--name value`, `--name=value`, `-n value`, `-nvalue` and `-ab`. `short` gives a letter its long name."""
    options: list[Option] = []
    remaining = iter(words)
    for word in remaining:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            if equals:
                options.append(Option(name, value, (word,)))
            else:
                options.append(take(name, word, remaining, needs_value=name in with_value))
        elif word.startswith("-") and word != "-":
            options += _letters(word, remaining, with_value, short)
        else:
            options.append(positional(word))
    return Options(options)


def take(name: str, word: str, remaining: Iterator[str], *, needs_value: bool) -> Option:
    """Makes an option of a word, and of the next one if that is its value."""
    if needs_value and (value := next(remaining, None)) is not None:
        return Option(name, value, (word, value))
    return Option(name, None, (word,))


def positional(word: str) -> Option:
    return Option("", word, (word,))


def _letters(
    word: str, remaining: Iterator[str], with_value: Collection[str], short: Mapping[str, str]
) -> Iterator[Option]:
    for place, letter in enumerate(word[1:], start=2):
        name = short.get(letter, letter)
        if name in with_value and word[place:]:
            yield Option(name, word[place:].removeprefix("="), (f"-{letter}{word[place:]}",))
            return
        yield take(name, f"-{letter}", remaining, needs_value=name in with_value)
