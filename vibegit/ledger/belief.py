"""Which trees are believed after a commit, and so are carried on by the commits that this release writes.

Ordinarily a commit's tree is its parents' plus the files that it names, and is believed. A later format may lay its
tree out by rules that this release does not know. That is no fault, but it earns little:

- What an enrolled key added is carried on, unless it also replaced a file.
- What any key dropped comes back with the next commit.
- An unenrolled key's tree is never carried on.

Another release may have believed otherwise, and built on that. So such a commit also remembers an *alternative*: the
trees that this release passed over. A child that grows from those is no fault, and is believed as little.
"""

from collections.abc import Sequence

from vibegit.git.objects import Objects, Unreadable
from vibegit.ledger.index import Node
from vibegit.ledger.trees import Trees
from vibegit.model.entry import Entry, VectorClock
from vibegit.model.names import folder


def believed_trees(parents: Sequence[Node]) -> tuple[str, ...]:
    """The trees whose union a child of these commits grows from."""
    if len(parents) == 1:
        return parents[0].trees
    return tuple(dict.fromkeys(tree for parent in parents for tree in parent.trees))


def after_fault(clock: VectorClock, parents: Sequence[Node]) -> Node:
    """A faulty commit changes nothing."""
    return Node(clock, trees=believed_trees(parents), alternative=inherited_alternative(parents))


def inherited_alternative(parents: Sequence[Node]) -> tuple[str, ...]:
    return next((parent.alternative for parent in parents if parent.alternative), ())


def grows_from_alternative(trees: Trees, parents: Sequence[Node], entry: Entry, tree: str) -> bool:
    """Whether another release could rightly have given the event this tree."""
    alternative = inherited_alternative(parents)
    if not alternative:
        return False
    if len(parents) > 1:  # only that release knows how it joins such trees
        return True
    try:
        return trees.grow(alternative, folder(entry.stream), entry.files) == tree
    except Unreadable:
        return False


def after_foreign_tree(
    objects: Objects, clock: VectorClock, parents: Sequence[Node], tree: str, *, enrolled: bool
) -> Node:
    """What is believed after a sound commit whose tree does not follow from this release's rules."""
    believed = believed_trees(parents)
    still_needed = _not_contained(objects, believed, tree) if enrolled else None
    if still_needed is None:
        return Node(clock, trees=believed, alternative=(tree,))
    if still_needed:
        return Node(clock, trees=(*still_needed, tree), alternative=(tree,))
    return Node(clock, trees=(tree,), alternative=inherited_alternative(parents) or believed)


def _not_contained(objects: Objects, believed: Sequence[str], tree: str) -> list[str] | None:
    """The believed trees that hold a file which the new one lacks. None if the new one cannot stand beside them."""
    not_contained = []
    for earlier in believed:
        try:
            outcomes = [after for _, before, after in objects.changes(earlier, tree) if before]
        except RecursionError:
            return None
        if any(outcomes):  # a file was replaced
            return None
        if outcomes:
            not_contained.append(earlier)
    return not_contained
