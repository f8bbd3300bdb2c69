"""Writes the commits of redacted runs again, without their messages and reports. The product stays as it is."""

from collections.abc import Iterable, Mapping

from vibegit.git.objects import Item
from vibegit.model import redaction, rules
from vibegit.model.names import RESULTS, report_file
from vibegit.model.patterns import is_report
from vibegit.model.run import Run
from vibegit.operations.runs.borrowing import USERS_REFS
from vibegit.operations.sync.lineage import starts_from_moved_work
from vibegit.operations.workspace import Workspace
lazy from vibegit.config import report

_PENDING = "refs/vibe/redacting/"  # holds a run's old and new result until the ledger has settled on one


def rewrite(space: Workspace, runs: Iterable[Run], redacted: Mapping[str, Run]) -> dict[str, str]:
    """Writes the redacted runs' commits again, and those built on them. Returns each new id, by the old one.

    The runs must come oldest first. A commit that a branch or tag holds is the user's, and stays.
    """
    successors: dict[str, str] = {}
    for run in runs:
        for commit in _own_commits(space, run):
            (parent,) = space.objects.commit(commit).parents
            if run.id in redacted or parent in successors:
                onto = successors.get(parent, parent)
                successors[commit] = _copy(space, commit, onto, redacted.get(run.id))
    return successors


def _own_commits(space: Workspace, run: Run) -> list[str]:
    """The commits that were made for this run and that no ref of the user's holds, oldest first."""
    launch = run.launch
    tip = run.result or launch.start
    if not tip or run.execution == "external" or not space.objects.has(tip):
        return []
    beneath = launch.start or launch.base
    if starts_from_moved_work(space, run):
        beneath = launch.base
    return space.repository.git.text("rev-list", "--reverse", tip, "--not", beneath, *USERS_REFS, "--").split()


def _copy(space: Workspace, id_: str, onto: str, redacted: Run | None) -> str:
    """Writes the commit's change onto another parent. If its run is `redacted`, it loses its message and reports."""
    objects = space.objects
    commit = objects.commit(id_)
    edits = {path: item for path, _, item in objects.changes(objects.commit(commit.parents[0]).tree, commit.tree)}
    message = commit.message
    if redacted:
        for path, item in list(edits.items()):
            if item and (blank := _blank(space, redacted, path)):
                edits[path] = blank
        is_moved_work = id_ == redacted.launch.start
        made_by = redacted.launch.parent if is_moved_work else redacted.id
        message = redaction.commit_message(made_by or "")
    tree = objects.edit(objects.commit(onto).tree, edits)
    return objects.write("commit", b"\n".join((f"tree {tree}\nparent {onto}".encode(), *commit.people, b"", message)))


def _blank(space: Workspace, run: Run, path: str) -> Item | None:
    """What replaces the file, if it is a report."""
    named = rules.find(space.ledger.state, Run, report.named_run(path) or "")
    if is_report(path, run.launch.terms.reports) or (named and path == report_file(named.id)):
        return space.objects.write_file(redaction.report(named or run))
    return None


def is_rewritten(space: Workspace, run: Run) -> bool:
    """Whether a redacted run's result has lost its text too."""
    if not run.result or not space.objects.has(run.result):
        return False
    return space.objects.commit(run.result).message == redaction.commit_message(run.id)


def users_copies(space: Workspace, run: Run) -> list[str]:
    """The commits on the user's own refs that repeat the run's subject or report."""
    git, since = space.repository.git, (*USERS_REFS, "--not", run.launch.base)
    if not space.objects.has(run.launch.base):
        return []
    named = git.text("rev-list", f"--grep=Run: {run.id}$", *since, "--").split()
    return named or git.text("rev-list", *since, "--", f":(top){report_file(run.id)}").split()


def lift_refs(space: Workspace, runs: Iterable[Run], successors: Mapping[str, str]) -> None:
    """Takes away the refs of the results that change, since one that differs from the ledger makes its run stale."""
    for run in runs:
        if run.result and run.result in successors and space.repository.ref(RESULTS + run.id) == run.result:
            for commit in (run.result, successors[run.result]):
                space.objects.set_ref(f"{_PENDING}{run.id}/{commit}", commit)
            space.objects.set_ref(RESULTS + run.id, None)


def settle_refs(space: Workspace) -> None:
    """Puts each lifted ref back, at the result that the ledger names now. It also finishes what a kill has left."""
    pending = space.repository.git.refs(_PENDING)
    for ref, commit in pending.items():
        run = rules.find(space.ledger.state, Run, ref.removeprefix(_PENDING).partition("/")[0])
        if run and run.result == commit:
            space.objects.set_ref(RESULTS + run.id, commit)
    for ref in pending:
        space.objects.set_ref(ref, None)
