"""The hooks, through real commits and pushes."""

import sys

import pytest
import yaml
from support import CHECK, GOOD, LEDGER, ROOT, rows, write_program

pytestmark = pytest.mark.slow

VALID = "---\nrun_id: plan\nagent: claude\nskill: plan\nstatus: done\n---\n"
REPORT = ".vibe/reports/the plan é.md"
BROKEN = "report_frontmatter_missing"


def commit_unchecked(shop, files):
    shop.write(files)
    shop.sh("git add -A; git commit -q --no-verify -m Unchecked")


@pytest.mark.parametrize(
    "how",
    [
        "git commit -qam Plan",
        "cd tests; git commit -qm Plan ../.vibe",
        'git add -A; git show "HEAD:$report" >"$report"; git commit -qm Plan',
        'git worktree add -q ../linked; cd ../linked; cp README.md "$report"; git commit -qam Plan',
        "git checkout -q .; git mv README.md .vibe/reports/; git commit -qm Plan",
    ],
)
def test_pre_commit_judges_what_would_be_committed(shop, how):
    shop.commit({REPORT: VALID})
    shop.write({REPORT: "No block.\n"})
    assert BROKEN in shop.refused(f"report='{REPORT}'; {how}")


def test_pre_commit_lets_all_else_through_and_starts_no_python_for_it(shop):
    shop.write({REPORT: "No block, and not staged.\n", "shop.py": "RATE = 20\n", "docs/guide.md": "A guide.\n"})
    broken_python = {"PYTHONHOME": "/nowhere"}
    shop.sh("git add shop.py docs; git commit -qm Code", env=broken_python)
    shop.write({REPORT: VALID})
    shop.sh("git add -A; ! git commit -qm Plan", env=broken_python)
    shop.sh("git commit -qm Plan; git rm -qr .vibe/reports; git commit -qm Gone")


def test_the_configuration_says_which_files_are_reports(shop):
    shop.configure(reports=["plans/*.md"])
    shop.write({"plans/a.md": "No block.\n"})
    assert BROKEN in shop.refused("git add -A; git commit -qm Plan")
    shop.write({".vibe/config.yaml": ""})
    assert BROKEN in shop.refused("git commit -qam 'Exempt it'")


def test_pre_push_judges_only_what_the_remote_lacks(shop):
    commit_unchecked(shop, {".vibe/reports/old.md": "No block.\n"})
    shop.vibe("hooks", "uninstall")
    remote = shop.publish()
    shop.vibe("hooks", "install")
    shop.commit({"README.md": "Changed.\n"})
    shop.sh("git push -q origin main main:refs/heads/copy; git push -q origin :copy")
    shop.sh(f"git push -q {remote} main:refs/heads/by-address")
    commit_unchecked(shop, {REPORT: "No block.\n"})
    refusal = shop.refused("git push -q origin HEAD:refs/heads/topic")
    assert "the plan é.md:1" in refusal and "old.md" not in refusal
    assert BROKEN in shop.refused("git push -q origin 'HEAD@{0 days ago}:refs/heads/topic'")
    shop.commit({REPORT: VALID})
    shop.sh("git push -q")


@pytest.mark.parametrize("side", rows(["client", "server"], optional=["client"]))
def test_a_push_cannot_damage_the_record(shop, side):
    remote = shop.publish()
    if side == "server":
        shop.sh(f"git vibe hooks uninstall; git -C {remote} vibe hooks install --server")
    run = shop.run(GOOD)
    shop.land(run)
    shop.sh(f"git push -q; git vibe deliver {run['run_id']}")
    tag = shop.vibe("ship", "seal", run["run_id"])["seal"]
    shop.vibe("sync")
    before = shop.sh("git ls-remote")
    assert tag in before
    forged = shop.forge()
    for refspec, objection in {
        f"+{forged}~2:{LEDGER}": "would lose",
        f":{LEDGER}": "cannot be deleted",
        f":refs/tags/{tag}": "cannot be deleted",
        f"+main:refs/tags/{tag}": "cannot be moved",
        "main:refs/tags/seal/impl-20270102-143005-3fa9c1": "does not name",
        f"{forged}:{LEDGER}": "is faulty",
    }.items():
        assert objection in shop.refused(f"git push -q origin {refspec}")
    commit_unchecked(shop, {REPORT: "No block.\n"})
    assert BROKEN in shop.refused("git push -q")
    assert shop.sh("git ls-remote") == before
    shop.vibe("trust", "disown", forged, "--reason", "Written by hand.")
    assert shop.vibe("sync")["sent"] == 2


def test_the_server_takes_a_first_ledger_and_a_newcomers_runs(shop, tmp_path):
    remote = tmp_path / "server.git"
    shop.sh(f"git init -q --bare {remote}; git -C {remote} vibe hooks install --server; git remote add origin {remote}")
    shop.run(GOOD, env={"XDG_DATA_HOME": str(tmp_path / "newcomer")})
    shop.sh("git push -q origin main; git vibe sync")
    assert shop.vibe("settlements", cwd=remote)["counts"]["n"] == 1


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh -e\necho "${0##*/} $1 $(cat)" >~/called; test ! -e ~/veto\n',
        '#!/usr/bin/env bash\nset -eu\necho "$(basename "$0") $1 $(cat)" >~/called; [[ ! -e ~/veto ]]\n',
        f"#!{sys.executable}\nimport os, sys\nos.chdir(os.environ['HOME'])\n"
        "print(os.path.basename(sys.argv[0]), sys.argv[1], sys.stdin.read(), file=open('called', 'w'))\n"
        "sys.exit(os.path.exists('veto'))\n",
    ],
    ids=["sh", "bash", "python"],
)
def test_an_existing_hook_keeps_its_input_its_veto_and_its_place(uninitialised, script):
    shop = uninitialised
    write_program(shop.path / ".git/hooks/pre-push", script)
    shop.sh(f'git vibe init --verify "{CHECK}"; git vibe hooks install; git init -q --bare ~/remote')
    shop.sh("git remote add origin ~/remote; git push -q origin main")
    assert shop.sh("cat ~/called").startswith("pre-push origin refs/heads/main ")
    shop.refused("touch ~/veto; git push -q origin main:other")
    shop.vibe("hooks", "uninstall")
    assert shop.sh("ls .git/hooks | grep -v sample") == "pre-push"
    assert (shop.path / ".git/hooks/pre-push").read_text() == script


@pytest.mark.parametrize(
    "layout",
    [
        """echo '. "${0%/*}/rules"' >.git/hooks/pre-commit; mv rules .git/hooks""",
        """echo '. "${0%/*}/../../rules"' >.git/hooks/pre-commit""",
        """echo '. "$(dirname "$(realpath "$0")")/rules"' >hook; ln -s ../../hook .git/hooks/pre-commit""",
    ],
)
def test_an_existing_hook_still_finds_its_files(uninitialised, layout):
    shop = uninitialised
    shop.sh(f"echo 'test ! -e ~/veto' >rules; {layout}; chmod +x .git/hooks/pre-commit; git vibe hooks install")
    shop.commit()
    shop.refused("touch ~/veto; git commit -q --allow-empty -m Vetoed")
    shop.refused("git vibe hooks uninstall; git commit -q --allow-empty -m Vetoed")
    assert shop.sh("ls .git/vibe-hooks; rm ~/veto; git commit -q --allow-empty -m Allowed") == ""


@pytest.mark.parametrize(
    "how", ["git config core.hooksPath .githooks", "rm -r .git/hooks; ln -s ../.githooks .git/hooks"]
)
def test_hooks_kept_elsewhere_are_left_alone_and_the_printed_lines_work(uninitialised, how):
    shop = uninitialised
    config = shop.sh(f"mkdir .githooks; {how}; cat .git/config")
    shop.vibe("init", "--verify", "true")
    lines = shop.vibe("hooks", "install")["lines_to_add"]
    assert shop.sh("cat .git/config; ls .githooks") == config
    for path, line in lines.items():
        write_program(shop.path / path, f"#!/bin/sh\n{line}\ncat >~/rest\n")
    shop.commit()
    shop.publish()
    assert LEDGER in shop.sh("cat ~/rest")
    assert "cannot be deleted" in shop.refused(f"git push -q origin :{LEDGER}")
    shop.write({REPORT: "No block.\n"})
    assert BROKEN in shop.refused("git add -A; git commit -qm Plan")
    shop.sh("git vibe hooks uninstall; git commit -qm Plan")


def test_the_entry_for_the_pre_commit_framework_lints_reports(shop):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    shop.write({REPORT: "No block.\n"})
    assert BROKEN in shop.refused(f"{hook['entry']} '{REPORT}'")
