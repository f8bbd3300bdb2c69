"""`land`, `record` and `log`."""

import pytest
from support import GOOD, Clone

# Runs each script under checks/, and counts its own runs.
VERIFIER = 'echo >>~/suites; for f in checks/*.sh; do sh "$f" || exit 1; done'


def set_up_checks(shop):
    shop.write({"checks/true.sh": "true\n", "menu.txt": "".join(f"dish {number}\n" for number in range(20))})
    shop.configure(proof={"verify": VERIFIER, "verifier_files": ["checks/"]})
    shop.sh("git tag v1")


@pytest.fixture
def site(shop):
    set_up_checks(shop)
    return shop


def adds(name, also=""):
    return f"echo {name} >{name}.txt; echo 'grep -q {name} {name}.txt {also}' >checks/{name}.sh"


def proven(site, script):
    run = site.run(f"{script}; claim completed")
    assert run["bucket"] == "f", run["findings"]
    return run["run_id"]


def suites(site):
    return len((site.home / "suites").read_text())


def matched(site, revisions="v1..main"):
    return [commit["run_id"] for commit in site.vibe("log", revisions)["commits"]]


def test_a_tree_that_was_just_proven_lands_with_no_suite(site):
    run = proven(site, adds("tea"))
    before = suites(site)
    assert site.vibe("land", run)["runs"][0]["delivery"] == "delivered"
    assert (suites(site), site.sh("git status --short")) == (before, "")
    assert site.sh("git log -1 --format=%B") == f"Add the tax.\n\nVibe-Run: {run}\nVibe-Agent: sh"
    tip = site.sh("git rev-parse main")
    assert site.vibe("land", run)["commit"] == tip


def test_a_merge_queue_is_tested_once_and_drops_what_breaks_it(site):
    tea, milk = proven(site, adds("tea")), proven(site, adds("milk"))
    before = suites(site)
    site.vibe("land", tea, milk, "--squash")
    assert suites(site) == before + 1
    jam, oil, rye = (proven(site, each) for each in (adds("jam"), adds("oil", "&& ! test -e jam.txt"), adds("rye")))
    views = site.vibe("land", jam, oil, rye, exits=1)["runs"]
    assert [view["landed"] for view in views] == [True, False, True]
    assert matched(site) == [rye, jam, milk, tea]
    assert [view["cause"] for view in site.vibe("status")["needs_you"]] == ["merge_fails"]


def test_a_conflict_is_sent_back_onto_the_branch(site):
    resolve = "sed -i.bak '/^[<=>]/d' tea.txt; rm tea.txt.bak"
    run = proven(site, f'if grep -q "conflicts in: tea.txt" "$VIBE_BRIEF"; then {resolve}; else {adds("tea")}; fi')
    site.commit({"tea.txt": "coffee\n"})
    (view,) = site.vibe("land", run, exits=1)["runs"]
    assert view["next"].endswith("--onto main")
    site.sh(view["next"])
    site.sh(site.vibe("status")["ready"][0]["next"])
    assert (site.path / "tea.txt").read_text() == "coffee\ntea\n"


def test_a_branch_that_fails_by_itself_is_not_blamed_on_the_run(site):
    run = proven(site, adds("tea"))
    site.commit({"checks/false.sh": "false\n"})
    site.vibe("land", run, exits=1)
    assert [view["run_id"] for view in site.vibe("status")["ready"]] == [run]


@pytest.mark.parametrize("elsewhere", ["", "git worktree add -q ../other main"], ids=["nowhere", "another worktree"])
def test_the_branch_need_not_be_checked_out_here(site, elsewhere):
    run = proven(site, adds("tea"))
    site.sh(f"git switch -qc mine; {elsewhere}")
    site.vibe("land", run)
    assert site.sh("git show main:tea.txt") == "tea" and not (site.path / "tea.txt").exists()
    assert (site.path.parent / "other/tea.txt").exists() == bool(elsewhere)


@pytest.mark.parametrize("ignored", ["", "tea.txt"])
def test_uncommitted_work_is_never_overwritten(site, ignored):
    run, tip = proven(site, adds("tea")), site.sh("git rev-parse main")
    site.write({"tea.txt": "mine\n", ".git/info/exclude": ignored})
    assert site.refusal("land", run)["code"] == "branch_busy"
    assert (site.sh("git rev-parse main"), (site.path / "tea.txt").read_text()) == (tip, "mine\n")


def test_two_lands_at_once_both_land(site):
    runs = [proven(site, adds(name)) for name in ("tea", "milk")]
    landing = [site.spawn("land", run) for run in runs]
    assert [(each.communicate(), each.returncode)[1] for each in landing] == [0, 0]
    assert sorted(matched(site)) == sorted(runs)


def test_a_commit_made_during_the_test_is_kept_and_tested_with_it(site):
    meddle = f"test ! -e ~/meddle || (rm ~/meddle; cd {site.path}; git commit -q --allow-empty -m Meanwhile)"
    run = proven(site, adds("tea"))
    site.commit({"checks/meddle.sh": meddle, site.home / "meddle": ""})
    site.vibe("land", run)
    assert site.sh("git log -1 --format=%s main~") == "Meanwhile"


def test_only_the_runs_own_change_lands_from_another_branch(site):
    site.sh("git switch -qc mine")
    site.commit({"private.md": "Not proven.\n"})
    site.vibe("land", proven(site, adds("tea")))
    assert "private.md" not in site.sh("git log --name-only main")


def test_it_pushes_only_when_asked_and_onto_what_others_pushed(site, tmp_path):
    remote = site.publish()
    tea, milk = proven(site, adds("tea")), proven(site, adds("milk"))
    other = Clone.of(remote, tmp_path / "second")
    other.commit({"NEWS.md": "News.\n"})
    other.sh("git push -q")
    assert site.vibe("land", tea, "--push")["runs"][0]["delivery"] == "delivered"
    assert (site.path / "NEWS.md").exists()
    site.vibe("land", milk, "--branch", "proposal", "--push")
    (view,) = site.vibe("land", milk)["runs"]
    assert view["delivery"] == "unverified" and site.sh("git diff --name-only origin/main origin/proposal")
    site.sh(view["next"])
    assert site.inspect(view)["delivery"] == "delivered"


def test_deliver_all_finds_what_was_merged_and_follows_a_rename(site):
    tea, milk = proven(site, adds("tea")), proven(site, adds("milk"))
    site.land({"run_id": tea})
    assert [run["run_id"] for run in site.vibe("deliver", "--all")["runs"]] == [tea]
    assert site.inspect({"run_id": milk})["history"][-1]["event"] == "proved"
    site.sh("git mv tea.txt drinks.txt; swap checks/tea.sh tea.txt drinks.txt; git commit -qam Rename")
    assert site.vibe("deliver", tea)["delivery"] == "delivered"
    site.sh("git rm -q drinks.txt checks/tea.sh; git commit -qm Remove")
    assert site.vibe("deliver", tea, exits=1)["delivery"] == "invalidated"


def recorded_proposal(site):
    """A recorded branch of two commits. The target has moved on since, in the same file."""
    set_up_checks(site)
    site.sh("git switch -qc proposal; swap menu.txt 'dish 15' soup; git commit -qam 'feat: add soup'")
    site.commit({"checks/soup.sh": "grep -q soup menu.txt\n"})
    site.sh("git switch -q main")
    run = site.vibe("record", "proposal", "--agent", "cloud")
    assert (run["bucket"], run["execution"], run["title"]) == ("f", "external", "feat: add soup")
    site.sh("printf 'top\\n%s\\n' \"$(cat menu.txt)\" >menu.txt; git commit -qam Top; git tag -f v1")
    return run["run_id"]


SQUASH = "git merge -q --squash proposal"


@pytest.mark.parametrize(
    ("script", "matches"),
    [
        ("git merge -q --no-edit proposal", [True]),
        (f"{SQUASH}; git commit -qm Soup", [True]),
        ("git cherry-pick main..proposal", [True, True]),
        (f"{SQUASH}; echo Soup >>README.md; git commit -qam Soup", [True]),
        ("git cherry-pick proposal~", [False]),
        (f"{SQUASH}; echo 'RATE = 1' >>shop.py; git commit -qam Soup", [False]),
        (
            "git checkout proposal checks; swap menu.txt 'dish 15' ''; echo soup >>menu.txt; git commit -qam Soup",
            [False],
        ),
        ('echo Soup >>README.md; git commit -qam Soup --trailer "Vibe-Run: $run"', [False]),
    ],
    ids=["merge", "squash", "rebase", "more prose", "a part", "more logic", "other place", "trailer alone"],
)
def test_log_matches_by_content(prepared, script, matches):
    site, proposal = prepared(recorded_proposal)
    site.sh(f"run={proposal}; {script}")
    commits = site.vibe("log", "--require", "proven", exits=0 if all(matches) else 1)["commits"]
    assert [commit["run_id"] == proposal for commit in commits] == matches


def test_recorded_work_is_landed_and_sealed_like_any(prepared):
    site, proposal = prepared(recorded_proposal)
    site.vibe("land", proposal, "--squash")
    site.vibe("log", "--require", "sealed", exits=1)
    site.vibe("ship", "seal", proposal)
    site.vibe("log", "--require", "sealed")


def test_one_commit_can_be_the_work_of_several_runs(site):
    runs = [proven(site, adds(name)) for name in ("tea", "milk")]
    site.vibe("land", *runs, "--branch", "proposal")
    site.sh(f"{SQUASH}; git commit -qm Both")
    assert site.vibe("log", "--require", "proven")["commits"][0]["runs"] == runs


def test_unproven_work_is_a_gap_and_a_proposal_has_no_say_in_its_terms(shop):
    shop.sh("git tag v1; git switch -qc proposal; echo 'RATE = 1' >>shop.py")
    shop.configure(proof={"verify": "true"})
    first = shop.vibe("record", exits=3)
    assert first["verify"] != "true"
    (commit,) = shop.vibe("log", "--require", "proven", exits=1)["commits"]
    assert (commit["run_id"], commit["bucket"]) == (first["run_id"], "n")
    shop.sh(f"git checkout main -- .; {GOOD.removesuffix('claim completed')} git add -A; git commit -qm Mend")
    assert shop.vibe("record")["attempt"] == 2
    assert shop.refusal("record", "main")["code"] == "nothing_to_record"
    assert shop.refusal("log", "nothing..main")["code"] == "unknown_revision"
