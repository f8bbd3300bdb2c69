"""An agent's end-of-turn hook: it sends the agent back while its work is unproven, a bounded number of times."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.agents import hook_settings
from vibegit.agents.registry import STOP_HOOKS
from vibegit.files import replace_file
from vibegit.git.repository import Repository
from vibegit.locks import locked
from vibegit.model.errors import Refusal
from vibegit.model.record import Record
from vibegit.model.secrets import Secrets
from vibegit.model.text import clip, printable
from vibegit.operations.proving.check import Checked, check
from vibegit.operations.proving.options import Options
from vibegit.operations.workspace import Workspace

MOST_BLOCKS = 3


class Turn(Record, frozen=True, forbid_unknown_fields=False):
    """What all the agents' events have in common."""

    session_id: str | None = None
    cwd: str | None = None

    @classmethod
    def read(cls, data: bytes) -> Turn:
        try:
            return msgspec.json.decode(data, type=cls)
        except (ValueError, msgspec.MsgspecError, RecursionError) as error:
            hint = "let an agent call it: git vibe hooks install --agent claude"
            raise Refusal("bad_event", f"stdin is not an agent's end-of-turn event: {error}", hint) from None


class _Session(Record, frozen=True):
    blocks: int = 0
    answered: str = ""  # the tree that was last let through, which need not be proven again


def sessions(repository: Repository) -> Path:
    return repository.local / "stop-hook"


def answer(space: Workspace, turn: Turn) -> dict[str, str]:
    """Checks the working tree, and replies to the agent. `reason` is for it, and `systemMessage` for the person."""
    path = sessions(space.repository) / hashlib.sha256((turn.session_id or "").encode()).hexdigest()[:32]
    with locked(path.with_suffix(".lock")):
        session = _Session()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            session = msgspec.json.decode(path.read_bytes(), type=_Session)
        settings = [hook.path for hook in STOP_HOOKS.values()]
        checked = check(
            space, None, Options(), leave_out=settings, first_finding=True, proven=lambda key: key == session.answered
        )
        if not checked.changed:
            return {}
        if checked.proof.blocking and session.blocks < MOST_BLOCKS:
            replace_file(path, msgspec.json.encode(_Session(blocks=session.blocks + 1)))
            return {"decision": "block", "reason": _reason(checked, space.secrets, session.blocks + 1)}
        replace_file(path, msgspec.json.encode(_Session(blocks=session.blocks, answered=checked.key)))
    return {"systemMessage": _summary(checked)}


def _reason(checked: Checked, secrets: Secrets, attempt: int) -> str:
    facts = "".join(f"- {each.code}: {clip(secrets.mask(each.message), 2000)}\n" for each in checked.proof.blocking)
    return (
        f"`git vibe check` does not prove this work (proof {checked.status}, against {checked.base[:12]}):\n"
        f"{printable(facts)}The verifier is `{checked.terms.verify}`. It must pass with the change, a test must fail "
        "without it, and a test must fail when any function that you changed is broken. Put this right without "
        "weakening the tests that were there. If you cannot, or no test can show this kind of change, say so plainly "
        f"rather than claim success. (Check {attempt} of {MOST_BLOCKS}.)"
    )


def _summary(checked: Checked) -> str:
    why = ", ".join(each.code for each in checked.proof.blocking)
    if not checked.terms.verify:
        why = "no verifier was found"
    summary = f"git vibe: proof {checked.status}"
    if why:
        summary += f" ({why}); see `git vibe check`"
    return summary


def set_installed(repository: Repository, agent: str, *, installed: bool) -> bool:
    """Adds the hook to the agent's settings in this checkout, or takes it out. Returns whether that changed them."""
    hook = STOP_HOOKS[agent]
    path = repository.checkout / hook.path
    if installed:
        edit = hook_settings.with_hook
        by_hand = f"add this to `hooks.{hook.event}`: {json.dumps(hook_settings.entry(hook))}"
    else:
        edit = hook_settings.without_hook
        by_hand = "take the hook out by hand"
    try:
        before = path.read_bytes().decode() if path.exists() else ""
        after = edit(before, hook).encode()
    except ValueError as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise Refusal("bad_settings", f"{hook.path} was left as it is: {cause}", f"correct it, or {by_hand}") from None
    if after == before.encode():
        return False
    _save_settings(path, after)
    return True


def _save_settings(path: Path, settings: bytes) -> None:
    """Writes the file, through a link if it is one. A plain file with nothing left in it is deleted."""
    if not settings and not path.is_symlink():
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
        return
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    replace_file(path.resolve(), settings or b"{}\n", mode)
