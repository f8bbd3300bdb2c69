"""Reads lifecycle manifests."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vibegit.config.schema import AnyCase, Form, OneOrMany, Whole, Word, bad_file, load_file
from vibegit.config.yaml_text import plain_key
from vibegit.model.plans import VERBS, Manifest, Stage, Verb
from vibegit.model.text import one_line

BUILT_IN = Path(__file__).parents[1] / "data/manifests"


def _verb(value: object) -> object:
    return plain_key(value).replace("_", "-") if isinstance(value, str) else value


def _stage_id(text: str) -> str:
    """Refuses a trailing mark: `audit.` would be no gate of the seal, and nobody would notice."""
    if not text[-1].isalnum():
        raise ValueError(f"'{text}' must end in a letter or digit")
    return text


class _Stage(Form):
    id: Annotated[Word, AnyCase, AfterValidator(_stage_id)]
    phase: Annotated[Literal["read", "write"], AnyCase]
    brief: Annotated[str, Field(max_length=20_000), Whole] = ""
    agent: Word | None = None
    fallback: Annotated[Word, AnyCase] | None = None


class _Manifest(Form):
    name: Annotated[str, Field(min_length=1, max_length=64), Whole] | None = None
    controls: Annotated[tuple[Annotated[Verb, BeforeValidator(_verb)], ...], OneOrMany] = VERBS
    stages: tuple[_Stage, ...] = Field(min_length=1, max_length=50)


def read(path: Path) -> Manifest:
    form = load_file(path, _Manifest, "bad_manifest")
    try:
        stages = tuple(Stage(**dict(stage)) for stage in form.stages)
        name = one_line(form.name or path.stem, 64)
        return Manifest(name=name, stages=stages, controls=tuple(dict.fromkeys(form.controls)))
    except ValueError as error:
        raise bad_file(str(path), str(error), "bad_manifest") from None
