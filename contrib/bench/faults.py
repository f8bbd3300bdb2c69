"""Runs the fault campaign: load, kills, trouble with the disk, and greedy workers.

    python contrib/bench/faults.py [TRIAL...]

It prints a row for each trial, and exits 1 if any fails. A failed trial's repositories are kept. With
VIBE_TEST_GIT3 set, the repositories have SHA-256 and a reftable, which needs git 2.45 or later. With
VIBE_TEST_SANDBOX set, jobs are confined wherever the trial allows.
"""

import argparse
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

from bed import print_heading, print_row
from campaign import disk, load, workers

TRIALS = {
    trial.__name__: trial
    for trial in (
        load.writers,
        load.clones,
        load.kills,
        load.stale_locks,
        disk.full_disk,
        disk.read_only,
        disk.damaged_index,
        disk.empty_objects,
        disk.clock_set_back,
        disk.git_gc,
        workers.flood,
        workers.huge_file,
        workers.deaf_worker,
        workers.children,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"{', '.join(TRIALS)} (default: all)")
    names = parser.parse_args().trials or list(TRIALS)
    if unknown := set(names) - TRIALS.keys():
        parser.error(f"there is no trial {', '.join(unknown)}")
    failed = False
    print_heading("Trial", "Result")
    for name in names:
        if name in ("full_disk", "read_only") and not disk.can_mount():
            print_row(f"`{name}`", "not run: it needs `unshare --map-root-user --mount`")
            continue
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-")).resolve()
        try:
            print_row(f"`{name}`", TRIALS[name](folder))
        except Exception:
            traceback.print_exc()
            print_row(f"`{name}`", f"**failed**; see {folder}")
            failed = True
        else:
            shutil.rmtree(folder, ignore_errors=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
