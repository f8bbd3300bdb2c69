"""What a clone remembers of each remote beside its tracking refs: its address, and the pushes that may have arrived."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.git.remote import Remote
from vibegit.git.repository import Repository
from vibegit.model.names import REMOTES
from vibegit.operations.workspace import Workspace


class Memory(msgspec.Struct):
    """One remote. `offered` holds the ids, by ref, of the pushes begun since the last sync that reached its end."""

    name: str
    address: str
    offered: dict[str, list[str]] = {}


def every(repository: Repository) -> list[Memory]:
    """One for each remote that this clone has synced with, or tried to."""
    return [memory for path in sorted(repository.local.glob("remotes/*.json")) if (memory := _read(path))]


def of(repository: Repository, remote: Remote) -> Memory:
    return _read(_file(repository, remote)) or Memory(name=remote.label, address=remote.address)


def note_address(space: Workspace, remote: Remote) -> None:
    """Remembers where the remote is. If it has moved, what was known of it passes to its old address."""
    repository = space.repository
    before = _read(_file(repository, remote))
    if before and before.address == remote.address:
        return
    if before:
        old = Remote(repository, before.address)
        if tip := repository.ref(remote.tracking + "ledger"):
            space.objects.set_ref(old.tracking + "ledger", tip)
        if before.offered:
            _write(repository, old, Memory(name=old.label, address=before.address, offered=before.offered))
        for ref in repository.git.refs(remote.tracking):
            space.objects.set_ref(ref, None)
    _write(repository, remote, Memory(name=remote.label, address=remote.address))


def note_offer(repository: Repository, remote: Remote, refs: Mapping[str, str]) -> None:
    """Remembers a push before it starts, since a kill may leave unknown how it went."""
    memory = of(repository, remote)
    for ref, id_ in refs.items():
        memory.offered[ref] = sorted({*memory.offered.get(ref, ()), id_})
    _write(repository, remote, memory)


def forget_offers(repository: Repository, remote: Remote) -> None:
    if of(repository, remote).offered:
        _write(repository, remote, Memory(name=remote.label, address=remote.address))


def _file(repository: Repository, remote: Remote) -> Path:
    return repository.local / "remotes" / f"{remote.tracking.removeprefix(REMOTES).rstrip('/')}.json"


def _read(path: Path) -> Memory | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Memory)
    return None


def _write(repository: Repository, remote: Remote, memory: Memory) -> None:
    replace_file(_file(repository, remote), msgspec.json.encode(memory))
