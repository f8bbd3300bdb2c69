"""Opens the index, and gets past one that is damaged or cannot be written."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vibegit.ledger import index_file
from vibegit.ledger.index import INDEX_ERRORS, Index
from vibegit.model.errors import Refusal


class RecoveringIndex:
    """A damaged index is deleted and built again. One that cannot be written gives way to a temporary copy."""

    def __init__(self, path: Path | None) -> None:
        """Without a path the index is temporary from the start."""
        self._path = path
        self._index: Index | None = None

    @property
    def is_shared(self) -> bool:
        """Whether other processes use this index too."""
        return self._path is not None

    def use[T](self, attempt: Callable[[Index], T]) -> T:
        """Calls `attempt` with the index, and again with a new one each time that the index fails."""
        if path := self._path:
            for _ in range(2):
                try:
                    return attempt(self._open())
                except INDEX_ERRORS as error:
                    self._close()
                    if not _make_way_for_another(path, error):
                        break
            self._path = None
            with suppress(*INDEX_ERRORS):
                self._open().copy_from(path)
                return attempt(self._open())
            self._close()
        try:
            return attempt(self._open())
        except sqlite3.OperationalError as error:
            self._close()
            raise Refusal("write_failed", f"cannot index the ledger: {error}", "free some disk space") from None

    def _open(self) -> Index:
        if self._index is None:
            if self._path:
                index_file.prepare(self._path)
            self._index = Index(self._path)
        return self._index

    def _close(self) -> None:
        if self._index:
            self._index.close()
        self._index = None


def _make_way_for_another(path: Path, error: Exception) -> bool:
    """Deletes a damaged index. Returns False for trouble with the disk or the folder, which a new one would share."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
        return code == sqlite3.SQLITE_READONLY_DBMOVED  # another process has deleted it
    with suppress(OSError):
        path.unlink()
    return True
