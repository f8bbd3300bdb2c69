"""`sync` publishes no more than it should, and what a remote refuses holds nothing else back."""

import hashlib
import os
import subprocess
import time

import pytest
from support import GOOD, LEDGER, TOKEN, VOCABULARY, Clone, write_program


def ref_of(run):
    return f"refs/vibe/runs/{run['run_id']}"


def held_back(clone, **how):
    return {each["ref"]: each["reason"] for each in clone.vibe("sync", **how)["held_back"]}


@pytest.mark.parametrize(
    "taking",
    [
        "git merge -q --no-ff --no-edit wip",
        pytest.param("git merge -q --squash wip", marks=pytest.mark.slow),
        pytest.param("git merge -q wip", marks=pytest.mark.optional),
        pytest.param("git merge -q --no-ff --no-commit wip", marks=pytest.mark.optional),
        pytest.param("git commit -q --allow-empty -m First; git cherry-pick wip", marks=pytest.mark.optional),
    ],
)
def test_a_result_waits_for_the_commit_that_its_worker_took_in(shop, remote, taking):
    shop.sh(
        "git switch -qc plan; echo Embargoed >plan.md; git add -A; git commit -qm Plan; git tag wip; git switch -q -"
    )
    run = shop.run(f"{taking}; {GOOD}")
    assert shop.sh("git rev-parse --short=12 wip") in held_back(shop)[ref_of(run)]
    assert not shop.finds("Embargoed", remote)
    shop.sh("git push -q origin plan")
    assert shop.vibe("sync")["pushed"] == [ref_of(run)]


@pytest.mark.slow
def test_a_recorded_commit_goes_only_once_its_author_has_pushed_it(shop, remote):
    shop.sh("git switch -qc tax; tax; tax_test; git add -A; git commit -qm 'fix: add the tax'")
    run = shop.vibe("record")
    assert "the recorded commit" in held_back(shop)[ref_of(run)] and not shop.finds("def test_tax", remote)
    shop.sh("git push -q origin HEAD:refs/pull/1/head")
    assert shop.vibe("sync")["pushed"] == [ref_of(run)]


@pytest.mark.optional
def test_an_attempt_goes_with_its_workers_commits_and_with_nobody_elses(shop, remote):
    first = shop.run("tax; claim partial")
    shop.commit({"NEWS.md": "Later.\n"})
    shop.sh("git push -q")
    finish = f"{VOCABULARY}tax_test; claim completed"
    moved = shop.vibe("retry", first["run_id"], "--onto", "main", "--", "sh", "-c", finish)
    unwanted = shop.run(f"{GOOD}; echo Rates >rates.md")
    shop.vibe("discard", unwanted["run_id"], "--reason", "The other is enough.")
    half = shop.run("tax; echo Half >half.md; claim partial")
    shop.land(half)
    shop.commit({"plan.md": "Embargoed\n"})
    on_top = shop.run("tax_test; claim completed")
    done = shop.vibe("sync")
    assert [ref for ref in done["pushed"] if "/runs/" in ref] == [ref_of(moved)]
    assert [each["ref"] for each in done["held_back"]] == [ref_of(on_top)] and not shop.finds("Embargoed", remote)


@pytest.mark.slow
def test_only_the_latest_work_of_an_open_commitment_goes_unproven(shop, remote):
    (shop.home / "spec.yaml").write_text("objective: Add a rate\ncriteria: [{id: rate, file_exists: rate}]\n")
    opened = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")["id"]
    shop.run("touch a; claim partial", "--commitment", opened)
    latest = shop.run("touch b; claim partial", "--commitment", opened)
    assert [ref for ref in shop.vibe("sync")["pushed"] if "/runs/" in ref] == [ref_of(latest)]


@pytest.mark.slow
def test_a_secret_in_lfs_content_is_held_back(shop, remote):
    content = b"\1" * (9 << 20) + f" {TOKEN} ".encode("utf-16-le")
    name = hashlib.sha256(content).hexdigest()
    shop.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": content})
    pointer = f"version https://git-lfs.github.com/spec/v1\\noid sha256:{name}\\nsize {len(content)}\\n"
    run = shop.run(f"printf '{pointer}' >model.md; {GOOD}")
    assert "looks like a token" in held_back(shop)[ref_of(run)]


def test_a_secret_that_is_known_only_by_the_time_of_the_sync_stops_it(shop, remote):
    run = shop.vibe("run", "-p", "Log in with correct-horse", "--", "false", exits=1)
    env = {"DEPLOY_TOKEN": "correct-horse"}
    error = shop.refusal("sync", env=env)
    assert error["code"] == "secret_in_ledger" and run["run_id"][-6:] in error["hint"]
    assert "correct-horse" not in str(error) and not shop.finds("correct-horse", remote)
    assert shop.vibe("sync", "--allow-secrets", env=env)["sent"]


def test_a_refused_result_holds_back_nothing_else_even_without_atomic_pushes(shop, remote):
    refused, taken = shop.run(GOOD), shop.run(f"{GOOD}; echo Rates >NEWS.md")
    shop.sh(f"git --git-dir={remote} config receive.advertiseAtomic false")
    refusing = f"#!/bin/sh\n! grep -q {ref_of(refused)} || {{ echo Too large; exit 1; }}\n"
    write_program(remote / "hooks/pre-receive", refusing)
    done = shop.vibe("sync")
    assert done["pushed"] == [LEDGER, "refs/notes/vibe", ref_of(taken)]
    assert [(each["ref"], "Too large" in each["reason"]) for each in done["held_back"]] == [(ref_of(refused), True)]
    assert shop.sh(f"git --git-dir={remote} rev-parse {LEDGER}") == shop.tip()


@pytest.mark.optional
def test_a_shallow_clone_knows_that_its_base_is_published(shop, remote, tmp_path):
    shallow = Clone.of(remote, tmp_path / "shallow", "--depth 1")
    shop.enrol(shallow)
    shop.commit()
    shop.commit()
    shop.sh("git push -q; git vibe sync")
    run = shallow.run(GOOD)
    shallow.sh("git fetch -q --depth 1")
    assert ref_of(run) in shallow.vibe("sync")["pushed"]
    shallow.commit()
    assert ref_of(shallow.run(GOOD)) in held_back(shallow)


def test_a_new_address_is_a_new_remote(shop, remote):
    shop.write({".vibe/reports/broken.md": "No frontmatter.\n"})
    shop.sh("git add -A; git commit -qnm Broken; git push -q --no-verify; git push -q origin main:copy")
    shop.sh("git init -q --bare ../new.git; git remote set-url origin ../new.git")
    assert "broken.md" in shop.refused("git push -q origin main")
    done = shop.exec("git", "vibe", "sync")
    assert (done.returncode, done.stderr) == (0, "") and shop.vibe("verify")["ok"]
    assert shop.sh(f"git --git-dir=../new.git rev-parse {LEDGER}") == shop.tip()


@pytest.mark.optional
def test_another_writers_lock_in_a_folder_is_never_deleted(shop, remote):
    before = shop.tip()
    shop.run("exit 1")
    command = ["git", f"--git-dir={remote}", "update-ref", "--stdin"]
    with subprocess.Popen(command, env=shop.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        writer.stdin.write(f"start\nupdate {LEDGER} {shop.sh('git rev-parse main')} {before}\nprepare\n")
        writer.stdin.flush()
        assert [writer.stdout.readline() for _ in range(2)] == ["start: ok\n", "prepare: ok\n"]
        lock = remote / f"{LEDGER}.lock"
        os.utime(lock, (time.time() - 3600,) * 2)
        assert "ledger.lock" in shop.refusal("sync")["message"] and lock.exists()
    lock.write_text(shop.tip())  # as that push would have left it, had it been killed
    os.utime(lock, (time.time() - 3600,) * 2)
    assert LEDGER in shop.vibe("sync")["pushed"]
