"""Finds out whether git's signing key signs with nobody there to allow it, by signing something to throw away."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from vibegit.git.repository import Repository
from vibegit.model.events import Key
from vibegit.signing import gpg
from vibegit.signing.person_key import signing_key_name
from vibegit.signing.programs import NoAnswer

_TIMEOUT = 5  # seconds; an agent that shows a prompt of its own keeps us waiting

# libgpg-error's codes for a bad passphrase, no pinentry, cancelled, not confirmed, no passphrase, fully cancelled.
_GPG_ASKED = {11, 85, 99, 114, 177, 198}
_GPG_CODE_BITS = 0xFFFF


class Attempt(NamedTuple):
    outcome: Literal["signed", "asked", "failed"]
    output: str = ""


def attempt(repository: Repository, key: Key) -> Attempt:
    if key.public.startswith("sk-"):  # a security key, which would blink for a touch
        return Attempt("asked")
    signs_with = repository.settings.get("gpg.format", "openpgp")
    try:
        if signs_with == "openpgp" and not key.is_ssh:
            return _through_gpg(repository)
        tried = _through_git(repository)
        if tried.outcome == "failed" and signs_with == "ssh" and _is_in_ssh_agent(key):
            return Attempt("asked")  # the agent holds it, and was not given leave to use it
    except subprocess.TimeoutExpired:
        return Attempt("asked")
    except OSError as error:
        return Attempt("failed", f"{error.filename}: {error.strerror}")
    except NoAnswer as error:
        return Attempt("failed", error.message)
    return tried


def _through_gpg(repository: Repository) -> Attempt:
    """Calls gpg as git would, but forbids the prompt. git cannot pass that option on."""
    program = gpg.program_of(repository.settings)
    options = ("--pinentry-mode=error", "--status-fd=1", "--local-user", signing_key_name(repository) or "")
    done = gpg.run(*options, "--armor", "--detach-sign", program=program, timeout=_TIMEOUT)
    if done.returncode == 0:
        return Attempt("signed")
    errors = {int(words[-1]) for words in gpg.status_lines(done.stdout, "FAILURE") if words[-1].isdigit()}
    if any(error & _GPG_CODE_BITS in _GPG_ASKED for error in errors):
        return Attempt("asked")
    return Attempt("failed", os.fsdecode(done.stderr).strip())


def _through_git(repository: Repository) -> Attempt:
    """Has git sign a commit. If ssh-keygen wants a passphrase, it calls a program that only notes the question."""
    with tempfile.TemporaryDirectory() as scratch:
        asked = Path(scratch, "asked")
        askpass = Path(scratch, "askpass")
        askpass.write_text(f"#!/bin/sh\n: >{shlex.quote(str(asked))}\nexit 1\n")
        askpass.chmod(0o700)
        env = {"GIT_OBJECT_DIRECTORY": scratch, "SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
        command = ("commit-tree", "-S", "-m", "A trial of the signing key", repository.empty_tree)
        done = repository.git.using(env).unattended(*command, timeout=_TIMEOUT)
        if done.returncode == 0:
            return Attempt("signed")
        if asked.exists():
            return Attempt("asked")
    return Attempt("failed", os.fsdecode(done.stderr).strip())


def _is_in_ssh_agent(key: Key) -> bool:
    if not os.environ.get("SSH_AUTH_SOCK"):
        return False
    listed = subprocess.run(["ssh-add", "-L"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT)
    return key.public.encode() in listed.stdout
