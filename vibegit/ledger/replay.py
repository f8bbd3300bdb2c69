"""Takes commits into an index, one at a time, judging each by what its own parents know.

Appends, queries, `sync`, `verify` and the hooks all come through here.
"""

import re
from collections.abc import Callable
from typing import override

from msgspec.structs import replace

from vibegit.git.objects import Commit, Objects, Unreadable
from vibegit.git.repository import GitFailed
from vibegit.ledger import belief, checks, walk
from vibegit.ledger.history import History, Past
from vibegit.ledger.index import Index, Node, rerooted
from vibegit.ledger.trees import Trees
from vibegit.model import events as ev
from vibegit.model import message
from vibegit.model.entry import Entry, Problem, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.names import folder
from vibegit.model.run import Run
from vibegit.model.stream import AnyState
from vibegit.model.text import headline
from vibegit.signing.programs import NoAnswer

Progress = Callable[[int, int], None]  # commits done, and commits in all

_COMMITTER = re.compile(rb"([^<>]{0,200})<[^<>]*> (\d{1,11}) [+-]\d{4}")


class Replay(History):
    def __init__(
        self, index: Index, objects: Objects, expected_root: Callable[[], str | None], gpg_program: Callable[[], str]
    ) -> None:
        super().__init__(index)
        self.objects = objects
        self.trees = Trees(objects)
        self._expected_root = expected_root
        self._gpg_program = gpg_program

    def move_to(self, tip: str, progress: Progress | None = None) -> None:
        """Makes the index that of this tip. It starts afresh if the tip does not descend from the last one."""
        self.take(tip, progress)
        if self.tip and not self.clock(tip).follows(self.clock(self.tip)):
            self.forget()
            self.take(tip, progress)
        if self.root_clock is None:
            raise rerooted(tip, self.root or "")
        self.tip = tip
        self.flush()

    def catch_up(self, tip: str, progress: Progress | None = None) -> None:
        """Moves to the tip and commits that, whatever becomes of the rest of the transaction."""
        if tip != self.tip:
            self.move_to(tip, progress)
            self.index.commit()
            self.index.begin()

    def take(self, tip: str, progress: Progress | None = None) -> list[Problem]:
        """Takes in a tip's unknown ancestors, and returns the faults among them."""
        commits = walk.Walk(self.objects, tip, is_known=self.knows if self.size else None)
        faults = []
        for number, checked in enumerate(commits):
            if refusal := self.add(checked):
                fault = Problem(code=refusal.code, commit=checked.id, message=refusal.message)
                self.index.put_fault(fault)
                faults.append(fault)
            if progress and number % 500 == 0:
                progress(number, len(commits))
        return faults

    def add(self, checked: walk.Checked) -> Refusal | None:
        """Takes in one commit whose parents are known. Returns why it is faulty, if it is."""
        parents = self.nodes(checked.commit.parents)
        actor, at = _name_and_time(checked.commit.committer)
        clock = self.next_clock(parents, at)
        if not checked.commit.parents and self.root is None:
            self.root = self._expected_root() or checked.id
        if checked.id == self.root:
            self.root_clock = clock
        try:
            node, entry, state_after = self._judge(checked, parents, clock, actor, at)
        except Unreadable, NoAnswer, GitFailed:  # this machine's trouble, not the commit's
            raise
        except Refusal as refusal:
            self.remember_fault(checked.id, belief.after_fault(clock, parents))
            return refusal
        self.remember(node, entry, state_after)
        return None

    @override
    def state_to_show(self, stream: str) -> AnyState | None:
        """Gives a run of format 1, which recorded no title, the first line of its prompt for one."""
        state = super().state_to_show(stream)
        if not isinstance(state, Run) or state.launch.title or not state.prompt:
            return state
        try:
            prompt = self.objects.read(state.prompt.blob).decode(errors="replace")
        except Unreadable:  # a partial clone may lack it
            return state
        return replace(state, launch=replace(state.launch, title=headline(prompt)))

    def _judge(
        self, checked: walk.Checked, parents: list[Node], clock: VectorClock, actor: str, at: int
    ) -> tuple[Node, Entry, AnyState | None]:
        """Returns what to remember of a sound commit, or raises its fault."""
        if self.root_clock is None or not clock.follows(self.root_clock):
            raise checks.fault("foreign_history", "it does not grow from the ledger's root")
        trust = self.trust_at(clock)
        signer = checks.signer_of(checked, trust, self._gpg_program)
        read = checks.message_of(checked.commit, self.objects.hash)
        entry = Entry(
            commit=checked.id,
            clock=clock,
            at=at,
            actor=actor,
            signer=signer,
            stream=read.stream,
            event=read.event,
            files=read.files,
            format=read.format,
        )
        usual_tree = self._has_usual_tree(checked, parents, entry)
        if not isinstance(entry.event, ev.Unsupported):
            self._require_shape(checked, parents, entry, usual_tree=usual_tree)
        past = self.past(entry.stream, clock)
        owns_paths = checks.owns_its_paths(entry, past, trust)
        state_after = None
        if self._knows_rules(entry, past):
            state_after = self._apply_rules(entry, past, read.after, checked.commit, owns_paths=owns_paths)
        if usual_tree and owns_paths:
            return Node(clock, trees=(checked.commit.tree,)), entry, state_after
        enrolled = trust.is_enrolled(signer, clock)
        node = belief.after_foreign_tree(self.objects, clock, parents, checked.commit.tree, enrolled=enrolled)
        if isinstance(entry.event, ev.Unsupported):
            entry = replace(entry, files={})  # they are not where this release would look for them
        return node, entry, state_after

    def _has_usual_tree(self, checked: walk.Checked, parents: list[Node], entry: Entry) -> bool:
        """Whether the commit's tree is the believed trees plus the files that it names."""
        believed = belief.believed_trees(parents)
        if believed and believed == checked.grown_from:
            return True
        return self.trees.grow(believed, folder(entry.stream), entry.files) == checked.commit.tree

    def _require_shape(self, checked: walk.Checked, parents: list[Node], entry: Entry, *, usual_tree: bool) -> None:
        """Checks the parents and the tree of a commit whose format this release knows."""
        checks.require_parent_count(entry, len(checked.commit.parents))
        if not usual_tree and not belief.grows_from_alternative(self.trees, parents, entry, checked.commit.tree):
            raise checks.fault("bad_tree", "its tree is not its parents' plus the files that it names")

    def _knows_rules(self, entry: Entry, past: Past) -> bool:
        """False where a later format, in the event, its stream or trust, may have changed what is allowed."""
        if isinstance(entry.event, ev.Unsupported) or self.trust_at(entry.clock).unsupported:
            return False
        return past.state is None or not past.state.unsupported

    def _apply_rules(
        self, entry: Entry, past: Past, predecessors: tuple[str, ...], commit: Commit, *, owns_paths: bool
    ) -> AnyState | None:
        """Checks the event against its ancestors, and returns its stream's state after it."""
        checks.require_predecessors(entry, predecessors, past)
        if not owns_paths:
            raise checks.fault("path_taken", "it names a path that belongs to another event")
        if isinstance(entry.event, ev.Disowned):
            checks.require_fault(self, entry.event.commit, entry.clock)
        state_after = checks.admit(self, entry, past)
        if isinstance(entry.event, ev.Sealed):
            checks.require_signed_tag(self, entry, entry.event, commit, self._gpg_program)
        message.check_summary(commit.message, entry.stream, entry.event, state_after)
        return state_after


class ReplayOfSeals(Replay):
    """Judges every commit, but files only the sealed runs for queries. That is all that `verify` asks about."""

    @override
    def state_to_show(self, stream: str) -> AnyState | None:
        state = History.state_to_show(self, stream)
        if isinstance(state, Run) and state.seals:
            return state
        return None


def _name_and_time(committer: bytes) -> tuple[str, int]:
    found = _COMMITTER.fullmatch(committer)
    if not found:
        return "", 0
    return found[1].decode(errors="replace").strip(), int(found[2])
