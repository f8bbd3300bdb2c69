"""A run's worker, from launch to snapshot: however it ends, its work is kept and nothing of it lives on."""

import json
import os
import pty
import signal
import subprocess

import pytest
from support import CHECK, GOOD, VOCABULARY, Clone, eventually, is_running

pytestmark = pytest.mark.slow

WAITING = "tax; sleep 600 & echo $! >~/child; echo $PPID >~/supervisor; echo $$ >~/pid; wait"


def kept(shop, run, path="shop.py"):
    return shop.sh(f"git show refs/vibe/runs/{run['run_id']}:{path}")


def changed(shop, run):
    listing = shop.sh(f"git diff -z --no-renames --name-status HEAD {run['result']} -- ':!.vibe'").split("\0")
    return dict(zip(listing[1::2], listing[::2], strict=False))


def checkouts(shop):
    return list((shop.home / ".local/state/git-vibe").glob("*/*/shop"))


def start(shop, script):
    return shop.spawn("run", "--json", "-p", "Add the tax.", "--", "sh", "-c", VOCABULARY + script)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_worker_and_keeps_its_work(shop, number):
    supervisor = start(shop, WAITING)
    worker = shop.pid("pid")
    os.killpg(supervisor.pid, number)
    run = json.loads(supervisor.communicate(timeout=60)[0])
    assert (supervisor.returncode, run["execution"], run["bucket"]) == (3, "interrupted", "n")
    assert "net * 12" in kept(shop, run)
    assert not is_running(worker) and not is_running(shop.pid("child")) and not checkouts(shop)


def test_a_second_ctrl_c_does_not_break_the_snapshot(shop):
    shop.sh("git config filter.slow.clean 'tee ~/seen; if grep -q 12 ~/seen; then echo $$ >~/filter; sleep 1; fi'")
    shop.commit({".gitattributes": "shop.py filter=slow\n"})
    supervisor = start(shop, WAITING)
    for name in ("pid", "filter"):
        shop.pid(name)
        os.killpg(supervisor.pid, signal.SIGINT)
    assert "net * 12" in kept(shop, json.loads(supervisor.communicate(timeout=60)[0]))


def test_the_deadline_ends_a_worker_that_ignores_sigterm(shop):
    run = shop.run(f"trap '' TERM; {GOOD}; echo $$ >~/pid; while :; do sleep 1; done", "--timeout", "2")
    assert (run["reason"], run["exit_code"], run["proof"]) == ("execution_timed_out", None, "passed")
    assert not is_running(shop.pid("pid"))


def test_children_that_hold_the_pipe_or_leave_the_session_end_with_the_worker(shop):
    daemon = "python -Sc 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)' >~/daemon &"
    run = shop.run(f"sleep 600 & echo $! >~/child; {daemon} until test -s ~/daemon; do sleep 0.05; done; {GOOD}")
    assert run["bucket"] == "f"
    assert not is_running(shop.pid("child")) and not is_running(shop.pid("daemon"))


def test_a_detached_run_can_be_followed_and_awaited(shop):
    run = shop.run(f"echo first; until test -e ~/go; do sleep 0.05; done; printf last; {GOOD}", "--detach")
    assert (run["bucket"], run["execution"]) == (None, "running")
    follower = shop.spawn("logs", run["run_id"], "--follow")
    assert follower.stdout.readline() == "first\n"
    (shop.home / "go").touch()
    assert follower.stdout.read() == "last\n" and follower.wait(60) == 0
    assert shop.vibe("await", run["run_id"])["bucket"] == "f"
    assert shop.vibe("stop", run["run_id"])["bucket"] == "f"


@pytest.mark.parametrize(
    ("script", "options", "execution", "proof"),
    [
        (WAITING, (), "interrupted", "undeclared"),
        (GOOD, ("--setup", "echo $$ >~/pid; sleep 600"), "interrupted", "undeclared"),
        (GOOD, ("--verify", "echo $$ >~/pid; sleep 600"), "exited", "invalid"),
    ],
    ids=["worker", "set-up", "proof"],
)
def test_stop_works_at_any_point(shop, script, options, execution, proof):
    run = shop.run(script, "--detach", *options)
    pid = shop.pid("pid")
    stopped = shop.vibe("stop", run["run_id"], exits=3)
    assert (stopped["execution"], stopped["proof"]) == (execution, proof)
    assert not is_running(pid)


def test_gc_records_a_lost_run_ends_its_worker_and_saves_its_work(shop):
    run = shop.run(WAITING, "--detach")
    worker = shop.pid("pid")
    assert shop.vibe("gc")["checkouts"] == [] and is_running(worker)
    os.kill(shop.pid("supervisor"), signal.SIGKILL)
    assert shop.vibe("await", run["run_id"], exits=3)["execution"] == "lost"
    assert shop.vibe("gc")["recorded"] == [run["run_id"]]
    assert "net * 12" in kept(shop, run)
    assert not is_running(worker) and not is_running(shop.pid("child")) and not checkouts(shop)


def test_gc_ends_the_verifier_of_a_supervisor_that_died_while_proving(shop):
    run = shop.run(f"echo $PPID >~/supervisor; {GOOD}", "--detach", "--verify", "echo $$ >~/pid; sleep 600")
    verifier = shop.pid("pid")
    os.kill(shop.pid("supervisor"), signal.SIGKILL)
    assert shop.vibe("await", run["run_id"], exits=3)["reason"] == "proof_invalid"
    assert len(shop.vibe("gc")["checkouts"]) == 1
    assert not is_running(verifier)
    assert shop.vibe("prove", run["run_id"], "--verify", CHECK, "--reason", "It hung.")["bucket"] == "f"


def test_a_program_that_cannot_start_is_named(shop):
    run = shop.vibe("run", "--", "./README.md", exits=1)
    assert (run["reason"], run["detail"]) == ("launch_failed", "./README.md: Permission denied")


def test_what_the_set_up_did_is_no_work_and_its_failure_only_warns(shop):
    run = shop.run(GOOD, "--setup", "echo built >built.txt; test ! -e ~/once && touch ~/once && exit 1; true")
    assert (run["bucket"], run["detail"]) == ("f", "the set-up failed in the worker's checkout")
    assert changed(shop, run) == {"shop.py": "M", "tests/test_tax.py": "A"}


def test_the_snapshot_holds_whatever_was_left(shop):
    odd = ["-rf", "a b", "café", "new\nline", ":(glob)*"]
    (shop.home / "odd").mkdir()
    shop.write({shop.home / "odd" / name: "x" for name in odd})
    shop.commit({".gitignore": "*.log\n", "file": "x\n"})
    run = shop.run(
        "cp ~/odd/* .; rm README.md file; mkdir file; touch file/in junk.log wanted.log; git add -f wanted.log; "
        "ln -s nowhere link; mkfifo pipe; chmod +x shop.py; git update-index --assume-unchanged shop.py; "
        "git init -q nested; touch nested/inner"
    )
    added = dict.fromkeys([*odd, "file/in", "wanted.log", "link", "nested/inner"], "A")
    assert changed(shop, run) == added | {"README.md": "D", "file": "D", "shop.py": "M"}
    shop.sh("git fsck --strict")


def test_the_workers_commits_are_kept_and_links_never_are(shop):
    shop.commit({".gitignore": "deps/\n"})
    shop.write({"deps/library": "x"})
    script = "test -f deps/library && tax; git add -f deps shop.py; git commit -qm 'Add the tax'; tax_test; claim done"
    run = shop.run(script, "--link", "deps")
    assert run["bucket"] == "f"
    assert shop.sh(f"git log --format=%s HEAD..{run['result']}").splitlines() == ["Add the tax.", "Add the tax"]
    assert shop.sh(f"git log --format=%h HEAD..{run['result']} -- deps") == ""
    assert (shop.path / "deps/library").exists()


@pytest.mark.parametrize(
    "damage", ["rm -rf .git", "rm -rf .git; git init -q", "git add -A; git commit -q --amend -m Rewritten"]
)
def test_the_work_survives_whatever_happens_to_the_workers_repository(shop, damage):
    run = shop.run(f"{GOOD}; {damage}")
    assert run["bucket"] == "f"
    assert shop.sh(f"git rev-parse {run['result']}~") == run["base"]


def test_a_worker_that_deletes_its_checkout_has_left_nothing(shop):
    assert shop.run('rm -rf "$PWD"')["reason"] == "report_missing"


@pytest.mark.parametrize(
    "script", ["tax; git stash -q", "git switch -qc side; tax; git commit -qam Tax; git switch -q work"]
)
def test_work_beside_the_result_keeps_the_checkout_until_asked(shop, script):
    assert "checkout was kept" in shop.run(script)["detail"]
    (folder,) = checkouts(shop)
    assert shop.vibe("gc")["kept"] == [str(folder.parent)]
    assert "net * 12" in shop.sh(f"git -C {folder} log --all -p -m")
    assert shop.vibe("gc", "--undelivered")["checkouts"] == [str(folder.parent)]
    assert not checkouts(shop)


def test_work_in_a_submodule_keeps_the_checkout(shop, tmp_path):
    library = Clone.with_project(tmp_path / "library", verify=None)
    shop.sh(f"git -c protocol.file.allow=always submodule -q add {library.path} lib; git commit -qm Library")
    run = shop.run(f"test -f lib/shop.py && {GOOD}")
    assert (run["bucket"], run["detail"], checkouts(shop)) == ("f", None, [])
    assert "submodules" in shop.run("touch lib/new")["detail"]
    shop.sh("git submodule -q deinit -f lib")
    assert "submodules" in shop.run("touch lib/new")["detail"]
    assert [(folder / "lib/new").exists() for folder in checkouts(shop)] == [True, True]


def test_a_failed_snapshot_keeps_the_checkout(shop):
    shop.sh("git config filter.broken.clean false; git config filter.broken.required true")
    run = shop.run(f"echo '*.bin filter=broken' >.gitattributes; echo x >data.bin; {GOOD}")
    assert (run["bucket"], run["result"]) == ("n", None)
    shop.vibe("gc")
    assert (checkouts(shop)[0] / "data.bin").exists()


def test_a_file_too_large_for_git_is_set_aside(shop):
    run = shop.run(f"dd of=huge bs=1 seek=200000000 count=0; {GOOD}")
    assert (run["bucket"], run["detail"]) == ("f", "too large for git, and left out: huge")
    shop.vibe("gc", "--transcripts", "2999-01-01")
    assert (shop.path / ".git/vibe/runs" / run["run_id"] / "kept/huge").exists()


def test_gc_removes_a_leftover_checkout_whatever_notes_its_run_has(shop):
    run = shop.run(f"dirname $PWD >~/place; {GOOD}", "--setup", "test -e ~/place")
    assert run["detail"]
    shop.sh("mkdir -p $(cat ~/place)/shop; touch $(cat ~/place)/shop/file")
    assert len(shop.vibe("gc")["checkouts"]) == 1


def test_gc_drops_logs_and_results_only_as_asked(shop):
    delivered, waiting = shop.run(GOOD), shop.run(GOOD)
    shop.land(delivered)
    shop.vibe("deliver", delivered["run_id"])
    for options in ((), ("--transcripts", "1d", "--results", "1d")):
        done = shop.vibe("gc", *options)
        assert done["transcripts"] == done["results"] == []
    done = shop.vibe("gc", "--transcripts", "2999-01-01", "--results", "2999-01-01")
    assert (len(done["transcripts"]), done["results"]) == (2, [delivered["run_id"]])
    assert done["kept"] == [f"refs/vibe/runs/{waiting['run_id']}"]
    assert shop.refusal("logs", waiting["run_id"])["code"] == "no_log"
    assert shop.vibe("gc", "--results", "2999-01-01", "--undelivered")["results"] == [waiting["run_id"]]
    assert shop.tally() == (2, 0, 0)


def test_the_users_checkout_is_untouched_and_its_changes_are_said_to_be_unseen(shop):
    shop.sh("echo staged >README.md; git add README.md; touch shop.py new")
    state = "cksum .git/HEAD .git/index .git/config README.md; ls -A; git for-each-ref refs/heads refs/tags refs/stash"
    before = shop.sh(state)
    meddling = f"git config core.hooksPath x; git branch stray; git tag v9; grep -q shop README.md && {GOOD}"
    done = shop.exec("git", "vibe", "run", "--", "sh", "-c", VOCABULARY + meddling)
    assert done.returncode == 0 and "without your uncommitted changes to README.md\n" in done.stderr
    assert shop.sh(state) == before


def test_a_terminal_shows_what_the_worker_does_and_closing_it_stops_the_run(shop):
    ours, theirs = pty.openpty()
    script = r"tax; printf 'editing \033]0;title\007\n'; sleep 600"
    supervisor = subprocess.Popen(
        ["git-vibe", "run", "--", "sh", "-c", VOCABULARY + script], cwd=shop.path, env=shop.env,
        stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True,
    )  # fmt: skip
    os.close(theirs)
    shown = bytearray()
    eventually(lambda: shown.extend(os.read(ours, 4096)) or rb"editing \u001b]0;title\u0007" in shown)
    os.close(ours)
    supervisor.send_signal(signal.SIGHUP)
    supervisor.wait(60)
    (run,) = shop.vibe("settlements", "list")["runs"]
    assert run["execution"] == "interrupted" and "net * 12" in kept(shop, run)
