"""Prints the performance table: whole processes, as ratios to baselines that are timed in the same run.

    python contrib/bench/speed.py DIR

The first call fills the ledgers in DIR, which takes some minutes and 5 GB. It exits 1 if a target is missed. The
part `git3`, which compares SHA-256 and reftable with the classic formats, needs git 2.45 or later.
"""

import itertools
import platform
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from bed import SMALL, Bed, Clone, Cost, measure, print_heading, print_row, python, run_ids, vibe
from support import GOOD, LEDGER, VOCABULARY

NOTES = "refs/notes/vibe"
TASKS = 50
FILES = 50_000
COMMITS = 1000
QUERIES = ("status", "settlements summary", "settlements inspect RUN", "settlements list --limit 50", "ship status")
REAL_RUNS = 300
RESULTS = 5000
_TIMES = "\N{MULTIPLICATION SIGN}"
_INDEX_BYTES = 32  # what a pack's index and reverse index hold for each object


class Row(NamedTuple):
    what: str
    figure: float
    unit: str
    target: float | None = None
    basis: str = ""
    higher_is_better: bool = False

    @property
    def met(self) -> bool:
        return self.target is None or (self.figure >= self.target) == self.higher_is_better


def _ratio(what: str, ours: float, baseline: float, target: float | None) -> Row:
    return Row(what, ours / baseline, _TIMES, target, f"{ours * 1000:,.1f} ms / {baseline * 1000:,.1f} ms")


def _query(clone: Clone, command: str) -> Callable[[], Cost]:
    return partial(vibe, clone, *command.replace("RUN", run_ids(clone, 90)[-1]).split())


def queries(bed: Bed) -> Iterator[Row]:
    small, large, planned = bed.ledger(SMALL), bed.ledger(bed.runs), bed.ledger(SMALL, commitments=1000)
    start_up = partial(python, small, "import click")
    for command in QUERIES:
        took = bed.race(40, {"small": _query(small, command), "large": _query(large, command), "start-up": start_up})
        yield _ratio(f"`{command}` / `import click`", took["large"], took["start-up"], 2)
        yield _ratio(f"`{command}` / at {SMALL} runs", took["large"], took["small"], 1.2)
    took = bed.race(40, {"next": partial(vibe, planned, "commitments", "next"), "start-up": start_up})
    yield _ratio("`commitments next`, 1,000 open / `import click`", *took.values(), 2.5)


def log(bed: Bed) -> Iterator[Row]:
    large, commits = bed.ledger(bed.runs), "main..history"
    if large.exec("git", "rev-parse", "--verify", "history").returncode:
        large.sh("git fast-import --quiet", stdin="".join(_history()))
    jobs = {"ours": partial(vibe, large, "log", commits), "git": partial(measure, large, "git", "log", "-p", commits)}
    yield _ratio(f"`log` over {COMMITS:,} commits / `git log -p`", *bed.race(10, jobs).values(), 2)


def _history() -> Iterator[str]:
    """A branch, for `git fast-import`, whose commits each rewrite ten lines in three of 100 files of 300 lines."""
    chance = random.Random(1)

    def line() -> str:
        return f"    total_{chance.randrange(10**4)} = price(item_{chance.randrange(10**4)}) * {chance.random()}\n"

    files = {f"src/module_{number}.py": [line() for _ in range(300)] for number in range(100)}
    for number in range(COMMITS):
        yield f"commit refs/heads/history\ncommitter A <a@example.test> {1_800_000_000 + number} +0000\n"
        yield f"data <<END\nChange {number}\nEND\n" + ("" if number else "from main\n")
        for name in chance.sample(list(files), 3) if number else files:
            start = chance.randrange(290)
            files[name][start : start + 10] = [line() for _ in range(10)]
            yield f"M 100644 inline {name}\ndata <<END\n{''.join(files[name])}END\n"


def git3(bed: Bed) -> Iterator[Row]:
    """A ledger with SHA-256 and a reftable, against one as long without."""
    if b"--ref-format" not in subprocess.run(["git", "init", "-h"], capture_output=True).stdout:
        print("git3 is left out, since this git has no reftable", file=sys.stderr)
        return
    clones = {"new": bed.ledger(bed.runs, git3=True), "classic": bed.ledger(bed.runs)}
    for command in (*QUERIES, "review RUN --note Seen."):
        took = bed.race(20, {name: _query(clone, command) for name, clone in clones.items()})
        yield _ratio(f"`{command}` with SHA-256 and reftable / without", *took.values(), 1.5)
    new, classic = (bed.time(vibe(clone, "verify")) for clone in clones.values())
    yield _ratio("`verify` with SHA-256 and reftable / without", new, classic, 1.5)


def replays(bed: Bed) -> Iterator[Row]:
    large, sample = bed.ledger(bed.runs), 1000
    commits = int(large.sh(f"git rev-list --count {LEDGER}"))
    large.sh("git vibe trust list --allowed-signers >~/signers")
    log = ("git", "-c", f"gpg.ssh.allowedSignersFile={large.home}/signers", "log", "--format=%G?")
    assert large.exec(*log, "-1", LEDGER).stdout == "G\n"
    by_git = bed.time(measure(large, *log, f"-{sample}", LEDGER)) / min(sample, commits)
    for what, command in (("`verify`", "verify"), ("the first query with no index", "settlements")):
        if command != "verify":
            large.sh("rm .git/vibe/index-*")
        cost, memory = _with_peak_memory(partial(vibe, large, command))
        ours = bed.time(cost) / commits
        basis = f"{by_git * 1e6:,.0f} µs / {ours * 1e6:,.0f} µs a commit"
        yield Row(
            f"`git log --format=%G?` / {what}",
            by_git / ours,
            _TIMES,
            120 if command == "verify" else 60,
            basis,
            higher_is_better=True,
        )
        yield Row(f"memory of {what}", memory / 1e6, " MB", 500, f"{commits:,} commits in {cost.seconds:.1f} s")


def _with_peak_memory(job: Callable[[], Cost]) -> tuple[Cost, int]:
    """The largest sum of resident memory over the processes that the job starts."""
    done, sums = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                sums.append(sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))

    threading.Thread(target=watch, daemon=True).start()
    try:
        return job(), max(sums)
    finally:
        done.set()


def appends(bed: Bed) -> Iterator[Row]:
    small, large, full = bed.ledger(SMALL), bed.ledger(bed.runs), bed.ledger(RESULTS, results=RESULTS)
    ids = {clone: itertools.cycle(run_ids(clone, SMALL)) for clone in (small, large, full)}

    def review(clone: Clone) -> Cost:
        return vibe(clone, "review", next(ids[clone]), "--note", "Looked at.")

    def send(clone: Clone) -> Cost:
        for _ in range(10):
            review(clone)
        return vibe(clone, "sync")

    took = bed.race(20, {"large": partial(review, large), "small": partial(review, small)})
    yield _ratio(f"`review` / at {SMALL} runs", *took.values(), 1.3)
    jobs = {
        "send small": partial(send, small),
        "receive small": partial(vibe, bed.teammate(SMALL), "sync"),
        "send large": partial(send, large),
        "receive large": partial(vibe, bed.teammate(bed.runs), "sync"),
        "send full": partial(send, full),
    }
    took = bed.race(7, jobs)
    for verb in ("send", "receive"):
        ours, baseline = took[f"{verb} large"], took[f"{verb} small"]
        yield _ratio(f"`sync`, to {verb} ten events / at {SMALL} runs", ours, baseline, None)
    what = f"`sync` with {RESULTS:,} result refs kept / at {SMALL} runs"
    yield _ratio(what, took["send full"], took["send small"], None)


def _trivial_run(clone: Clone, *options: str) -> Cost:
    return vibe(clone, "run", "-p", "Add the tax.", *options, "--", "sh", "-c", VOCABULARY + GOOD)


def runs(bed: Bed) -> Iterator[Row]:
    small = Clone.with_project(bed.fresh("runs"))
    start_up = partial(python, small, "import pygit2, pydantic, click")
    took = bed.race(20, {"run": partial(_trivial_run, small), "start-up": start_up})
    yield _ratio("`run` / `import pygit2, pydantic, click`", *took.values(), None)

    def make(folder: Path) -> Clone:
        files = {f"src/m{number // 100}/f{number}.txt": f"file {number}\n" * 40 for number in range(FILES)}
        clone = Clone.with_project(folder)
        clone.sh("git config gc.autoDetach false")
        clone.commit(files)
        return clone

    def settled(job: Callable[[], Cost]) -> Cost:
        """Large checkouts are deleted in the background, which must not slow the next job."""
        cost = job()
        while wide.exec("sh", "-c", 'find "$TMPDIR" ~/.local/state -name src -prune').stdout:
            time.sleep(0.5)
        wide.sh("rm -rf ../copy; sync")
        return cost

    wide = bed.kept(f"files-{FILES}", make)
    checkout = partial(measure, wide, "git", "clone", "-q", "--shared", ".", "../copy")
    run = partial(settled, partial(_trivial_run, wide))
    took = bed.race(3, {"run": run, "checkout": partial(settled, checkout)})
    yield _ratio(f"`run` on {FILES:,} files / its 2 checkouts", took["run"], 2 * took["checkout"], None)


def queue(bed: Bed) -> Iterator[Row]:
    """Workers that do nothing, so that all the time is supervision."""
    clone = Clone.with_project(bed.fresh("queue"))
    clone.add_agent("idle", "claim completed")
    clone.write({clone.home / f"tasks/{number}.md": f"Task {number}" for number in range(TASKS)})
    task = ("run", "--agent", "idle", "--expect", "none")
    alone = bed.race(3, {"run": lambda: vibe(clone, *task, "-p", "Task", exits=(3,))})["run"]
    together = vibe(clone, *task, "-f", clone.home / "tasks", "--jobs", 4, exits=(3,)).seconds
    yield _ratio(f"a task in a queue of {TASKS}, at `--jobs 4` / a `run` alone", together / TASKS, alone, None)


def hook(bed: Bed) -> Iterator[Row]:
    clone = Clone.with_project(bed.fresh("hook"))

    def commit(*options: str) -> Cost:
        clone.sh("echo line >>shop.py; git add shop.py")
        return measure(clone, "git", "commit", "-q", "-m", "Add a line", *options)

    took = bed.race(40, {"hook": commit, "none": partial(commit, "--no-verify")})
    yield _ratio("`git commit` / with `--no-verify`", *took.values(), 4)


def size(bed: Bed) -> Iterator[Row]:
    """Real runs, each with its own notes commit, in a repository that nobody has packed by hand."""

    def make(folder: Path) -> Clone:
        clone = Clone.with_project(folder)
        for _ in range(REAL_RUNS):
            _trivial_run(clone)
        return clone

    real = bed.kept(f"real-{REAL_RUNS}", make)
    counts = dict(line.split(": ") for line in real.sh("git count-objects -v").splitlines())
    loose, packed = int(counts["count"]), int(counts["in-pack"])
    basis = f"{packed:,} of {loose + packed:,}"
    yield Row(f"objects packed unasked after {REAL_RUNS} runs", 100 * packed / (loose + packed), "%", 50, basis, True)
    for what, clone in (("real", real), ("filled", bed.ledger(bed.runs))):
        number = sum(clone.tally())
        yield Row(f"packed size of a run, over {number:,} {what} runs", _size(clone) / 1000, " kB", 6)


def _size(clone: Clone) -> float:
    """Of the ledger and its notes as they lie in packs, without the reports, for each run that has been packed."""
    everything = f"git rev-list --objects {LEDGER} {NOTES} | grep -v '/report.md$' | cut -d' ' -f1"
    sizes = clone.sh(f"{everything} | git cat-file --batch-check='%(objectname) %(objectsize:disk)'")
    loose = {file.parent.name + file.name for file in clone.path.glob(".git/objects/??/*")}
    total = 0
    for line in sizes.splitlines():
        id_, on_disk = line.split()
        if id_ not in loose:
            total += int(on_disk) + _INDEX_BYTES
    launches = clone.sh(f"git rev-list --grep='^Event: launched' {LEDGER}").split()
    return total / len(set(launches) - loose)


PARTS = {part.__name__: part for part in (queries, log, replays, git3, appends, runs, queue, hook, size)}


def main() -> None:
    parser = Bed.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    bed, missed = Bed(options), False
    git = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    print(f"{bed.runs:,} runs; {psutil.cpu_count()} cores; Python {platform.python_version()}; {git}\n")
    print_heading("Measure", "Result", "Target", "From")
    for row in itertools.chain.from_iterable(PARTS[name](bed) for name in options.only):
        target = f"{'≥' if row.higher_is_better else '≤'} {row.target:g}{row.unit}" if row.target else ""
        figure = f"{row.figure:.{2 if row.figure < 10 else 0}f}{row.unit}"
        print_row(row.what, figure if row.met else f"**{figure}, missed**", target, row.basis)
        missed |= not row.met
    sys.exit(missed)


if __name__ == "__main__":
    main()
