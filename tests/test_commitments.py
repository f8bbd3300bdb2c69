"""`git vibe commitments` with real workers, clones and kills."""

import json
import signal
from unittest.mock import patch

import pytest
from inside import acting
from support import CHECK, GOOD, LEDGER, PYTEST, VOCABULARY, Clone, eventually, is_running
from test_lifecycles import crew
from transcript import play

from vibegit.ledger import index_file
from vibegit.model.commitment import Commitment
from vibegit.operations.commitments import record

pytestmark = pytest.mark.slow

TAX, NEWS = {"id": "tax", "shell": CHECK}, {"id": "news", "file_contains": {"path": "README.md", "text": "tax"}}
TASTE = {"id": "taste", "judgement": "It reads well"}


def spec_file(shop, **keys):
    (shop.home / "spec.yaml").write_text(json.dumps(keys))
    return shop.home / "spec.yaml"


def open_(shop, *criteria, **keys):
    path = spec_file(shop, objective="Add the tax", criteria=criteria, **keys)
    return acting(shop, lambda space: record.open_(space, path)).id


def do(shop, *args, **how):
    return shop.vibe("commitments", *args, **how)


def advancements(view):
    return [each["advancement"] for each in view["episodes"]]


def phases(shop):
    return {each["id"]: each["verdict"] or each["phase"] for each in do(shop, "list")["commitments"]}


def test_the_manual(tmp_path):
    shop = Clone.with_project(tmp_path / "you", verify=PYTEST)
    shop.env["VOCABULARY"] = VOCABULARY
    play("docs/commitments.md", shop)


# Work


def test_each_brief_has_what_fails_what_was_learned_and_what_the_operator_said(shop):
    shop.add_agent(
        "crew",
        'cp "$VIBE_BRIEF" ~/brief; if mkdir ~/1; then claim partial "learned: rates are in cents"; '
        'elif mkdir ~/2; then claim blocked "learned: Which rate?"; else tax; claim completed; fi',
    )
    name = open_(shop, {"id": "tax", "shell": f"{CHECK} || {{ echo gross$((1+1)) is net; false; }}"}, owner="Crew")
    view = do(shop, "work", name, exits=3)
    assert (view["phase"], view["withheld"]) == ("blocked", "blocked: Which rate?")
    do(shop, "resume", name, "--note", "Twenty per cent.")
    view = do(shop, "work", name)
    assert (advancements(view), view["verdict"]) == (["learned", "blocked", "advanced"], "fulfilled")
    brief = (shop.home / "brief").read_text()
    assert all(each in brief for each in ("Add the tax", "gross2 is net", "rates are in cents", "Twenty per cent."))
    assert shop.sh(f"git rev-parse {view['ref']}") == view["commit"]


def test_a_stall_and_a_spent_budget_withhold_the_work_and_close_nothing(shop):
    shop.add_agent("talker", "claim completed")
    name = open_(shop, NEWS, stall_limit=1, budget={"episodes": 2}, owner="talker")
    assert do(shop, "work", name, exits=3)["withheld"].startswith("stalled")
    assert shop.refusal("run", "--commitment", name, "--", "true")["code"] == "withheld"
    do(shop, "amend", name, "-f", spec_file(shop, stall_limit=5))
    view = do(shop, "work", name, exits=3)
    assert (view["withheld"], view["phase"], view["spent_usd"]) == ("over budget: 2 of 2 episodes used", "active", None)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_episode_that_is_cut_short_ends_on_the_record_with_its_work(shop, how):
    shop.add_agent("crew", "if mkdir ~/once; then tax; echo $$ >~/pid; exec sleep 60; fi; echo tax >>README.md")
    name = open_(shop, TAX, NEWS, owner="crew")
    working, worker = shop.spawn("commitments", "work", name), shop.pid("pid")
    working.send_signal(how)
    working.communicate()
    assert advancements(do(shop, "next")["commitment"]) == ["stalled"]
    view = do(shop, "work", name)
    assert advancements(view) == ["advanced" if how == signal.SIGKILL else "stalled", "advanced"]
    assert not is_running(worker)


def test_two_work_processes_share_the_commitments_out(shop):
    wait_for_the_other = "mkdir -p ~/at/$$; until test $(ls ~/at | wc -l) -ge 2; do sleep .1; done; "
    shop.add_agent("crew", wait_for_the_other + "echo tax >>README.md; claim completed")
    names = {open_(shop, NEWS, owner="crew") for _ in range(2)}
    workers = [shop.spawn("commitments", "work", "--timeout", 60, "--json") for _ in range(2)]
    (first,), (second,) = (json.loads(each.communicate()[0])["commitments"] for each in workers)
    assert {first["id"], second["id"]} == names
    assert advancements(first) == advancements(second) == ["advanced"]


def test_work_without_an_id_goes_on_until_nothing_can_run(shop):
    shop.add_agent("crew", "echo tax >>README.md; claim completed")
    first, later, judged = (
        open_(shop, NEWS, owner="crew"),
        open_(shop, NEWS, owner="crew"),
        open_(shop, NEWS, TASTE, owner="crew", stakes="inert"),
    )
    agentless, persons = open_(shop, NEWS, stakes="costly"), open_(shop, NEWS, owner="The release manager")
    do(shop, "suspend", later, "--after", first)
    done = {each["id"]: each["withheld"] for each in do(shop, "work", exits=3)["commitments"]}
    assert list(done) == [agentless, first, later, judged] and persons not in done
    assert "no agent was named" in done[agentless] and done[later] == "closed as fulfilled"
    assert do(shop, "show", judged)["withheld"] == "waiting for a person (taste: pending, needs attested)"
    do(shop, "attest", judged, "taste", "--note", "I read it.")
    assert advancements(do(shop, "work", judged)) == ["advanced"]


def test_a_detached_run_is_an_episode_too(shop):
    name = open_(shop, TAX)
    shop.add_agent("crew", GOOD)
    shop.vibe("await", shop.vibe("run", "--commitment", name, "--agent", "crew", "--detach")["run_id"])
    assert advancements(do(shop, "close", name, "--verdict", "fulfilled")) == ["advanced"]


# Criteria that are about runs and lifecycles


def test_a_delivery_is_waited_for_and_counts_only_while_it_stands(shop):
    shop.add_agent("crew", GOOD)
    name = open_(shop, {"id": "landed", "run": "delivered"}, owner="crew")
    view = do(shop, "work", name, exits=3)
    (episode,) = view["episodes"]
    assert view["next"].startswith("git vibe land")
    shop.land(episode)
    shop.vibe("deliver", episode["run_id"])
    do(shop, "evaluate", name)
    shop.sh("git revert --no-edit HEAD")
    do(shop, "evaluate", name, "--at", "main", exits=1)
    do(shop, "evaluate", name)
    shop.vibe("deliver", episode["run_id"], exits=1)
    assert "landed: failed" in shop.refusal("commitments", "close", name, "--verdict", "fulfilled")["message"]


def test_a_lifecycle_carries_the_work_on_and_counts_only_once_audited(shop):
    shop.add_agent("half", "echo tax >>README.md; claim partial")
    crew(shop, implement=GOOD + " 'next_stage: end'")
    stages = [{"id": "implement", "phase": "write"}, {"id": "audit", "phase": "read"}, {"id": "end", "phase": "read"}]
    name = open_(shop, NEWS, {"id": "released", "lifecycle": "ship"})
    assert "ship start --agent half --commitment" in do(shop, "work", name, "--agent", "half", exits=3)["next"]
    manifest = spec_file(shop, stages=stages)
    shop.vibe("ship", "start", "--commitment", name, "--agent", "crew", "--manifest", manifest, "--await")
    assert "README.md contains 'tax'" in (shop.home / "implement.md").read_text()
    assert "audit stage has not run" in do(shop, "evaluate", name, exits=1)["criteria"][1]["detail"]
    shop.vibe("ship", "force-audit")
    life = shop.vibe("ship", "approve", "--await")
    assert do(shop, "work", name)["ref"] == life["ref"]


# Statements and closures


def test_statements_and_closures_name_a_commit(shop):
    name, successor = open_(shop, TASTE, evidence="cited"), open_(shop, TASTE)
    shop.write({"draft.md": "Not committed."})
    for path in ("draft.md", "tests", "../home/ship.pub"):
        assert (
            shop.refusal("commitments", "assert", name, "taste", "--note", "See.", "--cite", path)["code"]
            == "bad_citation"
        )
    view = do(shop, "assert", name, "taste", "--note", "See.", "--cite", "test_total.py", cwd="tests")
    shop.commit()
    assert "the evidence is for" in shop.refusal("commitments", "close", name, "--verdict", "fulfilled")["message"]
    assert do(shop, "close", name, "--verdict", "fulfilled", "--at", view["commit"])["strength"] == "cited"
    assert (
        shop.refusal("commitments", "close", successor, "--verdict", "failed", "--by", name)["code"] == "bad_successor"
    )
    assert do(shop, "close", successor, "--verdict", "superseded", "--by", name[-6:])["superseded_by"] == name


def test_a_well_signed_fulfilment_without_its_evidence_is_a_fault(shop):
    name = open_(shop, TAX)
    with patch.object(Commitment, "outstanding", lambda *_: []):  # a client that skips the check
        acting(shop, lambda space: record.close(space, space.ledger.get(Commitment, name), "fulfilled"))
    (shop.path / ".git/vibe" / index_file.name()).unlink()
    assert [each["code"] for each in shop.vibe("verify", exits=1)["problems"]] == ["not_fulfilled"]
    assert do(shop, "close", name, "--verdict", "failed")["verdict"] == "failed"


def test_no_secret_reaches_the_ledger(shop):
    token = "ghp_" + "x" * 36
    refusal = shop.refusal(
        "commitments", "open", "-f", spec_file(shop, objective="x", criteria=[TASTE | {"judgement": token}])
    )
    assert refusal["code"] == "secret_in_contract"
    leak = {"id": "leak", "shell": "printf ghp_; printf x%.0s $(seq 36); false"}
    name = do(shop, "open", "-f", spec_file(shop, objective=token, owner=token, criteria=[TASTE, leak]))["id"]
    do(shop, "evaluate", name, exits=1)
    do(shop, "suspend", name, "--question", token)
    do(shop, "resume", name, "--note", token)
    do(shop, "amend", name, "-f", spec_file(shop, owner=token))
    assert token not in shop.sh(f"git log -p {LEDGER}")


# Suspension and expiry


def test_tick_wakes_and_expires_what_is_due_once_and_records_nothing_else(shop):
    past, cron, criterion, signalled, question, follower = (open_(shop, NEWS) for _ in range(6))
    overdue = open_(shop, NEWS, expires_at="2001-02-03")
    do(shop, "signal", "vendor-ready")  # too early to count
    do(shop, "suspend", past, "--until", "2001-02-03 04:05")
    assert do(shop, "suspend", cron, "--cron", "0 0 29 2 *")["wake"]["due"][5:] == "02-29T00:00:00Z"
    do(shop, "suspend", criterion, "--criterion", "news")
    do(shop, "suspend", signalled, "--signal", "vendor-ready")
    do(shop, "suspend", question, "--question", "Which rate?")
    do(shop, "suspend", follower, "--after", overdue)

    racers = [shop.spawn("commitments", "tick", "--json") for _ in range(2)]
    ticks = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(name for tick in ticks for name in tick["woken"]) == sorted([past, follower])
    assert [name for tick in ticks for name in tick["expired"]] == [overdue]
    tip = shop.tip()
    assert do(shop, "tick")["woken"] == [] and shop.tip() == tip

    shop.commit({"README.md": "With tax."})
    do(shop, "signal", "Vendor-Ready")
    assert sorted(do(shop, "tick")["woken"]) == sorted([criterion, signalled])
    assert [phases(shop)[each] for each in (cron, question, overdue)] == ["suspended", "suspended", "expired"]


def test_a_cron_schedule_wakes_when_it_comes_round(shop):
    name = open_(shop, NEWS)
    do(shop, "suspend", name, "--cron", "* * * * * *")  # with seconds
    eventually(lambda: do(shop, "tick")["woken"] == [name])


def test_bad_conditions_are_refused(shop):
    name = open_(shop, NEWS)
    tip = shop.tip()
    given = {
        "--cron": "0 0 30 2 *",
        "--until": "01/02/2031",
        "--criterion": "absent",
        "--signal": "a b",
        "--after": name,
    }
    codes = [shop.refusal("commitments", "suspend", name, *each)["code"] for each in given.items()]
    assert codes == ["bad_condition", "bad_date", "unknown_criterion", "bad_signal", "cycle"]
    do(shop, "suspend", name, "--signal", "a", "--question", "b", exits=2)
    assert shop.tip() == tip


# Several clones


def test_strangers_neither_work_on_ours_nor_get_their_commands_run(shop, tmp_path):
    shop.add_agent("crew", "touch ~/ran")
    ours = open_(shop, NEWS, owner="crew")
    do(shop, "suspend", ours, "--until", "2001-02-03")
    stranger = Clone.of(shop.publish(), tmp_path / "stranger")
    tip = stranger.tip()
    assert stranger.refusal("commitments", "work", ours)["code"] == "untrusted_signer" and stranger.tip() == tip
    do(stranger, "close", ours, "--verdict", "abandoned")
    theirs = open_(stranger, {"id": "own", "shell": f"touch {shop.home}/ran"}, owner="crew")
    do(stranger, "suspend", theirs, "--criterion", "own")
    stranger.vibe("sync")
    shop.vibe("sync")
    assert do(shop, "tick")["woken"] == [ours]
    assert shop.refusal("commitments", "evaluate", theirs)["code"] == "untrusted_signer"
    assert not (shop.home / "ran").exists()


def test_two_clones_tick_alike(shop, tmp_path):
    woken, overdue = open_(shop, NEWS), open_(shop, NEWS, expires_at="2001-02-03")
    do(shop, "suspend", woken, "--until", "2001-02-03")
    other = Clone.of(shop.publish(), tmp_path / "second")
    shop.enrol(other)
    for clone in (shop, other):
        clone.vibe("sync")
    for clone in (shop, other):
        do(clone, "tick")
    do(other, "amend", woken, "--pin")
    for clone in (shop, other):
        clone.vibe("sync")
    assert phases(other) == {woken: "active", overdue: "expired"}
    assert do(other, "next")["commitment"]["id"] == woken and other.vibe("verify")["ok"]
