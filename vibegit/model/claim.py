"""What a worker's report says, as far as the ledger needs it."""

from typing import Literal

from vibegit.model.record import Record

Meaning = Literal["completed", "failed", "blocked", "partial", "unrecognized"]

_WORDS: dict[Meaning, tuple[str, ...]] = {
    "completed": ("completed", "complete", "success", "ok", "done"),
    "failed": ("failed", "fail", "error"),
    "blocked": ("blocked",),
    "partial": ("partial", "in-progress", "in_progress", "pending", "running"),
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words}


def meaning_of(word: str) -> Meaning:
    return _MEANINGS.get(word.lower(), "unrecognized")


def whole_number(text: str) -> int | None:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    return None


class Claim(Record, frozen=True):
    """The frontmatter of a valid report, as text. `findings` is one text if it could not be read as a list."""

    status: str
    claim_status: str | None = None
    next_stage: str | None = None
    next_agent: str | None = None
    dou_index: str | None = None
    learned: str | None = None
    findings: tuple[str, ...] | str | None = None

    @property
    def word(self) -> str:
        """The worker's own word for how it ended."""
        return self.claim_status or self.status

    @property
    def meaning(self) -> Meaning:
        return meaning_of(self.word)

    @property
    def consistent(self) -> bool:
        """Whether `status` and `claim_status` mean the same."""
        return self.claim_status is None or meaning_of(self.status) == self.meaning

    @property
    def listed(self) -> tuple[str, ...]:
        """The findings that it lists."""
        return self.findings if isinstance(self.findings, tuple) else ()

    @property
    def counts_findings(self) -> bool:
        """Whether it says how many findings are open, readably or not."""
        return self.findings is not None or self.dou_index is not None

    @property
    def open_findings(self) -> int | None:
        """How many it lists, or else its `dou_index`. None if that is not said, or cannot be read."""
        if isinstance(self.findings, str):
            return None
        if self.listed or (self.findings is not None and self.dou_index is None):
            return len(self.listed)
        return whole_number(self.dou_index or "")

    @property
    def lists_too_few(self) -> bool:
        """Whether it lists findings, and gives a `dou_index` that is larger or cannot be read."""
        if not self.listed or self.dou_index is None:
            return False
        index = whole_number(self.dou_index)
        return index is None or index > len(self.listed)


class ReportError(Record, frozen=True):
    """One way in which a report breaks its contract."""

    code: str
    line: int
    message: str
