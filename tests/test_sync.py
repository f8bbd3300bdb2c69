"""Clones exchange the record through a git remote, and nothing else."""

import pytest
from support import CHECK, GOOD, LEDGER, Clone, codes, write_program

pytestmark = pytest.mark.slow


@pytest.fixture
def second(shop, remote, tmp_path):
    """An enrolled teammate."""
    clone = Clone.of(remote, tmp_path / "second")
    shop.enrol(clone)
    sync(shop, clone)
    return clone


def sync(*clones):
    return [clone.vibe("sync") for clone in clones][-1]


def refs_on(clone, remote):
    return {line.split()[1] for line in clone.sh(f"git ls-remote --refs {remote}").splitlines()}


@pytest.mark.optional
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--depth 1",
        "--filter=blob:none",
        "--filter=tree:0",
        "--sparse",
        "--bare",
    ],
)
def test_sync_is_all_the_set_up_that_a_clone_needs(shop, remote, tmp_path, options):
    run = shop.run(GOOD)
    unmerged = shop.run(f"{GOOD}; echo 20 >rate")
    shop.land(run)
    shop.commit({"NEWS": "Later.\n"})
    shop.sh(f"git push -q; git -C {remote} config uploadpack.allowFilter true; git vibe deliver {run['run_id']}")
    shop.vibe("ship", "seal", run["run_id"])
    shop.commit({"NEWS": "Later still.\n"})
    shop.sh("git push -q; git vibe sync")
    fresh = Clone.of(remote, tmp_path / "fresh", options)
    assert fresh.inspect(run) == shop.inspect(run) and fresh.vibe("verify")["ok"]
    assert "completed" in fresh.sh(f"git show {LEDGER}:{run['report_path']}")
    assert fresh.sh("git tag") == f"seal/{run['run_id']}"
    if options != "--bare":
        assert fresh.vibe("prove", unmerged["run_id"])["proof"] == "passed"
        assert fresh.vibe("deliver", run["run_id"])["delivery"] == "sealed"
        fresh.commit({"shop.py": "def price(net):\n    return net\n"})
        assert fresh.run(GOOD)["proof"] == "passed"
        assert sync(fresh, shop)["received"]


def test_a_ledger_fetched_with_a_depth_is_missing_history_not_tampered(shop, remote, tmp_path):
    shop.run(GOOD)
    sync(shop)
    fresh = Clone(tmp_path / "fresh")
    fresh.sh(f"git clone -q --depth 1 file://{remote} .; git fetch -q --depth 1 origin {LEDGER}:{LEDGER}")
    assert fresh.refusal("verify")["code"] == "history_missing"
    sync(fresh)
    assert fresh.tally() == (1, 0, 0)


def test_diverged_clones_join_and_leave_the_configuration_alone(shop, second):
    config = second.sh("cat .git/config")
    runs = shop.run("exit 1"), second.run(GOOD), second.run("true")
    done = sync(shop, second)
    assert (done["received"], done["sent"]) == (3, 7)
    second.sh("git fetch -q --prune")
    assert sync(shop)["tip"] == second.tip() and shop.tally() == second.tally() == (1, 1, 1)
    assert [shop.sh(f"git notes --ref=vibe show {run['result']}")[0] for run in runs[:2]] == ["x", "f"]
    assert (second.sh("cat .git/config"), sync(second)["pushed"]) == (config, [])


@pytest.mark.optional
def test_only_published_proven_and_secret_free_work_leaves(shop, remote):
    proven, failed = shop.run(GOOD), shop.run("tax; exit 1")
    leaky = shop.run(f"{GOOD}; echo ghp_{'a1' * 18} >key; git add key; git commit -qm Key; rm key")
    shop.commit({"draft": "Not ready.\n"})
    early = shop.run(GOOD, "--deliver-to", "main")
    shop.land(early)
    shop.sh(f"git vibe deliver {early['run_id']}; git vibe ship seal {early['run_id']}")
    results = {run["run_id"]: f"refs/vibe/runs/{run['run_id']}" for run in (proven, failed, leaky, early)}
    held = {results[leaky["run_id"]], results[early["run_id"]], f"refs/tags/seal/{early['run_id']}"}
    assert {each["ref"] for each in sync(shop)["held_back"]} == held
    assert refs_on(shop, remote) == {"refs/heads/main", LEDGER, "refs/notes/vibe", results[proven["run_id"]]}
    shop.refused(f"git -C {remote} cat-file -e {early['base']}")
    shop.sh("git push -q")
    assert [each["ref"] for each in sync(shop)["held_back"]] == [results[leaky["run_id"]]]


def test_a_secret_of_the_runs_environment_is_held_back_from_any_other(shop, remote):
    run = shop.run(f'{GOOD}; echo "$SHOP_API_KEY" >.env', env={"SHOP_API_KEY": "correct-horse"})
    (held,) = sync(shop)["held_back"]
    assert run["run_id"] in held["ref"] and "$SHOP_API_KEY" in held["reason"]


def test_what_is_published_is_asked_of_the_address_that_is_pushed_to(shop, remote):
    fork = remote.with_name("fork.git")
    shop.sh(f"git init -q --bare {fork}; git remote set-url --push origin {fork}")
    run = shop.run(GOOD)
    assert len(sync(shop)["held_back"]) == 1
    shop.refused(f"git -C {fork} cat-file -e {run['base']}")


@pytest.mark.optional
def test_a_seal_that_was_moved_on_the_remote_is_named(shop, remote):
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh(f"git push -q; git vibe deliver {run['run_id']}; git vibe ship seal {run['run_id']}; git vibe sync")
    shop.sh(f"git -C {remote} tag -f seal/{run['run_id']} main")
    (held,) = sync(shop)["held_back"]
    shop.sh(held["reason"].split("`")[1])
    assert sync(shop)["pushed"] == [held["ref"]]


def test_two_inits_are_explained_and_adopting_keeps_both(uninitialised, tmp_path):
    first, second = uninitialised, Clone(tmp_path / "second")
    second.sh(f"git clone -q {first.path} .")
    for clone in (first, second):
        clone.vibe("init", "--verify", CHECK)
    first.commit()
    second.sh(f"git remote set-url origin {first.publish()}")
    own, error = second.tip(), second.refusal("sync")
    assert "each ran `git vibe init`" in error["message"] and "--adopt" in error["hint"]
    second.vibe("sync", "--adopt")
    assert second.tip() == first.tip() and second.vibe("verify")["ok"]
    assert second.sh("git for-each-ref --format='%(objectname)' refs/vibe/set-aside") == own


def test_an_unreachable_or_refusing_remote_loses_nothing(shop, remote):
    shop.run(GOOD)
    tip = shop.tip()
    write_program(remote / "hooks/pre-receive", "#!/bin/sh\necho Closed for the holidays; exit 1\n")
    assert "Closed for the holidays" in shop.refusal("sync")["message"]
    assert "does not appear to be a git repository" in shop.refusal("sync", "nowhere")["message"]
    (remote / "hooks/pre-receive").unlink()
    assert sync(shop)["tip"] == tip == shop.sh(f"git -C {remote} rev-parse {LEDGER}")


def test_a_rewound_remote_is_mended(shop, remote, second):
    before = shop.tip()
    shop.run("exit 1")
    sync(shop)
    shop.sh(f"git -C {remote} update-ref {LEDGER} {before}")
    second.run(GOOD)
    sync(second)
    assert "rewound" in shop.exec("git", "vibe", "sync").stderr
    sync(second)
    assert shop.tally() == second.tally() == (1, 1, 0)


def test_faults_on_the_remote_are_joined_with_a_warning_and_jam_nothing(shop, second):
    forged = second.forge()
    second.sh(f"git push -q --no-verify origin {LEDGER}")
    shop.run(GOOD)
    assert [fault["commit"] for fault in sync(shop)["faults"]] == [forged]
    sync(second)
    assert second.tally() == (1, 0, 0) and codes(second.vibe("verify", exits=1)) == {"unsigned"}


def test_differing_outcomes_are_contested_until_a_proof_follows_both(shop, second):
    run = shop.run(GOOD, "--verify", f"test ! -e ~/broken && {CHECK}")
    sync(shop, second)
    second.sh("touch ~/broken")
    second.vibe("prove", run["run_id"], exits=3)
    shop.vibe("prove", run["run_id"])
    sync(second, shop, second)
    assert shop.inspect(run) == second.inspect(run) and shop.inspect(run)["reason"] == "contested"
    assert shop.refusal("prove", run["run_id"])["code"] == "reason_required"
    assert "passed_on_retry" in codes(shop.vibe("prove", run["run_id"], "--reason", "Their machine is broken."))


@pytest.mark.optional
def test_reviews_and_agreeing_proofs_are_no_contest(shop, second):
    run = shop.run(GOOD)
    sync(shop, second)
    for clone in (shop, second):
        clone.sh(f"git vibe prove {run['run_id']}; git vibe review {run['run_id']} --note Seen")
    sync(shop, second, shop)
    assert shop.tally() == second.tally() == (1, 0, 0) and second.vibe("verify")["ok"]


@pytest.mark.optional
def test_two_clones_that_seal_at_once_both_stay_clean(shop, second):
    shop.vibe("trust", "add", "--role", "ship", f"{second.signing_key}.pub")
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh(f"git push -q; git vibe deliver {run['run_id']}")
    sync(shop, second)
    for clone in (shop, second):
        clone.vibe("ship", "seal", run["run_id"])
    sync(shop, second, shop)
    for clone in (shop, second):
        assert clone.inspect(run)["delivery"] == "sealed" and clone.vibe("verify")["ok"]
        clone.sh("git fetch -q --tags")
