"""Stream ids, and the refs and ledger paths that follow from them."""

import posixpath
import re
import time
from typing import Literal

LEDGER = "refs/vibe/ledger"
SEEN = "refs/vibe/seen"
NOTES = "refs/notes/vibe"
RESULTS = "refs/vibe/runs/"
REMOTES = "refs/vibe/remotes/"
SEALS = "refs/tags/seal/"
CONFIG = ".vibe/config.yaml"
REPORTS = (".vibe/reports/**/*.md",)

TRUST = "trust"
MERGES = "ledger"

Kind = Literal["run", "lifecycle", "commitment", "signal", "trust", "ledger"]
_KINDS: dict[str, Kind] = {
    "life": "lifecycle",
    "cmt": "commitment",
    "signal": "signal",
    TRUST: "trust",
    MERGES: "ledger",
}

DATED = re.compile(r"[a-z]{1,8}(?:-[a-z]{1,8})?-(\d{4})(\d\d)(\d\d)-\d{6}-[0-9a-f]{6}", re.ASCII)
WORD = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
STREAM = rf"(?a)\A(?:{DATED.pattern}|signal-{WORD}|{TRUST}|{MERGES})\Z"


def kind_of(stream: str) -> Kind:
    return _KINDS.get(stream.partition("-")[0], "run")


def new_id(prefix: str, at: float, entropy: bytes) -> str:
    """An id such as `impl-20270102-143005-3fa9c1`."""
    return f"{prefix}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(at))}-{entropy[:3].hex()}"


def run_prefix(skill: str) -> str:
    """The start of a run's id: the first letters of its skill, unless they would name another kind of stream."""
    letters = re.sub("[^a-z]", "", skill.lower().removeprefix("vc-"))[:4]
    if not letters or letters in _KINDS:
        return "run"
    return letters


def short(stream: str) -> str:
    """The end of an id, which hints use. Commands refuse it where it is ambiguous."""
    return stream[-6:]


def folder(stream: str) -> tuple[str, ...]:
    """Where a stream's files live in the ledger's tree. Streams without a date have none."""
    dated = DATED.fullmatch(stream)
    if not dated:
        return ()
    year, month, day = dated.groups()
    return f"{kind_of(stream)}s", year, month, day, stream


def ledger_path(stream: str, name: str) -> str:
    return "/".join((*folder(stream), name))


def report_file(run_id: str) -> str:
    """Where a run's report lives in its checkout and its result."""
    return f".vibe/reports/{run_id}.md"


def inside_repository(path: str) -> str:
    """The path in its plain form. Raises ValueError if it leaves the working tree."""
    plain = posixpath.normpath(path)
    is_outside = plain.startswith(("/", "~")) or plain.split("/")[0] in (".", "..", ".git")
    if is_outside or "\0" in path or "\n" in path:
        raise ValueError(f"'{path}' is not a path inside the repository")
    return plain
