"""Makes an event fit for the ledger: secrets are masked in its free text, and its values are validated."""

from typing import Any

import msgspec

from vibegit.model.errors import Refusal
from vibegit.model.events import Event
from vibegit.model.secrets import Secrets

# Fields that hold what a person or an agent wrote. Other fields are ids, or commands that masking would break.
_FREE_TEXT = {
    "agent_error",
    "brief",
    "claim_status",
    "detail",
    "dou_index",
    "finding",
    "learned",
    "message",
    "next_agent",
    "next_stage",
    "note",
    "objective",
    "options",
    "reason",
    "shown_by",
    "skill",
    "status",
    "title",
}
_TEXT_LIMIT = 20_000


def masked(event: Event, secrets: Secrets) -> Event:
    values = _clean(msgspec.to_builtins(event), secrets, is_free_text=False)
    try:
        cleaned: Event = msgspec.convert(values, type(event))
    except msgspec.ValidationError as error:
        raise Refusal("bad_value", f"'{event.name}' cannot hold this: {error}", "correct that value") from None
    return cleaned


def _clean(value: Any, secrets: Secrets, *, is_free_text: bool) -> Any:
    if isinstance(value, dict):
        return {key: _clean(item, secrets, is_free_text=key in _FREE_TEXT) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(item, secrets, is_free_text=is_free_text) for item in value]
    if not isinstance(value, str):
        return value
    text = value.encode(errors="replace").decode()  # JSON cannot hold lone surrogates
    if not is_free_text:
        return text
    if len(text) > _TEXT_LIMIT:
        raise Refusal("text_too_long", f"a text is over {_TEXT_LIMIT:,} characters", "shorten it")
    return secrets.mask(text)
