"""Work in and around submodules."""

import pytest
from proving import found, project, proved, put, said
from support import GOOD, Clone, codes

RATE = "sh tests/rate.sh"
NOTE = "echo taxed >note.txt; echo 'grep -q taxed note.txt' >>tests/rate.sh\n"
ADD = "git -c protocol.file.allow=always submodule -q add"


def add_library(clone, files=None):
    library = Clone(clone.path.parent / "library")
    library.sh("git init -q")
    library.commit({"rate.txt": "10\n"} | (files or {}))
    clone.sh(f"{ADD} {library.path} lib; git commit -qm Library")
    return clone


@pytest.fixture
def outer(tmp_path):
    return add_library(project(tmp_path, {"tests/rate.sh": "set -e\ngrep -q 0 lib/rate.txt\n"}, verify=RATE))


@pytest.mark.parametrize("edit", ["echo none >rate.txt", "git rm -q rate.txt"])
def test_check_fails_where_uncommitted_work_in_a_submodule_breaks_the_tests(outer, edit):
    assert "verifier_failed" in found(proved(outer, f"{NOTE} cd lib; {edit}"))


def test_check_proves_uncommitted_work_at_any_depth_and_writes_nothing(outer):
    outer.sh(f"cd lib; {ADD} $(git remote get-url origin) inner; git commit -qm Inner; cd ..; git commit -qam Bump")
    outer.sh("echo 20 >lib/inner/new.txt; echo 'grep -q 20 lib/inner/new.txt' >>tests/rate.sh")
    state = "find .git -type f -exec cksum {} + | sort"
    before = outer.sh(state)
    checked = proved(outer)
    assert (checked.status, found(checked)) == ("passed", {"left_out"}), said(checked)
    assert outer.sh(state) == before


def test_untracked_files_are_no_work_where_the_submodule_is_set_to_ignore_them(outer):
    assert not proved(outer, "git config submodule.lib.ignore dirty; touch lib/built.o").changed


@pytest.mark.slow
def test_the_control_has_the_submodule_as_the_base_pins_it(tmp_path):
    clone = add_library(project(tmp_path), {"rate.py": "RATE = 10\n"})
    bump = "cd lib; echo 'RATE = 20.0' >rate.py; git commit -qam More; cd ..\n"
    test = put("tests/test_rate.py", "from lib.rate import RATE\ndef test_rate():\n    assert RATE == 20")
    checked = proved(clone, bump + test)
    assert checked.status == "passed", said(checked)


def test_a_submodule_that_the_control_lacks_is_no_evidence(outer):
    outer.sh("git update-index --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm 'Not in the clone'")
    checked = proved(outer, "echo true >>tests/rate.sh")
    assert found(checked) == {"could_not_verify"} and "git submodule update" in said(checked)


def test_files_in_place_of_a_submodule_are_compared_with_it(outer):
    checked = proved(outer, "git rm -q lib; mkdir lib; echo 10 >lib/rate.txt; echo true >>tests/rate.sh")
    assert found(checked) == {"control_survived"}, said(checked)


def test_the_control_has_a_submodule_that_the_work_removes(outer):
    outer.commit({"tests/rate.sh": "true\n"})
    checked = proved(outer, "git rm -q lib; echo 'test ! -e lib/rate.txt' >tests/rate.sh")
    assert checked.status == "passed", said(checked)


def test_a_linked_worktree_uses_the_submodules_of_the_main_one(outer):
    outer.sh("git worktree add -q ../linked")
    outer.path = outer.path.parent / "linked"
    assert proved(outer, NOTE).status == "passed"


@pytest.mark.slow
def test_a_workers_check_leaves_out_what_its_result_will_lack(shop):
    add_library(shop).configure(proof={"verify": "grep -q 20 lib/rate.txt"})
    shop.run("echo 20 >lib/rate.txt; git vibe check >~/checked; claim completed")
    assert "cannot be part of a run's result" in shop.sh("cat ~/checked")


@pytest.mark.slow
def test_a_submodule_that_was_never_initialised_is_not_blamed_on_the_worker(shop):
    add_library(shop).configure(proof={"verify": "test -f lib/rate.txt && python -c 'import shop'"})
    shop.sh("git submodule -q deinit lib; rm -rf .git/modules")
    run = shop.run(GOOD)
    assert (run["bucket"], codes(run)) == ("n", {"could_not_verify"})
    assert "git submodule update" in run["findings"][0]["message"]


def test_a_submodule_of_tests_is_held_to_what_it_asked_before(tmp_path):
    clone = add_library(project(tmp_path, verify="sh spec/run.sh"), {"run.sh": "grep -q shop README.md\n"})
    clone.sh("git mv lib spec; git commit -qm Tests")
    checked = proved(clone, "echo store >README.md; echo 1 >data.txt; echo 'grep -q 1 data.txt' >spec/run.sh")
    assert "tests_changed" in found(checked), said(checked)
