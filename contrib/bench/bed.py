"""What the benchmarks share: repositories that are made once and kept, and a stopwatch for whole processes."""

import argparse
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support import GOOD, Clone, search_path  # noqa: E402

SMALL = 100
# One agent for every stage of a lifecycle: only the stage that may write does.
AGENT = f'case "${{VIBE_STAGE:-implement}}" in implement) {GOOD};; *) claim completed "dou_index: 0";; esac'


class Cost(NamedTuple):
    seconds: float
    cpu: float
    memory: int  # the peak of its largest process, in bytes


def measure(clone: Clone, *command: object, exits: Sequence[int] = (0,)) -> Cost:
    """Of one process and the children that it waits for."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)),
            cwd=clone.path,
            env=clone.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        assert child.returncode in exits, f"{command} exited {child.returncode}: {errors.read().decode()}"
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def vibe(clone: Clone, *args: object, exits: Sequence[int] = (0,)) -> Cost:
    return measure(clone, "git", "vibe", *args, exits=exits)


def python(clone: Clone, code: str) -> Cost:
    return measure(clone, sys.executable, "-c", code)


class Bed:
    def __init__(self, options: argparse.Namespace) -> None:
        self.folder, self.runs, self._cpu = options.dir.resolve(), options.runs, options.cpu
        self.folder.mkdir(parents=True, exist_ok=True)

    @staticmethod
    def parser(description: str | None) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("dir", type=Path, help="where the repositories are made, and found the next time")
        parser.add_argument("--runs", type=int, default=100_000, help="in the large ledger (default: 100000)")
        parser.add_argument("--cpu", action="store_true", help="compare CPU time, for a machine that is busy")
        return parser

    def time(self, cost: Cost) -> float:
        return cost.cpu if self._cpu else cost.seconds

    def race(self, rounds: int, jobs: Mapping[str, Callable[[], Cost]]) -> dict[str, float]:
        """The median of each job. They take turns, so that drift hits all alike, and the first round only warms."""
        costs = [[self.time(job()) for job in jobs.values()] for _ in range(rounds + 1)]
        return dict(zip(jobs, map(statistics.median, zip(*costs[1:], strict=True)), strict=True))

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def kept(self, name: str, make: Callable[[Path], Clone]) -> Clone:
        record = self.folder / name / "clone.pickle"
        if not record.exists():
            print(f"making {name}", file=sys.stderr)
            record.write_bytes(pickle.dumps(make(self.fresh(name))))
        clone = pickle.loads(record.read_bytes())
        clone.env["PATH"] = search_path()
        return clone

    def ledger(self, runs: int, *, git3: bool = False, **more: int) -> Clone:
        """With a remote, and one lifecycle. `git3` gives it SHA-256 and a reftable. `more` are options of `fill.py`."""
        options = [f"--{name}={value}" for name, value in {"runs": runs, **more}.items()]

        def make(folder: Path) -> Clone:
            clone = Clone.with_project(folder, git3=git3)
            clone.add_agent("steady", AGENT)
            fill = [sys.executable, HERE / "fill.py", ".", *options]
            subprocess.run(fill, cwd=clone.path, env=clone.env, check=True)
            clone.vibe("ship", "start", "-p", "Add the tax.", "--agent", "steady", "--await")
            clone.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q origin")
            _copy_record(clone, "../origin.git")
            vibe(clone, "sync")
            return clone

        name = "".join(options).replace("=", "-").replace("--", "-")[1:]
        return self.kept(f"{name}-git3" if git3 else name, make)

    def teammate(self, runs: int) -> Clone:
        """Another clone of that ledger's remote."""
        first = self.ledger(runs)

        def make(folder: Path) -> Clone:
            clone = Clone(folder)
            clone.sh(f"git clone -q {first.path.parent / 'origin.git'} .")
            vibe(clone, "sync")
            return clone

        return self.kept(f"teammate-{runs}", make)


def _copy_record(clone: Clone, gitdir: str) -> None:
    """A local clone has the objects already, so this spares a push of them all."""
    for ref in ("refs/vibe/ledger", "refs/notes/vibe"):
        clone.sh(f"git --git-dir {gitdir} update-ref {ref} $(git rev-parse {ref})")


def run_ids(clone: Clone, number: int) -> list[str]:
    return [run["run_id"] for run in clone.vibe("settlements", "list", "--limit", number)["runs"]]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
