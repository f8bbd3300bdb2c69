"""Transcripts and verifier logs, which stay on the machine that made them."""

import time
from collections.abc import Iterator
from pathlib import Path

from vibegit.agents import registry
from vibegit.agents.events import Step
from vibegit.locks import is_held
from vibegit.model.errors import Refusal
from vibegit.model.names import short
from vibegit.model.run import Run
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.watch import Tail
from vibegit.operations.workspace import Workspace


def locate(space: Workspace, run: Run, cell: str | None) -> Path:
    files = RunFiles(space.repository, run.id)
    path = files.cell_log(cell) if cell else files.transcript
    if path and (path.exists() or is_held(files.lock)):
        return path
    cells = sorted({each.stem for each in files.folder.glob("proof-*/*.log")})
    missing = f"log of the cell {cell!r}" if cell else "transcript"
    hint = f"logs stay on the machine that made them; see `git vibe settlements inspect {short(run.id)}`"
    if cell and cells:
        hint = f"it has these cells: {', '.join(cells)}"
    raise Refusal("no_log", f"this clone has no {missing} for {run.id}", hint)


def steps(space: Workspace, run: Run, path: Path, *, follow: bool, raw: bool) -> Iterator[Step]:
    """Reads a log as steps. With `follow`, it goes on until the worker has ended."""
    files = RunFiles(space.repository, run.id)
    setup = files.worker_setup()
    reader = registry.reader(setup.agent.events if setup and not raw else "text")
    tail = Tail(path)
    more = True
    while more:
        space.ledger.refresh()
        more = follow and bool(is_held(files.lock)) and not space.ledger.get(Run, run.id).end
        for block in tail.blocks(final=not more):
            yield from reader.read(block)
        if more:
            time.sleep(0.1)
    yield from reader.rest()
