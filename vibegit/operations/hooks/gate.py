"""What the git hooks refuse. Each function returns its objections, one line each."""

from collections.abc import Iterable
from typing import NamedTuple

from vibegit.config import report, yaml_text
from vibegit.git.repository import Git, locators
from vibegit.ledger.replay import Replay
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, LEDGER, REPORTS, SEALS
from vibegit.model.patterns import is_report
from vibegit.operations import branches
from vibegit.operations.delivery import tags
from vibegit.operations.remote import Remote
from vibegit.operations.workspace import Workspace


class Update(NamedTuple):
    ref: str
    old: str | None
    new: str | None

    @classmethod
    def of(cls, ref: str, old: str, new: str) -> "Update":
        return cls(ref, old if old.strip("0") else None, new if new.strip("0") else None)


def staged(space: Workspace) -> list[str]:
    """Judges what would be committed, not the working tree."""
    git = space.repository.git.using(locators())
    paths = git.paths("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "--diff-filter=ACMT")
    return _reports(git, "", paths, _patterns(git, "", "HEAD"))


def pushed(space: Workspace, updates: list[Update], remote: str | None) -> list[str]:
    """`remote` is None on the server."""
    git, objections = space.repository.git.using(locators()), []
    known = _known_to(space, remote) if remote else ["--branches"]
    for ref, old, new in updates:
        if new and not ref.startswith(("refs/vibe/", "refs/notes/", SEALS)) and git.commit(new):
            had = [old] if old and git.commit(old) else []
            options = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-merges=combined")
            paths = {path.strip("\n") for path in git.paths("log", *options, new, "--not", *known, *had, "--")}
            objections += _reports(git, new, sorted(paths), _patterns(git, new, *had))
    if any(ref == LEDGER or ref.startswith(SEALS) for ref, _, _ in updates):
        objections += space.ledger.work(lambda replay: _record(space, replay, updates))
    return objections


def _known_to(space: Workspace, remote: str) -> list[str]:
    """What the remote has, for `git rev-list`. One that is given by its address has no tracking refs to go by."""
    if remote in branches.remotes(space.repository):
        return [f"--remotes={remote}"]
    return list(filter(space.objects.has, set(Remote(space.repository, remote).refs("refs/heads/*").values())))


def _patterns(git: Git, *revisions: str) -> list[tuple[str, ...]]:
    """Those before the change count too, so that one commit cannot both break a report and exempt it."""
    found = []
    for revision in revisions:
        text = git.call("cat-file", "blob", f"{revision}:{CONFIG}").stdout
        if b"reports" in text.lower():
            from vibegit.config import config_file

            try:
                found.append(config_file.read(text).terms.reports)
                continue
            except Refusal:
                pass  # a commit that mends the file must get through
        found.append(REPORTS)
    return found


def _reports(git: Git, revision: str, paths: Iterable[str], patterns: list[tuple[str, ...]]) -> list[str]:
    objections = []
    for path in (path for path in paths if any(is_report(path, each) for each in patterns)):
        name = f"{revision or ':0'}:{path}"
        if size := git.maybe("cat-file", "-s", name):
            data = bytes(yaml_text.LIMIT + 1) if int(size) > yaml_text.LIMIT else git.raw("cat-file", "blob", name)
            errors = report.read(data, report.named_run(path)).errors
            objections += [f"{path}:{error.line}: {error.code}: {error.message}" for error in errors]
    return objections


def _record(space: Workspace, replay: Replay, updates: list[Update]) -> list[str]:
    """The pushed commits are replayed on trial, and the index keeps none of them."""
    tip = space.repository.ref(LEDGER)
    if tip is None:
        replay.forget()
    else:
        replay.catch_up(tip)
    objections = []
    for ref, old, new in updates:
        if ref == LEDGER:
            objections += _ledger(replay, old, new)
            tip = new or tip
    for ref, old, new in updates:
        if ref.startswith(SEALS):
            name = ref.removeprefix("refs/tags/")
            run = replay.fold_at(ref.removeprefix(SEALS), replay.place(tip)).state if tip else None
            if old and (tags.names(run, old) or not tip):
                objections.append(f"the seal {name} cannot be {'moved' if new else 'deleted'}")
            elif new and not tags.names(run, new):
                objections.append(f"the ledger does not name the tag {name}; only `git vibe ship seal` makes seals")
    return objections


def _ledger(replay: Replay, old: str | None, new: str | None) -> list[str]:
    if new is None:
        return ["the ledger cannot be deleted"]
    replay.take(new)
    replay.flush()
    place, before = replay.place(new), replay.node(old) if old else None
    if old and not (before and place.follows(before.place)):
        return [f"the ledger would lose {old[:12]}; `git vibe sync` joins the two instead"]
    disowned = replay.trust_at(place).disowned
    return [
        f"ledger commit {fault.commit[:12]} is faulty ({fault.code}: {fault.message}); see `git vibe verify`"
        for fault in (*replay.index.faults(), *replay.index.faults(disowned=True))
        if fault.commit not in disowned and place.follows(at := replay.place(fault.commit))
        and not (before and before.place.follows(at))
    ]  # fmt: skip
