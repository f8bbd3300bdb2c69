"""Nothing that a worker made is deleted without being named."""

from pathlib import Path

import pytest
from support import GOOD, codes

from vibegit.config import dates
from vibegit.model.errors import Refusal


def test_ignored_work_is_kept_and_named_and_what_tools_make_is_not(shop):
    shop.commit({".gitignore": "__pycache__/\nlib/\nbuild/\nnode_modules/\n*.o\n.vibe/reports/\n"})
    made = ("lib/rates.py", "tests/build/steps.py", "build/shop.bin", "node_modules/a/index.js", "shop.o")
    run = shop.run("".join(f"mkdir -p $(dirname {path}); echo 'A = 1' >{path}; " for path in made) + GOOD)
    kept = shop.path / ".git/vibe/runs" / run["run_id"] / "kept"
    assert {str(file.relative_to(kept)) for file in kept.rglob("*.*")} == {"lib/rates.py", "tests/build/steps.py"}
    (remark,) = [finding["message"] for finding in run["findings"] if finding["code"] == "left_out"]
    assert run["bucket"] == "f" and "lib/, tests/build/" in remark and "node_modules" not in remark


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("git worktree add -q --detach ../side; echo edit >>../side/shop.py", "side"),
        ("git commit -q --allow-empty -m Try; git tag -a try -m Try; git reset -q --hard HEAD~", "tags/try"),
    ],
)
def test_a_checkout_with_other_work_is_kept_through_a_rename(shop, script, named):
    shop.sh("git tag elsewhere $(git commit-tree -m Other HEAD^{tree})")
    detail = shop.run(f"{script}; exit 1")["detail"]
    assert detail.endswith(f": {named}") and "kept" in detail
    shop.path = shop.path.rename(shop.path.with_name("renamed"))
    (folder,) = shop.vibe("gc")["kept"]
    shop.sh(f"git -C {folder}/shop log --all")
    assert shop.vibe("gc", "--undelivered")["checkouts"] == [folder] and not Path(folder).exists()


@pytest.mark.slow
def test_the_remark_outlasts_a_proof_on_a_clone_that_never_saw_the_checkout(shop):
    shop.commit({".gitignore": "__pycache__/\nnotes.txt\n"})
    run = shop.run(f"echo Ideas >notes.txt; {GOOD}")
    shop.sh("rm -r .git/vibe/runs")
    assert "left_out" in codes(shop.vibe("prove", run["run_id"]))


@pytest.mark.parametrize("span", ["6M", "6 M ago", "1.5M"])
def test_a_capital_m_is_neither_months_nor_minutes(span):
    with pytest.raises(Refusal, match="months or minutes"):
        dates.read(span, now=10**9, future=False)
    assert dates.read("6 MIN", now=10**9, future=False) == dates.read("6m", now=10**9, future=False) == 10**9 - 360
