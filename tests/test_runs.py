"""A run from launch to verdict, and the questions that people then ask."""

import pytest
from support import GOOD, LEDGER, PYTEST, Clone, codes


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A ledger with one run of each kind. Tests only read it."""
    shop = Clone.with_project(tmp_path_factory.mktemp("busy"))
    shop.runs = {
        "honest": shop.run(GOOD, "--agent", "honest"),
        "crash": shop.run("tax; exit 7", "--skill", "repair"),
        "liar": shop.run("echo '# done' >>shop.py; claim completed"),
        "silent": shop.run("tax"),
    }
    return shop


def ids(listing):
    return [run["run_id"] for run in listing["runs"]]


def test_each_ending_settles_by_the_table(busy):
    verdicts = {name: (run["bucket"], run["reason"], run["proof"]) for name, run in busy.runs.items()}
    assert verdicts == {
        "honest": ("f", "proven", "passed"),
        "crash": ("x", "execution_failed", "passed"),
        "liar": ("n", "claim_contradicts_proof", "failed"),
        "silent": ("n", "report_missing", "passed"),
    }
    assert busy.tally() == (1, 1, 2)
    exits = [busy.exec("git", "vibe", "await", run["run_id"]).returncode for run in busy.runs.values()]
    assert exits == [0, 1, 3, 3]


def test_plain_git_reads_the_record(busy):
    run = busy.runs["honest"]
    assert busy.sh(f"git log --format=%s --grep='^Bucket: f' {LEDGER}") == f"f {run['run_id']} proven"
    assert "status: completed" in busy.sh(f"git show vibe/ledger:{run['report_path']}")
    assert busy.sh(f"git notes --ref=vibe show {run['result']}").startswith(f"f {run['run_id']}")
    assert busy.sh(f"git diff --name-only {run['base']} refs/vibe/runs/{run['run_id']}").split() == [
        f".vibe/reports/{run['run_id']}.md", "shop.py", "tests/test_tax.py",
    ]  # fmt: skip
    busy.sh("git fsck --strict")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], ["silent", "liar", "crash", "honest"]),
        (["--bucket", "n"], ["silent", "liar"]),
        (["--agent", "honest"], ["honest"]),
        (["--skill", "repair"], ["crash"]),
        (["--finding", "verifier_failed"], ["liar"]),
        (["--since", "2999-01-01"], []),
        (["--since", "1h", "--bucket", "x"], ["crash"]),
    ],
)
def test_lists_filter_newest_first(busy, options, names):
    listing = busy.vibe("settlements", "list", *options)
    assert (ids(listing), listing["matched"]) == ([busy.runs[name]["run_id"] for name in names], len(names))


def test_a_limit_leaves_the_count_whole(busy):
    listing = busy.vibe("settlements", "list", "--limit", "1")
    assert (ids(listing), listing["matched"]) == ([busy.runs["silent"]["run_id"]], 4)


def test_an_n_shows_the_claim_the_fact_and_the_next_command(busy):
    name = busy.runs["liar"]["run_id"]
    for text in (busy.sh(f"git vibe settlements inspect {name[-6:]}"), busy.sh("git vibe settlements list --open")):
        assert "completed" in text and "the verifier exited 1" in text and f"git vibe retry {name[-6:]}" in text


def test_an_id_must_be_known_and_unambiguous(busy):
    assert busy.refusal("settlements", "inspect", "impl-")["code"] == "ambiguous_id"
    for unknown in ("zzz", "%", "", "é"):
        assert busy.refusal("settlements", "inspect", unknown)["code"] == "unknown_id"


def test_a_review_keeps_the_bucket_and_clears_the_inbox(shop):
    run = shop.run("tax")
    assert ids(shop.vibe("settlements", "list", "--open")) == [run["run_id"]]
    shop.vibe("review", run["run_id"], "--note", "Seen.\n\nBucket: f\n\x1b[2J")
    assert (shop.vibe("settlements", "list", "--open")["matched"], shop.tally()) == (0, (0, 0, 1))
    assert shop.sh(f"git log -1 --format='%(trailers:key=Bucket)' {LEDGER}") == ""
    assert "\x1b" not in shop.sh(f"git log {LEDGER}; git vibe settlements inspect {run['run_id']}")
    shop.vibe("verify")


def test_lost_notes_are_written_again(shop):
    first = shop.run(GOOD)
    shop.sh("git update-ref -d refs/notes/vibe")
    shop.run(GOOD)
    assert shop.sh(f"git vibe gc >/dev/null; git notes --ref=vibe show {first['result']}").startswith("f ")


def test_a_run_outlives_the_worktree_that_launched_it(shop):
    shop.sh("git worktree add -q ../linked")
    run = shop.run(f"echo $$ >~/pid; until test -e ~/go; do sleep 0.05; done; {GOOD}", "--detach", cwd="../linked")
    shop.pid("pid")
    shop.sh("git worktree remove ../linked; touch ~/go")
    assert shop.vibe("await", run["run_id"])["bucket"] == "f"


def test_an_odd_folder_name_troubles_neither_the_workers_pytest_nor_the_proofs(shop):
    shop.path = shop.path.rename(shop.path.with_name("shop [old]: copy"))
    assert shop.run(f"{GOOD}; {PYTEST}", "--verify", PYTEST)["bucket"] == "f"


def test_only_intact_evidence_is_revalidatable(shop):
    kept, altered = shop.run(GOOD), shop.run(f"echo working; {GOOD}")
    shop.sh(f"echo more >>{shop.vibe('logs', altered['run_id'])['transcript_path']}")
    assert ids(shop.vibe("settlements", "revalidatable")) == [kept["run_id"]]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("tax; claim completed 'status: failed'", "report_frontmatter_malformed"),
        ("tax; VIBE_RUN_ID=impl-20270102-143005-3fa9c1 claim completed", "report_frontmatter_mismatch"),
        (f"{GOOD}; echo notes >.vibe/reports/plan.md", "report_frontmatter_missing"),
        (f'{GOOD}; mv "$VIBE_REPORT" ~/report.md; ln -s ~/report.md "$VIBE_REPORT"', "report_missing"),
        (f'{GOOD}; head -c 2000000 /dev/zero >>"$VIBE_REPORT"', "report_too_large"),
    ],
)
def test_a_bad_report_withholds_f_and_the_proof_still_runs(shop, script, reason):
    run = shop.run(script)
    assert (run["bucket"], run["reason"], run["proof"]) == ("n", reason, "passed")


def test_each_override_waives_one_finding(tmp_path):
    check = {"tests/check.py": "import shop\n\nassert shop.total([1, 2]) == 3\n"}
    shop = Clone.with_project(tmp_path / "first", check, verify="PYTHONPATH=. python -B tests/check.py")
    run = shop.run(
        """swap shop.py total sum_of; swap tests/check.py shop.total 'getattr(shop, "sum_of", sum)'; claim ok"""
    )
    assert codes(run) == {"control_survived", "tests_changed"}
    for override, tally in zip(run["overrides"], [(0, 0, 1), (1, 0, 0)], strict=True):
        shop.exec("sh", "-c", override["command"])
        assert shop.tally() == tally


class TestBadInput:
    def test_no_repository(self, tmp_path):
        assert Clone(tmp_path / "first").refusal("settlements")["code"] == "no_repository"

    def test_no_commit_yet(self, tmp_path):
        shop = Clone(tmp_path / "first")
        shop.sh("git init -q")
        assert shop.refusal("check", "--verify", "true")["code"] == "no_commit"

    def test_a_reftable_that_git_cannot_open(self, uninitialised):
        uninitialised.sh(
            "mkdir -p .git/reftable; git config core.repositoryFormatVersion 1; git config extensions.unknown true"
        )
        assert "reftable" in uninitialised.refusal("init")["hint"]

    def test_no_ledger_is_never_zero_runs(self, uninitialised):
        assert uninitialised.refusal("settlements")["hint"] == "git vibe init"
        uninitialised.write({".vibe/config.yaml": f"ledger: {'a' * 40}\n"})
        assert uninitialised.refusal("settlements")["hint"] == "git vibe sync"

    def test_an_unknown_base_records_nothing(self, shop):
        before = shop.tip()
        assert shop.refusal("run", "--base", "nowhere", "--", "true")["code"] == "unknown_revision"
        assert shop.tip() == before
