"""Checks a YAML file that a person wrote against its model, and says where and why it does not fit."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from vibegit.config import yaml_text
from vibegit.model.errors import Refusal
from vibegit.model.names import WORD, inside_repository

M = TypeVar("M", bound="Form")


class Form(BaseModel):
    """Keys are read in any letter case, and a key without a value is as good as absent."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: object) -> object:
        if not isinstance(value, dict):
            raise ValueError("expected `key: value` lines")
        plain: dict[str, object] = {}
        for written, item in value.items():
            key = yaml_text.plain_key(written)
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key[:100], cls.model_fields, 1, 0.5)
                advice = f"did you mean '{nearest[0]}'?" if nearest else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key '{written}'; {advice}")
            if key in plain:
                raise ValueError(f"the key '{key}' is given twice")
            plain[key] = item
        return {key: item for key, item in plain.items() if item is not None}


def _word(text: str) -> str:
    if not re.fullmatch(WORD, text):
        raise ValueError(f"'{text}' is not a name: use letters, digits, '.', '_' and '-'")
    return text


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Word = Annotated[str, AfterValidator(_word)]
InsidePath = Annotated[str, AfterValidator(inside_repository)]
Texts = Annotated[tuple[str, ...], OneOrMany]


def load_file(path: Path, form: type[M], code: str) -> M:
    try:
        data = yaml_text.read_limited(path)
    except OSError as error:
        raise Refusal(code, f"cannot read {path}: {error.strerror}", "check the path") from None
    return load(data, form, str(path), code)


def load(data: bytes, form: type[M], name: str, code: str) -> M:
    document: yaml_text.Value = None
    try:
        if len(data) > yaml_text.LIMIT:
            raise yaml_text.Malformed(1, "the file is over 1 MB")
        document = yaml_text.parse(yaml_text.decode(data))
        return form.model_validate({} if document is None else document)
    except yaml_text.Malformed as error:
        causes = [str(error)]
    except ValidationError as error:
        found = [each for each in error.errors() if each["type"] != "too_short"] or error.errors()
        causes = [_explain(document, each["loc"], each["msg"], each["input"]) for each in found[:5]]
    raise bad_file(name, "; ".join(causes), code)


def bad_file(name: str, cause: str, code: str) -> Refusal:
    return Refusal(code, f"{name}: {cause}", f"correct {name} and try again")


def _explain(document: Any, location: Sequence[int | str], message: str, given: object) -> str:
    """Names a list's item by its id where it has one, and finds the line."""
    path, line, node = "", None, document
    for part in location:
        if isinstance(node, list) and isinstance(part, int):
            node = node[part]
            named = _child(node, "id")[0]
            path += f" '{named}'" if isinstance(named, str) else f" #{part + 1}"
            line = min(node.lines.values(), default=line) if isinstance(node, yaml_text.Mapping) else line
        elif isinstance(part, str) and part != "[key]":
            node, found = _child(node, part)
            path, line = f"{path}.{part}" if path else part, found or line
    if unknown := re.search("unknown key '(.*?)';", message):
        line = _child(node, unknown[1])[1] or line
    cause = message.removeprefix("Value error, ").replace("Field required", "it is required").replace("tuple", "list")
    shown = f", not '{given[:60]}'" if isinstance(given, str) and message.startswith("Input") else ""
    return "".join((f"line {line}: " if line else "", f"{path}: " if path else "", cause[0].lower() + cause[1:], shown))


def _child(node: object, key: str) -> tuple[Any, int | None]:
    if isinstance(node, yaml_text.Mapping):
        for written, value in node.items():
            if yaml_text.plain_key(written) == yaml_text.plain_key(key):
                return value, node.lines[written]
    return None, None
