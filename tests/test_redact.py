"""`redact` takes a task's text out of all that could be published, and changes nothing else."""

import pytest
from inside import enter, failed_run
from support import GOOD, LEDGER, Clone, write_program

from vibegit.git.objects import Objects
from vibegit.model.names import SEEN
from vibegit.operations.sync import redact, redacted_results

SECRET = "hunter2-dummy"
TELLING = f'{GOOD} "learned: it is {SECRET}"; echo "I used {SECRET}." >>"$VIBE_REPORT"'
PROMPT = f"Add the tax, with the password {SECRET}."


def is_on_a_ref(clone):
    objects = "git rev-list --objects --all | cut -d' ' -f1"
    return SECRET in clone.sh(f"{objects} | git cat-file --batch")


def test_the_text_goes_from_every_attempt_and_result_and_the_verdicts_stay(shop, tmp_path):
    remote = shop.publish()
    shop.add_agent("crew", f"if test -e half; then {TELLING}; else touch half; claim failed; fi")
    shop.sh("git push -q")
    first = shop.vibe("run", "--agent", "crew", "-p", PROMPT, exits=1)
    other = shop.run("claim blocked")
    second = shop.vibe("retry", first["run_id"])
    before = shop.tally()
    assert shop.vibe("redact", second["run_id"])["redacted"] == sorted([first["run_id"], second["run_id"]])
    assert not is_on_a_ref(shop) and shop.tally() == before and shop.vibe("verify")["ok"]
    assert "Account of the work" in shop.sh(f"git show {LEDGER}:{other['report_path']}")
    assert shop.sh(f"git diff --name-only {second['result']} vibe/runs/{second['run_id']}").endswith(".md")
    assert shop.vibe("sync")["held_back"] == [] and not shop.finds(SECRET, remote)
    assert Clone.of(remote, tmp_path / "second").vibe("prove", second["run_id"])["bucket"] == "f"
    assert shop.refusal("redact", other["run_id"])["code"] == "already_shared"


@pytest.mark.slow
def test_a_push_that_the_host_refused_can_be_redacted_across_a_merge(shop, tmp_path):
    remote = shop.publish()
    second = Clone.of(remote, tmp_path / "second")
    second.run("exit 1")
    second.vibe("sync")
    run = shop.vibe("run", "-p", PROMPT, "--", "false", exits=1)
    write_program(remote / "hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    shop.refusal("sync")
    (remote / "hooks/pre-receive").unlink()
    remote.rename(away := remote.with_name("away"))
    assert shop.refusal("redact", run["run_id"])["code"] == "already_shared"  # for all that this clone can tell
    away.rename(remote)
    shop.vibe("redact", run["run_id"])
    shop.vibe("sync")
    assert second.vibe("sync")["tip"] == shop.tip() and second.vibe("verify")["ok"] and not shop.finds(SECRET, remote)


@pytest.mark.slow
def test_a_result_that_a_branch_holds_is_named_and_never_sent(shop):
    remote = shop.publish()
    run = shop.run(TELLING)
    shop.land(run)
    assert shop.vibe("redact", run["run_id"])["in_commits"] == [run["result"]]
    assert len(shop.vibe("sync")["held_back"]) == 1 and not shop.finds(SECRET, remote)


@pytest.mark.slow
def test_a_lifecycle_and_the_commitment_that_it_serves_lose_it_too(shop):
    shop.add_agent("crew", f'case $VIBE_STAGE in write) {TELLING};; *) claim completed "learned: {SECRET}";; esac')
    (shop.home / "spec.yaml").write_text(f"objective: {PROMPT}\ncriteria: [{{id: a, file_exists: a}}]\n")
    (shop.home / "stages.yaml").write_text("stages: [{id: write, phase: write}, {id: review, phase: read}]\n")
    opened = shop.vibe("commitments", "open", "-f", shop.home / "spec.yaml")["id"]
    options = ("--agent", "crew", "--commitment", opened, "--manifest", shop.home / "stages.yaml", "--await")
    life = shop.vibe("ship", "start", "-p", f"{PROMPT}\n\nUse ghp_{'a1' * 18}.", *options)
    shop.run(f'touch b; claim partial "learned: ask for {SECRET}"', "--commitment", opened, "-p", PROMPT)
    done = shop.vibe("redact", life["id"])
    assert (len(done["redacted"]), done["commitments"]) == (4, [opened])
    assert not is_on_a_ref(shop) and shop.vibe("verify")["ok"]
    assert SECRET in shop.sh("cat .git/vibe/originals/life-*")
    shop.vibe("gc", "--transcripts", "2999-01-01")
    assert not list(shop.path.glob(".git/vibe/originals/life-*"))


@pytest.mark.optional
def test_rivals_and_accepted_findings_lose_it_and_the_gate_stays_as_it_was(shop):
    shop.add_agent(
        "crew", f'case $VIBE_STAGE in dou) claim completed "findings: [{SECRET}, No notes]";; *) {GOOD};; esac'
    )
    shop.add_agent("rival", "claim failed")
    (shop.home / "stages.yaml").write_text("stages: [{id: write, phase: write}, {id: dou, phase: read}]\n")
    options = ("--agent", "crew", "--manifest", shop.home / "stages.yaml", "--await")
    life = shop.vibe("ship", "start", "-p", "Add the tax.", *options, exits=(0, 3))["id"]
    shop.vibe("ship", "accept-dou", "--finding", "1", exits=(0, 3))
    shop.vibe("run", "--agent", "crew", "--agent", "rival", "-p", PROMPT)
    newest = shop.vibe("settlements", "list", "--limit", 1)["runs"][0]["run_id"]
    assert [len(shop.vibe("redact", each)["redacted"]) for each in (newest, life)] == [2, 3]
    after = shop.vibe("ship", "status", exits=(0, 3))
    assert (after["dou_index"], after["accepted_dou"]) == (2, ["<redacted>"])
    assert not is_on_a_ref(shop) and shop.vibe("verify")["ok"]


@pytest.mark.slow
def test_a_seal_by_a_person_cannot_be_signed_again(shop):
    run = shop.deliver()
    shop.vibe("ship", "seal", run["run_id"])
    tip = shop.tip()
    assert (shop.refusal("redact", run["run_id"])["code"], shop.tip()) == ("not_redactable", tip)


def test_a_run_with_no_text_is_only_marked(shop, monkeypatch):
    space = enter(shop, monkeypatch)
    run, before = failed_run(space), shop.tip()
    assert redact.redact(space, run).redacted == [run]
    assert shop.sh(f"git rev-parse {LEDGER}~") == before and space.ledger.state(run).redacted


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    "ref", [pytest.param(LEDGER, marks=pytest.mark.slow), pytest.param(SEEN, marks=pytest.mark.optional)]
)
def test_a_kill_after_any_ref_has_moved_leaves_one_ledger(shop, monkeypatch, ref):
    run = shop.run(TELLING)
    swap = Objects.swap

    def swap_and_die(objects, name, old, new):
        moved = swap(objects, name, old, new)
        if name == ref:
            patch.setattr(redacted_results, "settle_refs", lambda space: None)
            raise Killed
        return moved

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Objects, "swap", swap_and_die)
        redact.redact(enter(shop, monkeypatch), run["run_id"])
    assert shop.vibe("prove", run["run_id"])["bucket"] == "f"
    shop.vibe("redact", run["run_id"])
    assert shop.sh(f"git rev-parse vibe/runs/{run['run_id']}") == shop.inspect(run)["result"]
    assert not is_on_a_ref(shop) and shop.vibe("verify")["ok"]
