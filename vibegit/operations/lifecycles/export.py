"""Writes a lifecycle as three files. They are copies: editing them steers nothing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vibegit.git.objects import Objects
from vibegit.model import events as ev
from vibegit.model.baton import Baton
from vibegit.model.lifecycle import Move, distinct
from vibegit.model.plans import Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly
from vibegit.model.text import one_line, printable, timestamp
from vibegit.operations.lifecycles.view import accepted, action_of, ending
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace

FILES = ("state.json", "report.md", "transcript.log")
_CHUNK = 1 << 20


class _Row(NamedTuple):
    """One move, as the report and the transcript tell it."""

    at: str
    how: str  # earned by a worker, pushed by an operator, refused, or the manifest's doing
    who: str
    what: str
    why: str


def export(space: Workspace, baton: Baton, state: bytes, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "state.json").write_bytes(state)
    (folder / "report.md").write_text(printable("\n".join(_report(space.objects, baton))).rstrip() + "\n", "utf-8")
    with (folder / "transcript.log").open("w", encoding="utf-8") as log:
        for move, row in _rows(baton):
            log.write(one_line(f"=== {row.at} {row.how} ({row.who}): {row.what}: {row.why}", 50_000) + "\n")
            if isinstance(move.event, ev.StageLaunched):
                log.writelines(_transcript(space, move.event.run))


def _transcript(space: Workspace, run_id: str) -> Iterator[str]:
    """A run's transcript: indented, so that none of it can pass for a move, and masked, since it is handed on."""
    try:
        with RunFiles(space.repository, run_id).transcript.open("rb") as file:
            for lines in iter(partial(file.readlines, _CHUNK), []):
                masked = space.secrets.mask(b"".join(lines).decode(errors="replace"))
                text = printable(masked.replace("\r\n", "\n"))
                yield "    " + text.removesuffix("\n").replace("\n", "\n    ") + "\n"
    except FileNotFoundError:
        yield "    (this clone has no transcript of it)\n"


def _rows(baton: Baton) -> Iterator[tuple[Move, _Row]]:
    legs = {run.id: (stage, run) for stage, run in baton.legs}
    previous: tuple[Stage, Run] | None = None
    for move in baton.life.moves:
        at = timestamp(move.at)
        if isinstance(move.event, ev.StageLaunched):
            yield move, _launch_row(baton, move, move.event, previous)
            previous = legs.get(move.event.run)
        elif action := action_of(move):
            how = "refused" if action["refused"] else "pushed"
            why = action["reason"] or "no reason given"
            yield move, _Row(at, how=how, who=f"operator {move.actor}", what=_describe(action), why=why)
        else:
            why = "it used up its launches"
            yield move, _Row(at, how="manifest", who="runtime", what="failed the lifecycle", why=why)


def _launch_row(baton: Baton, move: Move, event: ev.StageLaunched, previous: tuple[Stage, Run] | None) -> _Row:
    """Tells a launch by its cause, which lies in the leg before it."""
    row = partial(_Row, at=timestamp(move.at), what=f"launched {event.stage} as {event.run}, by {event.agent}")
    if previous is None:
        return row(how="started", who=f"operator {move.actor}", why="the first stage")
    stage, run = previous
    ended = f"{stage.id}: {ending(baton, stage, run)}"
    if event.by != "await":
        return row(how="pushed", who=f"operator {move.actor}", why=f"approved after {ended}")
    if not ended_cleanly(run):
        return row(how="manifest", who="runtime", why=f"the fallback after {ended}")
    return row(how="earned", who=f"worker {run.launch.agent}", why=ended)


def _describe(action: View) -> str:
    """An operator's action, such as `fallback (stage: plan)`."""
    verb: str = action["action"]
    details = []
    for key, value in action["details"].items():
        if key == "force":
            verb += " --force"
        elif isinstance(value, list):
            details.append(f"{key}: {', '.join(value) or 'none'}")
        else:
            details.append(f"{key}: {value}")
    return f"{verb} ({'; '.join(details)})" if details else verb


def _report(objects: Objects, baton: Baton) -> Iterator[str]:
    yield from _summary(baton)
    if baton.life.prompt:
        yield f"\n## Task\n\n{_quoted(objects, baton.life.prompt.blob)}"
    yield "\n## Moves\n\n| When | How | Who | What | Why |\n|---|---|---|---|---|"
    for _, row in _rows(baton):
        yield f"| {' | '.join(map(_escaped, row))} |"
    for stage, run in baton.legs:
        yield f"\n## {stage.id}: {run.id}\n\nThe runtime's verdict: {_escaped(ending(baton, stage, run))}."
        yield from (f"An operator changed its terms: {_escaped(change)}." for change in run.changes)
        yield f"\n{_quoted(objects, run.report.blob)}" if run.report else "It left no report."


def _summary(baton: Baton) -> Iterator[str]:
    life = baton.life
    yield f"# {life.id}\n"
    yield f"- State: {baton.phase} ({life.doubt})" if life.doubt else f"- State: {baton.phase}"
    yield f"- Manifest: {_escaped(life.manifest.name)} ({_escaped(', '.join(life.manifest.order))})"
    yield f"- dou_index: {'unknown' if baton.dou_index is None else baton.dou_index}"
    counting = accepted(baton)
    for finding in distinct(life.acceptances):
        label = "Accepted" if finding in counting else "Accepted in an earlier report"
        yield f"- {label}: {_escaped(finding)}"
    if write := baton.last_write:
        gaps = "; ".join(gap.cause for gap in baton.gaps())
        yield f"- Work: {write.id}, {write.delivery}\n- Gates of the seal: {_escaped(gaps) or 'all met'}"


def _quoted(objects: Objects, blob: str) -> str:
    """A file as a Markdown code block."""
    text = objects.read(blob).decode(errors="replace")
    return "".join(f"    {line}\n" for line in text.splitlines()).rstrip()


def _escaped(text: str) -> str:
    """As Markdown that shows this text and does nothing else."""
    return "".join(f"\\{char}" if char in "\\|<>[]`*&" else char for char in one_line(text, 20_000))
