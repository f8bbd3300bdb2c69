"""A quick, seeded part of the fault campaign. `python contrib/bench/faults.py` runs all of it."""

import pytest
from campaign import disk, load, workers

pytestmark = pytest.mark.slow
optional = pytest.mark.optional
mounts = pytest.mark.skipif(not disk.can_mount(), reason="it needs a private mount namespace")


@pytest.mark.parametrize(
    ("trial", "scale"),
    [
        (load.writers, {"number": 4, "each": 2}),
        pytest.param(load.clones, {"number": 3, "rounds": 1}, marks=optional),
        pytest.param(load.kills, {"number": 5}, marks=optional),
        pytest.param(disk.damaged_index, {"number": 5}, marks=optional),
        pytest.param(disk.empty_objects, {"every": 8}, marks=optional),
        pytest.param(disk.clock_set_back, {}, marks=optional),
        pytest.param(disk.git_gc, {"runs": 1}, marks=optional),
        (workers.flood, {"size": 90 * 10**6}),
        (workers.huge_file, {}),
        pytest.param(disk.full_disk, {"step": 96 << 10}, marks=mounts),
        pytest.param(disk.read_only, {}, marks=mounts),
        pytest.param(load.stale_locks, {}, marks=optional),
        pytest.param(workers.deaf_worker, {}, marks=optional),
        pytest.param(workers.children, {}, marks=optional),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_record_survives(tmp_path, trial, scale):
    assert trial(tmp_path, **scale)
