"""The checks that a commit must pass to be believed. Each raises a Refusal whose code names the fault."""

from collections.abc import Callable

from vibegit.git.objects import Commit
from vibegit.ledger.history import History, Past, commit_ids
from vibegit.ledger.walk import Checked
from vibegit.model import events as ev
from vibegit.model import later_format, message, rules, seal
from vibegit.model.entry import Entry, VectorClock, heads_of
from vibegit.model.errors import Refusal
from vibegit.model.hashes import Hash, hash_of
from vibegit.model.names import MERGES
from vibegit.model.stream import AnyState
from vibegit.model.trust import Trust
from vibegit.signing import members, sshsig


def fault(code: str, text: str) -> Refusal:
    return Refusal(code, text, "git vibe verify")


def signer_of(checked: Checked, trust: Trust, gpg_program: Callable[[], str]) -> str:
    """The key that signed the commit."""
    commit = checked.commit
    if not commit.signature:
        raise fault("unsigned", "it is not signed")
    if checked.signer:
        return members.ssh_signer(checked.signer, commit.signature, trust)
    signer = members.gpg_signer(commit.payload, commit.signature, commit, trust, gpg_program)
    if not signer:
        raise fault("bad_signature", "its signature does not match its content")
    return signer


def message_of(commit: Commit, hash_: Hash) -> message.Message:
    """The commit's message. One of a later format need not be readable by this release's rules."""
    try:
        read = message.read(commit.message)
        if not all(map(hash_.is_id, read.files.values())):
            raise fault("malformed", f"it names a file by something other than a {hash_.title} id")
    except Refusal:
        if later := later_format.read(commit.message):
            return later
        raise
    return read


def require_parent_count(entry: Entry, count: int) -> None:
    expected = 1
    if entry.stream == MERGES:
        expected = 2
    elif isinstance(entry.event, ev.Founded):
        expected = 0
    if count != expected:
        raise fault("bad_parents", f"it has {count} parents, and '{entry.event.name}' takes {expected}")


def require_predecessors(entry: Entry, named: tuple[str, ...], past: Past) -> None:
    """Checks that the event names the latest events of its stream."""
    if sorted(named) == past.heads:
        return
    # Its writer may have taken a stranger's event of a later format for a fault, and so left it out.
    readable = [each for each in past.entries if not isinstance(each.event, ev.Unsupported)]
    if sorted(named) != commit_ids(heads_of(readable)):
        raise fault("bad_predecessor", f"it does not name the latest events of {entry.stream} before it")


def file_name(name: str, blob: str, past: Past, *, enrolled: bool) -> str:
    """The name under which an event may add a file.

    A plain name goes to the first enrolled key to ask. Other files carry their own id, so they displace none.
    """
    stem, _, suffix = name.partition(".")
    mark = f"-{blob[:12]}"
    if stem.endswith(mark):
        return name
    if enrolled and all(name not in earlier.files for earlier in past.entries):
        return name
    return f"{stem}{mark}.{suffix}"


def owns_its_paths(entry: Entry, past: Past, trust: Trust) -> bool:
    """Whether each of the event's files has a name that it may take."""
    if not entry.files:
        return True
    enrolled = trust.is_enrolled(entry.signer, entry.clock)
    return all(file_name(name, blob, past, enrolled=enrolled) == name for name, blob in entry.files.items())


def admit(history: History, entry: Entry, past: Past) -> AnyState | None:
    """Applies the rules of admission, and returns the stream's state after the event."""

    def state_of(stream: str) -> AnyState | None:
        if stream == entry.stream:
            return past.state
        return history.fold_at(stream, entry.clock).state

    return rules.admit(entry, history.trust_at(entry.clock), state_of)


def require_fault(history: History, commit: str, clock: VectorClock) -> None:
    """Checks that a disowned commit is a faulty ancestor of the one that disowns it."""
    if not _is_ancestor(history, commit, clock) or not history.index.is_fault(commit):
        raise fault("not_a_fault", f"{commit[:12]} is not a faulty commit of the ledger, so it cannot be disowned")


def require_signed_tag(
    history: History, entry: Entry, event: ev.Sealed, commit: Commit, gpg_program: Callable[[], str]
) -> None:
    """Checks that a seal's tag has the same signer as its event, and names an earlier ledger commit."""
    tag = event.tag.encode()
    start = tag.rfind(b"\n-----BEGIN ") + 1
    payload, signature = tag[:start], tag[start:]
    trust = history.trust_at(entry.clock)
    if signer := sshsig.signer(payload, signature):
        signer = members.ssh_signer(signer, signature, trust)
    else:
        signer = members.gpg_signer(payload, signature, commit, trust, gpg_program)
    if signer != entry.signer:
        raise fault("bad_seal_signature", "its tag is not signed by the ship key that recorded it")
    named = seal.field(event.tag, "Ledger") or ""
    if not hash_of(entry.commit).is_id(named) or not _is_ancestor(history, named, entry.clock):
        raise fault("seal_mismatch", "its tag names a ledger commit that is not its ancestor")


def _is_ancestor(history: History, commit: str, clock: VectorClock) -> bool:
    node = history.node(commit)
    return node is not None and clock.follows(node.clock)
