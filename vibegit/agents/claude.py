"""Claude Code."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
lazy import json

from vibegit.agents.base import HOOK_SECONDS, KnownAgent, State, StopHook
from vibegit.agents.events import Event, Reader, Step, describe_call, money, objects_in, text_of, total_tokens
from vibegit.model.config import Agent

_TOKENS_BY_MODEL = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_TOKENS_IN_TURN = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class _Reader(Reader):
    def _event(self, event: Event) -> Iterator[Step]:
        match event:
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass  # the program's own words, which the result repeats
            case {"type": "assistant" | "user" as role, "message": {"content": list(blocks)}}:
                for block in blocks:
                    yield from self._block(role, block)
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
            case {"type": "text", "text": str(text)} if role == "assistant":
                yield self._goes_on("says", text)
            case {"type": "text", "text": str(text)}:
                yield Step("output", text)
            case {"type": "tool_use", "name": str(tool), "input": arguments}:
                yield self._goes_on("runs", describe_call(tool, arguments))
            case {"type": "tool_result", "content": content}:
                yield Step("output", text_of(content))

    def _result(self, event: Event) -> Iterator[Step]:
        for denial in objects_in(event.get("permission_denials")):
            yield self._deny(describe_call(str(denial.get("tool_name")), denial.get("tool_input")))
        of_all_models = total_tokens(event.get("modelUsage"), *_TOKENS_BY_MODEL)
        self.tokens = of_all_models or total_tokens([event.get("usage")], *_TOKENS_IN_TURN)
        self.cost = money(event.get("total_cost_usd"))
        self.error = None
        if event.get("is_error") or str(event.get("subtype")).startswith("error"):
            yield self._failed(event.get("result") or event.get("errors") or event.get("subtype"))
        yield self._done()


_STATE = State(
    folder=".claude",
    variable="CLAUDE_CONFIG_DIR",
    logins=(".credentials.json",),
    scratch=(
        "backups", "cache", "debug", "file-history", "history.jsonl", "ide", "plans", "projects", "session-env",
        "sessions", "shell-snapshots", "statsig", "tasks", "telemetry", "todos",
    ),
    beside=(".claude.json",),
    keychain=True,
)  # fmt: skip
_STOP_HOOK = StopHook(
    path=".claude/settings.json", event="Stop", timeout=HOOK_SECONDS, next_step="start a new Claude Code session here"
)


def _has_own_sandbox(command: Sequence[str], checkout: Path) -> bool:
    """Whether the project's settings, or else the user's, turn its optional sandbox on."""
    for path in (checkout / _STOP_HOOK.path, _STATE.path(os.environ) / "settings.json"):
        try:
            settings = json.loads(path.read_bytes())
        except OSError, ValueError:
            continue
        match settings:
            case {"sandbox": {"enabled": bool(enabled)}}:
                return enabled
    return False


AGENT = KnownAgent(
    preset=Agent(
        command=(
            "claude", "-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits",
            "--allowedTools=Bash({allow}:*)",
        ),
        events="claude",
        install="npm install -g @anthropic-ai/claude-code",
        login="run `claude auth login`, or set ANTHROPIC_API_KEY",
    ),
    reader=_Reader,
    state=_STATE,
    stop_hook=_STOP_HOOK,
    has_own_sandbox=_has_own_sandbox,
)  # fmt: skip
