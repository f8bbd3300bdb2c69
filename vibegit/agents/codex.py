"""Codex."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from vibegit.agents.base import HOOK_SECONDS, KnownAgent, State, StopHook
from vibegit.agents.events import Event, Reader, Step, describe_call, objects_in, text_of, total_tokens
from vibegit.model.config import Agent

_WITHOUT_SANDBOX = {"--dangerously-bypass-approvals-and-sandbox", "--yolo"}


class _Reader(Reader):
    def _event(self, event: Event) -> Iterator[Step]:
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
                already_shown = self.error
                step = self._failed(event.get("error"))
                if step.text != already_shown:
                    yield step
                yield self._done()
            case {"type": "turn.completed"}:  # its totals are the whole thread's
                self.tokens = total_tokens([event.get("usage")], "input_tokens", "output_tokens")
                self.error = None
                yield self._done()

    def _item(self, item: Event) -> Iterator[Step]:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                yield self._goes_on("says", text)
            case {"type": "command_execution", "status": "declined"}:
                yield self._deny(text_of(item.get("command")))
            case {"type": "command_execution"}:
                output = text_of(item.get("aggregated_output")).rstrip()
                if item.get("exit_code"):
                    output += f"\n[exit {item['exit_code']}]"
                yield Step("output", output)
            case {"type": "file_change"}:
                for change in objects_in(item.get("changes")):
                    yield self._goes_on("runs", describe_call(str(change.get("kind")), change))
            case {"type": "mcp_tool_call" | "web_search" as kind}:
                yield self._goes_on("runs", describe_call(str(item.get("tool", kind)), item.get("arguments", item)))
            case {"type": "error"}:
                yield Step("warning", text_of(item))


def _has_own_sandbox(command: Sequence[str], checkout: Path) -> bool:
    """Whether the command asks for one of its sandbox modes, and nothing in it turns that off again."""
    words = [part for word in command for part in word.split("=", 1)]
    modes = [value for option, value in pairwise(words) if option in ("--sandbox", "-s")]
    if not modes or _WITHOUT_SANDBOX.intersection(words):
        return False
    return modes[-1] in ("workspace-write", "read-only")


AGENT = KnownAgent(
    preset=Agent(
        # A login shell would reset PATH, and with it the verifier's tools and `git vibe`.
        command=("codex", "exec", "--json", "--sandbox", "workspace-write", "-c", "allow_login_shell=false"),
        events="codex",
        install="npm install -g @openai/codex",
        login="run `codex login`, or set CODEX_API_KEY",
    ),
    reader=_Reader,
    state=State(
        folder=".codex",
        variable="CODEX_HOME",
        logins=("auth.json", ".credentials.json"),
        scratch=("*.sqlite*", "*.jsonl", "*sessions", "*tmp", "*locks", "cache", "log", "memories", "shell_snapshots"),
    ),
    stop_hook=StopHook(
        path=".codex/hooks.json",
        event="Stop",
        timeout=HOOK_SECONDS,
        next_step="start Codex here, and trust the hook under /hooks",
    ),
    has_own_sandbox=_has_own_sandbox,
    sandbox_needs_proc=False,
)
