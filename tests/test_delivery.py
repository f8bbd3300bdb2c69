"""Delivery is what the promised branch holds now."""

import pytest
from support import CHECK, GOOD, PYTEST, Clone

pytestmark = pytest.mark.slow


def run_that_main_has_left_behind(shop):
    run = shop.run(GOOD)
    shop.commit({"NEWS": "Main moves on.\n"})
    assert deliver(shop, run, exits=1)["delivery"] == "unverified"
    return run


def run_with_two_product_files(shop):
    return shop.run(f"{GOOD}; echo 20 >rate.txt")


def deliver(shop, run, *options, exits=0):
    return shop.vibe("deliver", run["run_id"], *options, exits=exits)


@pytest.mark.parametrize(
    "landing",
    [
        "git merge -q --no-edit $ref",
        "git merge -q --squash $ref && git commit -qm Tax",
        "git cherry-pick main..$ref",
        "git checkout -q --detach $ref && git rebase -q main && git checkout -qB main",
        "git checkout $ref -- shop.py && git commit -qm 'Only the product'",
        "git merge -q --no-edit $ref && printf '\\n\\n\\nRATE = 20\\n' >>shop.py && git commit -qam Later",
    ],
)
def test_each_way_of_landing_counts(prepared, landing):
    shop, run = prepared(run_that_main_has_left_behind)
    shop.sh(f"ref=refs/vibe/runs/{run['run_id']}; {landing}")
    view = deliver(shop, run)
    assert (view["delivery"], view["delivered_commit"]) == ("delivered", shop.sh("git rev-parse main"))
    assert run["run_id"] in shop.sh("git notes --ref=vibe show main")


@pytest.mark.parametrize(
    "landing",
    [
        "git checkout -qb other && git merge -q $ref",
        "git merge -q --no-edit --no-ff -s ours $ref",
        "git checkout $ref -- tests && git commit -qm 'Only the tests'",
        "git checkout $ref -- shop.py && git commit -qm 'Only a part'",
        "swap shop.py 'net$' 'net * 120 // 100'; git commit -qam 'Someone else, and only a part'",
        "git merge -q --no-commit --no-ff $ref",
        "git tag main $ref",
        "git branch -m main trunk",
    ],
)
def test_what_only_looks_like_landing_does_not(prepared, landing):
    shop, run = prepared(run_with_two_product_files)
    shop.sh(f"ref=refs/vibe/runs/{run['run_id']}; {landing}")
    view = deliver(shop, run, exits=1)
    assert (view["bucket"], view["delivery"]) == ("f", "unverified")


def test_a_revert_invalidates_and_landing_again_restores(shop):
    run = shop.run(GOOD)
    shop.land(run)
    deliver(shop, run)
    shop.sh("git revert --no-edit HEAD")
    view = deliver(shop, run, exits=1)
    assert (view["bucket"], view["reason"], view["delivery"]) == ("n", "delivery_invalidated", "invalidated")
    assert shop.tally() == (0, 0, 1)
    shop.sh("git revert --no-edit HEAD")
    assert deliver(shop, run)["bucket"] == "f"


def test_on_a_conflict_the_runs_own_tests_decide(tmp_path):
    shop = Clone.with_project(tmp_path / "first", verify=PYTEST)
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh("swap shop.py '12 // 10' '120 // 100'; git commit -qam Reworded")
    assert deliver(shop, run)["delivery"] == "delivered"
    shop.sh("swap shop.py '120 // 100' 1; git rm -q tests/test_tax.py; git commit -qam 'Undone, with its test'")
    view = deliver(shop, run, exits=1)
    assert view["delivery"] == "invalidated" and "test_tax" in view["delivery_detail"]


def test_the_probe_must_pass_and_only_absence_invalidates(shop):
    shop.configure(deliver={"probe": "test -e ~/up && grep -q 12 shop.py"})
    run = shop.run(GOOD)
    shop.land(run)
    assert "probe" in deliver(shop, run, exits=1)["delivery_detail"]
    shop.sh("touch ~/up")
    deliver(shop, run)
    shop.sh("rm ~/up")
    assert deliver(shop, run, exits=1)["delivery"] == "delivered"


def test_neither_an_old_checkout_nor_the_worker_gets_round_the_probe(shop):
    shop.sh("git worktree add -q --detach ../old")
    shop.write({"smoke.sh": "test -e ~/up\n"})
    shop.configure(deliver={"probe": "sh smoke.sh"})
    run = shop.run(f"{GOOD}; echo true >smoke.sh")
    shop.land(run)
    detail = shop.vibe("deliver", run["run_id"], exits=1, cwd="../old")["delivery_detail"]
    shop.sh(detail.split("`")[1])
    assert deliver(shop, run)["delivery"] == "delivered"


def test_the_remote_is_asked_and_its_silence_changes_nothing(shop):
    remote = shop.publish()
    run = shop.run(GOOD)
    assert run["target"] == "origin/main"
    shop.land(run)
    shop.sh("git update-ref refs/remotes/origin/main main")
    deliver(shop, run, exits=1)
    assert shop.refusal("deliver", run["run_id"], "--to", "main")["code"] == "target_promised"
    shop.sh("git push -q origin main")
    deliver(shop, run)
    before = shop.tip()
    remote.rename(remote.with_name("gone"))
    assert "does not appear to be a git repository" in shop.refusal("deliver", run["run_id"])["message"]
    assert shop.tip() == before


def test_a_target_is_named_where_none_was_promised(shop):
    shop.sh("git branch -m trunk")
    run = shop.run(GOOD)
    shop.land(run)
    assert shop.refusal("deliver", run["run_id"])["code"] == "no_target"
    assert {shop.refusal("deliver", run["run_id"], "--to", name)["code"] for name in ("a..b", "HEAD")} == {"bad_branch"}
    assert deliver(shop, run, "--to", "trunk")["target"] == "trunk"


def test_a_result_that_moved_is_recorded_as_stale(shop):
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh(f"git update-ref refs/vibe/runs/{run['run_id']} {run['base']}")
    assert shop.refusal("deliver", run["run_id"])["code"] == "not_proven"
    view = shop.inspect(run)
    assert view["reason"] == "proof_stale"
    shop.sh(view["next"])
    assert deliver(shop, run)["bucket"] == "f"


@pytest.mark.parametrize(
    "move",
    [
        "git worktree add -q ../linked; cd ../linked/tests",
        "git sparse-checkout set --sparse-index tests; cd tests",
        "git update-index --split-index; git checkout -q --detach",
    ],
)
def test_the_way_to_a_seal_works_from_anywhere(tmp_path, move):
    shop = Clone.with_project(tmp_path / "first", {"docs/guide.txt": "Guide\n"}, f"{CHECK} && ls docs")
    here = shop.sh(f"{move}; pwd")
    run = shop.run(GOOD, cwd=here)
    shop.sh(f"git update-ref refs/heads/main {run['result']}")
    shop.vibe("deliver", run["run_id"], cwd=here)
    assert shop.vibe("ship", "seal", run["run_id"], cwd=here)["delivery"] == "sealed"
    assert shop.vibe("verify", cwd=here)["ok"]


def test_a_tree_that_has_just_passed_is_verified_again_only_in_another_environment(shop):
    shop.configure(proof={"verify": f"echo >>~/runs; {CHECK}"})
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh("rm ~/runs")
    assert shop.vibe("deliver", run["run_id"])["delivery"] == "delivered" and not (shop.home / "runs").exists()
    shop.vibe("deliver", run["run_id"], env={"SHOP_MODE": "other"})
    assert shop.sh("wc -l <~/runs") == "1"
