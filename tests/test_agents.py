"""Presets, a project's own agents, and runs of stand-ins that print the agents' events."""

import json
import shlex

import pytest
from support import GOOD, VOCABULARY, is_running, write_program

from vibegit.config import config_file
from vibegit.model.config import Agent, Config
from vibegit.model.errors import Refusal
from vibegit.model.proof import Terms
from vibegit.operations.runs import agents


def command(name, text="", words=(), **terms):
    _, agent = agents.choose(config_file.read(text.encode()), name, words)
    return agents.invocation(agent, Terms(**terms), "/a b/brief.md", "/a b/report.md")[0]


@pytest.mark.parametrize(
    ("verify", "allowed"),
    [
        (None, []),
        ("python -m pytest -q -k 'a or (b)'", ["python -m pytest"]),
        ("PYTHONPATH=src .venv/bin/pytest", ["PYTHONPATH=src .venv/bin/pytest"]),
        ("cd web && npm test -- --ci 2>&1 | tee log", ["cd web", "npm test", "tee log"]),
        ("go test ./...; make lint >/dev/null", ["go test", "make lint"]),
        ("npm run test:unit", ["npm run test:unit"]),
        ("grep -q 'a|b' file", ["grep -q 'a|b' file"]),
        ('uv run --extra "a b" pytest -x "$@"', ['uv run --extra "a b" pytest']),
        ("python -c 'f(),Bash,g()'", []),
        ("sh $SCRIPT", []),
    ],
)
def test_claude_may_run_the_verifier_and_check_and_nothing_else(verify, allowed):
    rules = [word for word in command("claude", verify=verify) if word.startswith("--allowedTools")]
    assert rules == [f"--allowedTools=Bash({each}:*)" for each in (*allowed, "git vibe check")]


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "aider"])
def test_no_preset_turns_off_a_guard(name):
    line = " ".join(command(name, verify="make test")).lower()
    assert line.startswith(name)
    assert not [word for word in ("danger", "bypass", "yolo", "no-sandbox", "{") if word in line]


def test_a_project_overrides_single_keys_of_a_preset():
    text = "agents:\n  claude: {args: --model opus, allow: ruff check}\n"
    words = command("claude", text)
    assert words[:2] == ["claude", "-p"]
    assert words[-3:] == ["--allowedTools=Bash(ruff check:*)", "--model", "opus"]
    replaced = agents.known(config_file.read(b"agents: {aider: {command: ./wrapper, env: {A: b}}}"))["aider"]
    assert (replaced.command, replaced.events, replaced.env) == (("./wrapper",), "aider", {"BROWSER": "true", "A": "b"})


def test_placeholders_are_filled_once_and_only_in_configured_commands():
    text = "agents:\n  mine:\n    command: go {brief} --test={verify} ${report} {other}\n"
    assert command("mine", text, verify="a {brief}") == [
        "go",
        "/a b/brief.md",
        "--test=a {brief}",
        "${report}",
        "{other}",
    ]
    assert command("mine", text) == command("mine", text, verify="a", expect="none")
    assert "--test" not in " ".join(command("mine", text))
    assert command(None, words=("echo", "{brief}")) == ["echo", "{brief}"]


def test_a_command_is_read_like_the_agent_of_its_name():
    name, agent = agents.choose(Config(), None, ("/opt/codex", "exec"))
    assert (name, agent.events, agent.command) == ("codex", "codex", ("/opt/codex", "exec"))


@pytest.mark.parametrize(
    ("words", "settings", "expected"),
    [
        ("codex exec --sandbox workspace-write", None, True),
        ("/opt/codex exec --sandbox=read-only", None, True),
        ("codex exec -s workspace-write -s danger-full-access", None, False),
        ("codex exec -s workspace-write --yolo", None, False),
        ("claude -p", '{"sandbox": {"enabled": true}}', True),
        ("claude -p", '{"sandbox": true', False),
        ("sh --sandbox workspace-write", '{"sandbox": {"enabled": true}}', False),
    ],
)
def test_an_agents_own_sandbox_counts_only_where_it_is_on(tmp_path, monkeypatch, words, settings, expected):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (tmp_path / "settings.json").write_text(settings or "{}")
    assert agents.has_own_sandbox(Agent(tuple(words.split())), tmp_path) == expected


def test_an_unknown_agent_gets_the_nearest_name():
    assert agents.choose(Config(agent="Claude"), None)[0] == "claude"
    with pytest.raises(Refusal, match="did you mean 'claude'"):
        agents.choose(Config(), "cluade")
    with pytest.raises(Refusal, match="none is the default"):
        agents.choose(Config(), None)


def test_programs_are_found_without_starting_them(tmp_path, monkeypatch):
    (tmp_path / "codex").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    found = {each.name: each for each in agents.installed(Config(agents={"mine": Agent(("./codex",))}), tmp_path)}
    assert {name for name, each in found.items() if each.path} == {"codex", "mine"}
    assert found["claude"].fix.startswith("npm install")


def run_stand_in(shop, script, *events, then="", timeout=60):
    printed = "".join(f"printf '%s\\n' {shlex.quote(json.dumps(each))}\n" for each in events)
    shop.install("claude", f"{script}\n{printed}{then}")
    return shop.vibe("run", "--agent", "claude", "-p", "Add the tax.", "--timeout", timeout, exits=(0, 1, 3))


RESULT = {"type": "result", "is_error": False, "total_cost_usd": 0.25, "usage": {"input_tokens": 9, "output_tokens": 1}}


def test_a_run_records_what_the_events_say_and_logs_shows_them_as_text(shop):
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Done\x1b]0;title\x07\ndone    $9"}]}}
    run = run_stand_in(shop, f"cat >~/stdin; {GOOD}", said, RESULT)
    assert (run["bucket"], run["cost_usd"], run["tokens"]) == ("f", 0.25, 10)
    assert (shop.home / "stdin").read_text().startswith("Add the tax.\n\n## How this run is judged")
    assert shop.sh(f"git vibe logs {run['run_id']}").splitlines() == [
        r"says    Done\u001b]0;title\u0007", "        done    $9", "done    10 tokens, $0.25",
    ]  # fmt: skip
    assert json.loads(shop.sh(f"git vibe logs {run['run_id']} --raw").splitlines()[1]) == RESULT


def test_a_stream_that_ends_in_an_error_contradicts_the_claim(shop):
    run = run_stand_in(shop, GOOD, RESULT | {"is_error": True, "result": "Overloaded"})
    assert (run["bucket"], run["reason"], run["proof"]) == ("n", "claim_contradicts_transcript", "passed")
    assert "Overloaded" in run["fact"]


@pytest.mark.parametrize(("is_error", "bucket", "exit_code"), [(False, "f", 0), (True, "n", 1)])
def test_an_agent_that_finishes_and_never_exits_is_stopped(shop, is_error, bucket, exit_code):
    shop.configure(agents={"claude": {"linger": 0.3}})
    run = run_stand_in(shop, f"echo $$ >~/pid; {GOOD}", RESULT | {"is_error": is_error}, then="exec sleep 600")
    assert (run["bucket"], run["execution"], run["exit_code"]) == (bucket, "exited", exit_code)
    assert "did not exit" in run["detail"]
    assert not is_running(shop.pid("pid"))


def test_a_deadline_that_finds_the_agent_finished_is_no_timeout(shop):
    assert run_stand_in(shop, GOOD, RESULT, then="exec sleep 600", timeout=2)["bucket"] == "f"


def test_a_missing_agent_says_how_to_install_it(shop):
    shop.configure(agents={"claude": {"command": "no-such-claude -p"}})
    run = shop.vibe("run", "--agent", "claude", "-p", "Add the tax.", exits=1)
    assert run["reason"] == "launch_failed"
    assert "no-such-claude is not installed: npm install" in run["fact"]
    assert shop.sh("git for-each-ref refs/vibe/runs; find ~/.local/state/git-vibe -mindepth 2") == ""


def test_an_untracked_script_can_be_the_agent_and_its_litter_is_no_work(shop):
    shop.configure(agents={"mine": {"command": "./agent.sh {report}", "ignore": "/.mine*", "env": {"MODEL": "small"}}})
    script = f'#!/bin/sh -e\n{VOCABULARY}test "$1 $MODEL" = "$VIBE_REPORT small"; touch .mine.log; {GOOD}\n'
    write_program(shop.path / "agent.sh", script)
    run = shop.vibe("run", "--agent", "mine", "-p", "Add the tax.")
    assert ".mine.log" not in shop.sh(f"git ls-tree --name-only {run['result']}")


def test_a_task_without_its_option_starts_nothing(shop):
    error = shop.vibe("run", "--agent", "claude", "Add the tax", exits=2)["error"]
    assert "a task goes after -p" in error["message"]
    assert shop.tally() == (0, 0, 0)
