"""Finds secrets in text before it reaches a chain that cannot be cleaned."""

import re
from collections.abc import Mapping

from vibegit.model.errors import Refusal

MASK = "<masked>"
SHORTEST = 8

_SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZ)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE)KEY"
    r"|(?:^|_)(?:KEY|PASS|AUTH|PAT|DSN)(?:_|$)|._PWD$"
)
_NAMES_A_SETTING = re.compile(r"^GIT_CONFIG_KEY_|^VIBE_KEY$|_(?:FILE|PATH|DIR|SOCK|TYPE|METHOD|BACKEND)$")
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\w+/=:,\s\\]|-(?!----))*(?:-----END [A-Z ]{0,40}-----)?"
    r"|(?:(?<![A-Za-z0-9_-])|(?<=[\[;\d]m)|(?<=\\[nt]))"  # at a word's start, or after a colour code or an escape
    r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|sk-(?:ant|proj)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}|[sr]k_(?:live|test)_\w{16,}|xox[abeprs]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{30,}|hf_[A-Za-z0-9]{30,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"
    r"|(?P<user>://[^\s/:@]{0,100}:)(?![$<{%])[^\s/@]{8,200}(?=@)",
    re.ASCII,
)


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable.upper())) and not _NAMES_A_SETTING.search(variable.upper())


class Secrets:
    """Known token shapes, and the values of the secret-named variables of one environment."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        named = {
            value.strip(): name
            for name, value in environment.items()
            if len(value.strip()) >= SHORTEST and is_secret_name(name)
        }
        self._values = {value: named[value] for value in sorted(named, key=len, reverse=True)}

    def mask(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return _SHAPES.sub(lambda found: (found["user"] or "") + MASK, text)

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
        return self.values_in(text) | {found[0]: "what looks like a token or key" for found in _SHAPES.finditer(text)}

    def refuse_in(self, what: str, text: str) -> None:
        """Raises a Refusal if the text holds a secret. It is for commands, which masking would break."""
        for found in self.found_in(text).values():
            raise Refusal(
                "secret_in_contract",
                f"{what} contains {found}, and the ledger would keep it for ever",
                "put it in an environment variable and name that, in single quotes: '$NAME'",
            )
