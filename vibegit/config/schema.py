"""Checks a YAML file that a person wrote against its model, and says where and why it does not fit."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from vibegit.config import yaml_text
from vibegit.model.errors import Refusal
from vibegit.model.names import WORD, inside_repository


class UnknownKey(ValueError):
    """What a validator raises for a key that does not belong, so that the error can give that key's line."""

    def __init__(self, written: str, advice: str) -> None:
        super().__init__(f"unknown key '{written}'; {advice}")
        self.key = written


def _advice_on(key: str, known: Collection[str]) -> str:
    if nearest := difflib.get_close_matches(key[:100], known, n=1, cutoff=0.5):
        return f"did you mean '{nearest[0]}'?"
    return f"the keys are {', '.join(known)}"


class Form(BaseModel):
    """The model of a mapping in such a file. Keys are read in any letter case, and one without a value is absent."""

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
                raise UnknownKey(written, _advice_on(key, cls.model_fields))
            if key in plain:
                raise ValueError(f"the key '{key}' is given twice")
            plain[key] = item
        return {key: item for key, item in plain.items() if item is not None}


def _word(text: str) -> str:
    if not re.fullmatch(WORD, text):
        raise ValueError(f"'{text}' is not a name: use letters, digits, '.', '_' and '-'")
    return text


def _not_cut_short(value: object) -> object:
    if isinstance(value, yaml_text.CutShort):
        raise ValueError(
            f"YAML would end '{value.whole[-60:]}' at the #; put quotes around it, or a space after a comment's #"
        )
    return value


Whole = BeforeValidator(_not_cut_short)  # for text in which a `#` may be meant
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Word = Annotated[str, AfterValidator(_word)]
InsidePath = Annotated[str, AfterValidator(inside_repository), Whole]
Texts = Annotated[tuple[str, ...], OneOrMany]


def load_file[M: "Form"](path: Path, form: type[M], code: str) -> M:
    """Reads a file into its model. Any trouble is a Refusal with this code."""
    try:
        data = yaml_text.read_limited(path)
    except OSError as error:
        raise Refusal(code, f"cannot read {path}: {error.strerror}", "check the path") from None
    return load(data, form, str(path), code)


def load[M: "Form"](data: bytes, form: type[M], name: str, code: str) -> M:
    """Reads a file's content into its model. `name` is what errors call the file."""
    document: yaml_text.Value = None
    try:
        if len(data) > yaml_text.LIMIT:
            raise yaml_text.Malformed(1, "the file is over 1 MB")
        document = yaml_text.parse(yaml_text.decode(data))
        return form.model_validate({} if document is None else document)
    except yaml_text.Malformed as error:
        causes = [str(error)]
    except ValidationError as error:
        # A list whose items are all invalid is also reported as too short, which would only mislead.
        found = [each for each in error.errors() if each["type"] != "too_short"] or error.errors()
        causes = [_explain(document, each) for each in found[:5]]
    raise bad_file(name, "; ".join(causes), code)


def bad_file(name: str, cause: str, code: str) -> Refusal:
    return Refusal(code, f"{name}: {cause}", f"correct {name} and try again")


def _explain(document: yaml_text.Value, error: Mapping[str, Any]) -> str:
    """One of pydantic's errors as `line 3: stages 'plan'.phase: …`."""
    node, path, line = _locate(document, error["loc"])
    raised = error.get("ctx", {}).get("error")
    if isinstance(raised, UnknownKey):
        line = _child(node, raised.key)[1] or line
    parts = [f"line {line}"] if line else []
    if path:
        parts.append(path)
    return ": ".join([*parts, _cause(error)])


def _cause(error: Mapping[str, Any]) -> str:
    kind = error["type"]
    if kind == "missing":
        return "it is required"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    cause: str = error["msg"][0].lower() + error["msg"][1:].replace("tuple", "list")
    is_about_length = kind.endswith(("too_short", "too_long"))
    if isinstance(error["input"], str) and not is_about_length:
        return f"{cause}, not '{error['input'][:60]}'"
    return cause


def _locate(document: Any, location: Sequence[int | str]) -> tuple[Any, str, int | None]:
    """Follows pydantic's location. Returns the value there, a path for people, and the nearest known line."""
    node = document
    path = ""
    line = None
    for part in location:
        if isinstance(part, int) and isinstance(node, list):
            node = node[part]
            id_, _ = _child(node, "id")
            path += f" '{id_}'" if isinstance(id_, str) else f" #{part + 1}"
            if isinstance(node, yaml_text.Mapping):
                line = min(node.lines.values(), default=line)
        elif isinstance(part, str) and part != "[key]":
            node, key_line = _child(node, part)
            path = f"{path}.{part}" if path else part
            line = key_line or line
    return node, path, line


def _child(node: object, key: str) -> tuple[Any, int | None]:
    """A mapping's value for a key in any spelling, and the key's line."""
    if isinstance(node, yaml_text.Mapping):
        for written, value in node.items():
            if yaml_text.plain_key(written) == yaml_text.plain_key(key):
                return value, node.lines[written]
    return None, None
