"""Reads commitment specs, and amendments to them."""

import re
import time
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from msgspec.structs import replace
from pydantic import BeforeValidator, Field, model_validator

from vibegit.config import dates
from vibegit.config.schema import AnyCase, Form, InsidePath, Whole, Word, bad_file, load_file
from vibegit.model.errors import Refusal
from vibegit.model.plans import Criterion, CriterionKind, Spec, Stakes, Strength
from vibegit.model.text import abbreviate

Text = Annotated[str, Field(min_length=1, max_length=10_000), Whole]


def _money(value: object) -> str:
    """Reads dollars, with or without their sign. A comma could be a decimal point, so it is never guessed at."""
    amount = re.sub(r"(?i)^(-?)(?:us ?\$|usd|\$) ?| ?(?:usd|\$)$", r"\1", str(value).strip())
    if "," in amount:
        raise ValueError(f"'{amount[:40]}' is ambiguous: write it without a comma, like 1000 or 2.50")
    return amount


def _deadline(value: object) -> int | Literal["never"]:
    """Reads an expiry. A date without a time lasts to the end of that day."""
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
        exact = self.file_contains.path if self.file_contains else self.shell or self.file_exists or ""
        if "\xa0" in exact:  # a criterion can never be corrected
            raise ValueError("it holds a no-break space; type a plain one")
        return self

    def recorded(self) -> Criterion:
        kind = self.kinds[0]
        if contains := self.file_contains:
            return Criterion(id=self.id, kind=kind, subject=contains.path, text=contains.text, required=self.required)
        return Criterion(id=self.id, kind=kind, subject=getattr(self, kind), required=self.required)


class _Budget(Form):
    usd: Annotated[Decimal, BeforeValidator(_money), Field(ge=0, lt=10**9, decimal_places=6)] | None = None
    episodes: Annotated[int, Field(ge=0, le=100_000)] | None = None


class _Amendment(Form):
    criteria: tuple[_Criterion, ...] = Field((), max_length=200)
    evidence: Annotated[Strength, AnyCase] | None = None
    owner: Annotated[str, Field(min_length=1, max_length=200), Whole] | None = None
    stakes: Annotated[Stakes, AnyCase] | None = None
    budget: _Budget | None = None
    expires_at: Annotated[int | Literal["never"], BeforeValidator(_deadline)] | None = None
    review_every_hours: Annotated[float, Field(gt=0, le=10**6)] | None = None
    stall_limit: Annotated[int, Field(ge=1, le=100_000)] | None = None
    objective: Text | None = None

    def onto(self, spec: Spec, path: Path) -> Spec:
        """The spec with these changes made."""
        listed = [each.recorded() for each in self.criteria]
        added = [each for each in listed if each not in spec.criteria]
        try:
            self._require_no_change(spec, listed)
            self._require_no_removal(spec)
            amended = replace(spec, criteria=(*spec.criteria, *added), **self._settings())
            amended.__post_init__()
        except ValueError as error:
            raise bad_file(str(path), str(error), "bad_spec") from None
        return amended

    def _settings(self) -> dict[str, object]:
        """The plain values that the file gives, under the names that a Spec has for them."""
        values = {key: value for key, value in self if key not in ("criteria", "budget", "objective")}
        if self.budget:
            values |= {"budget_usd": self.budget.usd, "budget_episodes": self.budget.episodes}
        given: dict[str, object] = {key: value for key, value in values.items() if value is not None}
        if self.expires_at == "never":
            given["expires_at"] = None
        return given

    def _require_no_change(self, spec: Spec, listed: list[Criterion]) -> None:
        instead = "open a new commitment, and close this one as superseded"
        if self.objective not in (None, spec.objective):
            raise ValueError(f"an amendment cannot change the objective; {instead}")
        existing = {each.id: each for each in spec.criteria}
        if changed := [each.id for each in listed if existing.get(each.id, each) != each]:
            raise ValueError(f"an amendment cannot change the criterion {abbreviate(changed)}; {instead}")

    def _require_no_removal(self, spec: Spec) -> None:
        """Refuses a list that leaves out a criterion, unless it holds only new ones, which are then added."""
        existing = {each.id for each in spec.criteria}
        listed = {each.id for each in self.criteria}
        only_adds = listed and listed.isdisjoint(existing) and not self.objective
        if "criteria" not in self.model_fields_set or only_adds:
            return
        if left_out := existing - listed:
            raise ValueError(
                f"an amendment cannot remove the criterion {abbreviate(left_out)}; list all, or only new ones"
            )


class _Spec(_Amendment):
    objective: Text


def read(path: Path) -> Spec:
    form = load_file(path, _Spec, "bad_spec")
    return form.onto(Spec(form.objective), path)


def amend(spec: Spec, path: Path) -> Spec:
    """The spec with an amendment file applied. The file holds what changes. Criteria are added to those that stand."""
    return load_file(path, _Amendment, "bad_spec").onto(spec, path)
