"""The index is only a memory: with it, without it, or unable to write it, the answers are those of a plain replay."""

import itertools
import os
import random
import shutil
import sqlite3
import sys

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from inside import again, enter, failed_run, launched
from support import ID_LENGTH, LEDGER, ROOT

from vibegit.git.commits import commit_text
from vibegit.ledger import index_file, survey, walk
from vibegit.ledger.index import Index, Selection
from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model.claim import Claim
from vibegit.model.errors import Refusal
from vibegit.model.names import SEEN, TRUST, ledger_path, new_id
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.model.settlement import in_inbox, settle
from vibegit.operations.delivery.verify import verify
from vibegit.signing.runner_key import RunnerKey

FILE = index_file.name()
START = 1_900_000_000
SELECTIONS = [
    Selection("run", *fields)
    for fields in itertools.product(
        (None, "f", "n", "live"), (None, "ann"), (None,), (None, START + 40), (None, "no_change"), (False, True)
    )
]


def _weave(space, seed):
    """Runs, forks, joins and changes of trust, by two keys, at random. Yields after each step."""
    chance, guest = random.Random(seed), RunnerKey(Ed25519PrivateKey.from_private_bytes(bytes(32)))
    runs, tips, terms = [], [space.ledger.tip()], Terms(verify="true")
    changes = [ev.Revoked(guest.id), ev.Enrolled(ev.Key(guest.id, guest.public, "guest"), "runner")]
    proofs = Proof((), (Cell("proof", True), Cell("control", False))), Proof((Finding("no_change", "None."),))
    for step in range(90):
        luck, signer = chance.random(), chance.choice((None, None, guest))
        try:
            if luck < 0.1:
                for ref in (LEDGER, SEEN):
                    space.objects.set_ref(ref, tips[-1 - step % min(len(tips), 6)])
            elif luck < 0.22:
                space.writer.join([chance.choice(tips[-12:])])
            elif luck < 0.26 and changes:
                space.writer.record(TRUST, changes.pop(), signer=space.person)
            elif luck < 0.45 or not runs:
                event = launched(chance.choice(("ann", "bob")), parent=chance.choice([None, *runs[-2:]]))
                runs.append(new_id("impl", START, chance.randbytes(3)))
                space.writer.append(lambda: [Draft(runs[-1], event, {"prompt.md": b"%d" % step}, START + step)], signer)  # noqa: B023
            else:
                run = space.ledger.state(chance.choice(runs[-4:]))
                if run and not run.end:
                    ended = ev.Ended("exited", 0, "1" * 40, Claim("done"))
                    space.writer.record(run.id, ended, {"report.md": b"%d" % step}, signer)
                elif run:
                    event = (
                        ev.Reviewed("Seen.")
                        if luck > 0.9
                        else ev.Proved("1" * 40, terms, chance.choice(proofs), "Again.")
                    )
                    space.writer.record(run.id, event, signer=signer)
        except Refusal as refusal:
            assert refusal.code in ("not_enrolled", "unknown_id", "already_ended", "run_live"), refusal
        space.ledger.refresh()
        tips.append(space.ledger.tip())
        yield
    space.writer.join(tips)
    yield


def _fits(selection, run, everything):
    followed = any(other.launch.parent == run.id and not other.untrusted for other in everything)
    return (
        selection.status in (None, settle(run).bucket or "live")
        and selection.agent in (None, run.launch.agent)
        and run.origin.at >= (selection.since or 0)
        and (not selection.finding or run.proof.has(selection.finding))
        and (not selection.inbox or (in_inbox(run) and not followed))
    )


@pytest.mark.parametrize("seed", range(3))
def test_an_index_kept_step_by_step_equals_a_replay(shop, monkeypatch, seed):
    space = enter(shop, monkeypatch)
    for _ in itertools.islice(_weave(space, seed), 0, None, 15):
        kept, fresh = space.ledger, space.ledger.from_scratch()
        runs = fresh.select(Selection())
        assert fresh.problems() == []
        assert kept.select(Selection()) == runs
        lost = [run.orphaned() for run in runs if run.live][::2]
        shown = [next((each for each in lost if each.id == run.id), run) for run in runs]
        for selection in SELECTIONS:
            expected = [run for run in shown if _fits(selection, run, runs)]
            assert kept.count(selection, lost) == len(expected)
            assert kept.select(selection, 3, lost) == expected[:3]
    assert len({settle(run) for run in runs}) >= 4
    assert int(shop.sh(f"git rev-list --count --merges {LEDGER}")) > 1


def test_an_index_that_cannot_be_written_is_copied_and_caught_up(shop, monkeypatch):
    space, index = enter(shop, monkeypatch), shop.path / ".git/vibe" / FILE
    failed_run(space)
    stale, connect, read = index.read_bytes(), sqlite3.connect, []
    failed_run(space)
    index.write_bytes(stale)
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, **how: connect(f"file:{path}?mode=ro", uri=True, **how) if path == index else connect(path, **how),
    )
    monkeypatch.setattr(walk, "check", lambda id_, commit, check=walk.check: read.append(id_) or check(id_, commit))
    assert again(shop).ledger.count(Selection(status="x")) == 2
    assert len(set(read)) == 3 and index.read_bytes() == stale


def test_a_folder_in_the_place_of_the_index_changes_no_answer(shop, monkeypatch):
    failed_run(enter(shop, monkeypatch))
    shop.sh(f"rm .git/vibe/{FILE}; mkdir .git/vibe/{FILE}")
    failed_run(again(shop))
    assert shop.tally() == (0, 2, 0)


def test_a_changed_pin_is_noticed_with_an_index_as_without(shop):
    shop.tally()
    shop.configure(ledger="1" * (ID_LENGTH - 1) + "a")
    warm = shop.refusal("settlements")
    shop.sh("rm .git/vibe/index-*")
    assert warm == shop.refusal("settlements") and warm["code"] == "ledger_rerooted"


def test_a_remembered_configuration_gives_way_to_an_edited_one(shop, monkeypatch):
    first = enter(shop, monkeypatch).config
    assert again(shop).config == first
    shop.configure(agent="codex")
    assert again(shop).config.agent == "codex"
    shop.write({".git/vibe/config": b"\xc1 rubbish"})
    assert again(shop).config.agent == "codex"


def test_helper_processes_find_the_same_faults(shop, monkeypatch):
    shop.sh(f"{sys.executable} {ROOT}/contrib/bench/fill.py . --runs 20")
    space = enter(shop, monkeypatch)
    objects, last = space.objects, space.objects.commit(shop.tip())
    signed = space.runner.sign_commit(commit_text(last.tree, last.parents, "A <a@example.test>", START, last.message))
    forged = objects.write("commit", signed.replace(b"A <", b"B <"))
    wrong_tree = commit_text(
        objects.commit(space.ledger.root()).tree, [forged], "A <a@example.test>", START, last.message
    )
    objects.set_ref(LEDGER, objects.write("commit", space.runner.sign_commit(wrong_tree)))
    monkeypatch.setattr(walk, "_CHUNK", 5)
    monkeypatch.setattr(walk, "_CHUNKS_A_HELPER", 3)
    alone = []
    monkeypatch.setattr(walk, "check", lambda id_, commit, check=walk.check: alone.append(id_) or check(id_, commit))

    def replay(cores):
        alone.clear()
        monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
        ledger = space.ledger.from_scratch()
        return ledger.read(Index.faults), ledger.select(Selection())

    faults, runs = replay(1)
    assert [fault.code for fault in faults] == ["bad_signature", "bad_tree"] and len(runs) == 20
    for cores in (2, 8):
        assert replay(cores) == (faults, runs)
        assert len(alone) == 6  # the first chunk, and the bad signature once more
    monkeypatch.setattr(sys, "executable", "false")
    assert replay(2) == (faults, runs)


def test_warm_queries_import_nothing_heavy(shop, monkeypatch):
    shop.add_agent("idle", "claim completed")
    shop.write({"../spec.yaml": "objective: Add the tax\n"})
    shop.vibe("commitments", "open", "-f", "../spec.yaml")
    shop.vibe("audit", "start", "-p", "Look.", "--agent", "idle", "--await")
    run = failed_run(enter(shop, monkeypatch))
    shop.sh("git pack-refs --all")
    for query in (
        "settlements", f"settlements inspect {run}", "settlements list --open --since 7d", "audit status",
        "audit runs", "commitments next", "commitments list",
    ):  # fmt: skip
        done = shop.exec(sys.executable, "-X", "importtime", "-m", "vibegit", *query.split())
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert done.returncode == 0 and "sqlite3" in imported
        assert not imported & {"pydantic", "yaml", "pygit2", "psutil", "nacl", "cryptography"}, query


def test_the_index_is_named_after_the_code_that_fills_it(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "vibegit", tmp_path / "vibegit")
    monkeypatch.setattr(index_file, "_PACKAGE", tmp_path / "vibegit")
    name = index_file.name.__wrapped__
    (tmp_path / "vibegit/cli/main.py").write_text("")
    assert name() == FILE
    (tmp_path / "vibegit/model/rules.py").write_text("")
    assert name() != FILE


def test_the_name_covers_every_package_that_a_replay_imports(shop):
    loaded = shop.sh("python -c 'import sys, vibegit.ledger.replay; print(*sys.modules)'").split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("vibegit.") and name.count(".") > 1}
    assert packages == set(index_file._FILLED_BY)


def test_the_indexes_of_other_versions_are_cleared_away_but_for_the_latest(shop):
    shop.sh("cd .git/vibe; mv index-* index-3.sqlite; touch -t 200001010000 index-4.sqlite index-4.sqlite-journal")
    assert shop.tally() == (0, 0, 0)
    assert {path.name for path in shop.path.glob(".git/vibe/index-*")} == {FILE, "index-3.sqlite"}


@pytest.mark.parametrize(("lost", "code"), [("prompt.md", "bad_file"), ("", "bad_tree")])
def test_the_helper_that_reads_the_files_hides_no_damage(shop, monkeypatch, lost, code):
    space = enter(shop, monkeypatch)
    run = failed_run(space, {"prompt.md": b"Work.\n"})
    monkeypatch.setattr(survey, "_LONG", 1)
    assert verify(space.ledger.from_scratch()) == []
    id_ = shop.sh(f"git rev-parse {LEDGER}:{ledger_path(run, lost)}")
    (shop.path / ".git/objects" / id_[:2] / id_[2:]).unlink()
    assert [problem.code for problem in verify(again(shop).ledger.from_scratch())] == [code]


@pytest.mark.parametrize("filler", [bytes(4096), random.Random(1).randbytes(4096)], ids=["zeros", "noise"])
def test_no_damaged_block_of_the_index_gives_a_wrong_answer(shop, monkeypatch, filler):
    def answers():
        ledger = again(shop).ledger
        return ledger.select(Selection()), ledger.count(Selection()), ledger.entries(run), ledger.problems()

    space = enter(shop, monkeypatch)
    run = failed_run(space)
    space.writer.record(run, ev.Reviewed("A long note. " * 1000))
    expected, index = answers(), space.repository.local / FILE
    whole = index.read_bytes()
    for start in range(0, len(whole), len(filler)):
        index.unlink()
        index.write_bytes(whole[:start] + filler + whole[start + len(filler) :])
        assert answers() == expected, start
