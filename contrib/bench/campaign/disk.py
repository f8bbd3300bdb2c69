"""Trouble with the disk, the index, git's objects and the clock."""

import os
import random
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from bed import Clone
from support import CHECK, GIT3, GOOD, LEDGER, VOCABULARY, eventually

from campaign.checks import attempt, confined, require_intact

_WORKER = ("-p", "Add the tax.", "--", "sh", "-c", VOCABULARY + GOOD)
_PRIVATE = ("unshare", "--map-root-user", "--mount")


def can_mount() -> bool:
    with suppress(FileNotFoundError):
        return not subprocess.run([*_PRIVATE, "true"], capture_output=True).returncode
    return False


def _on_small_disk(folder: Path, trial: str, *args: int) -> str:
    """Runs a trial on a file system of 16 MB that only its own processes can see. Linux only."""
    folder.mkdir(parents=True, exist_ok=True)
    code = f"import sys; from campaign import disk; print(disk._{trial}(disk.Path(sys.argv[1]), *{args}))"
    script = 'mount -t tmpfs -o size=16m vibe "$1" && exec "$2" -c "$3" "$1"'
    command = [*_PRIVATE, "sh", "-c", script, "sh", folder, sys.executable, code]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def full_disk(folder: Path, step: int = 4096) -> str:
    return _on_small_disk(folder, "full_disk", step)


def _fill_up(folder: Path, leaving: int) -> None:
    disk = os.statvfs(folder)
    with (folder / "ballast").open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, disk.f_bavail * disk.f_frsize - leaving)


def _full_disk(folder: Path, step: int) -> str:
    """The disk has a little more room each time, so that every write of a command gets its turn to fail."""
    clone = confined(Clone.with_project(folder / "first"))
    first, acknowledged, tries = clone.run(GOOD)["run_id"], [], 0
    for command in ("review", "run"):
        for room in range(0, 4 << 20, step):
            _fill_up(folder, leaving=room)
            note = f"with {room} bytes."
            answer = attempt(clone, command, *((first, "--note", note) if command == "review" else _WORKER))
            listed = attempt(clone, "settlements inspect", first)
            assert listed is None or listed["bucket"] == "f"
            (folder / "ballast").unlink()
            tries += 1
            clone.vibe("gc", "--undelivered")
            if answer:
                assert answer["bucket"] != "x" or answer["reason"] == "launch_failed", answer
                assert answer["reason"] != "claim_contradicts_proof", f"the worker is blamed for the disk: {answer}"
                acknowledged.append(note if command == "review" else answer["run_id"])
                if answer["bucket"] == "f":
                    break
        else:
            raise AssertionError(f"{command} never succeeded")
    require_intact(clone, acknowledged)
    return f"{tries} commands, with less room than they need: a clear error or a sound record each time"


def read_only(folder: Path) -> str:
    return _on_small_disk(folder, "read_only")


def _read_only(folder: Path) -> str:
    clone = confined(Clone.with_project(folder / "first"))
    run = clone.run(GOOD)["run_id"]
    clone.sh("cp .git/vibe/index-* ~")
    clone.run("exit 1")
    expected, tip = clone.vibe("settlements", "list"), clone.tip()
    for index in (
        ":",
        "cp ~/index-* .git/vibe",
        "for f in .git/vibe/index-*; do echo rubbish >$f; done",
        "rm -r .git/vibe",
    ):
        clone.sh(f"{index}; mount --bind .git .git; mount -o remount,bind,ro .git")
        assert clone.vibe("settlements", "list") == expected
        assert clone.vibe("verify")["ok"]
        assert attempt(clone, "review", run, "--note", "No.") is attempt(clone, "run", *_WORKER) is None
        clone.sh("umount .git")
    assert clone.tip() == tip
    return "the same answers with a fresh, stale, damaged or absent index; writes are refused"


def damaged_index(folder: Path, number: int = 60, seed: int = 1) -> str:
    clone, chance = confined(Clone.with_project(folder)), random.Random(seed)
    run = clone.run(GOOD)["run_id"]
    clone.run("exit 1")
    (index,) = clone.path.glob(".git/vibe/index-*")

    def overwrite(filler: bytes) -> None:
        with index.open("r+b") as file:
            file.seek(chance.randrange(0, index.stat().st_size, 4096))
            file.write(filler)

    harms = (
        index.unlink,
        lambda: os.truncate(index, chance.randrange(index.stat().st_size)),
        lambda: index.write_bytes(chance.randbytes(50_000)),
        lambda: overwrite(chance.randbytes(4096)),
        lambda: overwrite(bytes(4096)),
    )
    notes = [f"after harm {turn}." for turn in range(number)]
    for turn, note in enumerate(notes):
        expected = clone.vibe("settlements", "list")
        harms[turn % len(harms)]()
        if chance.random() < 0.5:
            assert clone.vibe("settlements", "list") == expected
        assert clone.vibe("review", run, "--note", note)["bucket"] == "f"
    require_intact(clone, notes)
    return f"deleted, cut short or overwritten {number} times: the right answer each time"


def empty_objects(folder: Path, every: int = 1) -> str:
    """What a power cut leaves of a file that was never synced."""
    clone = confined(Clone.with_project(folder))
    run = clone.run(GOOD)["run_id"]
    ids = clone.sh(f"git rev-list --objects --no-object-names {LEDGER} notes/vibe").split()[::every]
    ref = [] if GIT3 else [LEDGER]  # a reftable has no file for it
    files = [clone.path / ".git" / name for name in (*(f"objects/{id_[:2]}/{id_[2:]}" for id_ in ids), *ref)]
    notes = []
    for file in files:
        content = file.read_bytes()
        file.unlink()
        file.touch()
        clone.sh("rm -f .git/vibe/index-*")
        listed = attempt(clone, "settlements inspect", run)
        assert listed is None or listed["bucket"] == "f"
        attempt(clone, "verify")
        if attempt(clone, "review", run, "--note", note := f"without {file.name}."):
            notes.append(note)
        if not file.stat().st_size:
            file.write_bytes(content)
    require_intact(clone, notes)
    return f"{len(ids)} objects{' and the ref' if ref else ''}, emptied in turn: a clear error or the right answer"


def clock_set_back(folder: Path) -> str:
    clone = confined(Clone.with_project(folder))
    runs = [clone.run(GOOD)["run_id"]]
    for days in (1, 4000):
        shifted = f"import time; now = time.time; time.time = lambda: now() - {days} * 86400"
        program = (sys.executable, "-c", f"{shifted}; from vibegit.cli.main import main; main()")
        for args in (("run", *_WORKER), ("review", runs[0], "--note", "Earlier."), ("gc",), ("verify",)):
            done = clone.exec(*program, *args)
            assert done.returncode == 0, done.stderr
        runs.append(clone.vibe("settlements", "list", "--limit", 1)["runs"][0]["run_id"])
    assert runs == sorted(set(runs), reverse=True), "the newest run is the last one recorded, whatever its date"
    assert clone.tally() == (3, 0, 0)
    require_intact(clone)
    return "by a day and by eleven years: runs settle, and keep their order"


def git_gc(folder: Path, runs: int = 20) -> str:
    """Pruning at once is safe only while nothing writes, as git says itself. So that happens in the waits."""
    clone = Clone.with_project(folder)
    pause = "echo >~/waiting; while test -f ~/waiting; do sleep 0.05; done"
    clone.sh("git checkout -q --detach; git commit -q --allow-empty -m 'On no branch'")
    worker = f"{VOCABULARY}{GOOD}; git add -A; git commit -q -m Work; {pause}"
    with clone.spawn("run", "-p", "Add the tax.", "--verify", f"{pause}; {CHECK}", "--", "sh", "-c", worker) as run:
        while eventually(lambda: run.poll() is not None or (clone.home / "waiting").exists()) and run.poll() is None:
            clone.sh("git checkout -q main; git reflog expire --expire=now --all; git gc -q --prune=now; rm ~/waiting")
    assert run.returncode == 0
    confined(clone)
    done = threading.Event()

    def collect() -> None:
        while not done.is_set():
            clone.exec("git", "gc", "-q")

    collector = threading.Thread(target=collect)
    collector.start()
    try:
        buckets = [clone.run(GOOD)["bucket"] for _ in range(runs)]
    finally:
        done.set()
        collector.join()
    assert buckets == ["f"] * runs
    require_intact(clone)
    return f"`--prune=now` under the worker and each cell, and without pause under {runs} runs: all are `f`"
