"""Completion, down to pressing Tab in each real shell."""

import shutil
from pathlib import Path

import pytest
from support import Clone
from terminal import on_terminal

GIT_FOR_BASH = Path("/usr/share/bash-completion/completions/git")
# Each starts the shell with completion loaded. Ctrl-A, a word and Enter then print the line as the shell parses it.
SHELLS = {
    "bash": (("bash", "--norc"), f'. {GIT_FOR_BASH}; eval "$(git vibe completion bash)"'),
    "zsh": (("zsh", "-f"), 'bindkey -e; autoload compinit; compinit -u -D; eval "$(git vibe completion zsh)"'),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Clone.with_project(tmp_path_factory.mktemp("completion") / "first", {"a task.md": "Add the tax.\n"})
    shop.run_id = shop.run("exit 1")["run_id"]
    shop.sh("git branch 'odd$(touch${IFS}ran)'")
    return shop


def cases(shop):
    """What is typed before Tab, and the last word afterwards."""
    return {
        "git vibe settl": "settlements",
        "git-vibe settlements li": "list",
        "git vibe settlements inspect impl-": shop.run_id,
        f"git-vibe logs {shop.run_id[-6:-2]}": shop.run_id[-6:],
        "git vibe run -p 'two words' --expect pre": "preserve",
        "git vibe run --expect=pre": "--expect=preserve",
        "git-vibe run --expect=pre": "--expect=preserve",
        "git vibe run -f a": "a task.md",
        "git vibe run --deliver-to od": "odd$(touch${IFS}ran)",
    }


def offered(shop, *words, **how):
    done = shop.exec("git-vibe", "complete", "--", *words, **how)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(line.split("\t") for line in done.stdout.splitlines())


def test_what_is_offered(shop):
    assert offered(shop, "await", "") == {shop.run_id: "x execution_failed, sh: Add the tax."}
    assert list(offered(shop, "s")) == ["status", "stop", "settlements", "sync", "ship"]
    assert list(offered(shop, "help", "ship", "s")) == ["start", "status", "seal"]
    assert list(offered(shop, "run", "--agent", "c")) == ["claude", "codex"]
    assert offered(shop, "ship", "status", "") == {}
    assert offered(shop, "await", "", cwd=shop.home) == {}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(shop, shell):
    if not shutil.which(shell) or (shell == "bash" and not GIT_FOR_BASH.exists()):
        pytest.skip(f"there is no {shell} that completes git")
    command, start_up = SHELLS[shell]
    with on_terminal(shop, *command) as screen:
        screen.type(f"{start_up}; last() {{ printf '<<%s>''>' \"${{@: -1}}\"; }}; last ready\n")
        screen.read("<<ready>>")
        for typed, completed in cases(shop).items():
            screen.type(f"{typed}\t\x01last \n")
            assert f"<<{completed}>>" in screen.read(">>"), typed
    assert not (shop.path / "ran").exists()


@pytest.mark.skipif(not shutil.which("fish"), reason="there is no fish")
def test_fish(shop):
    script = "git vibe completion fish | source; for line in $argv; complete -C $line | string split -f1 \\t; end"
    done = shop.exec("fish", "-c", script, *cases(shop))
    assert done.stdout.splitlines() == list(cases(shop).values()), done.stderr
    assert not (shop.path / "ran").exists()
