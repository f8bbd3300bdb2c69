"""Changes every text in a record."""

from collections.abc import Callable
from typing import Any

import msgspec


def with_texts_changed[R: msgspec.Struct](record: R, change: Callable[[str], str]) -> R:
    """A copy of the record in which each text, wherever it lies, has been through `change`."""
    fields = {name: _changed(getattr(record, name), change) for name in record.__struct_fields__}
    return msgspec.structs.replace(record, **fields)


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, msgspec.Struct):
        return with_texts_changed(value, change)
    if isinstance(value, dict):
        return {key: _changed(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_changed(item, change) for item in value)
    return value
