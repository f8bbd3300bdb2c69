"""A worker's checkout, from its creation to the commit that holds what was left in it."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from vibegit.config import report, yaml_text
from vibegit.git import checkout, snapshot
from vibegit.git.objects import Item
from vibegit.git.repository import Git, Repository
from vibegit.model.claim import ReportError
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended
from vibegit.model.names import CONFIG, RESULTS, report_file
from vibegit.model.patterns import is_report
from vibegit.model.run import Run
from vibegit.model.text import abbreviate, one_line
from vibegit.operations import leaks
from vibegit.operations.proving.pinned import Pinned
from vibegit.operations.runs.history import carry_over
from vibegit.operations.runs.reports import written
from vibegit.operations.runs.run_files import RunFiles, WorkerSetup
from vibegit.operations.workspace import Workspace

JUNIT = ".vibe/reports/junit.xml"  # for a worker that runs the verifier itself
KEPT = "why-this-is-kept.txt"  # beside a checkout that holds work which the result does not
_OVERSIZED_REPORT_HEAD = 64 << 10


def uncommitted(repository: Repository) -> list[str]:
    """The user's changes to tracked files, which no worker sees. Their index is not even refreshed."""
    options = ("--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
    rows = repository.git.using({"GIT_OPTIONAL_LOCKS": "0"}).paths("status", *options)
    return [row[3:] for row in rows if row[3:] != CONFIG]


class Worktree:
    def __init__(self, space: Workspace, run: Run, local: RunFiles, job: WorkerSetup) -> None:
        self._space, self._run, self._local, self._job = space, run, local, job
        self._objects, self._terms = space.objects, run.launch.terms
        self._report = report_file(run.id)
        self._set_up = local.folder / "set-up-tree"
        self._git = Git(
            Path(job.checkout),
            {
                "GIT_DIR": str(local.gitdir),
                "GIT_WORK_TREE": job.checkout,
                "GIT_OBJECT_DIRECTORY": str(space.repository.common / "objects"),
            },
            {"core.fsync": "loose-object", "core.fsyncMethod": "batch", "core.safecrlf": "false"},
        )
        self.path, self.start = Path(job.checkout), run.launch.start or run.launch.base
        self.brief = self.path / ".git/vibe-brief.md"  # where a sandboxed agent may read it
        self._notes: list[str] = []

    def create(self) -> None:
        checkouts, links = self._space.checkouts, (*self._terms.link, JUNIT)
        checkouts.fetch_missing(self.start)
        checkouts.check_out(self.path, self.start, ignore=links)
        checkouts.bare(self._local.gitdir, ignore=links)
        for gitdir in (self.path / ".git", self._local.gitdir):
            with (gitdir / "info/exclude").open("a") as exclude:
                exclude.writelines(f"{pattern}\n" for pattern in self._job.agent.ignore)
        shutil.copy2(self.path / ".git/index", self._local.gitdir / "index")

    def discount_changes(self) -> None:
        """What the set-up has done so far is not the worker's work."""
        self._set_up.write_text(snapshot.capture(self._git, self._terms.link).tree)

    def write_inputs(self) -> None:
        launch, form = self._run.launch, self.path / self._report
        for name in self._terms.link:
            try:
                self._space.checkouts.link(self.path, [name])
            except Refusal as refusal:
                self._space.console.warn(refusal.message)
        if not form.resolve().is_relative_to(self.path):
            raise OSError(f"{self._report} is behind a link that leaves the repository")
        form.parent.mkdir(parents=True, exist_ok=True)
        form.write_bytes(report.template(self._run.id, launch.agent, launch.skill))
        shutil.copyfile(self._local.brief, self.brief)
        pinned = Pinned(base=launch.base, terms=launch.terms, permissions=self._job.permissions, target=launch.target)
        pinned.write(self.path / ".git")

    def release(self) -> None:
        checkout.remove(self._local.gitdir)
        if self.path.with_name(KEPT).exists():
            return
        checkout.remove(self.path)
        with suppress(OSError):
            self.path.parent.rmdir()

    def collect_result(self, ended: Ended) -> tuple[Ended, bytes | None]:
        """The ending with its result and claim, and the report for the ledger."""
        text = written(self._run, self.path)
        reading = report.read(text, self._run.id) if text else report.Reading(None, [])
        ended = replace(ended, claim=reading.claim, report_error=next(iter(reading.errors), None))
        try:
            if text and len(text) > yaml_text.LIMIT:
                self._set_aside(self._report)
                text = text[:_OVERSIZED_REPORT_HEAD].rpartition(b"\n")[0] + b"\n\n[cut: the report is over 1 MB]\n"
            ended = self._commit(ended, text if reading.claim else None)
        except (Refusal, OSError) as error:
            self._keep(f"the snapshot failed: {one_line(str(error), 500)}")
        return replace(ended, detail="; ".join(filter(None, (ended.detail, *self._notes))) or None), text

    def _keep(self, why: str) -> None:
        self._notes.append(f"the worker's checkout was kept, as {why}")
        self._space.console.warn(f"{why}; the worker's files stay in {self.path}")
        marker = self.path.with_name(KEPT)
        if self.path.exists():
            marker.touch()  # which even a full disk allows
            with suppress(OSError), marker.open("a", errors="replace") as file:
                print(why, file=file)

    def _commit(self, ended: Ended, valid_report: bytes | None) -> Ended:
        space, objects = self._space, self._objects
        before = objects.commit(self.start).tree
        edits = self._changes(before)
        error = ended.report_error
        for path, item in edits.items():
            if item and is_report(path, self._terms.reports):
                data = objects.read(item.id) if item.is_file else b""
                error = error or self._other_report_error(path, data)
                edits[path] = Item(objects.write("blob", space.secrets.mask_bytes(data)), item.mode) if data else item
        if valid_report:
            edits[self._report] = Item(objects.write("blob", space.secrets.mask_bytes(valid_report)))
        tree = objects.edit(before, edits)
        result = carry_over(space, self.path / ".git", self.start, self._is_work)
        if result == self.start or objects.commit(result).tree != tree:
            result = objects.write_commit(
                tree, [result], space.repository.identity, f"{self._job.subject}\n\nRun: {self._run.id}\n"
            )
        objects.set_ref(RESULTS + self._run.id, result)
        return replace(ended, result=result, report_error=error, leak=self._leak(result))

    def _leak(self, result: str) -> str | None:
        """Whoever syncs later has another environment, and could not tell."""
        secrets = self._space.secrets
        leak = leaks.added(self._objects, self.start, result, secrets.values_in) if secrets.has_values else None
        if leak:
            self._notes.append(f"the result holds {leak}, so `sync` will not publish it")
        return leak

    def _is_work(self, path: str) -> bool:
        return not snapshot.is_under(path, (*self._terms.link, self._report)) and not is_report(
            path, self._terms.reports
        )

    def _changes(self, before: str) -> dict[str, Item | None]:
        """What the worker changed. What had to be left out is noted, and kept."""
        if not self.path.is_dir() or not (self._local.gitdir / "index").exists():
            return {}
        (self._local.gitdir / "index.lock").unlink(missing_ok=True)  # of a snapshot that was killed
        taken = snapshot.capture(
            self._git, (*self._terms.link, self._report), self._forced(), lambda path: self._set_aside(f"{path}.git")
        )
        since = self._set_up.read_text() if self._set_up.exists() else before
        edits = {path: item for path, _, item in self._objects.changes(since, taken.tree)}
        for item in edits.values():
            if item and item.is_file:
                self._objects.size(item.id)  # git takes a damaged object for one that it need not write
        for path in taken.too_large:
            self._set_aside(path)
        if taken.too_large:
            self._notes.append(f"too large for git, and left out: {abbreviate(taken.too_large)}")
            self._space.console.warn(f"{self._notes[-1]}; they are kept in {self._local.kept}")
        if modules := self._changed_submodules(edits):
            self._keep(f"work inside submodules is not in the result: {abbreviate(modules)}")
        if refs := self._side_work():
            self._keep(f"work on these refs is not in the result: {abbreviate(refs)}")
        return edits

    def _forced(self) -> list[str]:
        """Ignored files that the worker added on purpose."""
        theirs, ours = self.path / ".git/index", self._local.gitdir / "index"
        if not theirs.is_file() or theirs.stat().st_mtime_ns == ours.stat().st_mtime_ns:
            return []
        with suppress(Refusal):
            return self._git.using({"GIT_INDEX_FILE": str(theirs)}).paths(
                "ls-files", "--cached", "--ignored", "--exclude-standard"
            )
        return []

    def _changed_submodules(self, edits: dict[str, Item | None]) -> list[str]:
        modules = checkout.submodules(self._git) if (self.path / ".gitmodules").exists() else {}

        def changed(folder: Path) -> bool:
            if (folder / ".git").exists():
                return Git(folder, config={"core.fsmonitor": "false"}).maybe("status", "--porcelain") != ""
            return folder.is_dir() and any(folder.iterdir())

        return [path for path in modules if path in edits or changed(self.path / path)]

    def _side_work(self) -> list[str]:
        """A stash, or branches that the worker has left."""
        git = Git(self.path, {"GIT_DIR": str(self.path / ".git")})
        refs = ("refs/heads", "refs/stash", "--no-merged=HEAD", f"--no-merged={self.start}")
        return (git.maybe("for-each-ref", "--format=%(refname:short)", *refs) or "").split()

    def _set_aside(self, path: str) -> None:
        kept = self._local.kept / path
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.path / path, kept)

    def _other_report_error(self, path: str, data: bytes) -> ReportError | None:
        errors = report.read(data, self._run.id).errors
        if not errors and report.named_run(path):
            errors = [ReportError("report_frontmatter_mismatch", 1, "it is the report of another run")]
        return replace(errors[0], message=f"{path}: {errors[0].message}") if errors else None
