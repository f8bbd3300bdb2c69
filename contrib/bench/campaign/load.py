"""Many writers at once, and writers that are killed."""

import itertools
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from bed import Clone
from support import GIT3, GOOD, VOCABULARY

from campaign.checks import confined, require_intact


def writers(folder: Path, number: int = 32, each: int = 5) -> str:
    clone = confined(Clone.with_project(folder))
    shared = clone.run("exit 1")["run_id"]

    def write(writer: int) -> list[str]:
        run = clone.run(GOOD)
        assert run["bucket"] == "f", run
        notes = [f"writer {writer}, note {note}." for note in range(each)]
        for note in notes:
            clone.vibe("review", shared, "--note", note)
        return [f"f {run['run_id']}", *notes]

    with ThreadPoolExecutor(number) as pool:
        acknowledged = list(itertools.chain(*pool.map(write, range(number))))
    require_intact(clone, acknowledged)
    assert clone.tally() == (number, 1, 0)
    return f"{number} writers: all {number} runs and {number * each} reviews landed"


def clones(folder: Path, number: int = 8, rounds: int = 5) -> str:
    first = confined(Clone.with_project(folder / "clone0"))
    remote = first.publish()
    team = [first, *(confined(Clone.of(remote, folder / f"clone{each}")) for each in range(1, number))]
    for clone in team[1:]:
        first.enrol(clone)

    def work(clone: Clone) -> list[str]:
        runs = []
        for _ in range(rounds):
            runs.append(clone.run(GOOD)["run_id"])
            clone.vibe("sync")
        return runs

    with ThreadPoolExecutor(number) as pool:
        runs = list(itertools.chain(*pool.map(work, team)))
    for clone in team:
        clone.vibe("sync")
        require_intact(clone, runs)
        assert clone.tally() == (len(runs), 0, 0)
    assert len({clone.tip() for clone in team}) == 1
    merges = first.sh(f"git rev-list --count --merges {first.tip()}")
    return f"{number} clones: all {len(runs)} runs reached every clone, through {merges} merges"


class _Victims:
    """Each method prepares for one command, and returns its arguments and the text that its success must leave."""

    def __init__(self, folder: Path) -> None:
        self.clone = confined(Clone.with_project(folder / "first"))
        self.other = confined(Clone.of(self.clone.publish(), folder / "second"))
        self.clone.enrol(self.other)
        self.clone.vibe("sync")
        self.other.vibe("sync")
        self.reviewed = self.clone.run("exit 1")["run_id"]
        self.acknowledged: list[str] = []
        self._numbers = itertools.count()

    def _marker(self) -> str:
        return f"marker-{next(self._numbers)}-end"

    def append(self) -> tuple[list[str], str]:
        note = self._marker()
        return ["review", self.reviewed, "--note", note], note

    def run(self) -> tuple[list[str], str]:
        name = self._marker()
        worker = f"{VOCABULARY}echo work >{name}; claim completed"
        return ["run", "-p", "Add a file.", "--verify", f"test -f {name}", "--", "sh", "-c", worker], name

    def land(self) -> tuple[list[str], str]:
        run = self.clone.vibe(*self.run()[0])["run_id"]
        return ["land", "--push", run], f"{run} proven, present on origin/main"

    def seal(self) -> tuple[list[str], str]:
        run = self.clone.vibe(*self.run()[0])
        self.clone.land(run)
        self.clone.sh("git push -q")
        self.clone.vibe("deliver", run["run_id"])
        return ["ship", "seal", run["run_id"]], f"sealed {run['run_id']}"

    def sync(self) -> tuple[list[str], str]:
        """Both sides have news, so it fetches, merges and pushes."""
        theirs = self.other.vibe(*self.run()[0])["run_id"]
        self.other.vibe("sync")
        self.clone.vibe(*(ours := self.run())[0])
        self.acknowledged.append(ours[1])
        return ["sync"], theirs


def _run_to_the_end(clone: Clone, name: str, args: list[str]) -> bool:
    """Runs a command undisturbed. Returns False for a seal that a killed attempt had made already."""
    answer = clone.vibe(*args, exits=(0, 4) if name == "seal" else 0)
    if "error" in answer:
        assert answer["error"]["code"] == "already_sealed", answer
    return "error" not in answer


def kills(folder: Path, number: int = 500, seed: int = 1) -> str:
    """Half of the kills take the command alone, and half its whole process group, git included."""
    victims, chance = _Victims(folder), random.Random(seed)
    clone, took, killed = victims.clone, {}, Counter()

    def complete(name: str, args: list[str]) -> None:
        began = time.monotonic()
        if _run_to_the_end(clone, name, args):
            took.setdefault(name, time.monotonic() - began)

    for name in ("append", "run", "land", "seal", "sync"):
        complete(name, getattr(victims, name)()[0])
    while killed.total() < number:
        name = min(took, key=lambda each: killed[each])
        args, text = getattr(victims, name)()
        with clone.spawn(*args) as victim:
            time.sleep(chance.uniform(0.3, 1) * took[name])  # before that, Python is only starting
            with suppress(ProcessLookupError, PermissionError):
                chance.choice((os.kill, os.killpg))(victim.pid, signal.SIGKILL)
        assert victim.returncode in (0, -signal.SIGKILL), f"{args} exited {victim.returncode}"
        if victim.returncode:
            killed[name] += 1
            took[name] *= 1.03  # so the moments follow the machine's load, and reach the command's very end
            if name in ("append", "run"):
                args, text = getattr(victims, name)()
            complete(name, args)
        else:
            took[name] *= 0.85
        victims.acknowledged.append(text)
        if name == "seal":
            assert clone.vibe("verify")["ok"]
    assert clone.vibe("settlements")["running"] == 0
    for command in ("gc", "sync"):
        clone.vibe(command)
    victims.other.vibe("sync")
    for each in (clone, victims.other):
        require_intact(each, victims.acknowledged)
    return f"{killed.total()} kills, {killed['seal']} in each command: none of {len(victims.acknowledged)} writes lost"


def stale_locks(folder: Path) -> str:
    """A kill that falls while git holds a ref's lock is too rare to be left to chance."""
    victims = _Victims(folder)
    clone, remote = victims.clone, folder / "first/origin.git"
    args, theirs = victims.sync()
    newest = [each.vibe("settlements", "list", "--limit", 1)["runs"][0]["run_id"] for each in (clone, victims.other)]
    tracking = [f"vibe/remotes/origin/{name}" for name in ("ledger", "incoming", "notes")]
    refs = {
        clone.path / ".git": ["vibe/ledger", "vibe/seen", "notes/vibe", f"vibe/runs/{newest[1]}", *tracking],
        remote: ["vibe/ledger", "notes/vibe", f"vibe/runs/{newest[0]}"],
    }
    locks = [gitdir / f"refs/{ref}.lock" for gitdir, names in refs.items() for ref in names]
    if GIT3:
        locks = [gitdir / "reftable/tables.list.lock" for gitdir in refs]
    for lock in locks:
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.touch()
    clone.vibe(*args)
    victims.other.vibe("sync")
    for each in (clone, victims.other):
        require_intact(each, [theirs, *victims.acknowledged])
        each.sh(f"git rev-parse --verify vibe/runs/{newest[0]}; git rev-parse --verify vibe/runs/{newest[1]}")
    return f"{len(locks)} locks left on both sides: `sync` cleared them"
