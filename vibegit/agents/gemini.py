"""Gemini CLI."""

from collections.abc import Iterator

from vibegit.agents.base import HOOK_SECONDS, KnownAgent, State, StopHook
from vibegit.agents.events import Event, Reader, Step, describe_call, text_of, total_tokens
from vibegit.model.config import Agent


class _Reader(Reader):
    """It sends each message in pieces, which are shown together once something else follows."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._calls: dict[str, str] = {}

    def rest(self) -> Iterator[Step]:
        if self._pieces:
            yield Step("says", "".join(self._pieces))
            self._pieces.clear()

    def _event(self, event: Event) -> Iterator[Step]:
        if event["type"] != "message":
            yield from self.rest()
        match event:
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self._pieces.append(self._goes_on("says", piece).text)
            case {"type": "tool_use", "tool_name": str(tool)}:
                call = describe_call(tool, event.get("parameters"))
                self._calls[str(event.get("tool_id"))] = call
                yield self._goes_on("runs", call)
            case {"type": "tool_result"}:
                yield self._tool_result(event)
            case {"type": "error", "severity": "warning"}:
                yield Step("warning", text_of(event))
            case {"type": "error"}:
                yield self._failed(event)
            case {"type": "result"}:
                self.tokens = total_tokens([event.get("stats")], "total_tokens")
                if event.get("status") == "error":
                    yield self._failed(event.get("error") or self.error)
                yield self._done()

    def _tool_result(self, event: Event) -> Step:
        call = self._calls.pop(str(event.get("tool_id")), "a tool")
        match event:
            case {"error": {"type": "policy_violation" | "tool_not_registered"}}:
                return self._deny(call)
        return Step("output", text_of(event.get("output") or event.get("error")))


AGENT = KnownAgent(
    preset=Agent(
        command=(
            "gemini", "--output-format", "stream-json", "--approval-mode", "auto_edit", "--skip-trust",
            "--allowed-tools=run_shell_command({allow})",
        ),
        allow=("git status", "git diff", "git log", "git show"),
        events="gemini",
        install="npm install -g @google/gemini-cli",
        login="run `gemini` and sign in, or set GEMINI_API_KEY",
    ),
    reader=_Reader,
    state=State(
        folder=".gemini", logins=("oauth_creds.json", "mcp-oauth-tokens.json", ".env"), scratch=("history", "tmp")
    ),
    stop_hook=StopHook(
        path=".gemini/settings.json",
        event="AfterAgent",
        timeout=HOOK_SECONDS * 1000,
        next_step="start Gemini CLI here, and trust the folder",
    ),
)  # fmt: skip
