"""Turns what a worker left in its checkout into a commit. All of it is untrusted, its `.git` included."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.config import report, yaml_text
from vibegit.files import replace_file
from vibegit.git import lfs, lfs_results, snapshot, submodules
from vibegit.git.objects import Item
from vibegit.jobs import leftovers
from vibegit.jobs.job import Job, Workplace
from vibegit.model.claim import ReportError
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended
from vibegit.model.names import RESULTS, report_file
from vibegit.model.patterns import is_report
from vibegit.model.text import abbreviate, one_line
from vibegit.operations import leaks
from vibegit.operations.runs import outside_work
from vibegit.operations.runs.borrowing import borrowed
from vibegit.operations.runs.history import carry_over
from vibegit.operations.runs.reports import written
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.worktree import JUNIT, Worktree
from vibegit.operations.workspace import Workspace

_OVERSIZED_REPORT_HEAD = 64 << 10
_IS_CLEAN = 'changes=$(git -C "$1" status --porcelain) && test -z "$changes"'

_Edits = dict[str, Item | None]


class Collected(NamedTuple):
    ended: Ended  # now with its result and claim
    report: bytes | None  # for the ledger
    reasons_to_keep: list[str]  # the checkout, since it holds work that the result does not


def collect(space: Workspace, worktree: Worktree, ended: Ended) -> Collected:
    leaks.learn_linked_secrets(space, worktree.run.launch.terms.link)
    return _Collector(space, worktree).collect(ended)


def omissions(files: RunFiles) -> list[str]:
    """What a run's result lacks of its worker's work, in words, as this clone noted it."""
    with suppress(OSError):
        return _omissions_file(files).read_text("utf-8").split("\0")
    return []


def _omissions_file(files: RunFiles) -> Path:
    return files.folder / "left-out"


class _Collector:
    def __init__(self, space: Workspace, worktree: Worktree) -> None:
        self._space, self._objects = space, space.objects
        self._worktree, self._path, self._files = worktree, worktree.path, worktree.files
        self._run = worktree.run
        self._report = report_file(self._run.id)
        self._left_out = (*worktree.supplied(), self._report)
        self._notes: list[str] = []
        self._omissions = omissions(self._files)
        self._reasons_to_keep: list[str] = []
        self._their_gitdir: Path | None = None  # once it is safe to read

    def collect(self, ended: Ended) -> Collected:
        text = written(self._run, self._path)
        reading = report.read(text, self._run.id) if text else report.Reading(None, [])
        ended = replace(ended, claim=reading.claim, report_error=next(iter(reading.errors), None))
        try:
            if text and len(text) > yaml_text.LIMIT:
                self._set_aside(self._report)
                text = text[:_OVERSIZED_REPORT_HEAD].rpartition(b"\n")[0] + b"\n\n[cut: the report is over 1 MB]\n"
            ended = self._commit(ended, valid_report=text if reading.claim else None)
        except (Refusal, OSError) as error:
            self._keep(f"the snapshot failed: {one_line(str(error), 500)}")
        detail = "; ".join(filter(None, (ended.detail, *self._omissions, *self._notes)))
        return Collected(replace(ended, detail=detail or None), text, self._reasons_to_keep)

    def _keep(self, reason: str) -> None:
        self._reasons_to_keep.append(reason)
        self._leave_out(f"the worker's checkout was kept, as {reason}")
        self._space.console.warn(f"{reason}; the worker's files stay in {self._path}")

    def _leave_out(self, note: str) -> None:
        """Notes work that the result lacks. It is saved at once, since what has been set aside is not found again."""
        if note not in self._omissions:
            self._omissions.append(note)
            with suppress(OSError):
                replace_file(_omissions_file(self._files), "\0".join(self._omissions).encode(errors="replace"))

    def _commit(self, ended: Ended, valid_report: bytes | None) -> Ended:
        objects, start = self._objects, self._worktree.start
        before = objects.commit(start).tree
        edits = self._changes(before)
        other_error = self._mask_other_reports(edits)
        if valid_report:
            edits[self._report] = Item(self._write_masked(valid_report))
        tree = objects.edit(before, self._without_earlier_reports(before) | edits)

        ended = replace(ended, borrowed=borrowed(self._space, self._run, self._their_gitdir, edits))
        result = start
        if self._their_gitdir:
            lfs.take_objects(self._their_gitdir, self._space.repository)
            result = carry_over(self._space, self._their_gitdir, start, self._is_work)
        if result == start or objects.commit(result).tree != tree:
            message = f"{self._worktree.subject}\n\nRun: {self._run.id}\n"
            result = objects.write_commit(tree, [result], self._space.repository.identity, message)
        objects.set_ref(RESULTS + self._run.id, result)
        try:
            lfs_results.keep(self._space.repository, objects, self._run.id, self._run.launch.base, result)
        except Refusal as refusal:
            self._space.console.warn(f"`git lfs prune` could delete this result's large files: {refusal.message}")
        return replace(ended, result=result, report_error=ended.report_error or other_error, leak=self._leak(result))

    def _without_earlier_reports(self, start: str) -> _Edits:
        """The edits that remove the reports of a task's earlier attempts, since only the last one's should land."""
        launch = self._run.launch
        if launch.attempt == 1 or launch.lifecycle or launch.commitment:
            return {}
        changes = self._objects.changes(self._objects.commit(launch.base).tree, start)
        added = (path for path, before, _ in changes if before is None)
        return {path: None for path in added if path == report_file(report.named_run(path) or "")}

    def _write_masked(self, data: bytes) -> str:
        return self._objects.write("blob", self._space.secrets.mask_bytes(data))

    def _mask_other_reports(self, edits: _Edits) -> ReportError | None:
        """Masks the secrets in the other reports among the edits, and returns the first error in any."""
        first_error = None
        for path, item in edits.items():
            if item and is_report(path, self._run.launch.terms.reports):
                data = self._objects.read(item.id) if item.is_file else b""
                first_error = first_error or self._other_report_error(path, data)
                if data:
                    edits[path] = Item(self._write_masked(data), item.mode)
        return first_error

    def _other_report_error(self, path: str, data: bytes) -> ReportError | None:
        errors = report.read(data, self._run.id).errors
        if not errors and report.named_run(path):
            errors = [ReportError("report_frontmatter_mismatch", 1, "it is the report of another run")]
        if not errors:
            return None
        return replace(errors[0], message=f"{path}: {errors[0].message}")

    def _leak(self, result: str) -> str | None:
        """Finds this environment's secrets in the result, now, since a later sync cannot know them."""
        secrets = self._space.secrets
        if not secrets.has_values:
            return None
        for _, leak in leaks.SecretSearch(self._space, secrets.values_in).added(self._worktree.start, result):
            self._notes.append(f"the result holds {leak}, so `sync` will not publish it")
            return leak
        return None

    def _is_work(self, path: str) -> bool:
        return not snapshot.is_under(path, self._left_out) and not is_report(path, self._run.launch.terms.reports)

    def _changes(self, before: str) -> _Edits:
        """What the worker changed. What had to be left out is noted, and kept."""
        if self._path.is_symlink() or not self._path.is_dir() or not (self._files.gitdir / "index").exists():
            return {}
        leftovers.remove_fifos(self._path.parent)
        if leftovers.disarm(self._path / ".git", trusted=self._files.gitdir):
            self._their_gitdir = self._path / ".git"
        (self._files.gitdir / "index.lock").unlink(missing_ok=True)  # of a snapshot that was killed
        taken = snapshot.capture(
            self._worktree.git, self._left_out, self._forced(), nested=lambda path: self._set_aside(f"{path}.git")
        )
        if self._files.set_up_tree.exists():
            before = self._files.set_up_tree.read_text()
        edits = {path: item for path, _, item in self._objects.changes(before, taken.tree)}
        for item in edits.values():
            if item and item.is_file:
                self._objects.size(item.id)  # git takes a damaged object for one that it need not write
        self._account_for_the_rest(taken.too_large, edits)
        return edits

    def _account_for_the_rest(self, too_large: list[str], edits: _Edits) -> None:
        for path in too_large:
            self._set_aside(path)
        self._name_as_set_aside("too large for git", too_large)
        if changed := self._changed_submodules(edits):
            self._keep(f"work inside submodules is not in the result: {abbreviate(changed)}")
        try:
            self._account_for_side_work()
            self._account_for_ignored_files()
        except (Refusal, OSError) as error:
            self._keep(f"it may hold work that is not in the result: {one_line(str(error), 300)}")

    def _account_for_side_work(self) -> None:
        if self._their_gitdir is None:
            return
        if refs := outside_work.refs(self._worktree, self._their_gitdir, self._objects):
            self._keep(f"work on these refs is not in the result: {abbreviate(refs)}")
        if names := outside_work.worktrees(self._their_gitdir):
            self._keep(
                f"the worker left worktrees of its own, whose edits may not be in the result: {abbreviate(names)}"
            )

    def _account_for_ignored_files(self) -> None:
        ignored = outside_work.ignored(self._worktree, self._space.repository.top, (*self._left_out, JUNIT))
        if ignored and self._reasons_to_keep:
            self._keep(f"git ignores these: {abbreviate(ignored)}")
            return
        for path in ignored:
            self._set_aside(path.rstrip("/"))
        self._name_as_set_aside("ignored by git", ignored)

    def _name_as_set_aside(self, cause: str, paths: list[str]) -> None:
        if paths:
            self._leave_out(f"{cause}, and left out: {abbreviate(paths)}")
            self._space.console.warn(f"{cause}, and left out: {abbreviate(paths)}; see {self._files.kept}")

    def _forced(self) -> list[str]:
        """Ignored files that the worker added on purpose."""
        if self._their_gitdir is None:
            return []
        theirs, ours = self._their_gitdir / "index", self._files.gitdir / "index"
        if theirs.is_file() and theirs.stat().st_mtime_ns != ours.stat().st_mtime_ns:
            with suppress(Refusal):
                git = self._worktree.git.using({"GIT_INDEX_FILE": str(theirs)})
                return git.paths("ls-files", "--cached", "--ignored", "--exclude-standard")
        return []

    def _changed_submodules(self, edits: _Edits) -> list[str]:
        if not (self._path / ".gitmodules").exists():
            return []
        modules = submodules.pinned(self._worktree.git)
        return [path for path in modules if path in edits or self._is_changed_submodule(path)]

    def _is_changed_submodule(self, path: str) -> bool:
        """Asks git in a job, since it obeys the submodule's own settings. Without an answer, it counts as changed."""
        folder = self._path / path
        if not (folder / ".git").exists():
            return folder.is_dir() and any(folder.iterdir())
        job = Job(
            role="verifier",
            command=["sh", "-c", _IS_CLEAN, "sh", path],
            workplace=Workplace(repository=self._space.repository, checkout=self._path),
            log=self._files.folder / "submodules.log",
            timeout=60,
        )
        with suppress(Refusal):
            return job.run().code != 0
        return True

    def _set_aside(self, path: str) -> None:
        kept = self._files.kept / path
        if not kept.parent.resolve().is_relative_to(self._files.kept.resolve()):
            raise OSError(f"{path} is behind a link")
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self._path / path, kept)
