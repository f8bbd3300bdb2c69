"""Finds secrets in text before it reaches a chain that cannot be cleaned."""

import re
from collections.abc import Iterable, Mapping

from vibegit.model.errors import Refusal
from vibegit.model.token_shapes import SHAPES, tokens_in

MASK = "<masked>"
SHORTEST = 8

_SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZ)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE)KEY"
    r"|(?:^|_)(?:KEY|PASS|AUTH|PAT|DSN)(?:_|$)|._PWD$"
)
_NAMES_A_SETTING = re.compile(r"^GIT_CONFIG_KEY_|^VIBE_KEY$|_(?:FILE|PATH|DIR|SOCK|TYPE|METHOD|BACKEND)$")
_SHORTEST_STUMP = 4
_REST_OF_A_TOKEN = "A" * 100


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable.upper())) and not _NAMES_A_SETTING.search(variable.upper())


def _is_secret(name: str, value: str) -> bool:
    """A value that its own name gives away, as in POSTGRES_PASSWORD=postgres, is a default and no secret."""
    return len(value) >= SHORTEST and is_secret_name(name) and value.upper() not in name.upper()


class Secrets:
    """Known token shapes, and the values of the secret-named variables of one environment."""

    def __init__(self, environment: Mapping[str, str], others: Iterable[tuple[str, str]] = ()) -> None:
        """`others` are further names and values, such as those of a `.env` file."""
        self._values: dict[str, str] = {}  # the name of each one's variable, longest value first
        self.add((*others, *environment.items()))

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> Secrets:
        """Masks these texts, also where they have been put on one line or cut."""
        return cls({}, (("SECRET", each) for text in texts for each in (text, " ".join(text.split()))))

    def add(self, variables: Iterable[tuple[str, str]]) -> None:
        """Takes in the secrets among more names and values."""
        named = self._values | {value.strip(): name for name, value in variables if _is_secret(name, value.strip())}
        self._values = {value: named[value] for value in sorted(named, key=len, reverse=True)}

    def mask(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        *cut, last = SHAPES.sub(lambda found: (found["user"] or "") + MASK, text).split("…")
        return "…".join([*map(self._mask_stump, cut), last])

    def _mask_stump(self, text: str) -> str:
        """Masks the start of a secret at the end of a text that was cut, as a runner may have cut a test's id."""
        end = text[-200:]
        lengths = [len(end) - found.start() for found in SHAPES.finditer(end + _REST_OF_A_TOKEN)]
        for value in self._values:
            lengths += [length for length in range(len(value[:200])) if end.endswith(value[:length])]
        longest = max(lengths, default=0)
        return text[:-longest] + MASK if longest >= _SHORTEST_STUMP else text

    def mask_bytes(self, data: bytes) -> bytes:
        """Masks a file's content. UTF-16 shows its secrets once its NULs are gone, and loses them if it has any."""
        text = data.decode(errors="surrogateescape")
        if "\0" in text and self.found_in(narrow := text.replace("\0", "")):
            text = narrow
        return self.mask(text).encode(errors="surrogateescape")

    @property
    def has_values(self) -> bool:
        return bool(self._values)

    def values_in(self, text: str) -> dict[str, str]:
        """Each secret of this environment in the text, with a description that does not repeat it."""
        return {value: f"the value of ${name}" for value, name in self._values.items() if value in text}

    def found_in(self, text: str) -> dict[str, str]:
        """The same as `values_in`, and also whatever has the shape of a token."""
        return self.values_in(text) | dict.fromkeys(tokens_in(text), "what looks like a token or key")

    def refuse_in(self, what: str, text: str) -> None:
        """Raises a Refusal if the text holds a secret. It is for commands, which masking would break."""
        for found in self.found_in(text).values():
            raise Refusal(
                "secret_in_contract",
                f"{what} contains {found}, and the ledger would keep it for ever",
                "put it in an environment variable and name that, in single quotes: '$NAME'",
            )
