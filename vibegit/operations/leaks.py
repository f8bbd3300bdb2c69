"""Keeps what is private out of what may be published: excerpts out of the ledger, and secrets out of results."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from vibegit.config import dotenv
from vibegit.git import lfs
from vibegit.git.objects import Commit, Item
from vibegit.ledger import originals
from vibegit.ledger.reader import Ledger
from vibegit.model.attempts import with_earlier_attempts
from vibegit.model.proof import Proof
from vibegit.model.run import Run
from vibegit.operations.workspace import Workspace
lazy from vibegit.proof import excerpts, unquoted
lazy from vibegit.proof.record import Verdict
lazy from vibegit.proof.trial import Outcome

Search = Callable[[str], dict[str, str]]  # finds the secrets in a text, each with a description

_LFS_POINTER = re.compile(rb"(?m)^oid sha256:([0-9a-f]{64})\r?$")
_PART = 8 << 20  # bytes of a large file that are read at once
_OVERLAP = 16 << 10


def recordable_proof(space: Workspace, stream: str, verdict: Verdict) -> Proof:
    """The proof without the output and the source that its findings quote. This clone keeps those for the stream."""
    findings = [
        replace(each, message=_withheld(space, stream, verdict.plain(each), each.message))
        for each in verdict.proof.findings
    ]
    return replace(verdict.proof, findings=tuple(findings))


def recordable_failure(
    space: Workspace, stream: str, outcome: Outcome, wording: Callable[[Outcome], str] | None = None
) -> str:
    """Words a failing outcome with test ids and counts alone. This clone keeps the full wording for the stream."""
    wording = wording or excerpts.failure
    return _withheld(space, stream, wording(unquoted.outcome(outcome)), wording(outcome))


def _withheld(space: Workspace, stream: str, plain: str, quoting: str) -> str:
    return originals.withhold(space.repository, stream, plain, quoting, space.secrets.mask)


def learn_linked_secrets(space: Workspace, links: Iterable[str]) -> None:
    """Has the secrets of any `.env` file among the links masked from now on, since jobs can read and repeat them."""
    space.secrets.add(dotenv.private_variables(space.repository.top, links))


def recorded(ledger: Ledger, run: Run) -> str | None:
    """Describes a secret that was noted in the run's result, or in that of an earlier run which it builds on."""
    for attempt in with_earlier_attempts(ledger.state, run):
        if attempt.end and attempt.end.leak:
            return attempt.end.leak
        launch = attempt.launch
        is_read_stage = launch.lifecycle and launch.terms.expect == "none"  # the work so far is its base
        if not launch.start and not is_read_stage:
            break  # it began afresh
    return None


def in_result(space: Workspace, run: Run) -> str | None:
    """Describes a secret that the run's result adds to its base: one that was noted then, or is known now."""
    found = SecretSearch(space, space.secrets.found_in).added(run.launch.base, run.result or run.launch.base)
    return recorded(space.ledger, run) or next((secret for _, secret in found), None)


class SecretSearch:
    """Looks for secrets in all that pushing commits would publish. Each commit is read once."""

    def __init__(self, space: Workspace, search: Search) -> None:
        self._objects = space.objects
        self._repository = space.repository
        self._search = search
        self._first_in: dict[str, str | None] = {}

    def added(self, base: str, tip: str) -> Iterator[tuple[str, str]]:
        """Each commit since the base that brings a secret, with a description of the first."""
        for id_ in self._repository.git.text("rev-list", tip, "--not", base, "--").split():
            if id_ not in self._first_in:
                self._first_in[id_] = next(self._added_by(self._objects.commit(id_)), None)
            if secret := self._first_in[id_]:
                yield id_, secret

    def _added_by(self, commit: Commit) -> Iterator[str]:
        """The secrets in the commit's text, new paths and changed files. One that its file held before is not new."""
        yield from self.in_bytes(commit.payload).values()
        parent = self._objects.commit(commit.parents[0]).tree if commit.parents else self._repository.empty_tree
        for path, before, after in self._objects.changes(parent, commit.tree):
            if before is None:
                yield from self._search(path).values()
            if secrets := self._in_item(after):
                earlier = self._in_item(before)
                yield from (description for secret, description in secrets.items() if secret not in earlier)

    def _in_item(self, item: Item | None) -> dict[str, str]:
        """The secrets in a file or a link, and in the content that LFS keeps for it."""
        if item is None or item.is_submodule:
            return {}
        data = self._objects.read(item.id)
        found = self.in_bytes(data)
        if pointer := _LFS_POINTER.search(data[:1024]):
            name = pointer[1].decode()
            found |= self._in_large_file(lfs.store(self._repository) / "objects" / name[:2] / name[2:4] / name)
        return found

    def _in_large_file(self, path: Path) -> dict[str, str]:
        """Reads it in parts that overlap. Content that this clone lacks cannot be sent from here."""
        found: dict[str, str] = {}
        with suppress(FileNotFoundError), path.open("rb") as file:
            part = b""
            while more := file.read(_PART):
                part = part[-_OVERLAP:] + more
                found |= self.in_bytes(part)
        return found

    def in_bytes(self, data: bytes) -> dict[str, str]:
        """The secrets in some content. UTF-16 shows its own once the NULs are gone."""
        found = self._search(data.decode(errors="replace"))
        if b"\0" in data:
            found |= self._search(data.replace(b"\0", b"").decode(errors="replace"))
        return found
