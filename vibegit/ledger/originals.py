"""Keeps, on this clone alone, the text that the ledger holds only in part: without excerpts, or with secrets masked.

An excerpt is test output, or lines of source. Every clone goes by the record, so never record what is restored here.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from vibegit.files import make_folder
from vibegit.git.repository import Repository
from vibegit.model.state import State
from vibegit.model.texts import with_texts_changed

_Kind = Literal["excerpt", "secret"]
_ROW = msgspec.json.Decoder(tuple[_Kind, str, str])


def with_excerpts[S: State](repository: Repository, state: S) -> S:
    """The run, lifecycle or commitment as it is shown to the user: with its excerpts, and its secrets still masked."""
    known = Originals(repository, state.id)
    return with_texts_changed(state, known.with_excerpts) if known else state


def restored[S: State](repository: Repository, state: S) -> S:
    """The run, lifecycle or commitment as a worker is told of it: with its excerpts, and with nothing masked."""
    known = Originals(repository, state.id)
    return with_texts_changed(state, known.restored) if known else state


def text(repository: Repository, stream: str, recorded: bytes) -> str:
    """The original of one of the stream's files, such as its prompt, given the content that the ledger has."""
    return Originals(repository, stream).restored(recorded.decode(errors="replace"))


def file_of(repository: Repository, stream: str) -> Path:
    return repository.local / "originals" / stream


def keep(repository: Repository, stream: str, masked: str, original: str) -> None:
    """Remembers what a masked text of the stream stands for."""
    if masked != original:
        _append(file_of(repository, stream), "secret", masked, original)


def withhold(repository: Repository, stream: str, plain: str, quoting: str, mask: Callable[[str], str]) -> str:
    """Keeps a text that has excerpts. Returns what to record in its place: the plain wording, and a reference.

    The reference is random, since a digest would let others test their guesses at a password in the excerpt.
    """
    if plain == quoting:
        return plain
    shown = mask(quoting)
    keep(repository, stream, shown, quoting)
    if recorded := Originals(repository, stream).reference_to(shown):
        return recorded
    recorded = f"{mask(plain)}\n(excerpt {os.urandom(3).hex()} stays on the clone that saw it)"
    _append(file_of(repository, stream), "excerpt", recorded, shown)
    return recorded


class Originals:
    """What this clone has kept of one stream. It is false if that is nothing."""

    def __init__(self, repository: Repository, stream: str) -> None:
        self._kept: dict[_Kind, dict[str, str]] = {"excerpt": {}, "secret": {}}
        with suppress(OSError):
            for line in file_of(repository, stream).read_bytes().split(b"\n"):
                with suppress(msgspec.DecodeError, UnicodeDecodeError):  # its writer was killed
                    kind, recorded, original = _ROW.decode(line)
                    self._kept[kind][recorded] = original

    def __bool__(self) -> bool:
        return any(self._kept.values())

    def reference_to(self, shown: str) -> str | None:
        return next((recorded for recorded, kept in self._kept["excerpt"].items() if kept == shown), None)

    def with_excerpts(self, text: str) -> str:
        for recorded, shown in self._kept["excerpt"].items():
            text = text.replace(recorded, shown)
        return text

    def restored(self, text: str) -> str:
        unmasked = self._kept["secret"]
        text = unmasked.get(text, text)
        for recorded, shown in self._kept["excerpt"].items():
            text = text.replace(recorded, unmasked.get(shown, shown))
        return text


def _append(path: Path, kind: _Kind, recorded: str, original: str) -> None:
    """Adds a row to the file. A full disk loses only that."""
    row = [each.encode(errors="replace").decode() for each in (kind, recorded, original)]
    with suppress(OSError):
        make_folder(path.parent)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
            file.write(b"\n" + msgspec.json.encode(row))
