"""Names the index's file after the code that fills it, so that no version of git vibe reads another's index."""

import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from vibegit.files import make_file

_PACKAGE = Path(__file__).parents[1]
_FILLED_BY = ("model", "ledger", "signing", "git")  # all that a replay imports


@cache
def name() -> str:
    """`index-`, then a checksum of the source. Reading it takes under a millisecond, and imports nothing."""
    checksum = 0
    for package in _FILLED_BY:
        for path in sorted(entry.path for entry in os.scandir(_PACKAGE / package) if entry.name.endswith(".py")):
            with open(path, "rb", buffering=0) as source:  # noqa: PTH123 - pathlib would double the time
                checksum = zlib.crc32(source.read(), checksum)
    return f"index-{checksum:08x}.sqlite"


def prepare(path: Path) -> None:
    """Makes the file for an index that does not exist yet, and deletes the indexes of other versions."""
    if path.exists():
        return
    with suppress(OSError):  # SQLite then says that it cannot open the file
        make_file(path)
    for other in path.parent.glob("index-*"):
        if not other.name.startswith(path.name):  # another process may just have made ours, and its journal
            with suppress(OSError):
                other.unlink()
