"""Makes an event fit for the ledger: secrets are masked in it, and its values are validated."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from vibegit.model import events as ev
from vibegit.model.claim import ReportError
from vibegit.model.errors import Refusal
from vibegit.model.events import Event
from vibegit.model.plans import Criterion, Manifest, Stage, Target, Wake
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.model.secrets import Secrets

Keep = Callable[[str, str], None]  # is given each text that was masked, and its original

# All is masked but what masking would break: commands, which are refused if they hold a secret, and the names that
# rules go by. A field whose type admits only ids or certain words needs no mention here.
_EXACT_RECORDS = (Cell, Criterion, ev.Fingerprints, ev.Key, ev.Sealed, Target, Terms, Wake)
_EXACT_FIELDS: dict[type[Struct], tuple[str, ...]] = {
    ev.Asserted: ("criterion", "cited_path"),
    ev.Attested: ("criterion",),
    ev.Ended: ("transcript",),
    ev.EpisodeEnded: ("ending",),
    ev.Founded: ("nonce",),
    ev.Launched: ("agent", "stage"),
    ev.Observation: ("criterion",),
    ev.Revoked: ("key",),
    ev.StageLaunched: ("agent", "stage"),
    ev.Started: ("agent", "agents", "command"),
    ev.Steered: ("stage",),
    ev.SteeringRefused: ("code",),
    Finding: ("code",),
    Manifest: ("name",),
    Proof: ("packages",),
    ReportError: ("code",),
    Stage: ("id", "agent", "fallback"),
}
_TEXT_LIMIT = 20_000


def masked(event: Event, secrets: Secrets, keep: Keep = lambda recorded, original: None) -> Event:
    """The event as it is recorded. Raises a Refusal if it holds a value that its format does not admit."""

    def mask(text: str) -> str:
        if len(text) > _TEXT_LIMIT:
            raise Refusal("text_too_long", f"a text is over {_TEXT_LIMIT:,} characters", "shorten it")
        recorded = secrets.mask(text)
        keep(recorded, text)
        return recorded

    try:
        cleaned: Event = msgspec.convert(msgspec.to_builtins(_clean(event, mask)), type(event))
    except msgspec.ValidationError as error:
        raise Refusal("bad_value", f"'{event.name}' cannot hold this: {error}", "correct that value") from None
    return cleaned


def masked_file(data: bytes, secrets: Secrets, keep: Keep) -> bytes:
    """The content of an event's file as it is recorded."""
    recorded = secrets.mask_bytes(data)
    keep(recorded.decode(errors="replace"), data.decode(errors="replace"))
    return recorded


def _clean(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return mask(value.encode(errors="replace").decode())  # JSON cannot hold lone surrogates
    if isinstance(value, Struct):
        return _clean_record(value, str if isinstance(value, _EXACT_RECORDS) else mask)
    if isinstance(value, dict):
        return {key: _clean(item, mask) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(_clean(item, mask) for item in value)
    return value


def _clean_record(record: Struct, mask: Callable[[str], str]) -> Struct:
    changes, exact = {}, _EXACT_FIELDS.get(type(record), ())
    for name in record.__struct_fields__:
        value = getattr(record, name)
        cleaned = _clean(value, str if name in exact else mask)
        if cleaned != value and (_may_hold(record, name, cleaned) or not _may_hold(record, name, value)):
            changes[name] = cleaned
    return msgspec.structs.replace(record, **changes) if changes else record


def _may_hold(record: Struct, name: str, value: Any) -> bool:
    """Whether the field's type admits the value."""
    (field,) = (each for each in msgspec.structs.fields(record) if each.name == name)
    try:
        msgspec.convert(msgspec.to_builtins(value), field.type)
    except msgspec.ValidationError, UnicodeError:
        return False
    return True
