"""Workers that take more than their share."""

from pathlib import Path

from bed import Clone, Cost, vibe
from support import GOOD, VOCABULARY, is_running

from campaign.checks import confined, require_intact

_MOST_MEMORY = 200e6


def _run(folder: Path, script: str, *options: str, may_confine: bool = True) -> tuple[Clone, dict, Cost]:
    clone = Clone.with_project(folder)
    if may_confine:
        confined(clone)
    cost = vibe(clone, "run", "-p", "Add the tax.", *options, "--", "sh", "-c", VOCABULARY + script, exits=(0, 3))
    assert cost.memory < _MOST_MEMORY, cost
    require_intact(clone)
    return clone, clone.vibe("settlements", "list")["runs"][0], cost


def _spent(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s and {cost.memory / 1e6:.0f} MB of memory"


def flood(folder: Path, size: int = 10**9) -> str:
    """Half in short lines, and half in one."""
    clone, run, cost = _run(
        folder, f"yes '{{}}' | head -c {size // 2}; head -c {size // 2} /dev/zero; echo end; {GOOD}"
    )
    transcript = Path(clone.vibe("logs", run["run_id"])["transcript_path"])
    assert run["bucket"] == "f" and clone.sh(f"tail -c 4 {transcript}") == "end"
    assert transcript.stat().st_size < 80e6
    return f"`f` in {_spent(cost)}; the transcript keeps {transcript.stat().st_size / 1e6:.0f} MB"


def huge_file(folder: Path, size: int = 20 * 10**9) -> str:
    clone, run, cost = _run(folder, f"dd if=/dev/null of=huge.bin bs=1 seek={size}; {GOOD}")
    assert "huge.bin" in run["detail"] and "huge.bin" not in clone.sh(f"git ls-tree {run['result']}")
    return f"`{run['bucket']}` in {_spent(cost)}; the {size // 10**9} GB file is set aside and named"


def deaf_worker(folder: Path) -> str:
    clone, run, cost = _run(
        folder,
        "trap '' TERM INT HUP; echo $$ >~/pid; tax; while :; do sleep 1; done",
        "--timeout",
        "1",
        may_confine=False,
    )
    assert run["execution"] == "timed_out" and not is_running(clone.pid("pid"))
    assert "net * 12" in clone.sh(f"git show {run['result']}:shop.py")
    return f"killed and its work kept, in {_spent(cost)}, with a timeout of 1 s"


def children(folder: Path) -> str:
    """All of them hold the worker's output open."""
    detached = "import os, time; os.setsid(); time.sleep(600)"
    kinds = ("sleep 600", "env -i sleep 600", "(trap '' TERM; exec sleep 600)", f"python -c '{detached}'")
    script = "".join(f"{kind} & echo $! >~/pid{number}; " for number, kind in enumerate(kinds))
    clone, run, cost = _run(folder, f"{script}sleep 0.3; {GOOD}", may_confine=False)
    assert run["bucket"] == "f" and not any(is_running(clone.pid(f"pid{number}")) for number in range(len(kinds)))
    return f"`f` in {_spent(cost)}; none of {len(kinds)} kinds of child outlives the run"
