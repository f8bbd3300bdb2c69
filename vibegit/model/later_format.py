"""Reads the little that this release can rely on in a message of a later format: its number and its stream."""

import re
from typing import Annotated, Any

import msgspec

from vibegit.model.events import Unsupported
from vibegit.model.message import Message
from vibegit.model.names import MERGES, STREAM
from vibegit.model.proof import FORMAT


class _Envelope(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(gt=FORMAT, lt=2**31)]
    stream: Any


def read(text: bytes) -> Message | None:
    """Returns None unless the message is of a later format.

    A stream of a kind that this release does not know can affect none that it does. So its events are filed with
    the merges, which have no state.
    """
    paragraphs = text.split(b"\n\n", 2)
    if len(paragraphs) < 2:
        return None
    try:
        envelope = msgspec.json.decode(paragraphs[1], type=_Envelope)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None
    stream = envelope.stream
    if not isinstance(stream, str) or not re.match(STREAM, stream):
        stream = MERGES
    return Message(stream=stream, after=(), files={}, event=Unsupported(envelope.format), format=envelope.format)
