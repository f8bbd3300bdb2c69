"""Races and queues: many tasks at once, none of which a kill may lose."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from support import GOOD, eventually
from terminal import on_terminal

WAITING = f"echo $$ >~/worker; until test -e ~/go; do sleep 0.05; done; {GOOD}"


def queue(shop, script, tasks):
    """The arguments of a `run` of that many tasks."""
    shop.add_agent("crew", script)
    shop.write({shop.home / f"tasks/{number:02}.md": f"Task {number}\n" for number in range(tasks)})
    return "run", "--agent", "crew", "-f", str(shop.home / "tasks")


def test_a_race_is_ranked_and_its_winner_takes_the_others_off_the_page(shop):
    scripts = {"crasher": "exit 1", "bluffer": "claim completed", "wordy": f"seq 9 >NOTES.md; {GOOD}", "terse": GOOD}
    for name, script in scripts.items():
        shop.add_agent(name, script)
    race = shop.vibe("run", "-p", "Tax", *(word for name in scripts for word in ("--agent", name)))
    assert [run["agent"] for run in race["runs"]] == ["terse", "wordy", "bluffer", "crasher"]
    shop.vibe("land", race["best"])
    assert shop.vibe("status")["counts"] == {"running": 0, "needs_you": 0, "ready": 0, "to_seal": 1}
    assert shop.refusal("land", race["runs"][1]["run_id"])["code"] == "superseded"


def test_only_run_takes_several_agents(shop):
    assert (
        "only one" in shop.vibe("ship", "start", "-p", "x", "--agent", "a", "--agent", "b", exits=2)["error"]["message"]
    )


def test_a_queue_keeps_to_its_width_and_exits_as_its_worst(shop):
    script = f'mkdir ~/busy || exit 9; sleep 0.2; rmdir ~/busy; grep -q "Task 1" "$VIBE_BRIEF" && exit 1; {GOOD}'
    runs = shop.vibe(*queue(shop, script, 3), "--jobs", 1, exits=1)["runs"]
    assert [(run["title"], run["exit_code"]) for run in runs] == [("Task 0", 0), ("Task 1", 1), ("Task 2", 0)]


def test_a_queue_shows_a_table_and_outlives_ctrl_c(shop):
    with on_terminal(shop, "git-vibe", *queue(shop, WAITING, 2), "--jobs", "1") as screen:
        screen.read("1 running, 1 queued")
        screen.type("\x03")
        assert "git vibe await --all" in screen.read()
    assert [view["execution"] for view in shop.vibe("status")["running"]] == ["running", "queued"]
    (shop.home / "go").touch()
    assert [run["bucket"] for run in shop.vibe("await", "--all")["runs"]] == ["f", "f"]
    assert shop.vibe("await", "--all")["runs"] == []


def test_a_stopped_queue_loses_no_task(shop):
    shop.vibe(*queue(shop, WAITING, 2), "--jobs", 1, "--detach")
    shop.pid("worker")
    stopped = {run["title"]: run for run in shop.vibe("stop", "--all", exits=3)["runs"]}
    assert [run["execution"] for run in stopped.values()] == ["interrupted"] * 2
    (shop.home / "go").touch()
    assert shop.vibe("retry", stopped["Task 1"]["run_id"])["title"] == "Task 1"


def test_an_empty_task_queues_nothing(shop):
    arguments = queue(shop, GOOD, 2)
    (shop.home / "tasks/01.md").write_text("\n")
    assert "01.md is empty" in shop.refusal(*arguments)["message"]
    assert shop.vibe("status")["running"] == []


@pytest.mark.slow
def test_each_task_settles_once_whatever_is_killed(shop):
    tasks, chance = int(os.environ.get("VIBE_TEST_TASKS", "10")), random.Random(14)
    watcher = shop.spawn(*queue(shop, "echo $VIBE_RUN_ID >>~/started; echo Work >NOTES.md; exit 1", tasks))
    eventually((shop.home / "started").exists)
    for _ in range(tasks // 2):
        time.sleep(chance.uniform(0, 0.4))
        with suppress(psutil.Error, IndexError):
            chance.choice(processes_of(shop)).send_signal(signal.SIGKILL)
        if watcher.poll() is not None:
            watcher.communicate()
            watcher = shop.spawn("await", "--all")
    watcher.communicate()
    shop.vibe("await", "--all", exits=(0, 1, 3))
    runs = shop.vibe("settlements", "list")["runs"]
    assert sorted(run["title"] for run in runs) == sorted(f"Task {number}" for number in range(tasks))
    started = Counter((shop.home / "started").read_text().split())
    assert set(started.values()) == {1} and all(run["bucket"] for run in runs)
    assert all(run["result"] for run in runs if run["run_id"] in started)
    assert shop.vibe("verify")["ok"]


def processes_of(shop):
    """Its watchers, dispatchers and supervisors."""
    found = psutil.process_iter(["cwd", "cmdline"])
    here = (each for each in found if each.info["cwd"] == str(shop.path))
    return [each for each in here if {"dispatch", "await", "run"} & set(each.info["cmdline"] or ())]
