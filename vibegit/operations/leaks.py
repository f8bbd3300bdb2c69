"""Keeps what is private out of what may be published: excerpts out of the ledger, and secrets out of results."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from vibegit.config import dotenv
from vibegit.git.objects import Commit, Item, Objects
from vibegit.ledger import originals
from vibegit.model.proof import Proof
from vibegit.operations.workspace import Workspace
from vibegit.proof import excerpts, unquoted
from vibegit.proof.record import Verdict
from vibegit.proof.trial import Outcome

Search = Callable[[str], dict[str, str]]  # finds the secrets in a text, each with a description


def recordable_proof(space: Workspace, stream: str, verdict: Verdict) -> Proof:
    """The proof without the output and the source that its findings quote. This clone keeps those for the stream."""
    findings = [
        replace(each, message=_withheld(space, stream, verdict.plain(each), each.message))
        for each in verdict.proof.findings
    ]
    return replace(verdict.proof, findings=tuple(findings))


def recordable_failure(
    space: Workspace, stream: str, outcome: Outcome, wording: Callable[[Outcome], str] = excerpts.failure
) -> str:
    """Words a failing outcome with test ids and counts alone. This clone keeps the full wording for the stream."""
    return _withheld(space, stream, wording(unquoted.outcome(outcome)), wording(outcome))


def _withheld(space: Workspace, stream: str, plain: str, quoting: str) -> str:
    return originals.withhold(space.repository, stream, plain, quoting, space.secrets.mask)


def learn_linked_secrets(space: Workspace, links: Iterable[str]) -> None:
    """Has the secrets of any `.env` file among the links masked from now on, since jobs can read and repeat them."""
    space.secrets.add(dotenv.private_variables(space.repository.top, links))


def added(objects: Objects, base: str, result: str, search: Search) -> str | None:
    """Describes the first secret that a commit since the base brings, if one does."""
    for commit in objects.commits_since(base, result):
        for description in _added_by(objects, commit, search):
            return description
    return None


def _added_by(objects: Objects, commit: Commit, search: Search) -> Iterator[str]:
    """The secrets in the commit's message and changed files. One that its file held before is not new."""
    yield from search(commit.message.decode(errors="replace")).values()
    for _, before, after in objects.changes(objects.commit(commit.parents[0]).tree, commit.tree):
        if secrets := _in_file(objects, after, search):
            earlier = _in_file(objects, before, search)
            yield from (description for secret, description in secrets.items() if secret not in earlier)


def _in_file(objects: Objects, item: Item | None, search: Search) -> dict[str, str]:
    if item is None or not item.is_file:
        return {}
    return search(objects.read(item.id).decode(errors="replace"))
