"""Renders the board as one HTML file.

The ledger's text enters it only as JSON, which the script puts into text nodes. Its content security policy
admits that one script and that one style sheet, and no request.
"""

import base64
import gzip
import hashlib
from importlib.resources import files
from itertools import batched
from string import Template

import msgspec

from vibegit.model.text import printable
from vibegit.operations.board.changes import Changes
from vibegit.operations.board.contents import Board

_SOURCES = files("vibegit") / "data/board"
_SCRIPTS = (
    "dom",
    "ledger",
    "search",
    "rows",
    "status",
    "record",
    "chart",
    "change",
    "panel",
    "run",
    "plans",
    "keys",
    "main",
)
_BATCH = 200
_JSON = msgspec.json.Encoder(decimal_format="number")


def render(board: Board, source: Changes | None) -> bytes:
    """The page. Details come in batches; all but the newest are compressed until they are needed."""
    rows = []
    batches = []
    for batch in batched(board.shown(), _BATCH, strict=False):
        rows += [_without_empty_values(each.row) for each in batch]
        details = [each.detail for each in batch]
        batches.append(_packed(details) if len(rows) > _BATCH else _inert(details))
    style = (_SOURCES / "board.css").read_text("utf-8")
    modules = [(_SOURCES / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    script = "\n".join(['"use strict";', *modules])
    diffs = {"shown": source.shown, "left_out": source.left_out} if source else None
    overview = _inert(board.overview() | {"runs": rows, "batch": _BATCH, "diffs": diffs})
    elements = [_data_element("ledger", overview)]
    elements += [_data_element(f"batch-{number}", content) for number, content in enumerate(batches)]
    if source:
        elements += [_data_element(f"change-{run}", _inert(change)) for run, change in source.by_run.items()]
    page = Template((_SOURCES / "page.html").read_text("utf-8")).substitute(
        style=style, style_hash=_hash(style), script=script, script_hash=_hash(script), data="\n".join(elements)
    )
    return page.encode()


def _without_empty_values(row: dict[str, object]) -> dict[str, object]:
    """Leaves out what the script reads the same when it is absent. A cost of 0 is not that."""
    return {key: value for key, value in row.items() if value not in (None, []) and value is not False}


def _data_element(name: str, content: str) -> str:
    return f'<script type="application/json" id="{name}">{content}</script>'


def _inert(data: object) -> str:
    """JSON in which nothing can end the element that holds it."""
    return printable(_JSON.encode(data).decode()).replace("<", "\\u003c")


def _packed(data: object) -> str:
    """The data as one JSON string: gzip in base64."""
    return f'"{base64.b64encode(gzip.compress(_JSON.encode(data), 3, mtime=0)).decode()}"'


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
