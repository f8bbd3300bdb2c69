"""A worker's checkout, from its creation to its removal."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vibegit.config import report
from vibegit.files import replace_file
from vibegit.git import checkout, snapshot
from vibegit.git.repository import Git, Repository
from vibegit.jobs import leftovers
from vibegit.jobs.job import Workplace
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, report_file
from vibegit.model.patterns import Patterns
from vibegit.model.run import Run
from vibegit.operations import branches
from vibegit.operations.proving.pinned import Pinned
from vibegit.operations.runs.run_files import RunFiles, WorkerSetup
from vibegit.operations.workspace import Workspace
from vibegit.proof.scratch import project_of
from vibegit.toolchains.dependencies import Dependencies

JUNIT = ".vibe/reports/junit.xml"  # for a worker that runs the verifier itself
KEPT = "why-this-is-kept.txt"  # beside a checkout that holds work which the result does not


def uncommitted(repository: Repository) -> list[str]:
    """The user's changes to tracked files, which no worker sees. Their index is not even refreshed."""
    options = ("--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
    rows = repository.git.using({"GIT_OPTIONAL_LOCKS": "0"}).paths("status", *options)
    return [row[3:] for row in rows if row[3:] != CONFIG]


class Worktree:
    """`git` sees the worker's files through an index and settings of our own, and writes to the user's objects."""

    def __init__(self, space: Workspace, run: Run, setup: WorkerSetup) -> None:
        self._space, self._setup = space, setup
        self.run, self.files = run, RunFiles(space.repository, run.id)
        self.path = Path(setup.checkout)
        self.subject = setup.subject
        self.start = run.launch.start or run.launch.base
        self.brief = self.path / ".git/vibe-brief.md"  # where an agent's own sandbox lets it read
        self.git = Git(
            self.path,
            env={
                "GIT_DIR": str(self.files.gitdir),
                "GIT_WORK_TREE": setup.checkout,
                "GIT_OBJECT_DIRECTORY": str(space.repository.common / "objects"),
            },
            config={"core.fsync": "loose-object", "core.fsyncMethod": "batch", "core.safecrlf": "false"},
        )

    @cached_property
    def dependencies(self) -> Dependencies:
        repository, objects, terms = self._space.repository, self._space.objects, self.run.launch.terms
        workplace = Workplace(
            repository=repository, checkout=self.path, links=terms.link, permissions=self._setup.permissions
        )
        project = project_of(objects, objects.commit(self.start).tree, repository.top or repository.common)
        return Dependencies(project, project, workplace, terms.verify or "", terms.setup or "")

    def supplied(self) -> Sequence[str]:
        """The paths that hold dependencies, and never work. They are as they were when the checkout was made."""
        try:
            return self.files.supplied.read_text(errors="surrogateescape").split("\0")[:-1]
        except FileNotFoundError:
            return self.run.launch.terms.link

    def is_the_agents(self, path: str) -> bool:
        """Whether the path is one that the agent keeps for itself, such as its history."""
        return Patterns(self._setup.agent.ignore).matches(path)

    def create(self) -> None:
        checkouts, launch = self._space.checkouts, self.run.launch
        checkouts.fetch_missing(self.start)
        folders = self.dependencies.folders
        self.files.supplied.write_text("".join(f"{path}\0" for path in folders), errors="surrogateescape")
        target = launch.target or branches.promised(self._space.repository, None)
        targets = dict.fromkeys(branches.names_in_a_checkout(target), launch.base)
        checkouts.check_out(self.path, self.start, ignore=(*folders, JUNIT), branches=targets)
        checkouts.bare(self.files.gitdir, ignore=(*folders, JUNIT))
        for gitdir in (self.path / ".git", self.files.gitdir):
            with (gitdir / "info/exclude").open("a") as exclude:
                exclude.writelines(f"{pattern}\n" for pattern in self._setup.agent.ignore)
        shutil.copy2(self.path / ".git/index", self.files.gitdir / "index")

        shutil.copyfile(self.files.brief, self.brief)
        pinned = Pinned(base=launch.base, terms=launch.terms, permissions=self._setup.permissions, target=launch.target)
        pinned.write(self.path / ".git")

    def supply_dependencies(self, *, may_mount: bool) -> None:
        try:
            self.dependencies.supply(may_mount)
        except Refusal as refusal:
            self._space.console.warn(refusal.message)

    def require_in_place(self) -> None:
        if self.path.is_symlink() or not self.path.is_dir():
            raise OSError(f"{self.path} has been removed or replaced")

    def discount_changes(self) -> None:
        """Notes what the set-up has done, which is not the worker's work."""
        self.require_in_place()
        leftovers.remove_fifos(self.path.parent)
        self.files.set_up_tree.write_text(snapshot.capture(self.git, self.supplied()).tree)

    def write_report_template(self) -> None:
        launch, path = self.run.launch, self.path / report_file(self.run.id)
        if not path.parent.resolve().is_relative_to(self.path):
            raise OSError(f"{report_file(self.run.id)} is behind a link that leaves the repository")
        replace_file(path, report.template(self.run.id, launch.agent, launch.skill))

    def release(self, reasons_to_keep: Sequence[str]) -> None:
        """Removes the checkout, and all else that its jobs wrote, unless there is a reason to keep it."""
        checkout.remove(self.files.gitdir)
        if not reasons_to_keep or not self.path.is_dir():
            checkout.remove(self.path.parent)
            return
        marker = self.path.with_name(KEPT)
        with suppress(OSError):
            marker.unlink(missing_ok=True)  # the worker may have left a link there
            marker.touch(exist_ok=False)  # which even a full disk allows
            marker.write_text("".join(f"{reason}\n" for reason in reasons_to_keep), errors="replace")
