"""The two hashes by which git names objects. Nothing else knows how long an id is."""

import re
from typing import NamedTuple
lazy import hashlib

ANY_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"  # a pattern

_HEX = re.compile("[0-9a-f]+")


class Hash(NamedTuple):
    name: str  # as `git init --object-format` takes it
    title: str
    size: int  # of an id, in bytes
    signature_header: bytes  # of a commit

    def id_of(self, kind: str, data: bytes) -> str:
        """The id of an object with this content."""
        digest = getattr(hashlib, self.name)(b"%s %d\0" % (kind.encode(), len(data)))
        digest.update(data)
        return str(digest.hexdigest())

    def is_id(self, text: str) -> bool:
        """Whether the text is a whole id of this hash."""
        return len(text) == 2 * self.size and _HEX.fullmatch(text) is not None

    @property
    def zero(self) -> str:
        """The id that stands for no object."""
        return "00" * self.size


SHA1 = Hash(name="sha1", title="SHA-1", size=20, signature_header=b"gpgsig")
SHA256 = Hash(name="sha256", title="SHA-256", size=32, signature_header=b"gpgsig-sha256")
BY_NAME = {each.name: each for each in (SHA1, SHA256)}


def hash_of(id_: str) -> Hash:
    """The hash that gives ids of this length."""
    return SHA256 if len(id_) == 2 * SHA256.size else SHA1
