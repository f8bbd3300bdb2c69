"""The end-of-turn hook, and its entry in the agents' settings."""

import json

import pytest
from support import CHECK, PYTEST, Clone

from vibegit.agents.hook_settings import COMMAND, with_hook, without_hook
from vibegit.agents.registry import STOP_HOOKS

CLAUDE = STOP_HOOKS["claude"]


def stop(shop, session="one", **how):
    event = json.dumps({"session_id": session, "cwd": str(shop.path), "hook_event_name": "Stop"})
    done = shop.exec("git", "vibe", "hooks", "stop", **{"stdin": event} | how)
    assert done.returncode == 0, done.stderr
    reply = json.loads(done.stdout)
    assert set(reply) <= {"decision", "reason", "systemMessage"}
    return reply


def test_the_agent_is_sent_back_with_the_failing_test_three_times_a_session(tmp_path):
    shop = Clone.with_project(tmp_path / "first", verify=None)
    shop.commit({".vibe/config.yaml": f"proof:\n  verify: {PYTEST}\n"})
    shop.sh("tax_test")
    first = stop(shop)
    assert first["decision"] == "block"
    assert "verifier_failed" in first["reason"] and "test_tax" in first["reason"]
    shop.sh("rm tests/test_tax.py; tax")
    assert ["no_test_evidence" in stop(shop)["reason"] for _ in range(2)] == [True, True]
    assert stop(shop) == {"systemMessage": "git vibe: proof invalid (no_test_evidence); see `git vibe check`"}
    assert stop(shop, "../another")["decision"] == "block"


def test_an_unchanged_or_proven_tree_is_let_through_and_proven_once(shop):
    shop.configure(proof={"verify": f"echo >>~/calls; {CHECK}"})
    shop.vibe("hooks", "install", "--agent", "gemini")
    assert stop(shop) == {} and not (shop.home / "calls").exists()
    shop.sh("tax")
    assert stop(shop, cwd=shop.home) == {"systemMessage": "git vibe: proof passed"}
    calls = (shop.home / "calls").read_text()
    assert stop(shop) == {} and (shop.home / "calls").read_text() == calls
    shop.sh("swap shop.py 12 13")
    assert stop(shop)["decision"] == "block"


def test_a_failing_new_test_is_answered_without_the_rest_of_the_suite(tmp_path):
    other = {"tests/test_other.py": "import os\ndef test_other(): os.mkdir(os.path.expanduser('~/ran'))\n"}
    shop = Clone.with_project(tmp_path / "first", other | {".vibe/config.yaml": f"proof: {{verify: '{PYTEST}'}}"}, None)
    shop.sh("tax_test")
    assert "test_tax" in stop(shop)["reason"] and not (shop.home / "ran").exists()


def test_a_chore_is_let_through(shop):
    shop.sh("tax; git commit -qam Tax; echo 'Ask about rounding.' >NOTES.md")
    assert stop(shop) == {"systemMessage": "git vibe: proof passed"}


def test_what_keeps_it_from_checking_is_told_to_the_person_and_blocks_nothing(shop):
    assert "not an agent's end-of-turn event" in stop(shop, stdin="{")["systemMessage"]
    assert "not a git repository" in stop(shop, stdin=json.dumps({"cwd": str(shop.home)}))["systemMessage"]
    shop.commit({".vibe/config.yaml": "prof: {}\n"})
    assert "did you mean 'proof'" in stop(shop)["systemMessage"]


THEIRS = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Other": []}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{\n  "model": "opus"\n}\n',
        json.dumps(THEIRS, indent="\t", ensure_ascii=False),
        "\ufeff" + json.dumps(THEIRS, indent=4, ensure_ascii=False).replace("\n", "\r\n") + "\r\n",
    ],
)
def test_adding_is_done_once_and_removing_undoes_it(text):
    added = with_hook(text, CLAUDE)
    assert json.loads(added.removeprefix("\ufeff"))["hooks"]["Stop"][-1]["hooks"][0]["command"] == COMMAND
    assert with_hook(added, CLAUDE) == added
    assert without_hook(added, CLAUDE) == without_hook(text, CLAUDE) == text


def test_removing_spares_a_hook_in_the_same_group():
    hooks = [{"command": "say done"}, {"command": "uv run git-vibe hooks stop"}]
    left = without_hook(json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}), CLAUDE)
    assert json.loads(left) == {"hooks": {"Stop": [{"hooks": hooks[:1]}]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n// why\n"a": 1}', "line 2: a comment would be lost"),
        ('{"a": 1,}', "line 1"),
        ('{"a": 1, "a": 2}', "given twice"),
        ("[]", "not an object"),
        ('{"hooks": {"Stop": "say done"}}', "list of hook groups"),
    ],
)
def test_settings_that_cannot_be_written_back_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        with_hook(text, CLAUDE)


def test_install_and_uninstall(uninitialised):
    shop, shared = uninitialised, uninitialised.home / "settings.json"
    assert shop.vibe("hooks", "install", "--agent", "codex", cwd="tests")["settings"] == ".codex/hooks.json"
    assert shop.vibe("hooks", "uninstall", "--agent", "codex")["changed"]
    assert not (shop.path / ".codex").exists()
    shop.sh(f"echo '{{\"env\": {{}}}}' >{shared}; chmod 600 {shared}; mkdir .claude; ln -s {shared} .claude/")
    shop.vibe("hooks", "install", "--agent", "claude")
    assert list(json.loads(shared.read_text())) == ["env", "hooks"] and shared.stat().st_mode & 0o777 == 0o600
    shared.write_text("{")
    assert COMMAND in shop.refusal("hooks", "install", "--agent", "claude")["hint"]
    assert shared.read_text() == "{"
