"""The text of a seal, and what must be true of it."""

from collections.abc import Iterable

import msgspec

from vibegit.model.errors import Refusal
from vibegit.model.events import Sealed
from vibegit.model.hashes import Hash, hash_of
from vibegit.model.plans import Target
from vibegit.model.proof import Proof, Terms
from vibegit.model.text import one_line, printable

_MOST_NAMED = 100  # functions of each kind


def _hash(seal: Sealed) -> Hash:
    """The repository's hash, going by the id on the tag's first line."""
    return hash_of(seal.tag.partition("\n")[0].removeprefix("object "))


def tag_id(seal: Sealed) -> str:
    return _hash(seal).id_of("tag", seal.tag.encode())


def message(
    run: str,
    result: str,
    target: Target,
    delivered: str,
    terms: Terms,
    changes: Iterable[str],
    proof: Proof,
    ledger: str,
) -> str:
    lines = (
        f"Seal {run}",
        "",
        f"Run: {run}",
        f"Result: {result}",
        f"Target: {target}",
        f"Delivered: {delivered}",
        f"Terms: {printable(msgspec.json.encode(terms).decode())}",
        *(f"Terms-Changed: {one_line(change, 2000)}" for change in changes),
        f"Kind: {terms.expect}",
        f"Sandbox: {proof.sandbox}",
        *(f"Waived: {code}" for code in terms.waived),
        *(f"Untested: {one_line(str(function))}" for function in proof.having("untested")[:_MOST_NAMED]),
        *(f"Not-Tried: {one_line(str(function))}" for function in proof.having("not_tried")[:_MOST_NAMED]),
        f"Ledger: {ledger}",
    )
    return "\n".join(lines) + "\n"


def field(tag: str, name: str) -> str | None:
    """One `Name: value` line of a tag's message, if there is exactly one."""
    values = [line.removeprefix(f"{name}: ") for line in tag.split("\n") if line.startswith(f"{name}: ")]
    return values[0] if len(values) == 1 else None


def check(seal: Sealed, run: str, result: str | None, target: Target | None) -> None:
    anchor = _hash(seal).id_of("commit", seal.anchor.encode())
    parents = [line for line in seal.anchor.partition("\n\n")[0].split("\n") if line.startswith("parent ")]
    if not (
        seal.tag.startswith(f"object {anchor}\ntype commit\ntag seal/{run}\n")
        and [field(seal.tag, name) for name in ("Run", "Result", "Target")] == [run, result, str(target)]
        and parents == [f"parent {field(seal.tag, 'Delivered')}"]
    ):
        raise Refusal("seal_mismatch", f"the tag does not describe {run} as the ledger has it", "seal it again")
