"""Reads and writes the raw text of a commit."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vibegit.model.hashes import ANY_ID, hash_of

_ID = ANY_ID.replace("a-f", "a-fA-F")  # git reads either case
_TREE_AND_PARENTS = re.compile(f"tree {_ID}(?:\nparent {_ID})*+".encode())


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    committer: bytes
    message: bytes
    signature: bytes | None
    payload: bytes  # what the signature covers

    @property
    def people(self) -> list[bytes]:
        """The header lines that say who made it, when, and in which encoding."""
        headers = self.payload.partition(b"\n\n")[0].split(b"\n")
        return [line for line in headers if line.startswith((b"author ", b"committer ", b"encoding "))]

    def header(self, name: bytes) -> bytes | None:
        """The value of the first header of this name that the signature covers."""
        headers = self.payload.partition(b"\n\n")[0]
        found = re.search(rb"\n%s (.*(?:\n .*)*)" % re.escape(name), headers)
        return found[1].replace(b"\n ", b"\n") + b"\n" if found else None


def tree_and_parents(raw: bytes) -> tuple[str, tuple[str, ...]]:
    """Reads the first lines of a commit. What is not a commit has no tree."""
    found = _TREE_AND_PARENTS.match(raw)
    if not found:
        return "", ()
    words = found[0].decode().lower().split()
    return words[1], tuple(words[3::2])


def parse_commit(raw: bytes) -> Commit:
    """Splits a commit into its parts. Only git's own layout yields a signature: one header for it, the last."""
    headers, _, message = raw.partition(b"\n\n")
    tree, parents = tree_and_parents(headers)
    unsigned_headers, is_signed, folded = headers.partition(b"\n%s " % hash_of(tree).signature_header)
    committer = unsigned_headers.partition(b"\ncommitter ")[2].partition(b"\n")[0]
    signature = None
    if is_signed and folded.count(b"\n") == folded.count(b"\n "):  # every further line continues that header
        signature = folded.replace(b"\n ", b"\n") + b"\n"
    payload = b"%s\n\n%s" % (unsigned_headers, message)
    return Commit(tree, parents, committer, message, signature, payload)


def commit_text(tree: str, parents: Iterable[str], identity: str, at: float, message: bytes) -> bytes:
    """An unsigned commit."""
    stamp = f"{identity} {int(at)} +0000"
    lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {stamp}", f"committer {stamp}"]
    return "\n".join(lines).encode() + b"\n\n" + message


def with_header(raw: bytes, name: bytes, value: bytes) -> bytes:
    """A commit with one more header, after the others."""
    headers, _, message = raw.partition(b"\n\n")
    folded = value.rstrip(b"\n").replace(b"\n", b"\n ")
    return b"%s\n%s %s\n\n%s" % (headers, name, folded, message)


def with_signature(payload: bytes, signature: bytes) -> bytes:
    """An unsigned commit with its signature added."""
    tree, _ = tree_and_parents(payload)
    return with_header(payload, hash_of(tree).signature_header, signature)
