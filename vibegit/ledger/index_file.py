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
    """Makes the file for an index that does not exist yet, and deletes those of other versions, all but the latest.

    That one may still be in use, as by git hooks that another installation wrote. The two would each replay every time.
    """
    if path.exists():
        return
    with suppress(OSError):  # SQLite then says that it cannot open the file
        make_file(path)
    with suppress(OSError):
        others = [other for other in path.parent.glob("index-*.sqlite") if other != path]
        for other in sorted(others, key=os.path.getmtime)[:-1]:
            other.unlink()
            other.with_suffix(".sqlite-journal").unlink(missing_ok=True)
