"""Files that git stores in another form than the working tree has: by LFS, or by a filter such as git-crypt."""

import os
from unittest import mock

import pytest
from real_runners import with_lfs
from support import GOOD, Clone

from vibegit.model.config import Permissions
from vibegit.model.errors import Refusal
from vibegit.operations.proving.engine import engine
from vibegit.operations.workspace import Workspace


def track(clone, files=None):
    clone.sh("git config --global safe.bareRepository all")  # or LFS cannot open a remote on the disk
    clone.sh("git lfs install --skip-repo; git lfs track '*.bin'")
    clone.commit(files)


def encrypt(clone):
    """Like git-crypt, the filter needs a key from the git folder. It is a script of the project."""
    clone.write({"crypt.sh": 'test -f "$(git rev-parse --git-dir)/key" && tr a-z n-za-m\n'})
    clone.sh("touch .git/key; git config filter.crypt.required true")
    clone.sh("git config filter.crypt.clean 'sh crypt.sh %f'; git config filter.crypt.smudge 'sh crypt.sh'")
    clone.commit({".gitattributes": "*.secret filter=crypt\n", "a.secret": "plain\n"})


def content(clone, path):
    with mock.patch.dict(os.environ, clone.env, clear=True):
        space = Workspace(clone.path, mock.Mock())
        with engine(space, Permissions(), recorded=False) as proofs:
            return proofs.content(space.repository.commit("HEAD"), path)


@pytest.mark.parametrize("sandbox", ["off", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_filter_runs_with_the_users_key_and_script(shop, sandbox):
    encrypt(shop)
    work = "grep -q plain a.secret; echo more >b.secret; git add b.secret; git commit -qm More; echo cat >crypt.sh"
    run = shop.confine(sandbox).run(f"set -e; {work}; echo last >c.secret; {GOOD}")
    assert run["bucket"] == "f", run["findings"]
    assert shop.sh(f"git show {run['result']}:b.secret {run['result']}:c.secret").split() == ["zber", "ynfg"]


@pytest.mark.parametrize("clean", ["python -m upper %f", "tr a-z A-Z <%f", "cat '%f' | python -m upper"])
def test_a_filter_that_takes_the_files_name_gets_the_workers_file_and_never_their_code(shop, clean):
    shop.exec("git", "config", "filter.upper.clean", clean)
    upper = "import sys\nprint(sys.stdin.read().upper(), end='')\n"
    shop.commit({"upper.py": upper, ".gitattributes": "*.txt filter=upper\n", "a.txt": "old\n", "b.txt": "old\n"})
    work = """echo 'print("planted")' >upper.py; echo new >a.txt; : >b.txt; echo added >c.txt"""
    result = shop.run(f"{work}; claim completed", "--expect", "none")["result"]
    assert [shop.sh(f"git show {result}:{name}.txt") for name in "abc"] == ["NEW", "", "ADDED"]


def test_the_content_of_a_file_is_what_a_checkout_has(shop):
    encrypt(shop)
    assert [content(shop, path) for path in ("a.secret", "README.md", "tests")] == [b"plain\n", b"# shop\n", None]


@with_lfs
def test_the_content_of_a_large_file_is_never_its_pointer(shop):
    track(shop, {"a.bin": "one\n"})
    assert content(shop, "a.bin") == b"one\n"
    shop.sh("git lfs uninstall --skip-repo")
    with pytest.raises(Refusal, match="pointer"):
        content(shop, "a.bin")


@with_lfs
def test_a_large_file_is_fetched_from_any_remote_into_a_clone_without_a_store(shop, tmp_path):
    track(shop, {"a.bin": "one\n"})
    other = Clone.of(shop.publish(), tmp_path / "second")
    other.sh("git remote rename origin up; git init -q --bare ~/fork; git remote add origin file://$HOME/fork")
    other.sh("git config --global safe.bareRepository all; git lfs install --skip-repo; rm -rf .git/lfs")
    assert other.run(f"grep one a.bin && {{ {GOOD}; }}")["proof"] == "passed"


@with_lfs
def test_lfs_can_be_installed_before_or_after_our_hooks(shop):
    shop.sh("git lfs install --force; git vibe hooks install; git lfs install --force; git vibe hooks install")
    if shop.sh("git config hook.vibe.event || true"):
        shop.sh("git lfs install")
    track(shop, {"a.bin": "one\n"})
    assert list(shop.publish().glob("lfs/objects/*/*/*"))
    shop.write({".vibe/reports/bad.md": "No block.\n"})
    assert "bad.md" in shop.refused("git add -A; git commit -q --no-verify -m Bad; git push -q")
    assert shop.sh("git vibe hooks uninstall >/dev/null; git push -q; git config hook.vibe.event || true") == ""


@with_lfs
def test_pruning_spares_the_files_of_a_result_while_it_has_its_ref(shop):
    track(shop)
    shop.publish()
    run = shop.run(f"echo early >a.bin; git add a.bin; git commit -qm Early; echo late >a.bin; {GOOD}")
    stored = (
        "git vibe gc >/dev/null; git lfs prune >/dev/null 2>&1; find .git/lfs/objects -type f -exec cat {} + | sort"
    )
    assert shop.sh(stored).split() == ["early", "late"]
    assert shop.sh(f"git update-ref -d refs/vibe/runs/{run['run_id']}; {stored}") == ""
    assert len(shop.sh("git worktree list").splitlines()) == 1
