"""An event as a commit message: a subject for people, the data as JSON, and trailers for `git log`."""

import re
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from vibegit.model import events as ev
from vibegit.model.errors import Refusal
from vibegit.model.formats import earliest_format
from vibegit.model.names import TRUST, folder, kind_of
from vibegit.model.proof import FORMAT
from vibegit.model.record import ObjectId, StreamId
from vibegit.model.run import Run
from vibegit.model.settlement import Settlement, on_the_facts
from vibegit.model.stream import AnyState
from vibegit.model.text import one_line, printable
from vibegit.model.trust import grants_of

LIMIT = 1 << 20

FileName = Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9-]{0,60}\.[a-z]{1,8}\Z")]


class _Envelope(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """Every later format keeps these fields, so that this client can place events it cannot read."""

    format: Annotated[int, Meta(ge=1, lt=2**31)]
    stream: StreamId
    after: tuple[ObjectId, ...] = ()
    files: dict[FileName, ObjectId] = {}
    event: msgspec.Raw


class Message(NamedTuple):
    stream: str
    after: tuple[str, ...]
    files: dict[str, str]
    event: ev.Event
    format: int = 1


_SUBJECT = re.compile(rb"[a-z]{2}")  # an event's name, which cannot be taken for a bucket
_BUCKETS = re.compile(rb"(?im)^bucket.*")
_ENVELOPE = msgspec.json.Decoder(_Envelope)
_EVENT: msgspec.json.Decoder[ev.Event] = msgspec.json.Decoder(ev.Event)


def write(message: Message, after: AnyState | None) -> bytes:
    """Writes the commit message. `after` is the stream's state once the event is applied."""
    stream, event = message.stream, message.event
    envelope = _Envelope(
        format=message.format,
        stream=stream,
        after=message.after,
        files=message.files,
        event=msgspec.Raw(msgspec.json.encode(event)),
    )
    data = printable(msgspec.json.format(msgspec.json.encode(envelope), indent=2).decode())
    bucket, reason = _settlement(event, after)
    subject = f"{bucket} {stream} {reason}" if bucket else _subject(stream, event)
    if isinstance(event, ev.DeliveryChecked):
        subject += f", {event.found} on {event.target}"
    return "\n\n".join((one_line(subject, 120), data, _trailers(stream, event, bucket))).encode()


def read(text: bytes) -> Message:
    envelope = _envelope(text)
    event = _decoded(_EVENT, envelope.event) if envelope.format <= FORMAT else None
    if isinstance(event, ev.Unsupported) or (envelope.files and not folder(envelope.stream)):
        raise _malformed("the format has no such event")
    if event and earliest_format(event) > envelope.format:
        raise _malformed(f"format {envelope.format} has no such field")
    try:
        msgspec.msgpack.encode(event)  # as the index will
    except OverflowError:
        raise _malformed("a number is too large") from None
    return Message(
        stream=envelope.stream,
        after=envelope.after,
        files=envelope.files,
        event=event or ev.Unsupported(envelope.format),
        format=envelope.format,
    )


def placement(text: bytes) -> tuple[str, dict[str, str]]:
    """The stream and the files that a message names, which is all that its commit's tree depends on."""
    envelope = _envelope(text)
    return envelope.stream, envelope.files


def _envelope(text: bytes) -> _Envelope:
    if len(text) > LIMIT or len(parts := text.split(b"\n\n")) != 3:
        raise _malformed("it is not a subject, an event and trailers within 1 MB")
    return _decoded(_ENVELOPE, parts[1])


def _decoded[T](decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _malformed(str(error)) from None


def check_summary(text: bytes, stream: str, event: ev.Event, after: AnyState | None) -> None:
    """Refuses a subject or trailers that the facts do not give, since people with only git read those."""
    bucket = _settlement(event, after).bucket
    trailers = text[text.rindex(b"\n\n") + 2 :]
    expected = _trailers(stream, event, bucket).encode()
    subject_fits = _subject_fits(text, stream, bucket)
    if subject_fits and trailers == expected:
        return
    if not subject_fits or _BUCKETS.findall(trailers) != _BUCKETS.findall(expected):
        raise Refusal("false_bucket", f"it states a bucket that its facts do not give ({bucket})", "git vibe verify")
    raise Refusal("false_trailers", "its trailers are not those of its event", "git vibe verify")


def _subject_fits(text: bytes, stream: str, bucket: str | None) -> bool:
    """Whether the subject starts with the bucket or, if there is none, with nothing that could be taken for one."""
    if bucket:
        return text.startswith(f"{bucket} {stream} ".encode())
    return bool(_SUBJECT.match(text))


def _trailers(stream: str, event: ev.Event, bucket: str | None) -> str:
    kind = kind_of(stream)
    text = f"Event: {event.name}\n"
    if stream != kind:
        text = f"{kind.title()}: {stream}\n{text}"
    if bucket:
        text += f"Bucket: {bucket}\n"
    if stream == TRUST:
        for key, role in grants_of(event):
            text += f"Role: {role} {key.id}\n"
            if key.is_ssh:
                text += f"Signer: {key.owner} {key.public}\n"
    return text


def _settlement(event: ev.Event, after: AnyState | None) -> Settlement:
    if isinstance(after, Run) and not isinstance(event, ev.Reviewed | ev.Sealed | ev.Discarded | ev.Redacted):
        return on_the_facts(after)
    return Settlement(None, None)


def _subject(stream: str, event: ev.Event) -> str:
    match event:
        case ev.Founded() | ev.Merged():
            return f"{event.name} the ledger"
        case ev.Enrolled():
            return f"enrolled {event.key.owner} as {event.role}"
        case ev.Revoked(key=what) | ev.Disowned(commit=what):
            return f"{event.name} {what}"
        case ev.Launched(agent=detail) | ev.Ended(execution=detail) | ev.StageLaunched(stage=detail):
            pass
        case ev.Steered(action=detail) | ev.SteeringRefused(action=detail) | ev.Closed(verdict=detail):
            pass
        case ev.Opened():
            detail = event.spec.objective
        case _:
            detail = ""
    return f"{event.name.replace('_', ' ')} {stream} {detail}"


def _malformed(cause: str) -> Refusal:
    return Refusal("malformed", f"the message is not an event: {cause}", "git vibe verify")
