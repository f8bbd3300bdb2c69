"""Machines and checkouts that are set up in less usual ways."""

import json

import pytest
from support import GOOD, PYTEST, Clone


@pytest.mark.parametrize(
    ("rename", "path"),
    [("mv README.md Readme.md", "Readme.md"), ("mv tests Tests", "Tests/test_total.py")],
)
def test_a_rename_that_changes_only_the_case_is_kept(shop, rename, path):
    shop.sh("git config core.ignoreCase true")
    result = shop.run(f"{rename}; claim failed")["result"]
    paths = shop.sh(f"git ls-tree -r --name-only {result}").split()
    assert [each for each in paths if each.lower() == path.lower()] == [path]


@pytest.mark.slow
def test_configured_hooks_do_not_fire_in_a_job(shop):
    shop.sh("git config --global hook.mine.event pre-commit; git config --global hook.mine.command 'touch ~/fired #'")
    shop.run("tax; git commit -qam Tax; git config hook.mine.enabled >~/enabled; claim failed")
    assert shop.sh("cat ~/enabled; test ! -e ~/fired") == "false"


def test_with_husky_the_line_goes_in_the_users_own_file(uninitialised):
    uninitialised.sh("git config core.hooksPath .husky/_")
    assert list(uninitialised.vibe("hooks", "install")["lines_to_add"]) == [".husky/pre-commit", ".husky/pre-push"]


def test_a_workers_check_keeps_its_contract_without_our_variables(shop):
    stripped = 'env -i PATH="$PATH" HOME="$HOME" git vibe check --json >~/checked'
    shop.run(f"tax; {stripped}; claim completed", "--expect", "chore", "--verify", "true")
    checked = json.loads(shop.sh("cat ~/checked"))
    assert (checked["verify"], checked["kind"]) == ("true", "chore")


def test_a_sparse_checkout_has_its_configuration_in_the_index(shop):
    shop.configure(agent="codex")
    shop.sh("git sparse-checkout set tests; test ! -e .vibe")
    assert "config.yaml is valid" in json.dumps(shop.vibe("doctor", "--quick"))
    shop.vibe("init")
    assert shop.sh("git status --porcelain") == ""
    shop.vibe("init", "--verify", "true")
    assert "codex" in shop.sh("cat .vibe/config.yaml")


@pytest.mark.slow
def test_paths_may_hold_any_character_of_the_shell(tmp_path):
    folder = tmp_path / """it's a "$tmp" `x` (100%) [a]*;&\\ é"""
    folder.mkdir()
    clone = Clone.with_project(tmp_path / "first", verify=PYTEST).confine()
    clone.path = clone.path.rename(folder / "shop")
    run = clone.run(GOOD, env={"TMPDIR": str(folder), "XDG_STATE_HOME": str(folder / "state")})
    assert run["bucket"] == "f", run["findings"]
