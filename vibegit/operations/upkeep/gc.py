"""Records lost runs and clears away what is left over. Work that has not been delivered goes only when asked for."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vibegit.files import replace_file
from vibegit.git import checkout, lfs_results
from vibegit.git.repository import Repository
from vibegit.jobs import folders
from vibegit.ledger import notes, originals
from vibegit.ledger.index import Selection
from vibegit.locks import is_held
from vibegit.model import rules
from vibegit.model.names import NOTES, RESULTS
from vibegit.model.run import Run
from vibegit.operations.commitments import episodes
from vibegit.operations.delivery import tags
from vibegit.operations.hooks import stop_hook
from vibegit.operations.runs import control
from vibegit.operations.runs.run_files import RunFiles, orphans
from vibegit.operations.runs.worktree import KEPT
from vibegit.operations.sync import redacted_results
from vibegit.operations.sync.sync import exclusively
from vibegit.operations.workspace import Workspace

_CACHE_DAYS = 30


@dataclass
class Collected:
    """What `gc` recorded, restored and deleted, and what it `kept` because that may be the only copy of some work."""

    recorded: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    checkouts: list[str] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def collect(
    space: Workspace, transcripts_before: float | None, results_before: float | None, *, undelivered: bool
) -> Collected:
    """Tidies up. Transcripts and results go only if a time is given, and they are older."""
    ledger = space.ledger
    done = Collected()
    space.require_operator()
    done.recorded = [control.recovered(space, run.id).id for run in orphans(ledger)]
    episodes.conclude_abandoned(space)
    done.restored = tags.restore(ledger)
    with suppress(BlockingIOError), exclusively(space.repository, wait=False):
        redacted_results.settle_refs(space)
    if not space.repository.ref(NOTES):
        notes.update(ledger, {run.id for run in ledger.select(Selection())})
    _remove_checkouts(space, done, undelivered)
    if transcripts_before is not None:
        _remove_transcripts(space, done, transcripts_before, undelivered)
        _remove_originals(space, transcripts_before)
    if results_before is not None:
        _remove_results(space, done, results_before, undelivered)
    lfs_results.release(space.repository, space.objects, lambda run: bool(space.repository.ref(RESULTS + run)))
    _remove_old_files(space.repository.local / "baselines")
    _remove_old_files(stop_hook.sessions(space.repository))
    return done


def _remove_old_files(folder: Path) -> None:
    for cache in folder.glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - cache.stat().st_mtime > _CACHE_DAYS * 86400:
                cache.unlink()


def _remove_checkouts(space: Workspace, done: Collected, undelivered: bool) -> None:
    parent, prefix = folders.scratch_place(space.repository)
    leftovers = [folder for folder in parent.glob(f"{prefix}*") if _abandoned(folder)]
    for folder in _workers_folders(space.repository):
        run = rules.find(space.ledger.state, Run, folder.name)
        if (run and run.live) or is_held(RunFiles(space.repository, folder.name).lock):
            continue
        if undelivered or _holds_no_unsaved_work(folder, run):
            leftovers.append(folder)
            checkout.remove(RunFiles(space.repository, folder.name).gitdir)
        else:
            done.kept.append(str(folder))
    for folder in leftovers:
        checkout.remove(folder)
        done.checkouts.append(str(folder))


def _workers_folders(repository: Repository) -> list[Path]:
    """The folders of this repository's workers. Those from before it was moved or renamed are known by their runs."""
    found = set(folders.workers_folder(repository).glob("*"))
    for run_folder in (repository.local / "runs").glob("*"):
        setup = RunFiles(repository, run_folder.name).worker_setup()
        if setup is None:
            continue
        path = Path(setup.checkout)
        is_elsewhere = path.parent.name == run_folder.name and path.is_dir() and path.parent not in found
        if is_elsewhere and _adopt(repository, path):
            found.add(path.parent)
    return sorted(found)


def _adopt(repository: Repository, path: Path) -> bool:
    """Lends a checkout this repository's objects, if its lender has gone. Returns False if another still lends them."""
    alternates, ours = path / ".git/objects/info/alternates", repository.common / "objects"
    with suppress(OSError):
        if alternates.resolve() == alternates and alternates.is_file():
            first, _, rest = alternates.read_bytes().partition(b"\n")
            if (lender := Path(os.fsdecode(first))).exists():
                return lender.samefile(ours)
            replace_file(alternates, os.fsencode(ours) + b"\n" + rest)
    return True


def _holds_no_unsaved_work(folder: Path, run: Run | None) -> bool:
    was_saved = run is not None and (run.execution == "launch_failed" or run.result is not None)
    if was_saved and not (folder / KEPT).exists():
        return True
    return not any(folder.iterdir())


def _abandoned(scratch: Path) -> bool:
    """Whether a proof's scratch folder has lost its process. One with no lock yet gets a minute to take it."""
    held = is_held(scratch / "lock")
    if held is not None:
        return not held
    try:
        return time.time() - scratch.stat().st_mtime > 60
    except FileNotFoundError:
        return False


def _remove_transcripts(space: Workspace, done: Collected, before: float, undelivered: bool) -> None:
    for folder in (space.repository.local / "runs").glob("*"):
        run = rules.find(space.ledger.state, Run, folder.name)
        files = RunFiles(space.repository, folder.name)
        if not run or run.live or run.origin.at > before:
            continue
        if files.transcript.exists():
            done.transcripts.append(run.id)
        logs = folder.glob("proof-*/*.log")
        for log in (files.transcript, files.brief, originals.file_of(space.repository, run.id), *logs):
            log.unlink(missing_ok=True)
        if undelivered or not files.kept.exists():
            checkout.remove(files.kept)
        else:
            done.kept.append(str(files.kept))


def _remove_originals(space: Workspace, before: float) -> None:
    """Deletes the unmasked texts of redacted lifecycles and closed commitments, which no worker will be told again."""
    ledger = space.ledger
    ended = ledger.select(Selection("commitment", "closed"))
    ended += [life for life in ledger.select(Selection("lifecycle")) if rules.baton_of(life, ledger.state).redacted]
    for state in ended:
        if state.origin.at <= before:
            originals.file_of(space.repository, state.id).unlink(missing_ok=True)


def _remove_results(space: Workspace, done: Collected, before: float, undelivered: bool) -> None:
    for ref, commit in space.repository.git.refs(RESULTS).items():
        run = rules.find(space.ledger.state, Run, ref.removeprefix(RESULTS))
        if not run or run.live or run.origin.at > before:
            continue
        if run.launch.lifecycle or run.launch.commitment:  # a later stage or episode may start from it
            continue
        if undelivered or (commit == run.result and run.delivery in ("delivered", "sealed")):
            space.objects.swap(ref, commit, None)
            done.results.append(run.id)
        else:
            done.kept.append(ref)
