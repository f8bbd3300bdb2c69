"""A ledger that a release wrote opens whole. The bundles in ledgers/ are never written again."""

from support import LEDGER, ROOT


def test_format_1(uninitialised):
    """It holds each kind of event, a merge, a disowned fault, and signatures by SSH and GPG."""
    shop = uninitialised
    shop.sh(f"git fetch -q {ROOT}/tests/ledgers/format-1.bundle {LEDGER}:{LEDGER}")
    assert shop.vibe("verify")["commits"] == 95
    runs = {run["run_id"][-6:]: run for run in shop.vibe("settlements", "list")["runs"]}
    assert shop.tally() == (3, 4, 9)
    assert {name: runs[name]["reason"] for name in ("4e83be", "04dd65", "5dd7d3", "1408c2", "88b165")} == {
        "4e83be": "proven",
        "04dd65": "untrusted_signer",
        "5dd7d3": "execution_failed",
        "1408c2": "claim_contradicts_proof",
        "88b165": "proof_stale",
    }
    assert runs["3dcfae"]["delivery"] == "sealed" and runs["1408c2"]["reviewed"]
    prompt = shop.sh(f"git grep -h '' {LEDGER} -- '*f919a8/prompt.md'")
    assert runs["f919a8"]["title"] == prompt.splitlines()[0].lstrip("# ")
    completed, failed = shop.vibe("ship", "runs")["lifecycles"]
    assert (completed["state"], completed["accepted_dou"], failed["state"]) == (
        "completed", ["No changelog entry"], "failed",
    )  # fmt: skip
    fulfilled, superseded = (shop.vibe("commitments", "show", name) for name in ("d7f203", "593d89"))
    assert (fulfilled["verdict"], superseded["verdict"]) == ("fulfilled", "superseded")
    assert [each["strength"] for each in fulfilled["criteria"]] == ["observed", None, None]
    assert shop.run("true")["reason"] == "untrusted_signer" and shop.vibe("verify")["ok"]


def test_format_2(uninitialised):
    """It holds a race whose winner took two attempts, recorded work that conflicts, a discard and a redaction."""
    shop = uninitialised
    shop.sh(f"git fetch -q {ROOT}/tests/ledgers/format-2.bundle {LEDGER}:{LEDGER}")
    assert (shop.vibe("verify")["commits"], shop.tally()) == (22, (2, 2, 1))
    winner, rival, first, recorded, redacted = shop.vibe("settlements", "list")["runs"]
    assert (winner["attempt"], winner["delivery"]) == (2, "sealed")
    assert rival["superseded_by"] == first["superseded_by"] == winner["run_id"]
    assert (recorded["execution"], recorded["cause"], recorded["discarded"]) == ("external", "merge_conflicts", True)
    assert redacted["title"] == "<redacted>"
