"""Repositories that are set up in unusual ways, and the ways in which git and libgit2 differ."""

import os
import select
import socket
import tempfile
from pathlib import Path

import pytest
from real_runners import with_lfs
from support import CHECK, GOOD, Clone, eventually

from vibegit.git import checkout


def test_a_partial_clone_runs_and_verifies(shop, tmp_path):
    remote = shop.publish()
    shop.sh(f"git -C {remote} config uploadpack.allowFilter true")
    other = Clone.of(remote, tmp_path / "second", "--filter=blob:none --sparse")
    assert other.run(GOOD)["proof"] == "passed"
    assert other.vibe("verify")["ok"]


@pytest.mark.parametrize("layout", ["git update-index --split-index", "git sparse-checkout set --sparse-index docs"])
def test_the_form_of_the_users_index_does_not_matter(shop, layout):
    shop.sh(f"{layout}; tax")
    assert (
        shop.vibe("check", "--base", "HEAD", "--verify", f"{CHECK} && test -f tests/test_total.py")["proof"] == "passed"
    )


def test_an_edit_hidden_from_status_is_seen(shop):
    shop.sh("git update-index --assume-unchanged shop.py; tax")
    assert shop.vibe("check", "--base", "HEAD")["proof"] == "passed"


def test_a_run_from_a_hook_leaves_the_repository_alone(shop):
    """Nor do the user's hooks, signing or export rules touch its commits and checkouts."""
    shop.commit({".gitattributes": "README.md export-ignore\n"})
    for hook in ("post-checkout", "pre-commit", "post-index-change", "reference-transaction"):
        shop.sh(f"printf '#!/bin/sh\\ntouch ~/fired\\n' >~/hook; mkdir -p ~/hooks; install ~/hook ~/hooks/{hook}")
    shop.sh("git config --global core.hooksPath ~/hooks; git config --global commit.gpgSign true")
    shop.sh("git config --global gpg.ssh.program false")
    state = "git rev-parse HEAD; git ls-files --stage; cat .git/config"
    before, located = shop.sh(state), {"GIT_DIR": f"{shop.path}/.git", "GIT_INDEX_FILE": f"{shop.path}/.git/index"}
    run = shop.run(f"test -f README.md && {GOOD} && git add -A && git commit -q -m Tax", env=located)
    assert run["bucket"] == "f"
    assert shop.sh(state) == before and not (shop.home / "fired").exists()


@pytest.fixture
def unprivileged():
    """A folder in which modes count. They do not for root, so root acts as another user, as do its children."""
    nobody, was_root = 65534, os.geteuid() == 0
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # pytest's own is closed to other users
        if was_root:
            os.chown(folder, nobody, -1)
            os.setresuid(nobody, nobody, 0)
        try:
            yield Path(folder)
        finally:
            if was_root:
                os.setresuid(0, 0, 0)


@pytest.mark.parametrize("files", [3, 30])
def test_a_checkout_is_removed_whatever_its_size_and_modes(unprivileged, monkeypatch, files):
    monkeypatch.setattr(checkout, "_MANY_FILES", 10)
    (folder := unprivileged / "it's a checkout/cache").mkdir(parents=True)
    for number in range(files):
        (folder / str(number)).touch()
    folder.chmod(0o500)
    with pytest.raises(PermissionError):
        (folder / "0").unlink()
    checkout.remove(folder.parent)
    eventually(lambda: not folder.parent.exists(), 0 if files < 10 else 60)


@with_lfs
def test_a_large_file_that_only_the_remote_has_is_fetched(shop, tmp_path):
    shop.sh("git lfs install --force; git lfs track '*.bin'")
    shop.commit({"a.bin": "one\n"})
    shop.commit({"a.bin": "two\n"})
    other = Clone.of(shop.publish(), tmp_path / "second")
    other.sh("git lfs install --skip-repo; git lfs pull")
    assert other.run(f"grep one a.bin && {{ {GOOD}; }}", "--base", "HEAD~")["proof"] == "passed"


@with_lfs
def test_a_worker_cannot_send_lfs_to_a_server_of_its_choice(shop):
    shop.sh("git lfs install --skip-repo; git lfs track '*.bin'")
    shop.sh("git config --global lfs.activitytimeout 1; git config --global lfs.transfer.maxretries 1")
    shop.commit()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 5\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        run = shop.run(f"git config -f .lfsconfig lfs.url {address}; printf '{pointer}' >a.bin; {GOOD}")
        assert select.select([server], [], [], 0)[0] == []
    assert run["bucket"] == "n"
