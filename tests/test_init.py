"""What `init` says of the verifier that it tries."""

from inside import enter
from support import PYTEST

from vibegit.operations.upkeep import first_try, setup


def test_init_tries_the_contract_and_can_be_run_again(uninitialised):
    assert "1 test" in uninitialised.sh("git vibe init")
    before = uninitialised.tip()
    uninitialised.vibe("init", "--verify", PYTEST)
    assert uninitialised.tip() == before
    assert (uninitialised.path / ".vibe/config.yaml").read_text().count("verify:") == 1


def test_init_links_a_generated_module_that_the_tests_need(uninitialised):
    uninitialised.commit({".gitignore": "_version.py\n", "_version.py": "", "conftest.py": "import _version\n"})
    assert "1 test" in uninitialised.sh("git vibe init")
    assert "link: [_version.py]" in (uninitialised.path / ".vibe/config.yaml").read_text()


def test_ready_is_said_only_of_a_suite_that_was_seen_to_pass(uninitialised, monkeypatch):
    assert uninitialised.sh("git vibe init").startswith("ready")
    assert uninitialised.sh("git vibe init --verify false").startswith("not ready")
    monkeypatch.setattr(first_try, "PATIENCE", 0.2)
    trial = setup.init(enter(uninitialised, monkeypatch), "sleep 60", with_hooks=False).trial
    assert trial.ok is None and "was not waited for" in trial.message


def test_tests_that_skip_in_a_clean_checkout_are_named(uninitialised):
    test = "import os, pytest\n@pytest.mark.skipif(not os.path.exists('big.csv'), reason='')\ndef test_big(): pass\n"
    uninitialised.commit({".gitignore": "big.csv\n", "big.csv": "", "tests/test_big.py": test})
    assert "tests/test_big.py::test_big" in uninitialised.sh("git vibe init")
