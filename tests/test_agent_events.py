"""The agents' event streams, in the shapes that their programs print."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vibegit.agents.events import Step
from vibegit.agents.registry import reader
from vibegit.cli import step_text
from vibegit.model.config import Agent
from vibegit.model.events import Ended
from vibegit.model.secrets import Secrets
from vibegit.operations.runs.watch import Tail, Watch


def lines(*events):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in events)


def read(kind, *events):
    found = reader(kind)
    return found, [*found.read(lines(*events)), *found.rest()]


def claude(role, **block):
    return {"type": role, "message": {"content": [block]}}


RESULT = {"type": "result", "subtype": "success", "is_error": False}
RETRY = {"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}
TASK = {"type": "system", "subtype": "task_started", "task_id": "1"}
TOKENS = "Tokens: 1.2k sent, 3k cache hit, 120 received."


def test_claude():
    denial = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}
    usage = {"large": {"inputTokens": 5, "cacheReadInputTokens": 1000}, "small": {"outputTokens": 20}}
    found, steps = read(
        "claude",
        "a warning on stderr",
        {"type": "system", "subtype": "init"},
        claude("assistant", type="tool_use", name="Edit", input={"file_path": "shop.py", "new_string": "x"}),
        claude("user", type="tool_result", content=[{"type": "text", "text": "edited"}]),
        claude("assistant", type="text", text="Done."),
        RESULT | {"total_cost_usd": 0.1 + 0.2, "modelUsage": usage, "permission_denials": [denial]},
    )
    assert steps == [
        ("text", "a warning on stderr"), ("runs", "Edit shop.py"), ("output", "edited"), ("says", "Done."),
        ("denied", "Bash make deploy"), ("done", "1,025 tokens, $0.3"),
    ]  # fmt: skip
    assert (found.cost, found.error, found.finished) == (Decimal("0.3"), None, True)


def test_codex_totals_are_cumulative_and_it_gives_no_price():
    command = {"type": "command_execution", "command": "pytest"}
    found, steps = read(
        "codex",
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": command | {"aggregated_output": "1 failed\n", "exit_code": 1}},
        {"type": "item.completed", "item": {"type": "file_change", "changes": [{"path": "a.py", "kind": "add"}]}},
        {"type": "turn.completed", "usage": {"input_tokens": 100, "cached_input_tokens": 90, "output_tokens": 5}},
        {"type": "turn.completed", "usage": {"input_tokens": 300, "output_tokens": 10}},
    )
    assert steps[:3] == [("runs", "pytest"), ("output", "1 failed\n[exit 1]"), ("runs", "add a.py")]
    assert (found.tokens, found.cost) == (310, None)


def test_gemini_joins_the_pieces_of_a_message_and_names_what_was_denied():
    found, steps = read(
        "gemini",
        {"type": "message", "role": "user", "content": "the brief"},
        *({"type": "message", "role": "assistant", "content": piece} for piece in ("Let me ", "look.")),
        {"type": "tool_use", "tool_name": "run_shell_command", "tool_id": "1", "parameters": {"command": "make"}},
        {"type": "tool_result", "tool_id": "1", "error": {"type": "policy_violation"}},
        {"type": "result", "status": "success", "stats": {"total_tokens": 7}},
    )
    assert steps[0] == ("says", "Let me look.")
    assert (found.denied, found.tokens) == (["run_shell_command make"], 7)


def test_aider_adds_up_its_tokens_and_takes_the_last_cost():
    found, _ = read(
        "aider", f"{TOKENS} Cost: $0.01 message, $0.01 session.", TOKENS, "Cost: $0.02 message, $0.03 session."
    )
    assert (found.tokens, found.cost) == (2640, Decimal("0.03"))


@pytest.mark.parametrize(
    ("kind", "events", "error"),
    [
        ("claude", [RESULT | {"is_error": True, "result": "Overloaded"}], "Overloaded"),
        ("claude", [{"type": "result", "subtype": "error_max_turns"}], "error_max_turns"),
        ("claude", [RETRY, RESULT], None),
        ("claude", [claude("user", type="tool_result", content="1 failed", is_error=True), RESULT], None),
        ("claude", [claude("assistant", type="text", text=lines(RESULT | {"is_error": True})), RESULT], None),
        ("codex", [{"type": "turn.failed", "error": {"message": "stream closed"}}], "stream closed"),
        ("codex", [{"type": "error", "message": "Reconnecting"}, {"type": "turn.completed"}], None),
        ("codex", [{"type": "item.completed", "item": {"type": "error", "message": "unknown model"}}], None),
        ("gemini", [{"type": "result", "status": "error", "error": {"message": "turn limit"}}], "turn limit"),
        ("gemini", [{"type": "error", "severity": "warning", "message": "slow"}, {"type": "result"}], None),
        ("aider", [TOKENS, "litellm.BadRequestError: no", "Check it."], "litellm.BadRequestError: no"),
        ("aider", ["litellm.RateLimitError: wait", "Retrying in 0.2 seconds...", TOKENS], None),
        ("text", [RESULT | {"is_error": True}], None),
    ],
)
def test_only_an_error_that_nothing_follows_counts(kind, events, error):
    assert read(kind, *events)[0].error == error


@pytest.mark.parametrize(("written", "cost"), [("0", 0), ("100", 100), ("1e-3", Decimal("0.001"))])
def test_a_cost_is_decimal(written, cost):
    assert read("claude", f'{{"type": "result", "total_cost_usd": {written}}}')[0].cost == cost


@pytest.mark.parametrize("written", ["null", "-1", "1e400", "1e99999999999999999999", "true", '"free"', "NaN"])
def test_a_cost_that_is_no_amount_is_unknown(written):
    found, _ = read("claude", f'{{"type": "result", "total_cost_usd": {written}}}')
    assert (found.cost, found.tokens) == (None, None)


@pytest.mark.parametrize(
    ("events", "reported", "hangs"),
    [
        ([RESULT], False, True),
        ([RESULT, claude("assistant", type="text", text="One more thing.")], True, False),
        ([TASK, RESULT], False, False),
        ([TASK, RESULT], True, True),
        ([TASK, RESULT, TASK | {"subtype": "task_notification"}], True, False),
    ],
)
def test_an_agent_that_waits_for_its_own_task_does_not_hang(tmp_path, events, reported, hangs):
    (tmp_path / "log").write_text(lines(*events))
    watch = Watch("claude", Agent(("claude",), events="claude", linger=-1), tmp_path / "log")
    watch.look(final=True)
    assert watch.hangs(lambda: reported) == hangs


WORDS = st.sampled_from([
    "type", "message", "content", "item", "usage", "modelUsage", "stats", "error", "errors", "result", "text",
    "name", "input", "command", "changes", "role", "subtype", "permission_denials", "total_cost_usd", "tool_name",
    "input_tokens", "assistant", "user", "tool_use", "tool_result", "system", "item.completed", "file_change",
    "command_execution", "mcp_tool_call", "turn.failed", "turn.completed",
])  # fmt: skip
VALUES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner),
    max_leaves=6,
)


@given(WORDS, st.dictionaries(WORDS, VALUES, max_size=4))
def test_no_event_breaks_a_reader(kind, fields):
    for name in ("claude", "codex", "gemini"):
        _, steps = read(name, fields | {"type": kind})
        assert all(isinstance(step.text, str) for step in steps)


def test_a_line_that_nests_without_end_is_text():
    assert read("claude", '{"type": ' + "[" * 100_000)[1][0].kind == "text"


def test_a_growing_file_is_read_in_whole_lines(tmp_path):
    path, accent = tmp_path / "log", "é".encode()
    tail = Tail(path)
    assert list(tail.blocks(final=False)) == []
    path.write_bytes(b"\x1b[1mone\x1b[0m\r\ncaf" + accent[:1])
    assert list(tail.blocks(final=False)) == ["one\n"]
    path.write_bytes(path.read_bytes() + accent[1:] + b"x" * 600_000 + b"\nend")
    assert list(tail.blocks(final=True)) == ["café" + "x" * 600_000 + "\n", "end"]


def account(tmp_path, kind, ended, *events):
    (tmp_path / "log").write_text(lines(*events))
    watch = Watch(kind, Agent((kind,), events=kind, login="sign in"), tmp_path / "log")
    return watch.account(ended, Secrets({"API_TOKEN": "correct-horse-battery"}))


@pytest.mark.parametrize(
    ("said", "explained"),
    [
        ("Not logged in · Please run /login", "is not logged in"),
        ("Missing environment variable: `CODEX_API_KEY`.", "is not logged in"),
        ("API key not valid. Please pass a valid API key.", "is not logged in"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "is rate-limited"),
        ("You've hit your limit · resets 3pm", "is rate-limited"),
        ("Quota exceeded; switch to another /auth method", "is rate-limited"),
    ],
)
def test_the_usual_refusals_are_explained(tmp_path, said, explained):
    ended = account(tmp_path, "claude", Ended("exited", 1), RESULT | {"is_error": True, "result": said})
    assert ended.agent_error.startswith(f"claude {explained}") and said in ended.agent_error


def test_an_agent_that_fails_before_its_first_event_is_quoted(tmp_path):
    said = "you must specify the GEMINI_API_KEY environment variable"
    assert account(tmp_path, "gemini", Ended("exited", 41), said).agent_error.endswith(f"({said}); sign in")
    assert account(tmp_path, "gemini", Ended("exited", 0), said).agent_error is None
    assert account(tmp_path, "text", Ended("exited", 1), said).agent_error is None


def test_a_deadline_spent_on_retries_says_why(tmp_path):
    assert "is rate-limited" in account(tmp_path, "claude", Ended("timed_out"), RETRY).detail


def test_a_secret_is_masked_before_the_text_is_cut(tmp_path):
    denial = {"tool_name": "Bash", "tool_input": {"command": "x" * 60 + " correct-horse-battery"}}
    detail = account(tmp_path, "claude", Ended("exited", 0), RESULT | {"permission_denials": [denial]}).detail
    assert detail.endswith("x <masked>")


def test_long_output_is_shortened_and_cannot_pass_for_a_step():
    ((text,),) = step_text.lines(Step("output", "\n".join(f"done {number}" for number in range(100))))
    assert [row.strip() for row in text.split("\n")][2:5] == ["done 2", "… 92 more lines, which --raw shows", "done 95"]
    assert all(row.startswith(" " * 8) for row in text.split("\n"))
