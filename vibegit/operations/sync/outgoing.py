"""Decides which results and seals may go to a remote. Pushing a commit publishes its whole history."""

from collections.abc import Iterable
from functools import cache, cached_property, partial

from vibegit.git.holdings import Holdings
from vibegit.git.remote import Remote
from vibegit.model import rules, seal
from vibegit.model.names import RESULTS, SEALS
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.commitments.runs import open_work
from vibegit.operations.delivery import tags
from vibegit.operations.leaks import SecretSearch
from vibegit.operations.sync.lineage import Foundation, Lineages
from vibegit.operations.sync.redacted_results import is_rewritten
from vibegit.operations.workspace import Workspace


class Outgoing:
    """Sorts this clone's results and seals into those that one push may send, and those that are held back."""

    def __init__(self, space: Workspace, remote: Remote, theirs: dict[str, str]) -> None:
        """`theirs` are all of the remote's refs."""
        self._space = space
        self._remote = remote
        self._theirs = theirs
        self._ours = space.repository.git.refs(RESULTS, SEALS)
        self._lineages = Lineages(space, self._ours, self._is_tip_everywhere)
        self._work_of = cache(partial(open_work, space.ledger))
        self.held_back: dict[str, str] = {}  # the reason, by ref

    def refs(self) -> dict[str, str]:
        """The results and seals that the remote lacks and may have, newest first. The rest go into `held_back`."""
        allowed = []
        for ref, id_ in self._ours.items():
            if self._theirs.get(ref) == id_:
                continue
            run = rules.find(self._space.ledger.state, Run, ref.rpartition("/")[2])
            if not run or not self._is_worth_sharing(run, ref, id_):
                continue
            if objection := self._objection(run, ref, id_):
                self.held_back[ref] = objection
            else:
                allowed.append((run.origin.rank, ref, id_))
        return {ref: id_ for _, ref, id_ in sorted(allowed, reverse=True)}

    def _is_worth_sharing(self, run: Run, ref: str, id_: str) -> bool:
        """Whether the ref holds a seal that the ledger names, a proven result, or one that a teammate may build on."""
        if ref != RESULTS + run.id:
            return ref == SEALS + run.id and tags.names(run, id_)
        if id_ != run.result or run.discarded:
            return False
        streams = filter(None, (run.launch.lifecycle, run.launch.commitment))
        return settle(run).bucket == "f" or id_ in map(self._work_of, streams)

    def _objection(self, run: Run, ref: str, id_: str) -> str | None:
        if self._theirs.get(ref):
            return f"{self._remote.name} has something else there; `git push {self._remote.name} :{ref}` clears it"
        if ref.startswith(RESULTS):
            return self._objection_to_result(run, id_)
        tag = next(each.tag for each in run.seals if seal.tag_id(each) == id_)
        return self._unpublished([Foundation("its delivered commit", seal.field(tag, "Delivered") or "")])

    def _objection_to_result(self, run: Run, result: str) -> str | None:
        if self._is_tip_everywhere(result):
            return None
        foundations = self._lineages.foundations(run)
        objection = self._unpublished(foundations) or self._redacted_text(run) or self._secret(run, result)
        if objection and all(holdings.has(result) for holdings in self._destinations):
            return None  # a person has pushed it
        return objection

    def _redacted_text(self, run: Run) -> str | None:
        """An objection, if the result holds a commit that `redact` had to leave, since a branch held it."""
        for each in self._lineages.runs(run):
            if each.redacted and each.execution != "external" and not is_rewritten(self._space, each):
                return f"it still holds the subject and the report of {each.id}, which was redacted"
        return None

    def _secret(self, run: Run, result: str) -> str | None:
        """An objection, if the result adds a secret of the environment that a run had, or one that is known here."""
        noted = [each.end.leak for each in self._lineages.runs(run) if each.end and each.end.leak]
        secret = noted[0] if noted else self._search_result(run.launch.base, result)
        if secret:
            return f"it adds {secret}; if that is no secret, push the ref yourself"
        return None

    def _search_result(self, base: str, result: str) -> str | None:
        """Describes a secret in one of the result's commits that some destination lacks."""
        for commit in (base, result):
            self._space.checkouts.fetch_missing(commit)
        for commit, secret in self._search.added(base, result):
            if not all(holdings.has(commit) for holdings in self._destinations):
                return secret
        return None

    def _unpublished(self, foundations: Iterable[Foundation]) -> str | None:
        """An objection, if pushing would publish one of these commits somewhere."""
        for role, commit in foundations:
            for holdings in self._destinations:
                if not holdings.has(commit):
                    return f"{role} {commit[:12]} is not on {holdings.remote.label}"
        return None

    def _is_tip_everywhere(self, commit: str) -> bool:
        return all(holdings.is_tip(commit) for holdings in self._destinations)

    @cached_property
    def _search(self) -> SecretSearch:
        return SecretSearch(self._space, self._space.secrets.found_in)

    @cached_property
    def _destinations(self) -> list[Holdings]:
        """What each repository that a push goes to holds."""
        space = self._space
        return [
            Holdings(space.repository, space.objects, remote, self._theirs if remote is self._remote else None)
            for remote in self._remote.destinations
        ]
