"""Commitment specs, and amendments to them."""

import re
import time
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from msgspec.structs import replace
from pydantic import BeforeValidator, Field, model_validator

from vibegit.config import dates
from vibegit.config.schema import AnyCase, Form, InsidePath, Word, bad_file, load_file
from vibegit.model.errors import Refusal
from vibegit.model.plans import Criterion, CriterionKind, Spec, Stakes, Strength
from vibegit.model.text import abbreviate

Text = Annotated[str, Field(min_length=1, max_length=10_000)]


def _money(value: object) -> str:
    """Dollars, with or without their sign. A comma could be a decimal point, so it is never guessed at."""
    amount = re.sub(r"(?i)^(-?)(?:us ?\$|usd|\$) ?| ?(?:usd|\$)$", r"\1", str(value).strip())
    if "," in amount:
        raise ValueError(f"'{amount[:40]}' is ambiguous: write it without a comma, like 1000 or 2.50")
    return amount


def _deadline(value: object) -> int | Literal["never"]:
    """A date without a time lasts to the end of that day."""
    if str(value).strip().lower() in ("never", "none"):
        return "never"
    try:
        return dates.read(str(value), time.time(), future=True, end_of_day=True)
    except Refusal as refusal:
        raise ValueError(f"{refusal.message}; {refusal.hint}") from None


class _Contains(Form):
    path: InsidePath
    text: Text


class _Criterion(Form):
    id: Word
    required: bool = True
    shell: Text | None = None
    file_exists: InsidePath | None = None
    file_contains: _Contains | None = None
    run: Annotated[Literal["finalized", "delivered", "sealed"], AnyCase] | None = None
    lifecycle: Text | None = None
    receipt: Text | None = None
    judgement: Text | None = None

    @property
    def kinds(self) -> list[CriterionKind]:
        return [kind for kind in get_args(CriterionKind) if getattr(self, kind)]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.kinds) != 1:
            raise ValueError(f"a criterion takes exactly one of {', '.join(get_args(CriterionKind))}")
        exact = self.shell or self.file_exists or (self.file_contains.path if self.file_contains else "")
        if "\xa0" in exact:  # a criterion can never be corrected
            raise ValueError("it holds a no-break space; type a plain one")
        return self

    def recorded(self) -> Criterion:
        if self.file_contains:
            return Criterion(self.id, "file_contains", self.file_contains.path, self.file_contains.text, self.required)
        return Criterion(self.id, self.kinds[0], getattr(self, self.kinds[0]), required=self.required)


class _Budget(Form):
    usd: Annotated[Decimal, BeforeValidator(_money), Field(ge=0, lt=10**9, decimal_places=6)] | None = None
    episodes: Annotated[int, Field(ge=0, le=100_000)] | None = None


class _Amendment(Form):
    criteria: tuple[_Criterion, ...] = Field((), max_length=200)
    evidence: Annotated[Strength, AnyCase] | None = None
    owner: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    stakes: Annotated[Stakes, AnyCase] | None = None
    budget: _Budget | None = None
    expires_at: Annotated[int | Literal["never"], BeforeValidator(_deadline)] | None = None
    review_every_hours: Annotated[float, Field(gt=0, le=10**6)] | None = None
    stall_limit: Annotated[int, Field(ge=1, le=100_000)] | None = None
    objective: Text | None = None

    def onto(self, spec: Spec, path: Path) -> Spec:
        changes = {key: value for key, value in self if key not in ("criteria", "budget", "objective")}
        changes |= {f"budget_{key}": value for key, value in self.budget or ()}
        listed = [each.recorded() for each in self.criteria]
        try:
            self._require_no_loss(spec, listed)
            given = {key: value for key, value in changes.items() if value is not None}
            given |= {"expires_at": None} if self.expires_at == "never" else {}
            added = (each for each in listed if each not in spec.criteria)
            amended = replace(spec, criteria=(*spec.criteria, *added), **given)
            amended.__post_init__()
        except ValueError as error:
            raise bad_file(str(path), str(error), "bad_spec") from None
        return amended

    def _require_no_loss(self, spec: Spec, listed: list[Criterion]) -> None:
        """A list of new criteria adds to those that stand. Any other is meant as the whole, and must be."""
        instead = "open a new commitment, and close this one as superseded"
        if self.objective not in (None, spec.objective):
            raise ValueError(f"an amendment cannot change the objective; {instead}")
        standing, ids = {each.id: each for each in spec.criteria}, {each.id for each in listed}
        if changed := [each.id for each in listed if standing.get(each.id, each) != each]:
            raise ValueError(f"an amendment cannot change the criterion {abbreviate(changed)}; {instead}")
        whole = "criteria" in self.model_fields_set and (self.objective or not ids or ids & standing.keys())
        if whole and (left_out := standing.keys() - ids):
            raise ValueError(
                f"an amendment cannot remove the criterion {abbreviate(left_out)}; list all, or only new ones"
            )


class _Spec(_Amendment):
    objective: Text


def read(path: Path) -> Spec:
    form = load_file(path, _Spec, "bad_spec")
    return form.onto(Spec(form.objective), path)


def amend(spec: Spec, path: Path) -> Spec:
    """The file holds what changes. Criteria are added to those that stand."""
    return load_file(path, _Amendment, "bad_spec").onto(spec, path)
