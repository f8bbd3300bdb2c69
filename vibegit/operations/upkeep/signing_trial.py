"""Finds out whether git's signing key signs with nobody there to allow it."""

import os
import re
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from vibegit.git.objects import EMPTY_TREE
from vibegit.git.repository import Repository, unlocated_environment
from vibegit.jobs import process
from vibegit.model.events import Key

_PATIENCE = 5  # an agent that shows a prompt of its own keeps us waiting
_ASKED = re.compile(r"passphrase|pinentry|agent refused|\bPIN\b|denied|cancel", re.IGNORECASE)


class Attempt(NamedTuple):
    outcome: Literal["signed", "asked", "failed"]
    output: str = ""


def attempt(repository: Repository, key: Key) -> Attempt:
    """It has no terminal to ask on, and what it signs is thrown away."""
    if key.public.startswith("sk-"):  # a security key, which would blink for a touch
        return Attempt("asked")
    command = ["git", "commit-tree", "-S", "-m", "A trial of the signing key", EMPTY_TREE]
    if not key.is_ssh and repository.settings.get("gpg.format", "openpgp") == "openpgp":
        program = repository.settings.get("gpg.openpgp.program") or repository.settings.get("gpg.program", "gpg")
        unasked = ("--batch", "--no-tty", "--pinentry-mode=error")  # git cannot pass these on
        command = [
            program,
            *unasked,
            "--local-user",
            repository.settings["user.signingkey"],
            "--armor",
            "--detach-sign",
        ]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        env = {"GIT_OBJECT_DIRECTORY": scratch, "SSH_ASKPASS_REQUIRE": "never", "LC_ALL": "C"}
        env = unlocated_environment() | env
        ended = process.run(process.Command(words=command, cwd=repository.git.cwd, env=env, log=log, timeout=_PATIENCE))
        output = ended.cause or os.fsdecode(log.read_bytes()).strip()
    if ended.code == 0:
        return Attempt("signed")
    return Attempt("asked") if ended.how == "timed_out" or _ASKED.search(output) else Attempt("failed", output)
