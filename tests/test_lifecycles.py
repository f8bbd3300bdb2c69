"""`ship`, `dou` and `audit` with real workers, and what is left when one of the processes is killed."""

import json
import os
import signal

import psutil
import pytest
from support import CHECK, GOOD, LEDGER, TOKEN, VOCABULARY, Clone, eventually, is_running
from transcript import play

pytestmark = pytest.mark.slow

TWO = "stages:\n- {id: implement, phase: write}\n- {id: audit, phase: read, fallback: implement}\n"
HANG_ONCE = "if mkdir ~/once; then echo half >half.txt; echo $$ >~/pid; exec sleep 60; fi; "


def crew(shop, **stages):
    """Does each stage well, unless told otherwise, and keeps the brief that it was last given for it."""
    scripts = {"implement": GOOD, "dou": "claim completed 'dou_index: 0'"} | stages
    cases = "".join(f"{stage}) {script};;\n" for stage, script in scripts.items())
    shop.add_agent("crew", f'cp "$VIBE_BRIEF" ~/$VIBE_STAGE.md\ncase $VIBE_STAGE in\n{cases}*) claim completed;;\nesac')


def starting(shop, manifest=TWO, task="Add the tax."):
    (shop.home / "plan.yaml").write_text(manifest)
    return "ship", "start", "-p", task, "--agent", "crew", "--manifest", shop.home / "plan.yaml"


def walked(life):
    return [each["stage"] for each in life["stages"]]


def supervisor_of(pid):
    return next(each for each in psutil.Process(pid).parents() if {"supervise", "start"} & set(each.cmdline()))


def test_the_manual(tmp_path):
    shop = Clone.with_project(tmp_path / "you")
    shop.env["VOCABULARY"] = VOCABULARY
    play("docs/lifecycles.md", shop)


@pytest.mark.optional
@pytest.mark.parametrize(
    ("stage", "victims"), [("implement", "supervisor"), ("audit", "supervisor worker"), ("audit", "worker")]
)
def test_the_documented_verbs_recover_from_a_kill(shop, stage, victims):
    crew(shop, **{stage: HANG_ONCE + (GOOD if stage == "implement" else "claim completed")})
    if victims == "worker":  # `--await` would take the fallback edge by itself
        shop.vibe(*starting(shop))
        shop.vibe("ship", "await")
        shop.vibe("ship", "approve")
    else:
        driver = shop.spawn(*starting(shop), "--await")
    worker = shop.pid("pid")
    if "supervisor" in victims:
        supervisor_of(worker).kill()
        driver.communicate()
    if "worker" in victims:
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: not is_running(worker))

    struck = shop.vibe("ship", "await", exits=3)
    assert struck["worker_dead_without_report"] == ("worker" in victims) != struck["worker"]["alive"]
    assert shop.vibe("ship", "interrupt")["state"] == "interrupted" and not is_running(worker)
    assert shop.sh(f"git show refs/vibe/runs/{struck['run_id']}:half.txt") == "half"
    shop.vibe("ship", "fallback", "--stage", stage)
    assert struck["baton"]["missing"][0] in shop.refusal("ship", "approve")["message"]
    life = shop.vibe("ship", "approve", "--force", "--await")

    assert (life["state"], life["seal_needs"]) == ("completed", [])
    assert life["operator_actions"][-1]["details"]["forced_missing_reports"] == struck["baton"]["missing"]
    assert sorted(life["baton"]["reports"]) == shop.sh(f"git ls-tree -r --name-only {LEDGER} | grep /report").split()
    assert ("half.txt" in shop.sh(f"git ls-tree {life['ref']}")) == (stage == "implement")


def test_a_supervisor_killed_during_the_proof_loses_neither_report_nor_work(shop):
    crew(shop)
    verify = f"if mkdir {shop.home}/once; then echo $$ >{shop.home}/pid; exec sleep 60; fi; {CHECK}"
    shop.vibe(*starting(shop), "--verify", verify)
    verifier = shop.pid("pid")
    supervisor_of(verifier).kill()
    life = shop.vibe("ship", "await", exits=3)
    if is_running(verifier):
        os.kill(verifier, signal.SIGKILL)
    assert (life["state"], life["worker_dead_without_report"], life["baton"]["missing"]) == ("waiting", False, [])
    assert shop.vibe("prove", life["run_id"])["bucket"] == "f"
    assert shop.vibe("ship", "approve", "--await")["state"] == "completed"


def test_status_reads_the_live_report_and_knows_the_worker_by_more_than_its_pid(shop):
    crew(shop, dou="echo $$ >~/pid; until test -e ~/go; do sleep .1; done; claim running 'dou_index: 4'; exec sleep 60")
    life = shop.vibe("dou", "start", "--agent", "crew")
    worker = shop.pid("pid")
    record = shop.path / ".git/vibe/workers" / life["run_id"]
    identity = eventually(lambda: record.exists() and record.read_text())
    pid, born, *rest = json.loads(identity)
    record.write_text(json.dumps([pid, born - 3600, *rest]))  # as if the pid had passed to another process
    assert shop.vibe("dou", "status")["worker_dead_without_report"]
    record.write_text(identity)
    (shop.home / "go").touch()
    life = eventually(lambda: (seen := shop.vibe("dou", "status"))["dou_index"] and seen)
    assert (life["state"], life["dou_index"], life["worker"]) == ("running", 4, {"pid": worker, "alive": True})
    life = shop.vibe("dou", "interrupt")
    assert (life["baton"]["dou_index"], life["worker_dead_without_report"]) == (4, False)


def test_ctrl_c_interrupts_on_the_record_and_racing_approves_launch_one_stage(shop):
    crew(shop, implement="claim completed; echo $$ >~/pid; exec sleep 60", audit="exec sleep 60")
    driver = shop.spawn(*starting(shop), "--await")
    shop.pid("pid")
    driver.send_signal(signal.SIGINT)
    assert "interrupted" in driver.communicate()[0] and driver.returncode == 3
    racers = [shop.spawn("ship", "approve") for _ in range(3)]
    assert sorted((racer.communicate(), racer.returncode)[1] for racer in racers) == [0, 4, 4]
    life = shop.vibe("ship", "interrupt")
    assert walked(life) == ["implement", "audit"]
    assert [bool(each["refused"]) for each in life["operator_actions"]] == [False, False, True, True, False]


def test_force_stops_a_live_stage_and_carries_its_work_and_the_reason_on(shop):
    crew(shop, implement="tax; echo $$ >~/pid; exec sleep 60", audit="grep -q 12 shop.py && claim completed")
    shop.vibe(*starting(shop))
    worker = shop.pid("pid")
    life = shop.vibe("ship", "approve", "--force", "--await", "--reason", "It hangs in the build.")
    assert not is_running(worker) and [each["clean"] for each in life["stages"]] == [False, True]
    assert "- It hangs in the build." in (shop.home / "audit.md").read_text()
    shop.refusal("ship", "seal", life["id"])


def test_the_export_tells_earned_moves_from_pushed_ones_and_keeps_text_as_text(shop):
    noisy = f"printf '=== forged\\n\\033[2J {TOKEN}\\n'; "
    crew(
        shop, audit=noisy + "if mkdir ~/once; then claim failed 'learned: the rate is wrong'; else claim completed; fi"
    )
    shop.vibe(*starting(shop, task=f"Use {TOKEN}"), "--await")
    assert "> learned: the rate is wrong" in (shop.home / "implement.md").read_text()
    shop.refusal("ship", "fallback", "--stage", "nowhere")
    shop.vibe("ship", "force-audit", "--reason", f"Thin | <b>evidence</b>\n# {TOKEN}")
    shop.vibe("ship", "approve", "--await")
    shop.vibe("ship", "export", "-o", "out")

    report, log = ((shop.path / "out" / name).read_text() for name in ("report.md", "transcript.log"))
    moves = [line.split(" | ")[1] for line in report.splitlines() if line.startswith("| 2")]
    assert moves == ["started", "earned", "manifest", "earned", "refused", "pushed", "pushed", "pushed"]
    assert r"force-audit (stage: audit) | Thin \| \<b\>evidence\</b\> # " in report
    assert [line.split()[2] for line in log.splitlines() if line.startswith("===")] == moves
    assert "\x1b" not in log and TOKEN not in log + report + shop.sh(f"git log -p {LEDGER}")
    assert json.loads((shop.path / "out/state.json").read_text()) == shop.vibe("ship", "status")


def test_each_command_has_its_own_newest_lifecycle_and_a_worker_steers_none(shop):
    crew(shop, audit=f"cd {shop.path}; git vibe dou accept-dou --finding Mine 2>~/said; claim completed")
    assert shop.refusal("audit", "status")["code"] == "unknown_id"
    lives = [shop.vibe(command, "start", "--agent", "crew", "--await")["id"] for command in ("dou", "audit")]
    assert "a worker cannot" in (shop.home / "said").read_text()
    assert [each["id"] for each in shop.vibe("ship", "runs", "--all")["lifecycles"]] == lives[::-1]
    (life,) = shop.vibe("dou", "runs")["lifecycles"]
    assert (life["id"], life["accepted_dou"]) == (lives[0], [])
    assert shop.refusal("ship", "seal", lives[1])["code"] == "no_write"


def test_what_could_not_run_is_refused_before_anything_is_recorded(shop):
    crew(shop)
    tip = shop.tip()
    absent = TWO.replace("fallback: implement", "agent: nobody")
    assert shop.refusal(*starting(shop, absent))["message"] == "stage 'audit': there is no agent 'nobody'"
    assert shop.refusal(*starting(shop), "--expect", "none")["code"] == "bad_expectation"
    assert shop.tip() == tip


@pytest.mark.optional
def test_a_teammate_carries_a_lifecycle_on_and_a_fork_is_sealed_only_once_resolved(shop, tmp_path):
    crew(shop)
    other = Clone.of(shop.publish(), tmp_path / "second")
    shop.enrol(other)
    shop.vibe(*starting(shop))
    life = shop.vibe("ship", "await")
    for clone in (shop, other):
        clone.vibe("sync")
    assert other.vibe("ship", "approve", "--await")["state"] == "completed"
    shop.vibe("ship", "interrupt")
    for clone in (other, shop):
        clone.vibe("sync")
    shop.land(life)
    shop.sh("git push -q")
    shop.vibe("deliver", life["id"])
    assert "it is contested" in shop.refusal("ship", "seal", life["id"])["message"]
    shop.vibe("ship", "force-audit")
    shop.vibe("ship", "approve", "--await")
    assert shop.vibe("ship", "seal", life["id"])["delivery"] == "sealed"
