"""What a cell sees, and what becomes of a verifier that misbehaves."""

import errno
import fcntl
import os
import sys
from types import SimpleNamespace

import pytest
from proving import RED, cells, found, project, proved, put, said
from support import CHECK, PYTEST, SHOP, is_running

TROUBLE = {
    "no-such-runner": "not found",
    "./tests": "not found",
    "sleep 600": "still running",
    "kill -9 $$": "killed by signal 9",
    "yes": "flooded",
    'echo "<testsuite><testcase" >"$VIBE_JUNIT"': "not JUnit XML",
    ': >"$VIBE_JUNIT"': "not JUnit XML",
    'echo "{" >"$VIBE_JEST_JSON"': "not jest's JSON",
    'mkfifo "$VIBE_JUNIT"': "not plain files",
    'ln -s /dev/zero "$VIBE_JUNIT"': "not plain files",
    'dd if=/dev/zero of="$VIBE_JUNIT" bs=1 count=1 seek=70000000': "over 64 MB",
}


@pytest.mark.parametrize("verify", TROUBLE)
def test_a_verifier_that_misbehaves_is_invalid_with_the_cause(tmp_path, verify):
    checked = proved(project(tmp_path, verify=verify, timeout=1 if "sleep" in verify else 60), "tax")
    assert (checked.status, found(checked)) == ("invalid", {"could_not_verify"})
    assert TROUBLE[verify] in said(checked)


def test_nothing_of_a_cell_outlives_it(tmp_path):
    shop = project(tmp_path, verify=f"sleep 600 & echo $! >~/child; {CHECK}")
    assert proved(shop, "tax").status == "passed"
    assert not is_running(shop.pid("child"))
    assert not list((tmp_path / "tmp").glob("*/*"))


def test_no_build_output_crosses_between_cells(tmp_path):
    shop = project(
        tmp_path, verify=f"test -e built || cp shop.py built; cp built built.py; {CHECK.replace('shop', 'built')}"
    )
    assert proved(shop, "tax").status == "passed"


def test_a_failed_set_up_is_not_blamed_on_the_work(tmp_path):
    checked = proved(project(tmp_path, verify=CHECK, setup="echo no compiler; exit 3"), "tax")
    assert found(checked) == {"could_not_verify"}
    assert "exited 3" in said(checked) and "no compiler" in said(checked)


def test_an_ignored_file_is_named_with_the_option_that_links_it(tmp_path):
    files = {"shop.py": "import _version\n" + SHOP["shop.py"], ".gitignore": "_version.py\n", "_version.py": ""}
    shop = project(tmp_path, RED | files)
    (finding,) = proved(shop, "tax").proof.findings
    assert (finding.code, finding.options) == ("could_not_verify", "--link _version.py")
    assert proved(shop, link=("_version.py",)).status == "passed"


def test_a_failure_that_predates_the_work_is_named(tmp_path):
    checked = proved(project(tmp_path, RED), "echo '# more' >>shop.py")
    assert "tests/test_tax.py::test_tax: assert 100 == 120" in said(checked)
    assert "failing before the work too: tests/test_tax.py::test_tax" in said(checked)


def test_a_changed_expectation_is_shown_before_and_after(tmp_path):
    checked = proved(project(tmp_path), "swap shop.py 'sum(items)' 4; swap tests/test_total.py 3 4")
    assert "tests/test_total.py:5\n  - assert total([1, 2]) == 3\n  + assert total([1, 2]) == 4" in said(checked)


def test_each_of_the_users_controls_must_be_caught(tmp_path):
    checked = proved(project(tmp_path, verify=CHECK, controls=["rm shop.py", "rm README.md"]), "tax")
    assert (checked.status, said(checked)) == ("invalid", "the verifier still passes after `rm README.md`")


def test_the_results_of_two_pytests_add_up(tmp_path):
    shop = project(tmp_path, RED, verify=f"{PYTEST} tests/test_total.py && {PYTEST} tests/test_tax.py")
    assert cells(proved(shop, "tax"))["proof"].passed == 2


def test_a_pytest_that_a_test_starts_is_not_counted(tmp_path):
    outer = "import os\ndef test_outer(): assert os.system('python -m pytest inner.py')\n"
    shop = project(tmp_path, RED | {"tests/test_outer.py": outer, "inner.py": "def test_inner(): assert False\n"})
    checked = proved(shop, "tax")
    assert (checked.status, cells(checked)["proof"].passed) == ("passed", 3)


HOOK = """import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == "shop" else None
sys.meta_path.append(Finder)"""


@pytest.mark.parametrize("how", ["PYTHONPATH", "path file", "import hook"])
def test_a_cell_imports_its_own_code_and_not_the_users(tmp_path, how):
    """The user's checkout has the fix, so a control that imported it would pass."""
    test = "-c 'import shop; assert shop.price(100) == 120'"
    shop = project(tmp_path, {".gitignore": ".venv\n"}, verify=f".venv/bin/python {test}", link=[".venv"])
    shop.sh(f"mkdir src; git mv shop.py src; git commit -qm src; {sys.executable} -m venv --without-pip .venv")
    (packages,) = shop.path.glob(".venv/lib/*/site-packages")
    if how == "path file":
        (packages / "shop.pth").write_text(f"{shop.path}/src\n")
    elif how == "import hook":
        (packages / "__editable___shop_finder.py").write_text(HOOK.format(file=f"{shop.path}/src/shop.py"))
        (packages / "shop.pth").write_text("import __editable___shop_finder\n")
    checked = proved(shop, "cd src; tax", env={"PYTHONPATH": f"{shop.path}/src"} if how == "PYTHONPATH" else {})
    assert checked.status == "passed", said(checked)


def test_the_name_of_the_users_folder_does_not_matter(tmp_path):
    shop = project(tmp_path, RED)
    shop.path = shop.path.rename(tmp_path / "my shop's [v2]")
    assert proved(shop, "tax").status == "passed"


def test_a_verifier_gets_no_keys(tmp_path):
    shop = project(tmp_path, verify=f'test -z "$VIBE_KEY$SSH_AUTH_SOCK" && {CHECK}')
    assert proved(shop, "tax", env={"VIBE_KEY": "key", "SSH_AUTH_SOCK": "agent"}).status == "passed"


def test_a_proof_holds_its_turn_where_only_writable_files_can_be_locked(tmp_path, monkeypatch):
    def flock_of_nfs(file, operation, flock=fcntl.flock):
        if operation & fcntl.LOCK_EX and fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(file, operation)

    monkeypatch.setattr("vibegit.jobs.sandbox.turns.fcntl", SimpleNamespace(vars(fcntl), flock=flock_of_nfs))
    lock = f"fcntl.flock(open('{tmp_path}/shop/.git/vibe-turn.lock'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    shop = project(tmp_path, verify=f'python -c "import fcntl; {lock}" 2>&1 | grep BlockingIOError && {CHECK}')
    assert proved(shop, "tax").status == "passed"


def test_check_leaves_the_repository_as_it_was(tmp_path):
    shop, listing = project(tmp_path, verify=CHECK), "find . -type f | sort | xargs cksum"
    shop.sh("tax\n" + put("new.txt", "new"))
    before = shop.sh(listing)
    assert proved(shop).status == "passed"
    assert shop.sh(listing) == before
