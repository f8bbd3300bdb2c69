"""Asks a remote which commits it holds. Tracking refs say only what some address of it once held."""

from functools import cached_property

from vibegit.git.objects import Objects
from vibegit.git.remote import Remote
from vibegit.git.repository import Repository


class Holdings:
    def __init__(
        self, repository: Repository, objects: Objects, remote: Remote, refs: dict[str, str] | None = None
    ) -> None:
        """`refs` are all of the remote's, if they have just been listed."""
        self._repository = repository
        self._objects = objects
        self.remote = remote
        refs = remote.refs() if refs is None else refs
        self._tips = set(refs.values())
        self._branches = {ref: tip for ref, tip in refs.items() if ref.startswith("refs/heads/")}
        self._answers: dict[str, bool] = {}

    def is_tip(self, commit: str) -> bool:
        """Whether a ref of any kind is at the commit, such as a result's or a pull request's."""
        return commit in self._tips

    def has(self, commit: str) -> bool:
        """Whether the commit is a tip, or is on a branch. It fetches branches if need be."""
        if commit not in self._answers:
            self._answers[commit] = self.is_tip(commit) or self._is_on_a_branch(commit)
        return self._answers[commit]

    def known_branch_tips(self) -> list[str]:
        """The tips of those of its branches that this clone has."""
        return [tip for tip in set(self._branches.values()) if self._objects.has(tip)]

    @cached_property
    def branch_tips(self) -> list[str]:
        """The tips of its branches. Those that this clone lacks are fetched."""
        unknown = [ref for ref, tip in self._branches.items() if not self._objects.has(tip)]
        self.remote.fetch(f"+{ref}:{self.remote.landing(ref)}" for ref in unknown)
        return self.known_branch_tips()

    def _is_on_a_branch(self, commit: str) -> bool:
        if not self._objects.has(commit):
            return False
        if any(self._objects.contains(tip, commit) for tip in self.known_branch_tips()):
            return True
        if self._repository.is_shallow and self.remote.acknowledges(commit):
            return True  # the way from a branch to the commit may be cut off here
        return any(self._objects.contains(tip, commit) for tip in self.branch_tips)
