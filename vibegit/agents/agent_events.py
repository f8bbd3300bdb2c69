"""What agents print, read line by line: steps to show, and what the stream says about the run so far.

A worker can print anything. A line that is no event is text, and an event of an unknown shape is passed over.
"""

import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import msgspec

from vibegit.model.config import Events
from vibegit.model.plans import is_money

_JSON = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)
_SUBJECTS = ("command", "pattern", "file_path", "notebook_path", "dir_path", "path", "url", "query", "description")


class Step(NamedTuple):
    kind: Literal["text", "says", "runs", "output", "denied", "warning", "error", "done"]
    text: str


class Reader:
    """`error` is one that nothing has followed, and `finished` that the agent has ended its turn."""

    def __init__(self) -> None:
        self.error: str | None = None
        self.finished = False
        self.background: set[str] = set()  # tasks that may be worth waiting for, or servers that never end
        self.denied: list[str] = []
        self.tokens: int | None = None
        self.cost: Decimal | None = None
        self.last_words: deque[str] = deque(maxlen=3)  # of the text since the last event

    def read(self, lines: str) -> Iterator[Step]:
        for line in lines.removesuffix("\n").split("\n"):
            try:
                event = _JSON.decode(line) if line.startswith("{") else {}
            except (msgspec.MsgspecError, RecursionError, ArithmeticError):
                event = {}
            if "type" in event:
                self.last_words.clear()
                yield from self._event(event)
            else:
                self.last_words.extend([line] if line.strip() else [])
                yield Step("text", line)

    def rest(self) -> Iterator[Step]:
        """What was held back for the line that would complete it."""
        yield from ()

    def _event(self, event: dict[str, Any]) -> Iterator[Step]:
        yield from ()

    def _goes_on(self, kind: Literal["says", "runs"], text: str) -> Step:
        self.error, self.finished = None, False
        return Step(kind, text)

    def _failed(self, message: object) -> Step:
        self.error = _text(message).strip() or "it gave no reason"
        return Step("error", self.error)

    def _deny(self, call: str) -> Step:
        self.denied.append(call)
        return Step("denied", call)

    def _done(self) -> Step:
        self.finished = True
        spent = [f"{self.tokens:,} tokens"] if self.tokens is not None else []
        return Step("done", ", ".join(spent + ([f"${self.cost}"] if self.cost is not None else [])))


class _Text(Reader):
    def read(self, lines: str) -> Iterator[Step]:
        yield Step("text", lines.removesuffix("\n"))


class _Claude(Reader):
    _BY_MODEL = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
    _IN_TURN = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")

    def _event(self, event: dict[str, Any]) -> Iterator[Step]:
        match event:
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass  # the program's own words, which the result repeats
            case {"type": "assistant" | "user" as role, "message": {"content": list(blocks)}}:
                yield from (step for block in blocks for step in self._block(role, block))
            case {"type": "system", "subtype": "api_retry"}:
                yield self._failed(f"{event.get('error')} ({event.get('error_status')}), trying again")
            case {"type": "system", "subtype": "task_started", "task_id": str(task)}:
                self.background.add(task)
            case {"type": "system", "subtype": "task_notification", "task_id": str(task)}:
                self.background.discard(task)
                self.finished = False  # it is told, and takes another turn
            case {"type": "result"}:
                yield from self._result(event)

    def _block(self, role: str, block: object) -> Iterator[Step]:
        match block:
            case {"type": "text", "text": str(text)}:
                yield self._goes_on("says", text) if role == "assistant" else Step("output", text)
            case {"type": "tool_use", "name": str(name), "input": given}:
                yield self._goes_on("runs", _call(name, given))
            case {"type": "tool_result", "content": content}:
                yield Step("output", _text(content))

    def _result(self, event: dict[str, Any]) -> Iterator[Step]:
        for denial in _objects(event.get("permission_denials")):
            yield self._deny(_call(str(denial.get("tool_name")), denial.get("tool_input")))
        self.tokens = _total(event.get("modelUsage"), *self._BY_MODEL) or _total([event.get("usage")], *self._IN_TURN)
        self.cost, self.error = _money(event.get("total_cost_usd")), None
        if event.get("is_error") or str(event.get("subtype")).startswith("error"):
            yield self._failed(event.get("result") or event.get("errors") or event.get("subtype"))
        yield self._done()


class _Codex(Reader):
    def _event(self, event: dict[str, Any]) -> Iterator[Step]:
        match event:
            case {"type": "turn.started"}:
                self.finished = False
            case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
                yield self._goes_on("runs", command)
            case {"type": "item.completed", "item": dict(item)}:
                yield from self._item(item)
            case {"type": "error"}:
                yield self._failed(event)
            case {"type": "turn.failed"}:
                before, step = self.error, self._failed(event.get("error"))
                yield from [step] * (step.text != before)
                yield self._done()
            case {"type": "turn.completed"}:  # its totals are the whole thread's
                self.tokens, self.error = _total([event.get("usage")], "input_tokens", "output_tokens"), None
                yield self._done()

    def _item(self, item: dict[str, Any]) -> Iterator[Step]:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                yield self._goes_on("says", text)
            case {"type": "command_execution", "status": "declined"}:
                yield self._deny(_text(item.get("command")))
            case {"type": "command_execution"}:
                status = f"\n[exit {item['exit_code']}]" if item.get("exit_code") else ""
                yield Step("output", _text(item.get("aggregated_output")).rstrip() + status)
            case {"type": "file_change"}:
                for change in _objects(item.get("changes")):
                    yield self._goes_on("runs", _call(str(change.get("kind")), change))
            case {"type": "mcp_tool_call" | "web_search" as kind}:
                yield self._goes_on("runs", _call(str(item.get("tool", kind)), item.get("arguments", item)))
            case {"type": "error"}:
                yield Step("warning", _text(item))


class _Gemini(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._calls: dict[str, str] = {}

    def rest(self) -> Iterator[Step]:
        if self._pieces:
            yield Step("says", "".join(self._pieces))
            self._pieces.clear()

    def _event(self, event: dict[str, Any]) -> Iterator[Step]:
        if event["type"] != "message":
            yield from self.rest()
        match event:
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self._pieces.append(self._goes_on("says", piece).text)
            case {"type": "tool_use", "tool_name": str(name)}:
                call = self._calls[str(event.get("tool_id"))] = _call(name, event.get("parameters"))
                yield self._goes_on("runs", call)
            case {"type": "tool_result", "error": {"type": "policy_violation" | "tool_not_registered"}}:
                yield self._deny(self._calls.pop(str(event.get("tool_id")), "a tool"))
            case {"type": "tool_result"}:
                self._calls.pop(str(event.get("tool_id")), None)
                yield Step("output", _text(event.get("output") or event.get("error")))
            case {"type": "error"}:
                yield Step("warning", _text(event)) if event.get("severity") == "warning" else self._failed(event)
            case {"type": "result"}:
                self.tokens = _total([event.get("stats")], "total_tokens")
                if event.get("status") == "error":
                    yield self._failed(event.get("error") or self.error)
                yield self._done()


class _Aider(Reader):
    """It prints prose, and exits 0 whatever happened. Its token counts are rounded."""

    _USAGE = re.compile(r"Tokens: (?:[\d.]{1,9}k? [a-z ]{4,12}[,.] ?)+")
    _COST = re.compile(r"(?:Tokens: .{0,200})?Cost: \$[\d.]+ message, \$(\d{1,9}\.\d{1,12}) session\.")
    _ERROR = re.compile(r"litellm\.\w*(?:Error|Timeout)\b|Model \S+ has hit a token limit")
    _NO_KEY = "No LLM model was specified and no API keys were provided."

    def read(self, lines: str) -> Iterator[Step]:
        for line in lines.removesuffix("\n").split("\n"):
            self.last_words.extend([line] if line.strip() else [])
            if usage := self._USAGE.match(line):
                counts = re.findall(r"(\d+(?:\.\d+)?)(k?) (?:sent|received)", usage[0])
                self.tokens = (self.tokens or 0) + sum(int(Decimal(n) * (1000 if k else 1)) for n, k in counts)
                self.error = None
            if cost := self._COST.match(line):
                self.cost = _money(Decimal(cost[1]))
            self.finished |= line == self._NO_KEY  # it goes on to wait for a sign-in through a browser
            yield self._failed(line) if self._ERROR.match(line) or line == self._NO_KEY else Step("text", line)


def reader(events: Events) -> Reader:
    return {"claude": _Claude, "codex": _Codex, "gemini": _Gemini, "aider": _Aider, "text": _Text}[events]()


def _call(name: str, given: object) -> str:
    found = (given.get(key) for key in _SUBJECTS) if isinstance(given, dict) else ()
    return next((f"{name} {subject}" for subject in found if isinstance(subject, str)), name)


def _text(value: object) -> str:
    """The words in a string, a message or a list of them."""
    parts = value if isinstance(value, list) else [value]
    words = (part.get("text") or part.get("message") if isinstance(part, dict) else part for part in parts)
    return "\n".join(each for each in words if isinstance(each, str))


def _objects(value: object) -> list[dict[str, Any]]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict)]


def _total(usages: object, *keys: str) -> int | None:
    counts = [usage[key] for usage in _objects(usages) for key in keys if type(usage.get(key)) is int]
    return sum(counts) if counts and 0 <= sum(counts) < 10**15 else None


def _money(value: object) -> Decimal | None:
    """Agents add up binary floats, so the digits past the ninth are noise."""
    if not isinstance(value, Decimal | int) or isinstance(value, bool) or not is_money(amount := Decimal(value)):
        return None
    return Decimal(f"{amount:.9f}".rstrip("0").rstrip("."))
