"""Decides what the git hooks refuse. Each function returns its objections, one line each."""

from collections.abc import Iterable
from typing import NamedTuple

from vibegit.config import report, yaml_text
from vibegit.git.remote import Remote, Unreachable
from vibegit.git.repository import Git, locators
from vibegit.ledger.replay import Replay
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, LEDGER, REPORTS, SEALS
from vibegit.model.patterns import is_report
from vibegit.operations.delivery import tags
from vibegit.operations.workspace import Workspace
lazy from vibegit.config import config_file
lazy from vibegit.git.holdings import Holdings

_INDEX = ":0"  # as a revision, git's index
_FEW_REPORTS = 50  # that are checked sooner than a remote answers
_NOT_WORK = ("refs/vibe/", "refs/notes/", SEALS)
_LIST_PATHS = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-merges=combined")


class Update(NamedTuple):
    """One ref of a push. `old` is None if the push creates it, and `new` if it deletes it."""

    ref: str
    old: str | None
    new: str | None

    @classmethod
    def of(cls, ref: str, old: str, new: str) -> Update:
        """Reads the ids as git gives them to a hook, with zeros for none."""
        return cls(ref, old=old if old.strip("0") else None, new=new if new.strip("0") else None)


def staged(space: Workspace) -> list[str]:
    """Checks the reports that would be committed, as the index has them."""
    git = space.repository.git.using(locators())
    paths = git.paths("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "--diff-filter=ACMT")
    return _check_reports(git, paths, _INDEX, before=["HEAD"])


def pushed(space: Workspace, updates: list[Update], remote: str | None) -> list[str]:
    """Checks the reports, ledger commits and seals of a push. `remote` is None on the server."""
    git = space.repository.git.using(locators())
    objections = []
    for update in updates:
        if not update.new or update.ref.startswith(_NOT_WORK) or not git.commit(update.new):
            continue
        if remote:
            objections += _check_outgoing_reports(space, git, update, remote)
        else:
            objections += _check_new_reports(git, update, already_there=["--branches"])
    if any(update.ref == LEDGER or update.ref.startswith(SEALS) for update in updates):
        tip = space.repository.ref(LEDGER)
        objections += space.ledger.work(lambda replay: _check_record(replay, tip, updates))
    return objections


# Reports


def _check_outgoing_reports(space: Workspace, git: Git, update: Update, remote: str) -> list[str]:
    """Checks the reports that are new to the remote. It is asked what it has, unless a few sound reports are all."""
    assert update.new
    before = _before(git, update)
    since = before[0] if before else space.repository.empty_tree
    changed = git.paths("diff-tree", "-r", "--name-only", "--diff-filter=AMT", since, update.new)
    reports = _reports_among(git, changed, update.new, before)
    if len(reports) <= _FEW_REPORTS and not _check_reports(git, reports, update.new, before):
        return []
    for destination in Remote(space.repository, remote).destinations:
        try:
            already_there = Holdings(space.repository, space.objects, destination).branch_tips
        except Unreachable:
            already_there = []
        if objections := _check_new_reports(git, update, already_there):
            return objections
    return []


def _check_new_reports(git: Git, update: Update, already_there: list[str]) -> list[str]:
    """Checks the reports that the pushed commits touch, other than those commits that are there already."""
    assert update.new
    before = _before(git, update)
    listed = git.paths("log", *_LIST_PATHS, update.new, "--not", *already_there, *before, "--")
    paths = sorted({path.strip("\n") for path in listed})
    return _check_reports(git, paths, update.new, before)


def _before(git: Git, update: Update) -> list[str]:
    """The commit that the ref was at, if there was one and it is here."""
    return [update.old] if update.old and git.commit(update.old) else []


def _check_reports(git: Git, paths: Iterable[str], revision: str, before: list[str]) -> list[str]:
    reports = _reports_among(git, paths, revision, before)
    return [objection for path in reports for objection in _check_report(git, path, revision)]


def _reports_among(git: Git, paths: Iterable[str], revision: str, before: list[str]) -> list[str]:
    """Those of the paths that are reports at the revision.

    What counted as a report `before` counts too, so that one commit cannot both break a report and exempt it.
    """
    pattern_lists = [_report_patterns(git, each) for each in (revision, *before)]
    return [path for path in paths if any(is_report(path, patterns) for patterns in pattern_lists)]


def _report_patterns(git: Git, revision: str) -> tuple[str, ...]:
    """The patterns that say which files are reports, as configured at a revision."""
    text = git.call("cat-file", "blob", f"{revision}:{CONFIG}").stdout
    if b"reports" not in text.lower():
        return REPORTS  # without the time that it takes to load the parser
    try:
        return config_file.read(text).terms.reports
    except Refusal:
        return REPORTS  # a commit that mends the file must get through


def _check_report(git: Git, path: str, revision: str) -> list[str]:
    blob = f"{revision}:{path}"
    size = git.maybe("cat-file", "-s", blob)
    if not size:
        return []
    if int(size) > yaml_text.LIMIT:
        errors = report.TOO_LARGE.errors
    else:
        errors = report.read(git.raw("cat-file", "blob", blob), report.named_run(path)).errors
    return [f"{path}:{error.line}: {error.code}: {error.message}" for error in errors]


# The ledger and the seals


def _check_record(replay: Replay, tip: str | None, updates: list[Update]) -> list[str]:
    """Replays the pushed ledger commits on trial, and checks the pushed seals against them. The index keeps nothing."""
    if tip is None:
        replay.forget()
    else:
        replay.catch_up(tip)
    objections = []
    for update in updates:
        if update.ref == LEDGER:
            objections += _check_ledger(replay, update)
            tip = update.new or tip
    for update in updates:
        if update.ref.startswith(SEALS):
            objections += _check_seal(replay, tip, update)
    return objections


def _check_ledger(replay: Replay, update: Update) -> list[str]:
    if update.new is None:
        return ["the ledger cannot be deleted"]
    replay.take(update.new)
    replay.flush()
    after = replay.clock(update.new)
    before = replay.index.clock(update.old)
    if update.old and (before is None or not after.follows(before)):
        return [f"the ledger would lose {update.old[:12]}; `git vibe sync` joins the two instead"]

    def is_pushed(commit: str) -> bool:
        clock = replay.clock(commit)
        was_there = before is not None and before.follows(clock)
        return after.follows(clock) and not was_there

    disowned = replay.trust_at(after).disowned
    return [
        f"ledger commit {fault.commit[:12]} is faulty ({fault.code}: {fault.message}); see `git vibe verify`"
        for fault in (*replay.index.faults(), *replay.index.faults(disowned=True))
        if fault.commit not in disowned and is_pushed(fault.commit)
    ]


def _check_seal(replay: Replay, tip: str | None, update: Update) -> list[str]:
    name = update.ref.removeprefix("refs/tags/")
    run = None
    if tip:
        run = replay.fold_at(update.ref.removeprefix(SEALS), replay.clock(tip)).state
    if update.old and (tags.names(run, update.old) or not tip):
        return [f"the seal {name} cannot be {'moved' if update.new else 'deleted'}"]
    if update.new and not tags.names(run, update.new):
        return [f"the ledger does not name the tag {name}; only `git vibe ship seal` makes seals"]
    return []
