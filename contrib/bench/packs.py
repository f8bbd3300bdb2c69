"""An object store that writes straight into packs (gitformat-pack), for filling a ledger in minutes."""

import hashlib
import struct
import subprocess
import tempfile
import zlib
from bisect import bisect_left
from pathlib import Path

from vibegit.git.objects import Objects

_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}
_OFFSET_DELTA = 6
_LONGEST_CHAIN = 50  # git's own default
_LONGEST_COPY = 0xFFFF


class PackingObjects(Objects):
    """What is written becomes a pack before any ref moves. Until then it cannot be read back."""

    def __init__(self, gitdir: Path) -> None:
        super().__init__(gitdir)
        self._begin()

    def _begin(self) -> None:
        self._spool = tempfile.TemporaryFile(dir=self.path)  # noqa: SIM115
        self._written: set[str] = set()
        self._end = 12
        self._depth = 0
        self._bases: dict[int, tuple[bytes, int, int]] = {}

    def write(self, kind: str, data: bytes) -> str:
        """Each event rewrites one path from its leaf up, so its nth tree is much like the last event's nth."""
        id_ = self.hash.id_of(kind, data)
        self._depth = self._depth + 1 if kind == "tree" else 0
        if id_ in self._written:
            return id_
        self._written.add(id_)
        base, start, chain = self._bases.get(self._depth, (b"", 0, _LONGEST_CHAIN))
        if kind == "tree" and chain < _LONGEST_CHAIN and len(base) > 100:
            body = _delta(base, data)
            entry, chain = _header(_OFFSET_DELTA, len(body)) + _distance(self._end - start), chain + 1
        else:
            body, entry, chain = data, _header(_TYPES[kind], len(data)), 0
        if kind == "tree":
            self._bases[self._depth] = data, self._end, chain
        self._end += self._spool.write(entry + zlib.compress(body, int(len(body) > 100)))
        return id_

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        self.finish()
        return super().swap(name, old, new)

    def finish(self) -> None:
        if not self._written:
            return
        command = ["git", "--git-dir", str(self.path), "index-pack", "--stdin"]
        with self._spool, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as git:
            assert git.stdin
            self._spool.seek(0)
            chunk, checksum = b"PACK" + struct.pack(">II", 2, len(self._written)), hashlib.new(self.hash.name)
            while chunk:
                checksum.update(chunk)
                git.stdin.write(chunk)
                chunk = self._spool.read(1 << 20)
            git.stdin.write(checksum.digest())
        if git.returncode:
            raise subprocess.CalledProcessError(git.returncode, command)
        self._begin()


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _header(kind: int, size: int) -> bytes:
    return _varint(size >> 4 << 7 | kind << 4 | size & 0xF)


def _distance(number: int) -> bytes:
    digits = [number & 0x7F]
    while number := number >> 7:
        number -= 1
        digits.append(number & 0x7F | 0x80)
    return bytes(reversed(digits))


def _delta(base: bytes, data: bytes) -> bytes:
    """Copies the start and the end that the two share, and spells out what lies between."""
    most = min(len(base), len(data))
    head = bisect_left(range(most), True, key=lambda size: base[: size + 1] != data[: size + 1])
    tail = bisect_left(range(most - head), True, key=lambda size: base[-size - 1 :] != data[-size - 1 :])
    middle = data[head : len(data) - tail]
    pieces = (middle[start : start + 0x7F] for start in range(0, len(middle), 0x7F))
    spelled = b"".join(bytes([len(piece)]) + piece for piece in pieces)
    return _varint(len(base)) + _varint(len(data)) + _copy(0, head) + spelled + _copy(len(base) - tail, len(base))


def _copy(start: int, end: int) -> bytes:
    steps = range(start, end, _LONGEST_COPY)
    return b"".join(struct.pack("<BIH", 0xBF, at, min(end - at, _LONGEST_COPY)) for at in steps)
