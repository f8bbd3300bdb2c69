"""Follows a worker's transcript: what the agent is doing now, and what it says about how it ended."""

import codecs
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from vibegit.agents import registry
from vibegit.agents.events import Step
from vibegit.model.config import Agent
from vibegit.model.events import Ended
from vibegit.model.names import short
from vibegit.model.secrets import Secrets
from vibegit.model.text import abbreviate, one_line

_BLOCK, _LONGEST_LINE = 1 << 18, 16 << 20
_STYLING = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\r(?=\n)")
_LOGGED_OUT = re.compile(
    r"(?i)\b401\b|unauthori[sz]ed|authenticat|auth method|not logged in|/login|sign in again"
    r"|(?:invalid|incorrect|missing|no|specify) .{0,30}api.?key|api.?key.{0,20} (?:invalid|not valid|expired)"
)
_RATE_LIMITED = re.compile(r"(?i)\b429\b|rate.?limit|(?:usage|your|hour|weekly|session) limit|quota|credit balance")


class Tail:
    """The whole lines of a file that may still grow, a block at a time."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self._path, self.offset, self._held = path, offset, bytearray()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def blocks(self, *, final: bool) -> Iterator[str]:
        while data := self._more():
            lines, newline, rest = data.rpartition(b"\n")
            if not newline and len(self._held) < _LONGEST_LINE:
                self._held += rest
            else:
                whole, self._held = self._held + lines + newline, bytearray(rest)
                yield _STYLING.sub("", self._decoder.decode(whole))
        if final and self._held:
            whole, self._held = self._held, bytearray()
            yield _STYLING.sub("", self._decoder.decode(whole, final=True))

    def _more(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                file.seek(self.offset)
                data = file.read(_BLOCK)
        except FileNotFoundError:
            return b""
        self.offset += len(data)
        return data


class Watch:
    """Reads one worker's transcript as it grows."""

    def __init__(self, name: str, agent: Agent, transcript: Path, offset: int = 0) -> None:
        self._name, self._agent, self._doing = name, agent, ""
        self._tail, self._reader = Tail(transcript, offset), registry.reader(agent.events)
        self._heard = time.monotonic()

    def look(self, *, final: bool = False) -> str:
        """Reads on, and returns what the agent is doing. Only the final look reads all of a flood of output."""
        began = time.monotonic()
        for block in self._tail.blocks(final=final):
            for step in self._reader.read(block):
                self._doing = _headline(step) or self._doing
            self._heard = time.monotonic()
            if not final and self._heard - began > 0.05:
                break
        return one_line(self._doing[:400])

    def hangs(self, has_reported: Callable[[], object], *, overdue: bool = False) -> bool:
        """Whether the agent has finished, and yet stays silent instead of exiting.

        One with a task in the background may be waiting for it, until it has written its report.
        """
        silent = overdue or time.monotonic() - self._heard > self._agent.linger
        return silent and self._reader.finished and bool(not self._reader.background or has_reported())

    def account(self, ended: Ended, secrets: Secrets, *, hung: bool = False) -> Ended:
        """The ending, with what the agent's events add. For one that `hung`, they stand in for the exit code."""
        if self._agent.events == "text":
            return ended
        if not hung:  # what it said on being stopped is not about its work
            self.look(final=True)
        reader, notes = self._reader, [ended.detail]
        error = self._error(ended, secrets)
        if hung:
            ended = replace(ended, execution="exited", exit_code=1 if error else 0)
            notes.append(
                f"{self._name} finished but did not exit, so it was stopped; its last event gave the exit code"
            )
        if ended.execution != "exited":
            notes.append(error)
        if reader.denied:
            calls = {one_line(secrets.mask(call), 80) for call in reader.denied}
            notes.append(f"{self._name} was denied: {abbreviate(calls, 3)}")
        detail = "; ".join(filter(None, notes)) or None
        return replace(ended, agent_error=error, detail=detail, cost_usd=reader.cost, tokens=reader.tokens)

    def _error(self, ended: Ended, secrets: Secrets) -> str | None:
        """The error that the agent ended with, and the remedy if it is a common one."""
        error = self._reader.error
        if not error and ended.exit_code:
            error = " ".join(self._reader.last_words)
        if not error:
            return None
        said = one_line(secrets.mask(error), 300)
        if _RATE_LIMITED.search(said):
            return f"{self._name} is rate-limited or out of quota ({said}); try later, or another --agent"
        if _LOGGED_OUT.search(said):
            return f"{self._name} is not logged in ({said}); {self._agent.login or 'log in, then run it again'}"
        return said


def _headline(step: Step) -> str:
    """What a step says about what the agent is doing, if anything."""
    match step.kind:
        case "output":
            return ""
        case "text":
            return step.text.rstrip().rpartition("\n")[2].rpartition("\r")[2]
        case "says" | "runs":
            return step.text
    return f"{step.kind}: {step.text}"


def status(run_id: str, seconds: float, doing: str) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{short(run_id)} {minutes}:{rest:02}  {doing}"
