"""The one way into the ledger: compare-and-swap, locks, and what follows a commit."""

import fcntl
import os
import stat
import sys
import threading
import time
from itertools import chain

import pytest
from inside import again, enter, failed_run, launched
from support import GIT3, LEDGER, Clone, eventually

from vibegit.git import packing
from vibegit.ledger import notes, writer
from vibegit.ledger.writer import Draft
from vibegit.locks import clear_ref_lock, is_held, locked
from vibegit.model.errors import Refusal
from vibegit.model.events import Reviewed
from vibegit.model.names import SEEN

RUN = "impl-20270102-143005-3fa9c1"


@pytest.fixture
def space(shop, monkeypatch):
    return enter(shop, monkeypatch)


def test_a_writer_that_loses_the_swap_decides_again(shop, space):
    run, before = failed_run(space), shop.tip()
    space.writer.record(run, Reviewed("pushed meanwhile"))
    pushed, seen = shop.tip(), []
    shop.sh(f"git update-ref {LEDGER} {before}; git update-ref {SEEN} {before}")

    def decide():
        seen.append(space.ledger.state(run).reviewed)
        shop.sh(f"git update-ref {LEDGER} {pushed}")
        return [Draft(run, Reviewed("ours"))]

    space.writer.append(decide)
    assert seen == [False, True]
    assert [step.note for step in again(shop).ledger.state(run).history[-2:]] == ["pushed meanwhile", "ours"]


def test_drafts_are_recorded_together_or_not_at_all(shop, space):
    tip = shop.tip()
    with pytest.raises(Refusal, match="exists already"):
        space.writer.append(lambda: [Draft(RUN, launched()), Draft(RUN, launched())])
    assert shop.tip() == tip
    assert space.ledger.state(RUN) is None


@pytest.mark.parametrize("ref", [LEDGER, SEEN, "refs/notes/vibe"])
def test_a_dead_writers_lock_is_cleared(shop, space, ref):
    lock = shop.path / ".git" / ("reftable/tables.list.lock" if GIT3 else f"{ref}.lock")
    lock.parent.mkdir(exist_ok=True)
    lock.touch()
    os.utime(lock, (time.time() - 60,) * 2)
    failed_run(space)
    assert not lock.exists() and not space.console.warnings


def test_a_lock_is_left_alone_until_it_is_old(tmp_path):
    lock = tmp_path / "ref.lock"
    lock.write_text("new value")
    committer = threading.Timer(0.1, lock.rename, [tmp_path / "ref"])
    committer.start()
    assert clear_ref_lock(lock, patience=60)
    committer.join()
    assert (tmp_path / "ref").read_text() == "new value"
    assert not clear_ref_lock(lock)


def test_a_lock_from_the_future_is_cleared_too(tmp_path):
    (lock := tmp_path / "ref.lock").touch()
    os.utime(lock, (time.time() + 86400,) * 2)
    assert clear_ref_lock(lock, patience=0.05) and not lock.exists()


def test_the_next_writer_writes_the_notes_that_a_killed_one_owed(shop, space, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(notes, "update_since", lambda *_: sys.exit())
        failed_run(space)
    failed_run(again(shop))
    assert len(shop.sh("git notes --ref vibe list").splitlines()) == 2


def test_a_failure_after_the_swap_is_a_warning(shop, space):
    failed_run(space)
    shop.sh("tree=$(git rev-parse notes/vibe^{tree} | sed 's|..|&/|'); rm -f .git/objects/$tree")
    later = again(shop)
    run = failed_run(later)
    assert run in shop.sh(f"git log -1 {LEDGER}")
    assert "it is recorded, but the notes" in later.console.warnings[0]


def test_nothing_is_built_on_a_tip_that_the_disk_has_lost(shop, space):
    run, tip = failed_run(space), shop.tip()
    (shop.path / ".git/objects" / tip[:2] / tip[2:]).unlink()
    assert shop.refusal("review", run, "--note", "Seen.")["code"] == "object_unreadable"
    assert shop.tip() == tip


@pytest.mark.skipif(GIT3, reason="a reftable has no file for each ref")
def test_an_empty_object_or_ref_file_is_replaced(shop, space):
    blob = space.objects.write("blob", b"A prompt.\n")
    for file in (shop.path / ".git/objects" / blob[:2] / blob[2:], shop.path / ".git" / LEDGER):
        file.unlink()
        file.touch()
    failed_run(again(shop), {"prompt.md": b"A prompt.\n"})
    assert shop.sh(f"git cat-file blob {blob}") == "A prompt."
    assert shop.vibe("verify")["commits"] == 4


def test_objects_and_refs_reach_the_disk_before_they_are_acknowledged(shop, space):
    if shop.exec("sh", "-c", "strace -o /dev/null true").returncode:
        pytest.skip("strace is not usable here")
    shop.sh(f"strace -f -y -e trace=fsync -o ~/calls git-vibe review {failed_run(space)} --note Seen.")
    calls = (shop.home / "calls").read_text()
    assert 0 <= calls.find("/tmp_obj") < calls.find("/reftable/" if GIT3 else f"{LEDGER}.lock")


@pytest.mark.parametrize("setting", ["gc.auto 6700", "gc.auto 0", "maintenance.auto off"])
def test_the_ledger_is_packed_unless_the_user_forbids_it(shop, space, monkeypatch, setting):
    started = []
    monkeypatch.setattr(writer, "_PACK_EVERY", 6)
    monkeypatch.setattr(packing, "_start", lambda *args, start=packing._start: started.append(start(*args)))
    shop.sh(f"git config {setting}")
    for _ in range(2):
        assert not started
        failed_run(space)
    assert len(started) == (setting == "gc.auto 6700")
    if started:
        eventually(lambda: shop.sh("git count-objects").startswith("0 "))
        assert shop.vibe("verify")["ok"]


def test_a_value_that_no_event_can_hold_is_refused(shop, space):
    for event, code in (
        (launched(parent="../x"), "bad_value"),
        (launched(skill="x" * 20_001), "text_too_long"),
        (launched(stage="x" * 2**20), "event_too_large"),
    ):
        with pytest.raises(Refusal) as refusal:
            space.writer.record(RUN, event)
        assert refusal.value.code == code


def test_a_group_can_write_all_that_a_shared_repository_holds(tmp_path):
    clone = Clone(tmp_path / "first")
    clone.sh("git init -q --shared=group; git commit -q --allow-empty -m First")
    clone.sh("umask 022; git vibe init --verify true; git vibe run -p Work -- true || test $? = 3")
    clone.sh("rm -f .git/vibe/config")  # a private cache, which each member replaces
    made = [clone.path.glob(f".git/{part}") for part in ("vibe", "vibe/*", "refs/**/*", "objects/??", "reftable/*")]
    assert [path for path in chain(*made) if not path.stat().st_mode & stat.S_IWGRP] == []


def test_a_lock_is_open_for_writing_as_nfs_needs(tmp_path):
    with locked(tmp_path / "new/lock") as descriptor:
        assert fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
        assert is_held(tmp_path / "new/lock")
