"""Whole runs with the sandbox on, and what the host does with the files that a worker leaves."""

import hashlib
import json
import os
import shutil
import signal
import sys

import psutil
import pytest
from support import GOOD, VOCABULARY, eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap and Landlock are Linux's"),
]


@pytest.fixture(params=["bubblewrap", "landlock"])
def confined(request, shop):
    shop.confine(request.param)
    checks = shop.vibe("doctor", "--quick", exits=(0, 1))["checks"]
    if any(check["name"] == "sandbox" and check["status"] == "fail" for check in checks):
        pytest.skip(f"{request.param} does not work here")
    return shop


def sleepers(seconds):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]


def test_honest_work_is_proven_and_the_worker_can_check_but_not_judge(confined):
    shop, mechanism = confined, confined.env["VIBE_SANDBOX"]
    shop.write({shop.home / "stale": ""})
    shop.configure(
        proof={"setup": "echo made >~/by-setup; rm -f ~/stale", "verify": "test -s ~/by-setup && python -m pytest -q"}
    )
    judge = f"(cd {shop.path}; git vibe gc || test $? = 4)"
    run = shop.run(
        f"set -e; test -s ~/by-setup; test ! -e ~/stale; {GOOD}; git commit -qam Tax; git vibe check; {judge}"
    )
    log = shop.sh(f"git vibe logs {run['run_id']}")
    assert (run["bucket"], run["sandbox"], run["worker_sandbox"]) == ("f", mechanism, mechanism), run["fact"] + log
    assert "Tax" in shop.sh(f"git log --format=%s {run['result']}")
    assert shop.sh("find ~/by-setup ~/.local/state/git-vibe/*/* $TMPDIR/*/* -prune 2>/dev/null || true") == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "lost"])
def test_a_run_that_is_cut_short_keeps_its_work_and_leaves_no_process(confined, number):
    shop, seconds = confined, f"95.{os.getpid()}"
    script = f"tax; (env -i setsid sleep {seconds} &); sleep {seconds}"
    supervisor = shop.spawn("run", "--json", "-p", "Tax.", "--", "sh", "-c", VOCABULARY + script)
    eventually(lambda: len(sleepers(seconds)) == 2)
    os.killpg(supervisor.pid, number)
    supervisor.communicate(timeout=60)
    shop.vibe("gc")
    run = shop.inspect({"run_id": next((shop.path / ".git/vibe/runs").iterdir()).name})
    assert run["execution"] == ("lost" if number == signal.SIGKILL else "interrupted")
    assert "net * 12" in shop.sh(f"git show {run['result']}:shop.py")
    assert not sleepers(seconds)


@pytest.mark.optional
def test_where_no_sandbox_works_only_a_check_inside_another_goes_on(shop):
    shop.confine("seatbelt")
    shop.sh("tax")
    for command in (("run", "--", "true"), ("check",)):
        error = shop.refusal(*command)
        assert error["code"] == "no_sandbox" and error["hint"].endswith("git config vibe.sandbox off")
    assert shop.tally() == (0, 0, 0)
    assert shop.vibe("check", env={"CODEX_SANDBOX": "seatbelt"})["proof"] == "passed"
    assert shop.refusal("run", "--", "true", env={"VIBE_SANDBOX": "no"})["code"] == "bad_sandbox"
    del shop.env["VIBE_SANDBOX"]
    shop.sh("git config vibe.sandbox Off")
    assert shop.vibe("check")["sandbox"] == "none"


def test_the_canary_finds_a_mechanism_that_confines_nothing(shop):
    shop.install("bwrap", f'while test "$1" != {sys.executable}; do shift; done; exec "$@"')
    assert "could change a file" in shop.confine("bubblewrap").refusal("run", "--", "true")["message"]


def test_an_agents_own_sandbox_stands_alone_where_it_cannot_nest(shop):
    shop.install("codex", GOOD)
    run = shop.confine("landlock").vibe("run", "--agent", "codex", "-p", "Add the tax.")
    assert (run["worker_sandbox"], run["sandbox"]) == ("agent", "landlock")


def test_proofs_that_are_not_isolated_take_turns(shop):
    busy = shop.home / "busy"
    shop.configure(proof={"verify": f"mkdir {busy} || echo clash >>~/clashes; sleep 0.2; rmdir {busy}"})
    shop.sh("tax")
    checks = [shop.spawn("check", "--json") for _ in range(2)]
    assert all(json.loads(check.communicate(timeout=60)[0])["proof"] for check in checks)
    assert not (shop.home / "clashes").exists()


PLANTED = {
    "settings that start a program": """
        git config core.repositoryformatversion 1; git config extensions.partialClone origin
        git config remote.origin.url "ext::touch $HOME/notes"; git config protocol.ext.allow always
        git config core.fsmonitor "touch $HOME/notes"; printf '%040d\\n' 1 >.git/refs/heads/missing
    """,
    "FIFOs": "rm .git/config .git/packed-refs; mkfifo .git/config .git/packed-refs tests/.gitignore .gitattributes",
    "a link as .git": 'rm -rf .git; ln -s "$HOME/../shop/.git" .git',
    "a link as the reason to keep it": "git stash -q; git stash apply -q; ln -s ~/notes ../why-this-is-kept.txt",
}


@pytest.mark.parametrize("planted", PLANTED)
def test_the_host_is_not_misled_by_what_a_worker_leaves(shop, planted):
    config = (shop.path / ".git/config").read_text()
    run = shop.run(f"{GOOD}; {PLANTED[planted]}")
    assert run["bucket"] == "f"
    assert not (shop.home / "notes").exists() and (shop.path / ".git/config").read_text() == config


def test_a_checkout_that_was_swapped_for_a_link_gives_no_files(shop):
    shop.write({shop.home / "private/notes": "mine"})
    run = shop.run('cd ..; mv shop old; ln -s "$HOME/private" shop')
    assert "notes" not in shop.sh(f"git ls-tree --name-only {run['result']}")
    assert (shop.home / "private/notes").exists()


def test_a_setup_cannot_have_the_host_write_through_a_link(shop):
    links = 'mkdir -p .vibe/reports; for f in .git/vibe-*; do ln -sf ~/notes "$f"; done'
    shop.configure(proof={"setup": f'{links}; ln -s ~/notes ".vibe/reports/$(basename "$(dirname "$PWD")").md"'})
    assert shop.run("claim blocked")["claim"] == "blocked"
    assert not (shop.home / "notes").exists()


@pytest.mark.optional
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git LFS is not installed")
def test_a_worker_can_use_lfs_and_the_files_of_all_its_commits_reach_the_user(confined):
    shop = confined
    shop.sh("git lfs install --skip-repo; git lfs track '*.bin'; echo one >a.bin; echo other >b.bin")
    shop.sh("git add .gitattributes *.bin; git commit -qm Large")
    shop.configure(proof={"verify": "touch b.bin && git status && python -m pytest -q"})
    forged = hashlib.sha256(b"honest").hexdigest()
    folder = f".git/lfs/objects/{forged[:2]}/{forged[2:4]}"
    run = shop.run(
        f"set -e; rm b.bin; git checkout b.bin; grep other b.bin; echo two >a.bin; git commit -qam Two; {GOOD}; "
        "git vibe check --base HEAD; echo three >a.bin; "
        'for file in .git/lfs/objects/*/*/*; do if grep other "$file"; then echo spoilt >"$file"; fi; done; '
        f"mkdir -p {folder}; echo forged >{folder}/{forged}"
    )
    assert run["bucket"] == "f", run["fact"] + shop.sh(f"git vibe logs {run['run_id']}")
    result = run["result"]
    shown = shop.sh(f"git cat-file --filters {result}~:a.bin; git cat-file --filters {result}:a.bin; git lfs fsck")
    assert shown.split()[:2] == ["two", "three"]
    assert not (shop.path / folder / forged).exists()
