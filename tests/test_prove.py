"""`prove`, and the terms that a run is held to."""

from inside import enter
from proving import put
from support import CHECK, GOOD, PYTEST, TAX_TEST, codes

from vibegit.ledger import writer
from vibegit.model.events import Ended, Launched
from vibegit.model.plans import Target
from vibegit.model.proof import Terms


def prove(shop, run, *options):
    return shop.vibe("prove", run["run_id"], *options, exits=(0, 1, 3))


JUNIT = """import os, shop
cases = {"total": shop.total([1, 2]) == 3, **({"extra": True} if os.path.exists(os.path.expanduser("~/extra")) else {})}
if os.path.exists("tests/test_tax.py"):
    cases["tax"] = shop.price(100) == 120
rows = (f"<testcase name='{name}'>{'' if ok else '<failure/>'}</testcase>" for name, ok in cases.items())
open(os.environ["VIBE_JUNIT"], "w").write(f"<testsuite>{''.join(rows)}</testsuite>")
raise SystemExit(not all(cases.values()))
"""


def test_the_rest_of_the_suite_runs_once(shop):
    shop.commit({"tests/test_other.py": f"def test_other(): open('{shop.home}/runs', 'a').write('x')\n"})
    assert shop.run(GOOD, "--verify", PYTEST)["bucket"] == "f"
    assert (shop.home / "runs").read_text() == "x"


def test_a_remembered_list_of_tests_saves_a_run_and_never_accuses(shop):
    def listed_the_base():
        run = shop.run(GOOD, "--verify", "PYTHONPATH=. python -S tests/run.py")
        assert run["bucket"] == "f", run["findings"]
        return shop.exec("git", "vibe", "logs", run["run_id"], "--cell", "baseline").returncode == 0

    shop.commit({"tests/run.py": JUNIT})
    shop.sh("touch ~/extra")
    assert [listed_the_base(), listed_the_base()] == [True, False]
    shop.sh("rm ~/extra")
    assert listed_the_base()


def test_a_waiver_needs_a_reason_and_stays_in_sight(shop):
    run = shop.run(f"echo 'def refund(n): return -n' >>shop.py; {GOOD}")
    assert (codes(run), run["next"].split()[:3]) == ({"untested_change"}, ["git", "vibe", "retry"])
    assert shop.refusal("prove", run["run_id"], "--accept", "untested_change")["code"] == "reason_required"
    assert "finalized (untested_change waived)" in shop.sh(run["overrides"][0]["command"])
    shop.land(run)
    shop.vibe("deliver", run["run_id"])
    tag = shop.sh(f"git cat-file tag {shop.vibe('ship', 'seal', run['run_id'])['seal']}")
    assert "Waived: untested_change" in tag and "Untested: refund (shop.py)" in tag


def test_a_run_of_format_1_keeps_its_old_obligations(shop, monkeypatch):
    """Its verifier only reads the source, and it leaves a function untested."""
    space = enter(shop, monkeypatch)
    shop.sh("git switch -qc work; tax; echo 'def refund(n): return -n' >>shop.py; git commit -qam Tax; git switch -q -")
    base, result = shop.sh("git rev-parse main work").split()
    run_id = space.new_id("impl")
    launched = Launched("sh", "implement", base, Terms(verify="grep -q 12 shop.py"), 60, Target("main"))
    ended = Ended("interrupted", result=result)
    monkeypatch.setattr(writer, "format_for", lambda stream: 1)
    space.writer.append(lambda: [writer.Draft(run_id, launched), writer.Draft(run_id, ended)])
    again = prove(shop, {"run_id": run_id})
    assert (again["proof"], codes(again)) == ("passed", {"untested_change_accepted"})
    assert shop.vibe("verify")["ok"]


def test_terms_are_inherited_and_each_change_is_traced(shop):
    run = shop.run("swap shop.py 'sum(items)' 'sum(list(items))'; claim completed", "--verify", PYTEST)
    assert (run["bucket"], codes(run)) == ("n", {"no_test_evidence"})
    assert shop.sh(run["overrides"][0]["command"]).startswith("f ")
    again = prove(shop, run)
    assert (again["bucket"], again["verify"]) == ("f", PYTEST)
    assert again["changed_terms"] == ["expect: 'change' -> 'preserve'"]


def test_replacing_the_verifier_needs_a_reason(shop):
    run = shop.run(GOOD, "--verify", "no-such-runner")
    assert shop.refusal("prove", run["run_id"], "--verify", CHECK)["code"] == "reason_required"
    assert prove(shop, run, "--verify", CHECK, "--reason", "A typing error.")["bucket"] == "f"
    assert "A typing error." in shop.sh("git log vibe/ledger")


def test_a_verifier_that_failed_stays_and_a_later_pass_shows(shop):
    run = shop.run(GOOD, "--verify", f"test -e ~/up && {CHECK}")
    assert shop.refusal("prove", run["run_id"], "--verify", CHECK, "--reason", "Easier.")["code"] == "verifier_locked"
    shop.sh("touch ~/up")
    assert shop.refusal("prove", run["run_id"])["code"] == "reason_required"
    again = prove(shop, run, "--reason", "The database was down.")
    assert (again["bucket"], codes(again)) == ("f", {"passed_on_retry"})


def test_the_ledger_learns_nothing_of_held_out_tests_but_their_count(shop):
    shop.sh(put("~/held/tests/test_hidden.py", TAX_TEST.replace("(100) == 120", "(50) == 60")))
    cheat = "swap shop.py 'return net$' 'return 120'; tax_test; claim completed"
    run = shop.run(cheat, "--verify", PYTEST, "--holdout", shop.home / "held")
    assert (run["bucket"], run["proof"]) == ("n", "failed")
    assert "hidden" not in shop.sh("git log -p vibe/ledger")
    shop.sh("swap ~/held/tests/test_hidden.py 60 120")
    assert shop.refusal("prove", run["run_id"])["code"] == "holdout_missing"
    replaced = ("--holdout", shop.home / "held", "--reason", "Easier.")
    assert shop.refusal("prove", run["run_id"], *replaced)["code"] == "verifier_locked"


def test_a_result_that_moved_is_stale_until_it_is_put_back(shop):
    run = shop.run(GOOD)
    shop.sh(f"git update-ref refs/vibe/runs/{run['run_id']} main")
    stale = prove(shop, run)
    assert (stale["bucket"], stale["proof"]) == ("n", "stale")
    assert shop.sh(stale["next"]).startswith("f ")


def test_a_worker_may_check_but_not_judge(shop):
    earlier = shop.run(GOOD)["run_id"]
    tries = [f"prove {earlier}", f"review {earlier} --note fine", f"deliver {earlier}", "run -- true", "init "]
    tries = [each.replace(" ", " --json ", 1) for each in tries]
    script = "".join(f"(cd {shop.path}; git vibe {each}) >>~/answers;" for each in tries)
    script += f'(cd {shop.path}; env -i PATH="$PATH" HOME="$HOME" git vibe {tries[1]}) >>~/answers;'
    run = shop.run(f"{script} tax; git vibe check >~/checked; claim completed")
    assert (shop.home / "answers").read_text().count("inside_worker") == len(tries) + 1
    assert (shop.home / "checked").read_text().startswith("proof passed")
    assert run["bucket"] == "f"
