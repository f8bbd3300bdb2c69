"""The base of every value that is written to the ledger or the index."""

from typing import Annotated

from msgspec import Meta, Struct

from vibegit.model.names import STREAM

ObjectId = Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{40}|[0-9a-f]{64})\Z")]
StreamId = Annotated[str, Meta(pattern=STREAM)]  # it becomes part of paths and of ref names


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """An immutable value. Its defaults are left out when it is written, so in an event they are part of the format."""
