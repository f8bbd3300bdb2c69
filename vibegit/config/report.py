"""The report contract, `vibecrafted.report-frontmatter.v1`."""

import json
import re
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


class Reading(NamedTuple):
    """A report makes a claim only if it has no errors."""

    claim: Claim | None
    errors: list[ReportError]


def template(run_id: str, agent: str, skill: str) -> bytes:
    def scalar(text: str) -> str:
        plain = re.fullmatch(r"\w[\w.-]*", text) and text.lower() != "null"
        return text if plain else printable(json.dumps(text, ensure_ascii=False))

    return (
        f"---\nrun_id: {run_id}\nagent: {scalar(agent)}\nskill: {scalar(skill)}\n"
        "status: pending  # completed, failed, blocked or partial\n---\n\n"
        "<!-- What you did, how you checked it, and what is left. -->\n"
    ).encode()


def named_run(path: str) -> str | None:
    """The run that a file's name says it reports on."""
    stem = PurePath(path).stem
    return stem if DATED.fullmatch(stem) else None


def read(data: bytes, run_id: str | None = None) -> Reading:
    if len(data) > yaml_text.LIMIT:
        return _broken("report_too_large", 1, "the report is over 1 MB")
    try:
        text = yaml_text.decode(data).replace("\r\n", "\n").replace("\r", "\n")
        if not (opening := _OPENING.match(text)):
            line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
            return _broken("report_frontmatter_missing", line, "the report does not open with a `---` block")
        first = text.count("\n", 0, opening.end()) + 1
        if not (closing := _CLOSING.search(text, opening.end())):
            raise Malformed(first, "the block is never closed with `---`")
        fields, lines = _fields(yaml_text.parse(text[opening.end() : closing.start()], first), first)
    except Malformed as error:
        return _broken("report_frontmatter_malformed", error.line, error.cause)
    errors = [
        ReportError("report_frontmatter_missing_key", lines.get(key, first), f"`{key}` is absent or empty")
        for key in REQUIRED
        if not fields.get(key)
    ]
    if run_id and fields.get("run_id", run_id).lower() not in (run_id, ""):
        message = f"`run_id` is {clip(fields['run_id'], 80)}, but this is {run_id}"
        errors.append(ReportError("report_frontmatter_mismatch", lines["run_id"], message))
    if errors:
        return Reading(None, errors)
    said = {key: clip(fields[key], 2000) for key in Claim.__struct_fields__ if fields.get(key)}
    return Reading(Claim(**said), [])


def _fields(block: yaml_text.Value, first: int) -> tuple[dict[str, str], dict[str, int]]:
    """The keys as text, whatever their letter case, and the line of each."""
    if block is None:
        return {}, {}
    if not isinstance(block, yaml_text.Mapping):
        raise Malformed(first + 1, "the block is not `key: value` lines")
    fields: dict[str, str] = {}
    lines: dict[str, int] = {}
    for written, value in block.items():
        key, line = yaml_text.plain_key(written), block.lines[written]
        if key in lines:
            raise Malformed(line, f"the key '{key}' is given twice")
        if value and not isinstance(value, str) and key in (*REQUIRED, "claim_status"):
            raise Malformed(line, f"`{key}` must be text, not a list or mapping")
        lines[key] = line
        if key == "learned" and isinstance(value, list):
            value = "; ".join(item for item in value if isinstance(item, str))
        fields[key] = value.strip() if isinstance(value, str) else "(not text)" if value else ""
    return fields, lines


def _broken(code: str, line: int, message: str) -> Reading:
    return Reading(None, [ReportError(code, line, clip(message, 500))])
