"""The demo, from the checkout and from installed copies."""

import os
import shutil
import subprocess

import pytest
from support import CHECK, GOOD, ROOT, Clone

pytestmark = pytest.mark.slow


def check_demo(user, program):
    own = user.sh("find ~ -type f -exec cksum {} + | sort")
    text = user.sh(f"{program} demo tour")
    assert user.sh("find ~ -type f -exec cksum {} + | sort") == own
    assert [line[0] for line in text.splitlines() if line[1:8] == "  impl-"] == list("fxnnnff")
    assert "2 of 2 commits in main~2..main are proven" in text
    assert 'Good "git" signature' in text
    user.sh(f"cd tour; git tag -v $(git tag); {program} verify; {program} hooks install --server")
    assert user.refusal("demo", "tour")["code"] == "not_empty"


def test_the_demo_ends_in_a_seal_and_leaves_the_users_files_alone(tmp_path):
    user = Clone(tmp_path / "a user's folder")
    user.sh("git config --global commit.gpgSign true; git config --global core.hooksPath ~/hooks")
    check_demo(user, "git vibe")


@pytest.mark.optional
def test_a_git_url_installs_and_runs_the_demo(tmp_path):
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    subprocess.run(["uv", "tool", "install", "--quiet", f"git+file://{ROOT}"], env=os.environ | folders, check=True)
    check_demo(Clone(tmp_path / "user"), tmp_path / "bin/git-vibe")


@pytest.mark.optional
def test_the_wheel_holds_every_file_and_a_man_page_that_git_finds(tmp_path):
    venv, shop = tmp_path / "venv", Clone(tmp_path / "first")
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)  # by way of the sdist
    subprocess.run(["uv", "venv", "--quiet", venv], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, *tmp_path.glob("*.whl")], check=True)
    shop.env["PATH"] = os.pathsep.join((str(venv / "bin"), os.defpath))
    assert shop.sh("python -c 'import vibegit; print(vibegit.__file__)'").startswith(str(venv))

    shop.sh("git init -q")
    shop.commit({"shop.py": "def price(net):\n    return net\n", "tests/keep": ""})
    shop.vibe("init", "--verify", CHECK)
    run = shop.run(GOOD)
    assert run["bucket"] == "f"
    assert run["run_id"] in shop.sh("git vibe board")
    assert run["run_id"] in shop.sh("git vibe complete -- logs ''")
    assert shop.vibe("doctor")["ok"]
    assert shop.vibe("demo")["seal"]
    for shell in ("bash", "zsh", "fish"):
        assert "vibe complete" in shop.sh(f"git vibe completion {shell}")
    if shutil.which("man"):
        assert "EXIT STATUS" in shop.sh("git vibe --help")
