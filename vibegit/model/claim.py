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


class Claim(Record, frozen=True):
    """The frontmatter of a valid report, as text."""

    status: str
    claim_status: str | None = None
    next_stage: str | None = None
    next_agent: str | None = None
    dou_index: str | None = None
    learned: str | None = None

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
        return meaning_of(self.status) == self.meaning

    @property
    def open_findings(self) -> int | None:
        """`dou_index` as a number, if it is one."""
        text = self.dou_index or ""
        if text.isascii() and text.isdigit() and len(text) < 10:
            return int(text)
        return None


class ReportError(Record, frozen=True):
    """One way in which a report breaks its contract."""

    code: str
    line: int
    message: str
