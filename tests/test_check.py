"""What `check` takes for the base and for the kind of work, and what it says that the suite lacks."""

import pytest
from proving import RED, found, functions, project, proved, put, said
from support import CHECK, PYTEST, SHOP

from vibegit.proof import suite

pytestmark = pytest.mark.slow

DOCS, TAX, TIDY = "echo More >>README.md", "tax", "echo '# tidy' >>shop.py"


@pytest.mark.parametrize(
    ("commits", "uncommitted", "kind"),
    [
        ({}, DOCS, "chore"),
        ({}, "tax_test", "preserve"),
        ({"docs: more": DOCS}, TAX, "change"),
        ({"fix: the tax": DOCS}, "true", "change"),
        ({"chore: the tax": TAX}, "true", "change"),
        ({"refactor: the tax": TAX, "Say so": DOCS}, "true", "preserve"),
        ({"refactor: comments": TIDY}, "true", "chore"),
        ({"Try it": TAX, "Undo that": "git checkout main shop.py"}, DOCS, "chore"),
    ],
)
def test_the_kind_is_the_strictest_of_the_commits(shop, commits, uncommitted, kind):
    shop.sh("git switch -qc work; " + "".join(f"{work}; git commit -qam '{text}'; " for text, work in commits.items()))
    shop.sh(uncommitted)
    assert shop.vibe("check", "--verify", "exit 127", exits=3)["kind"] == kind


def base(shop, *options, **how):
    return shop.vibe("check", "--verify", "exit 127", *options, exits=(1, 3), **how)["base"]


def test_the_base_is_found_beyond_a_stale_fork(shop):
    remote = shop.publish()
    shop.sh(f"git remote set-head origin main; git remote add upstream {remote}; git switch -qc theirs")
    shop.commit({"theirs.txt": ""})
    theirs = shop.sh("git update-ref refs/remotes/upstream/main HEAD; git rev-parse HEAD")
    shop.commit({"mine.txt": ""})
    assert base(shop) == theirs


def test_unpushed_work_on_the_default_branch_is_the_work(shop):
    shop.publish()
    pushed = shop.sh("git remote set-head origin main; git rev-parse HEAD")
    shop.commit({"mine.txt": ""})
    assert base(shop) == pushed


def test_the_target_of_a_merged_results_pipeline_is_not_the_work(shop):
    fork = shop.sh("git branch mine; git rev-parse HEAD")
    shop.commit({"theirs.txt": ""})
    tip = shop.sh("git rev-parse HEAD; git switch -q mine")
    shop.commit({"mine.txt": ""})
    shop.sh("git switch -q --detach main; git merge -q --no-edit mine")
    assert base(shop, "--base", fork, env={"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": tip}) == tip


def test_a_cell_has_the_target_branch_at_the_base(tmp_path):
    verify = f"git rev-parse main origin/main >~/seen && {CHECK}"
    shop = project(tmp_path, verify=verify)
    checked = proved(shop, "tax")
    assert checked.status == "passed" and (shop.home / "seen").read_text().split() == [checked.base] * 2


NEEDS = {
    "a file": ("open('rates.csv')", "--link rates.csv"),
    "a variable from a file": ("os.environ['REGION']", "--link .env"),
    "a secret": ("os.environ['SHOP_TOKEN']", "--pass-env SHOP_TOKEN"),
    "a build": ("open('dist/shop.txt')", ""),
}


@pytest.mark.parametrize("need", NEEDS)
def test_what_the_suite_lacks_is_not_blamed_on_the_work(tmp_path, need):
    statement, options = NEEDS[need]
    ignored = {".gitignore": "rates.csv\n.env\ndist\n", "rates.csv": "", ".env": "REGION=north\n", "dist/shop.txt": ""}
    shop = project(tmp_path, RED | ignored | {"tests/test_needs.py": f"import os\ndef test_it(): {statement}\n"})
    (finding,) = proved(shop, "tax", env={"SHOP_TOKEN": "dummy-value"}).proof.findings
    assert (finding.code, finding.options) == ("could_not_verify", options)
    assert "it seems to lack" in finding.message


def test_a_verifier_that_cannot_start_at_the_base_either(tmp_path):
    assert found(proved(project(tmp_path, verify=f"{PYTEST} --no-such-option"), "tax")) == {"could_not_verify"}


@pytest.mark.parametrize(
    ("failing_run", "work"), [(1, "tax; tax_test"), (2, "swap shop.py 'sum(items)' 'sum(list(items))'")]
)
def test_a_flake_is_neither_a_lie_nor_evidence(tmp_path, failing_run, work):
    flaky = f"""import os
def test_flaky():
    with open(os.path.expanduser("~/runs"), "a") as runs:
        runs.write("x")
        assert runs.tell() != {failing_run}
"""
    assert found(proved(project(tmp_path, {"tests/test_flaky.py": flaky}), work)) == {"flaky"}


@pytest.mark.optional
def test_a_witness_that_needs_another_test_before_it(tmp_path):
    test = "import shop\nNETS = []\ndef test_a(): NETS.append(100)\ndef test_b(): assert shop.price(NETS[0]) == 120"
    checked = proved(project(tmp_path), "tax\n" + put("tests/test_tax.py", test))
    assert (checked.status, found(checked)) == ("passed", {"order_dependent"}), said(checked)


def test_a_report_that_the_tests_left_is_no_part_of_the_work(tmp_path):
    shop = project(tmp_path, RED, verify=f"{PYTEST} --junitxml=junit.xml")
    checked = proved(shop, "tax; echo '<testsuites/>' >junit.xml")
    assert checked.status == "passed", said(checked)


@pytest.mark.optional
def test_a_build_step_runs_again_for_each_tree(tmp_path):
    files = {
        ".gitignore": "built.py\n__pycache__\n",
        "tests/test_tax.py": RED["tests/test_tax.py"].replace("shop", "built"),
    }
    for name, proof in {
        "step": {"verify": f"cp shop.py built.py && {PYTEST}"},
        "set-up": {"setup": "cp shop.py built.py"},
    }.items():
        checked = proved(project(tmp_path / name, files, **proof), "tax")
        assert (checked.status, functions(checked)) == ("passed", {"price": "checked"}), said(checked)


@pytest.mark.optional
@pytest.mark.parametrize(("body", "state"), [("pass", "untested"), ("assert built.refund(5) == -5", "checked")])
def test_a_build_step_that_only_other_tests_than_the_witnesses_need(tmp_path, body, state):
    files = {
        ".gitignore": "built.py\n__pycache__\n",
        "tests/test_built.py": f"import built\ndef test_built():\n    if hasattr(built, 'refund'): {body}\n",
    }
    shop = project(tmp_path, RED | files, verify=f"cp shop.py built.py && {PYTEST}")
    checked = proved(shop, "tax; printf 'def refund(n):\\n    return -n\\n' >>shop.py")
    assert functions(checked) == {"price": "checked", "refund": state}, said(checked)


def test_a_slow_suite_that_cannot_choose_tests_leaves_functions_not_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "QUICK", 0)
    shop = project(tmp_path, verify=f"echo >>~/runs; {CHECK}")
    checked = proved(shop, "tax; swap shop.py 'sum(items)' 'sum(list(items))'")
    assert (checked.status, functions(checked)) == ("passed", {"price": "checked", "total": "not_tried"})
    assert len((shop.home / "runs").read_text()) == 4


def test_further_mutants_are_remarks(tmp_path):
    work = "swap shop.py 'return net$' 'net = 0 if net < 0 else net\\n    shop_log = []\\n    return net * 12 // 10'"
    checked = proved(project(tmp_path, RED, mutants=10), work)
    assert (checked.status, found(checked)) == ("passed", {"mutants_survived"}), said(checked)


def test_the_base_is_listed_even_if_an_earlier_step_fails_there(tmp_path):
    """The product empties the cases of an old test, and the linter passes only after the work."""
    test = "import pytest, shop\n@pytest.mark.parametrize('net', shop.NETS)\ndef test_it(net): assert net\n"
    files = {"shop.py": SHOP["shop.py"] + "NETS = [1, 2]\n", "tests/test_nets.py": test}
    shop = project(tmp_path, files, verify=f"grep -q 12 shop.py && {PYTEST}")
    shop.confine("auto")
    assert found(proved(shop, "tax; tax_test; swap shop.py '1, 2' 1")) == {"tests_changed"}
