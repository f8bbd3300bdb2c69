"""Turns paths that lead into the user's folders to the same places in a job's."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from fnmatch import translate
from pathlib import Path
from urllib.parse import quote

from vibegit.jobs.walk import files_under

_LARGEST_POINTER = 1 << 20
_LONGEST_FIRST_LINE = 127  # what every kernel reads of a script
_ABSOLUTE_PATH = re.compile(r"(?:(?<=file://)|(?<![\w./-]))(?:/[\w.@+~-]+)+")


class Relocation:
    """Rewrites paths. `moves` has the job's folder for each of the user's, and the innermost one decides."""

    def __init__(self, moves: Mapping[Path, Path]) -> None:
        self._moves = {str(old): str(new) for old, new in moves.items()}
        self._looked_at: set[str] = set()

    def rewrite_folder(self, source: Path, target: Path, output: Path, pointers: Sequence[str]) -> None:
        """Writes into `output` each entry of `source` that must differ when the folder is seen at `target`.

        Those are symbolic links, and the text files whose path ends like one of the `pointers`.
        """
        is_pointer = re.compile("|".join(translate(f"*/{pattern}") for pattern in pointers) or "(?!)").match
        start = len(str(source))
        for entry in files_under(source):
            name = entry.path[start:]
            if entry.is_symlink():
                if destination := self._new_destination(entry.path, f"{target}{name}", f"{source}/"):
                    _make_room(f"{output}{name}").symlink_to(destination)
            elif is_pointer(name) and (text := self._new_text(entry)):
                file = _make_room(f"{output}{name}")
                file.write_bytes(text)
                shutil.copymode(entry.path, file)

    def _new_destination(self, link: str, new_link: str, source: str) -> str | None:
        """Where a symbolic link must lead, or None if it is right as it is."""
        written = os.readlink(link)
        old = _followed(link, written)
        if not written.startswith("/") and old.startswith(source):
            return None
        self._learn_aliases(old)
        new = self._moved(old) or old
        if new == _followed(new_link, written):
            return None
        return new

    def _new_text(self, entry: os.DirEntry[str]) -> bytes | None:
        """The file with its paths moved, or None if it has none to move."""
        if not entry.is_file() or entry.stat().st_size > _LARGEST_POINTER:
            return None
        old = os.fsdecode(Path(entry.path).read_bytes())
        if "\0" in old:
            return None
        for path in set(_ABSOLUTE_PATH.findall(old)):
            self._learn_aliases(path)
        new = self._moved_text(old)
        if new == old:
            return None
        return os.fsencode(self._runnable(old, new))

    def _moved(self, path: str) -> str | None:
        holders = [folder for folder in self._moves if f"{path}/".startswith(f"{folder}/")]
        if not holders:
            return None
        innermost = max(holders, key=len)
        return self._moves[innermost] + path.removeprefix(innermost)

    def _moved_text(self, text: str) -> str:
        as_urls = {f"file://{quote(old)}": f"file://{quote(new)}" for old, new in self._moves.items()}
        moves = {old: new for old, new in (self._moves | as_urls).items() if old in text}
        if not moves:
            return text
        longest_first = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./])(?:{longest_first})(?![\w.-])", lambda found: moves[found[0]], text)

    def _learn_aliases(self, path: str) -> None:
        """Notes the symbolic link, if any, by which this path leads into the user's folders."""
        prefix = ""
        for part in path.split("/")[1:]:
            prefix += f"/{part}"
            if prefix in self._looked_at:
                continue
            if self._moved(prefix) or not os.path.lexists(prefix):
                return
            if new := self._moved(os.path.realpath(prefix)):
                self._moves[prefix] = new
                return
            self._looked_at.add(prefix)

    def _runnable(self, old: str, new: str) -> str:
        """Has the shell start a Python script whose interpreter's new path cannot stand in a first line."""
        if not old.startswith("#!/"):
            return new
        program, *options = old[2:].partition("\n")[0].split()
        moved = self._moved(program)
        if not moved or "python" not in Path(moved).name:
            return new
        if " " not in moved and len(moved) + len("#!") < _LONGEST_FIRST_LINE:
            return new
        body = new.partition("\n")[2]
        return f"#!/bin/sh\n'''exec' {shlex.join([moved, *options])} \"$0\" \"$@\"\n' '''\n{body}"


def _followed(link: str, destination: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(link), destination))


def _make_room(name: str) -> Path:
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
