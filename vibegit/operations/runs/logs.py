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
    local = RunFiles(space.repository, run.id)
    path = local.cell_log(cell) if cell else local.transcript
    if path and (path.exists() or is_held(local.lock)):
        return path
    cells = sorted({each.stem for each in local.folder.glob("proof-*/*.log")})
    raise Refusal(
        "no_log",
        f"this clone has no {f'log of the cell {cell!r}' if cell else 'transcript'} for {run.id}",
        f"it has these cells: {', '.join(cells)}" if cell and cells
        else f"logs stay on the machine that made them; see `git vibe settlements inspect {short(run.id)}`",
    )  # fmt: skip


def steps(space: Workspace, run: Run, path: Path, *, follow: bool, raw: bool) -> Iterator[Step]:
    """Following, it goes on until the worker has ended."""
    local = RunFiles(space.repository, run.id)
    job = None if raw else local.job()
    tail, reader = Tail(path), registry.reader(job.agent.events if job else "text")
    more = True
    while more:
        space.ledger.refresh()
        more = follow and bool(is_held(local.lock)) and not space.ledger.get(Run, run.id).end
        for block in tail.blocks(final=not more):
            yield from reader.read(block)
        time.sleep(0.1 * more)
    yield from reader.rest()
