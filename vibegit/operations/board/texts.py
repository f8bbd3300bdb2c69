"""Reads the runs' prompts and reports for the board, up to a limit for each and one for all."""

import msgspec

from vibegit.git.objects import Objects
from vibegit.git.store import Unreadable
from vibegit.model.entry import File
from vibegit.model.names import ledger_path
from vibegit.model.run import Run
from vibegit.operations.runs.view import View
from vibegit.proof.record import ProofRecord

EXCERPT = 20_000  # bytes of a prompt or a report
IN_ALL = 40_000_000  # bytes, after which each gets only a short excerpt
SHORT_EXCERPT = 300


class Texts:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._room = IN_ALL
        self.shortened = 0  # how many runs lost text because the page was full

    def of(self, run: Run) -> View:
        """The run's `prompt` and `report`, and `more_words` that are not shown but that the search should find."""
        prompt, report = self._read(run, run.prompt), self._read(run, run.report)
        has_room = self._room > 0
        limit = EXCERPT if has_room else SHORT_EXCERPT
        more_words = self._witnesses(run)
        if has_room and len(prompt) > limit:
            more_words += dict.fromkeys(_decoded(prompt).split())
        if not has_room and max(len(prompt), len(report)) > limit:
            self.shortened += 1
        texts = {
            "prompt": _excerpt(run, run.prompt, prompt, limit),
            "report": _excerpt(run, run.report, report, limit),
            "more_words": " ".join(more_words),
        }
        self._room -= sum(len(text) for text in texts.values() if text)
        return texts

    def _read(self, run: Run, file: File | None) -> bytes:
        if file is None:
            return b""
        try:
            return self._objects.read(file.blob)
        except Unreadable:  # as in a partial clone
            return f"[this clone does not hold it; try: {_show(run, file)}]".encode()

    def _witnesses(self, run: Run) -> list[str]:
        """The tests that show the change. The run's view has only the first few."""
        if not run.proof.shown_by:
            return []
        try:
            return msgspec.json.decode(self._read(run, run.proof_record), type=ProofRecord).red_to_green
        except msgspec.DecodeError, UnicodeDecodeError:
            return []


def _excerpt(run: Run, file: File | None, data: bytes, limit: int) -> str | None:
    if file is None:
        return None
    text = _decoded(data[:limit])
    return text if len(data) <= limit else f"{text}\n[cut short; for all of it: {_show(run, file)}]"


def _decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _show(run: Run, file: File) -> str:
    return f"git show vibe/ledger:{ledger_path(run.id, file.name)}"
