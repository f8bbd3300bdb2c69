"""Decides which results and seals may go to a remote. Pushing a commit publishes its whole history."""

from functools import cache, cached_property

from vibegit.git.remote import Remote
from vibegit.model import rules, seal
from vibegit.model.names import RESULTS, SEALS
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations import leaks
from vibegit.operations.delivery import tags
from vibegit.operations.workspace import Workspace


class Outgoing:
    def __init__(self, space: Workspace, remote: Remote, theirs: dict[str, str]) -> None:
        """`theirs` are the remote's refs."""
        self._space = space
        self._remote = remote
        self._theirs = theirs
        self._is_on = cache(self._look_on)
        self.held_back: dict[str, str] = {}  # the reason, by ref

    def refs(self) -> dict[str, str]:
        """The proven results and the seals that the remote lacks and may have. It fills `held_back` with the rest."""
        allowed = {}
        for ref, id_ in self._space.repository.git.refs(RESULTS, SEALS).items():
            if self._theirs.get(ref) == id_:
                continue
            run = rules.find(self._space.ledger.state, Run, ref.rpartition("/")[2])
            if not run or not _is_worth_sharing(run, ref, id_):
                continue
            if objection := self._objection(run, ref, id_):
                self.held_back[ref] = objection
            else:
                allowed[ref] = id_
        return allowed

    def _objection(self, run: Run, ref: str, id_: str) -> str | None:
        if self._theirs.get(ref):
            return f"{self._remote.name} has something else there; `git push {self._remote.name} :{ref}` clears it"
        if ref.startswith(RESULTS):
            return self._objection_to_result(run, id_)
        tag = next(each.tag for each in run.seals if seal.tag_id(each) == id_)
        return self._unpublished("delivered commit", seal.field(tag, "Delivered") or "")

    def _objection_to_result(self, run: Run, result: str) -> str | None:
        space = self._space
        base = run.launch.base
        if objection := self._unpublished("base", base):
            return objection
        for commit in (base, result):
            space.checkouts.fetch_missing(commit)
        if secret := self._recorded_leak(run) or leaks.added(space.objects, base, result, space.secrets.found_in):
            return f"it adds {secret}; if that is no secret, push the ref yourself"
        return None

    def _recorded_leak(self, run: Run | None) -> str | None:
        """A secret that was noted in this run or an earlier one whose commits it holds, as a stage's or episode's."""
        visited = set()
        while run and run.id not in visited:
            if run.end and run.end.leak:
                return run.end.leak
            if not run.launch.parent:
                break
            visited.add(run.id)
            run = rules.find(self._space.ledger.state, Run, run.launch.parent)
        return None

    def _unpublished(self, what: str, commit: str) -> str | None:
        """An objection, if pushing would publish this commit somewhere."""
        for remote in self._destinations:
            if not self._is_on(remote, commit):
                return f"its {what} {commit[:12]} is not on {remote.label}"
        return None

    @cached_property
    def _destinations(self) -> dict[Remote, dict[str, str]]:
        """Each repository that a push goes to, with its refs."""
        others = self._remote.pushes_elsewhere()
        if not others:
            return {self._remote: self._theirs}
        return {remote: remote.refs("refs/heads/*", f"{RESULTS}*") for remote in others}

    def _look_on(self, remote: Remote, commit: str) -> bool:
        """Whether the commit is on one of the remote's branches, or is a result that it has. Fetches if need be."""
        objects = self._space.objects
        refs = self._destinations[remote]
        heads = {ref: tip for ref, tip in refs.items() if ref.startswith("refs/heads/")}
        if commit in refs.values() or any(objects.contains(tip, commit) for tip in heads.values()):
            return True
        unknown = {ref: tip for ref, tip in heads.items() if not objects.has(tip)}
        remote.fetch(f"+{ref}:{remote.landing(ref)}" for ref in unknown)
        return any(objects.contains(tip, commit) for tip in unknown.values())


def _is_worth_sharing(run: Run, ref: str, id_: str) -> bool:
    """Whether the ref holds the run's proven result, or a seal that the ledger names."""
    if ref == RESULTS + run.id:
        return id_ == run.result and settle(run).bucket == "f"
    return ref == SEALS + run.id and tags.names(run, id_)
