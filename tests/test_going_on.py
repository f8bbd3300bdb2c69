"""Lifecycles and commitments that must not get stuck: hints that run as pasted, and work that others carry on."""

import re
import sys
from pathlib import Path

import pytest
from inside import acting
from support import GOOD, PYTEST, ROOT, Clone
from test_commitments import NEWS, TASTE, TAX, do, open_, spec_file
from test_lifecycles import TWO, crew, starting, walked

from vibegit.model.commitment import Commitment
from vibegit.model.lifecycle import Lifecycle
from vibegit.operations.commitments import view as commitment_view
from vibegit.operations.lifecycles import standing
from vibegit.operations.lifecycles import view as lifecycle_view

PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b|…|[`(]")
ONCE = "if mkdir ~/once-$VIBE_STAGE; then {}; else {}; fi"


def looked_at(shop, name):
    def look(space):
        if name.startswith("cmt"):
            state = space.ledger.get(Commitment, name)
            return commitment_view.of(space.ledger, commitment_view.standing_of(space, state))
        return lifecycle_view.of(space.repository, standing.baton(space.ledger, space.ledger.get(Lifecycle, name)))

    return acting(shop, look)


def follow(shop, name, most=14):
    """Pastes each next command until there is none, or it repeats itself to no effect. Returns the last view."""
    before = None
    for _ in range(most):
        view = looked_at(shop, name)
        if not view["next"] or before == (view["next"], shop.tip()):
            return view
        assert not PLACEHOLDER.search(view["next"])
        before = view["next"], shop.tip()
        done = shop.exec("sh", "-c", view["next"])
        assert done.returncode in (0, 1, 3), view["next"] + done.stderr
    raise AssertionError(f"the hints go round in a circle: {view['next']}")


# Hints


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "first_time", "stages"),
    [
        ("implement", "echo wrong >>README.md; claim completed", "implement implement audit"),
        pytest.param("implement", "kill -9 $$", "implement implement audit", marks=pytest.mark.optional),
        pytest.param(
            "audit", "claim completed 'next_stage: implement.'", "implement audit audit", marks=pytest.mark.optional
        ),
        ("audit", "claim completed 'findings: [No docs]'", "implement audit implement audit"),
    ],
)
def test_pasting_a_lifecycles_hints_leads_to_a_seal(shop, stage, first_time, stages):
    crew(shop, **{stage: ONCE.format(first_time, GOOD if stage == "implement" else "claim completed")})
    life = follow(shop, shop.vibe(*starting(shop))["id"])
    assert walked(life) == stages.split() and life["next"] is None and shop.sh("git tag -l 'seal/*'")


@pytest.mark.slow
def test_a_lifecycles_hint_uses_no_verb_that_its_manifest_forbids(shop):
    crew(shop, audit="claim completed 'dou_index: 1'")
    life = follow(shop, shop.vibe(*starting(shop, TWO + "controls: [approve]\n"))["id"])
    assert life["next"] is None and "does not allow fallback" in life["why"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "criteria", "keys", "attention", "why"),
    [
        (GOOD, [{"id": "out", "run": "sealed"}], {}, None, ""),
        ("claim completed 'findings: []'", [{"id": "ready", "lifecycle": "dou"}], {}, None, ""),
        ("true", [TAX], {"budget": {"episodes": 0}}, "needs_you", "budget"),
        ("tax; claim completed", [TAX, TASTE], {}, "needs_you", "attest"),
        ("claim blocked", [TAX], {}, "needs_you", "resume"),
        ("claim partial", [TAX], {"stall_limit": 1}, "needs_you", "stalls"),
        ("true", [TAX], {"owner": "The release manager"}, None, "--agent"),
        ("true", [TAX], {"expires_at": "2001-02-03"}, None, ""),
        ("echo tax >>README.md; claim completed", [NEWS], {}, None, "not proven"),
    ],
    ids=["sealed", "lifecycle", "budget", "statement", "blocked", "stalled", "no agent", "expired", "unproven"],
)
def test_pasting_a_commitments_hints_ends_where_a_person_is_needed(shop, script, criteria, keys, attention, why):
    shop.add_agent("crew", script)
    view = follow(shop, open_(shop, *criteria, **{"owner": "crew"} | keys))
    assert view["attention"] == attention and why in (view["why"] or "")
    assert (view["phase"] == "closed") == (why in ("", "not proven"))
    assert shop.sh("cat README.md") == "# shop"


@pytest.mark.parametrize("condition", [("--signal", "go"), ("--until", "3d"), ("--question", "Which?")])
def test_a_suspended_commitments_hint_does_not_end_the_wait(shop, condition):
    name = open_(shop, TAX)
    do(shop, "suspend", name, *condition)
    view = follow(shop, name)
    assert (view["phase"], view["attention"] == "needs_you") == ("suspended", condition[0] == "--question")


def test_the_manuals_cron_line_runs_on_crons_path(shop):
    name = open_(shop, NEWS, expires_at="2001-02-03")
    (command,) = re.findall(r"(?m)^\*/10 \* \* \* \* +(.*)", (ROOT / "docs/commitments.md").read_text())
    shop.sh(f"mkdir -p ~/.local/bin; ln -s {Path(sys.executable).parent}/git-vibe ~/.local/bin; ln -s $PWD ~/shop")
    assert shop.sh(command, env={"PATH": "/usr/bin:/bin"}) == f"expired {name}"


# Work that goes on


@pytest.mark.parametrize("crash", ["exit 1", pytest.param("echo half >half.txt; exit 1", marks=pytest.mark.slow)])
def test_a_persons_own_fix_counts_after_a_crashed_episode(shop, crash):
    name = open_(shop, NEWS)
    shop.run(crash, "--commitment", name)
    shop.commit({"README.md": "With tax."})
    assert do(shop, "evaluate", name)["commit"] == shop.sh("git rev-parse HEAD")
    assert do(shop, "close", name, "--verdict", "fulfilled")["next"] is None


@pytest.mark.optional
@pytest.mark.parametrize("as_episode", [True, False])
def test_a_changed_expectation_counts_once_it_is_accepted(tmp_path, as_episode):
    old = "from shop import price\n\n\ndef test_tax():\n    assert price(100) == 100\n"
    shop = Clone.with_project(tmp_path / "first", {"tests/test_tax.py": old}, verify=PYTEST)
    name = open_(shop, {"id": "tests", "shell": PYTEST})
    run = shop.run(GOOD, *(["--commitment", name] if as_episode else []))
    at = ["--at", run["result"]]
    assert "--accept-test-changes" in do(shop, "evaluate", name, *at, exits=1)["criteria"][0]["detail"]
    assert (looked_at(shop, name)["next"] == f"git vibe diff {run['run_id'][-6:]}") == as_episode
    shop.vibe("prove", run["run_id"], "--accept-test-changes", "--reason", "The price now includes tax.")
    do(shop, "evaluate", name, *at)
    shop.land(run)
    shop.sh("swap shop.py '12 // 10' 2; swap tests/test_tax.py 120 200; git commit -qam More")
    do(shop, "evaluate", name, "--at", "HEAD", exits=1)


@pytest.mark.slow
def test_workers_are_told_what_the_record_masks_and_test_output_stays_here(shop):
    shop.env["DEPLOY_TOKEN"] = "marmalade"
    crew(shop, implement=GOOD + " 'learned: marmalade sets'")
    shop.vibe(*starting(shop, TWO.replace("read,", "read, brief: Taste the marmalade,"), "Tax marmalade."))
    shop.vibe("ship", "await")
    in_another_shell = {"env": {"DEPLOY_TOKEN": ""}}
    shop.vibe("ship", "approve", "--await", **in_another_shell)
    assert (shop.home / "audit.md").read_text().count("marmalade") == 3
    loud = {"id": "loud", "shell": "echo gross$((1+1)); false"}
    name = do(shop, "open", "-f", spec_file(shop, objective="Sell marmalade", criteria=[loud], stall_limit=1))["id"]
    shop.add_agent("teller", 'cp "$VIBE_BRIEF" ~/told')
    view = do(shop, "work", name, "--agent", "teller", exits=3, **in_another_shell)
    assert "gross2" in view["criteria"][0]["detail"] and (shop.home / "told").read_text().startswith("Sell marmalade")
    shop.vibe("dou", "start", "--commitment", name, "--agent", "crew", "--await", **in_another_shell)
    told = (shop.home / "dou.md").read_text()
    assert told.startswith("Sell marmalade") and "gross2" in told
    assert not re.search("marmalade|gross2", shop.sh("git log -p vibe/ledger"))


@pytest.mark.slow
def test_a_lifecycle_that_starts_on_rejected_work_answers_for_all_of_it(shop):
    crew(shop)
    base = shop.sh("git rev-parse HEAD")
    rejected = shop.run("echo 'def test_total(): pass' >tests/test_total.py; claim completed")
    shop.sh(f"git switch -qc mine {rejected['result']}")
    life = shop.vibe(*starting(shop), "--deliver-to", "main")
    assert shop.vibe("await", life["run_id"], exits=(0, 3))["base"] == base


@pytest.mark.slow
def test_a_seal_asks_the_remote_first(shop, tmp_path):
    crew(shop)
    remote = shop.publish()
    other = Clone.of(remote, tmp_path / "second")
    shop.enrol(other)
    life = shop.vibe(*starting(shop), "--await")
    shop.vibe("land", life["id"], "--push")
    for clone in (shop, other):
        clone.vibe("sync")
    other.vibe("ship", "fallback", "--stage", "implement")
    other.vibe("sync")
    shop.sh(f"mv {remote} {remote}.away")
    assert "--offline" in shop.refusal("ship", "seal", life["id"])["hint"]
    shop.sh(f"mv {remote}.away {remote}")
    assert shop.refusal("ship", "seal", life["id"])["code"] == "not_completed"
