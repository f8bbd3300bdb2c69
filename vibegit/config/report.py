"""Reads a worker's report by its contract, `vibecrafted.report-frontmatter.v1`, and writes the template for one."""

import json
import re
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from vibegit.config import yaml_text
from vibegit.config.yaml_text import Malformed
from vibegit.model.claim import Claim, ReportError
from vibegit.model.names import DATED
from vibegit.model.text import clip, printable

REQUIRED = ("run_id", "agent", "skill", "status")

_OPENING = re.compile(r"\s*?^---[ \t]*(?:#.*)?$", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:#.*)?$", re.MULTILINE)
_TEXT_KEYS = set(Claim.__struct_fields__) - {"findings"}
_MOST_FINDINGS = 200
# An objection must not be lost for being written as `nextStage`.
_STEERING_KEYS = {"nextstage": "next_stage", "nextagent": "next_agent", "douindex": "dou_index", "finding": "findings"}

# The value of `learned`, with the indented lines that continue it.
_LEARNED = re.compile(r"(?im)^learned[ \xa0]*:(?:[ \t\xa0]|\n(?=[ \t]))++(?P<text>\S.*(?:\n[ \t]++\S.*)*+)")
_MEANT_AS_YAML = re.compile(r"""["'\[]|[-#]\s|(?:~|null|Null|NULL)\s*\Z""")
_BLOCK_SCALAR = re.compile(r"[|>][-+\d]*[ \t]*(?:#.*)?(?:\n|\Z)")
_INDENTED_KEY = re.compile(rf"(?i)\n[ \t]+(?:{'|'.join(Claim.__struct_fields__)}):")  # steering is never taken for text


class Reading(NamedTuple):
    """What a report says. It makes a claim only if it has no errors."""

    claim: Claim | None
    errors: list[ReportError]


class _Field(NamedTuple):
    value: yaml_text.Value
    text: str
    line: int


def _broken(code: str, line: int, message: str) -> Reading:
    return Reading(claim=None, errors=[ReportError(code=code, line=line, message=clip(message, 500))])


TOO_LARGE = _broken("report_too_large", 1, "the report is over 1 MB")


def template(run_id: str, agent: str, skill: str) -> bytes:
    """The report that a worker finds, and fills in."""
    return (
        f"---\nrun_id: {run_id}\nagent: {_scalar(agent)}\nskill: {_scalar(skill)}\n"
        "status: pending  # completed, failed, blocked or partial\n---\n\n"
        "<!-- What you did, how you checked it, and what is left. -->\n"
    ).encode()


def _scalar(text: str) -> str:
    """The text as a YAML value, in quotes unless it is one plain word."""
    if re.fullmatch(r"\w[\w.-]*", text) and text.lower() != "null":
        return text
    return printable(json.dumps(text, ensure_ascii=False))


def named_run(path: str) -> str | None:
    """The run that a file's name says it reports on."""
    stem = PurePath(path).stem
    return stem if DATED.fullmatch(stem) else None


def read(data: bytes, run_id: str | None = None) -> Reading:
    """Reads a report. If `run_id` is given, the report must name that run."""
    if len(data) > yaml_text.LIMIT:
        return TOO_LARGE
    try:
        text = yaml_text.decode(data).replace("\r\n", "\n").replace("\r", "\n")
        opening = _OPENING.match(text)
        if not opening:
            return _without_frontmatter(text)
        first_line = _line_at(text, opening.end())
        closing = _CLOSING.search(text, opening.end())
        if not closing:
            raise Malformed(first_line, "the block is never closed with `---`")
        fields = _fields(_parse(text[opening.end() : closing.start()], first_line), first_line)
    except Malformed as error:
        return _broken("report_frontmatter_malformed", error.line, error.cause)
    if errors := _errors(fields, first_line, run_id):
        return Reading(claim=None, errors=errors)
    return Reading(claim=_claim(fields), errors=[])


def _without_frontmatter(text: str) -> Reading:
    line = _line_at(text, len(text) - len(text.lstrip()))
    cause = "the report does not open with a `---` block"
    delimiter = _CLOSING.search(text)
    if delimiter and (fence := yaml_text.fence_line(text[: delimiter.start()])):
        line, cause = fence, f"{cause}: {yaml_text.FENCED}"
    elif yaml_text.fence_line(text) == line:
        cause = f"{cause}: {yaml_text.FENCED}"
    return _broken("report_frontmatter_missing", line, cause)


def _parse(block: str, first_line: int) -> yaml_text.Value:
    """Reads the block as YAML, except that `learned` is free text, in which `:` and `#` mean nothing."""
    found = _LEARNED.search(block)
    if not found or _BLOCK_SCALAR.match(found["text"]) or _INDENTED_KEY.search(found[0]):
        return yaml_text.parse(block, first_line)
    if _MEANT_AS_YAML.match(found["text"]):
        with suppress(Malformed):
            return yaml_text.parse(block, first_line)
    quoted = printable(json.dumps(" ".join(found["text"].split()), ensure_ascii=False))
    same_lines = "\n" * found[0].count("\n")
    return yaml_text.parse(f"{block[: found.start()]}learned: {quoted}{same_lines}{block[found.end() :]}", first_line)


def _claim(fields: dict[str, _Field]) -> Claim:
    texts = {key: clip(field.text, 2000) for key, field in fields.items() if key in _TEXT_KEYS and field.text}
    findings = _findings(fields["findings"].value) if "findings" in fields else None
    for key, field in fields.items():
        if key not in Claim.__struct_fields__ and _holds_steering(field.value):
            texts.setdefault("next_stage", f"(nested in {clip(key, 60)})")  # which opens no gate
    return Claim(**texts, findings=findings)


def _holds_steering(value: yaml_text.Value) -> bool:
    """Whether a mapping has a key that is only read at the top of the block."""
    return isinstance(value, dict) and any(_key(each) in ("next_stage", "dou_index", "findings") for each in value)


def _key(written: str) -> str:
    key = yaml_text.plain_key(written)
    return _STEERING_KEYS.get(key.replace("_", ""), key)


def _findings(value: yaml_text.Value) -> tuple[str, ...] | str | None:
    """The list of findings. What is not such a list stays one text, which opens no gate."""
    if value is None:
        return None
    if isinstance(value, str) and value.strip().lower() in ("none", "0"):
        return ()
    if not isinstance(value, list):
        return "(not a list)"
    if len(value) > _MOST_FINDINGS:
        return f"(over {_MOST_FINDINGS})"
    return tuple(clip(_prose(item), 500) or "(no text)" for item in value)


def _prose(value: yaml_text.Value) -> str:
    """A value as one line of text. YAML takes a sentence with a colon for a mapping."""
    if isinstance(value, yaml_text.CutShort):
        return value.whole
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_prose(item)}".strip() for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(filter(None, map(_prose, value)))
    return " ".join((value or "").split())


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _fields(block: yaml_text.Value, first_line: int) -> dict[str, _Field]:
    """The block's values as text, by their keys in lower case."""
    if block is None:
        return {}
    if not isinstance(block, yaml_text.Mapping):
        raise Malformed(first_line + 1, "the block is not `key: value` lines")
    fields: dict[str, _Field] = {}
    for written, value in block.items():
        key = _key(written)
        line = block.lines[written]
        if key in fields:
            raise Malformed(line, f"the key '{key}' is given twice")
        fields[key] = _Field(value=value, text=_as_text(key, value, line), line=line)
    return fields


def _as_text(key: str, value: yaml_text.Value, line: int) -> str:
    if not value:
        return ""
    if isinstance(value, str):
        return value.strip()
    if key in (*REQUIRED, "claim_status"):
        raise Malformed(line, f"`{key}` must be text, not a list or mapping")
    return _prose(value) if key == "learned" else "(not text)"


def _errors(fields: dict[str, _Field], first_line: int, run_id: str | None) -> list[ReportError]:
    absent = _Field(value=None, text="", line=first_line)
    errors = []
    for key in REQUIRED:
        _, text, line = fields.get(key, absent)
        if not text:
            message = f"`{key}` is absent or empty"
            errors.append(ReportError(code="report_frontmatter_missing_key", line=line, message=message))
    _, named, line = fields.get("run_id", absent)
    if run_id and named and named.lower() != run_id:
        message = f"`run_id` is {clip(named, 80)}, but this is {run_id}"
        errors.append(ReportError(code="report_frontmatter_mismatch", line=line, message=message))
    return errors
