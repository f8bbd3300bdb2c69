"""Which results and seals may go to a remote. Pushing a commit publishes its whole history."""

from functools import cache, cached_property

from vibegit.model import rules, seal
from vibegit.model.names import RESULTS, SEALS
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations import leaks
from vibegit.operations.delivery import tags
from vibegit.operations.remote import Remote
from vibegit.operations.workspace import Workspace


class Outgoing:
    def __init__(self, space: Workspace, remote: Remote, theirs: dict[str, str]) -> None:
        self._space, self._remote, self._theirs = space, remote, theirs
        self._has = cache(self._is_on)
        self.held_back: dict[str, str] = {}

    def refs(self) -> dict[str, str]:
        allowed = {}
        for ref, id_ in self._space.repository.git.refs(RESULTS, SEALS).items():
            theirs = self._theirs.get(ref)
            run = None if theirs == id_ else self._space.ledger.state(ref.rpartition("/")[2])
            if not isinstance(run, Run):
                continue
            proven = ref == RESULTS + run.id and id_ == run.result and settle(run).bucket == "f"
            if not proven and not (ref == SEALS + run.id and tags.names(run, id_)):
                continue
            cause: str | None
            if theirs:
                cause = f"{self._remote.name} has something else there; `git push {self._remote.name} :{ref}` clears it"
            else:
                cause = self._against_result(run, id_) if proven else self._against_seal(run, id_)
            if cause:
                self.held_back[ref] = cause
            else:
                allowed[ref] = id_
        return allowed

    def _against_seal(self, run: Run, tag_id: str) -> str | None:
        tag = next(each.tag for each in run.seals if seal.tag_id(each) == tag_id)
        return self._unpublished("delivered commit", seal.field(tag, "Delivered") or "")

    def _against_result(self, run: Run, result: str) -> str | None:
        space, base = self._space, run.launch.base
        if cause := self._unpublished("base", base):
            return cause
        for commit in (base, result):
            space.checkouts.fetch_missing(commit)
        found = self._recorded_leak(run) or leaks.added(space.objects, base, result, space.secrets.found_in)
        return f"it adds {found}; if that is no secret, push the ref yourself" if found else None

    def _recorded_leak(self, run: Run | None) -> str | None:
        """A stage or an episode has the commits of those before it."""
        seen = set()
        while run and run.id not in seen and not (run.end and run.end.leak):
            seen.add(run.id)
            run = rules.find(self._space.ledger.state, Run, run.launch.parent) if run.launch.parent else None
        return run.end.leak if run and run.end else None

    def _unpublished(self, what: str, commit: str) -> str | None:
        lacking = next((remote for remote in self._destinations if not self._has(remote, commit)), None)
        return f"its {what} {commit[:12]} is not on {lacking.label}" if lacking else None

    @cached_property
    def _destinations(self) -> dict[Remote, dict[str, str]]:
        """Each place that a push goes to, with its refs."""
        others = self._remote.pushes_elsewhere()
        return {each: each.refs("refs/heads/*", f"{RESULTS}*") for each in others} or {self._remote: self._theirs}

    def _is_on(self, remote: Remote, commit: str) -> bool:
        """On one of its branches, or in a result that it has. Branches are fetched only if need be."""
        objects, refs = self._space.objects, self._destinations[remote]
        heads = {ref: id_ for ref, id_ in refs.items() if ref.startswith("refs/heads/")}
        if commit in refs.values() or any(objects.contains(tip, commit) for tip in heads.values()):
            return True
        unknown = {ref: tip for ref, tip in heads.items() if not objects.has(tip)}
        remote.fetch(f"+{ref}:{remote.landing(ref)}" for ref in unknown)
        return any(objects.contains(tip, commit) for tip in unknown.values())
