"""What must hold after any fault."""

import json
import os
from collections.abc import Iterable
from subprocess import CompletedProcess

from bed import Clone
from support import LEDGER


def confined(clone: Clone) -> Clone:
    """Turns the sandbox on, if VIBE_TEST_SANDBOX is set. Not for a worker that signals through the home folder."""
    return clone.confine() if os.environ.get("VIBE_TEST_SANDBOX") else clone


def require_intact(clone: Clone, acknowledged: Iterable[str] = ()) -> None:
    """All that was acknowledged is in the ledger, which verifies, and whose index agrees with a fresh replay."""
    log = clone.sh(f"git log {LEDGER}")
    lost = [text for text in acknowledged if text not in log]
    assert not lost, f"acknowledged and lost: {lost}"
    assert clone.vibe("verify")["ok"]
    clone.sh("git fsck --no-dangling --no-progress")
    remembered = clone.vibe("settlements", "list")
    clone.sh("rm -rf .git/vibe/index-*")
    assert clone.vibe("settlements", "list") == remembered


def attempt(clone: Clone, command: str, *args: object) -> dict | None:
    """A command's answer, or None for a refusal that gives a cause and a hint. Anything else is a failure."""
    return _answer(clone.exec("git", "vibe", *command.split(), "--json", *args))


def _answer(done: CompletedProcess[str]) -> dict | None:
    assert done.returncode in (0, 1, 3, 4) and "Traceback" not in done.stderr, f"{done.args}\n{done.stderr}"
    answer = json.loads(done.stdout)
    if done.returncode != 4:
        return answer
    assert answer["error"]["message"] and answer["error"]["hint"]
    return None
