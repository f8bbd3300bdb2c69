"""Throwaway repositories."""

import pytest

from vibegit.git.checkout import CheckoutFactory
from vibegit.git.repository import Git, Repository


@pytest.mark.parametrize("branch", ["main", "work", "work/topic"])
def test_further_branches_stay_apart_from_head(shop, tmp_path, branch):
    repository = Repository(shop.path, from_environment=False)
    base = repository.commit("HEAD")
    shop.sh("git commit -q --allow-empty -m Next")
    head = repository.commit("HEAD")
    branches = {f"refs/heads/{branch}": base, f"refs/remotes/origin/{branch}": base}

    CheckoutFactory(repository).check_out(tmp_path / "cell", head, ignore=["a [b]*"], branches=branches)

    git = Git(tmp_path / "cell")
    assert [git.commit(name) for name in ("HEAD", branch, f"origin/{branch}")] == [head, base, base]
    assert git.text("check-ignore", "a [b]*", "a b") == "a [b]*"
