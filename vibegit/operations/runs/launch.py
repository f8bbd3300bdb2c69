"""Pins a run in the ledger, then hands it to a supervisor: this process, or one that outlives it."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from vibegit.files import replace_file
from vibegit.jobs import folders, process, sandbox
from vibegit.ledger import originals
from vibegit.ledger.writer import Draft
from vibegit.locks import locked
from vibegit.model.config import Agent
from vibegit.model.events import Launched
from vibegit.model.names import run_prefix
from vibegit.model.plans import Target
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import headline
from vibegit.operations import branches
from vibegit.operations.proving.options import Options, both, recordable
from vibegit.operations.runs import brief, supervisor
from vibegit.operations.runs.run_files import Allowance, RunFiles, WorkerSetup
from vibegit.operations.workspace import Workspace


class LaunchRequest(NamedTuple):
    """The ledger keeps `prompt`. The worker gets `context` after it, which the ledger can give again."""

    event: Launched
    agent: Agent
    prompt: str
    context: str = ""
    holdout: Path | None = None
    allowance: Allowance = Allowance()
    typed: str = ""  # what the worker is told, where `prompt` comes masked from the ledger. It is never recorded


def terms(space: Workspace, options: Options) -> Terms:
    """The terms of a new run, from the operator's checkout as it stands now."""
    return recordable(options.over(space.config.terms), space.secrets)


def target(space: Workspace, deliver_to: str | None = None) -> Target | None:
    """The branch that a new run is promised to."""
    return branches.promised(space.repository, deliver_to or space.config.deliver_to)


def titled(space: Workspace, event: Launched, prompt: str) -> Launched:
    """The event with the prompt's first line as its title, unless it has one."""
    return replace(event, title=event.title or headline(space.secrets.mask(prompt)))


def prompt_file(prompt: str) -> dict[str, bytes]:
    """The file that keeps a prompt in the ledger, by its name."""
    if not prompt:
        return {}
    return {"prompt.md": prompt.rstrip().encode(errors="replace") + b"\n"}


def in_background(space: Workspace, arguments: list[str], log: Path, descriptors: list[int]) -> None:
    """Starts a git vibe command that outlives this one and its terminal, and inherits these descriptors."""
    command = [sys.executable, "-P", "-m", "vibegit", *arguments]
    process.detach(command, space.repository.checkout, os.environ, log, descriptors)


def start(
    space: Workspace,
    request: LaunchRequest,
    *,
    run_id: str | None = None,
    detach: bool = False,
    first: Callable[[str], Iterable[Draft]] = lambda run_id: (),
    then: Callable[[Run], object] = lambda run: None,
) -> Run:
    """Records the launch, and supervises the run.

    `first` gives events that are recorded with the launch or not at all. `then` is the supervisor's last duty.
    """
    writer, event = space.writer, titled(space, request.event, request.prompt)
    sandbox.require(space.repository, recorded=True)
    run_id = run_id or space.new_id(run_prefix(event.skill))
    files = RunFiles(space.repository, run_id)
    setup = WorkerSetup(
        agent=request.agent,
        checkout=str(folders.workers_folder(space.repository) / run_id / folders.checkout_name(space.repository)),
        subject=event.title or f"Work of {run_id}",
        permissions=both(space.config.permissions, request.allowance.opened),
        allowance=request.allowance,
    )
    with process.catching_interrupts(), locked(files.lock) as lock:
        try:
            replace_file(files.setup_file, msgspec.json.encode(setup), 0o600)
            text = brief.compose(run_id, f"{request.typed or request.prompt}\n\n{request.context}", event.terms)
            replace_file(files.brief, text.encode(errors="replace"), 0o600)
            if request.holdout:
                files.remember_holdout(request.holdout)
            if request.typed:
                recorded = space.secrets.mask(request.prompt.rstrip())
                originals.keep(space.repository, run_id, f"{recorded}\n", f"{request.typed.rstrip()}\n")
            writer.append(lambda: [*first(run_id), Draft(run_id, event, prompt_file(request.prompt))])
        except BaseException:
            shutil.rmtree(files.folder, ignore_errors=True)
            raise
        if detach:
            in_background(space, ["supervise", run_id], files.folder / "supervisor.log", [lock])
        else:
            then(supervisor.supervise(space, run_id))
    return space.ledger.get(Run, run_id)
