"""A lifecycle as three files. They are copies: editing them steers nothing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vibegit.model import events as ev
from vibegit.model.baton import Baton
from vibegit.model.lifecycle import Move, distinct
from vibegit.model.plans import Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly
from vibegit.model.text import one_line, printable, timestamp
from vibegit.operations.lifecycles.view import action_of, ending
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace

FILES = ("state.json", "report.md", "transcript.log")
_CHUNK = 1 << 20


class _Row(NamedTuple):
    at: str
    how: str  # earned by a worker, pushed by an operator, refused, or the manifest's doing
    who: str
    what: str
    why: str


def export(space: Workspace, baton: Baton, state: bytes, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "state.json").write_bytes(state)
    (folder / "report.md").write_text(printable("\n".join(_report(space, baton))).rstrip() + "\n", "utf-8")
    with (folder / "transcript.log").open("w", encoding="utf-8") as log:
        for move, row in _rows(baton):
            log.write(one_line(f"=== {row.at} {row.how} ({row.who}): {row.what}: {row.why}", 50_000) + "\n")
            if isinstance(move.event, ev.StageLaunched):
                log.writelines(_transcript(space, move.event.run))


def _transcript(space: Workspace, run_id: str) -> Iterator[str]:
    """Indented, so that no worker's output can pass for a move, and masked, because an export is handed on."""
    try:
        with RunFiles(space.repository, run_id).transcript.open("rb") as file:
            for lines in iter(partial(file.readlines, _CHUNK), []):
                text = printable(space.secrets.mask(b"".join(lines).decode(errors="replace")).replace("\r\n", "\n"))
                yield "    " + text.removesuffix("\n").replace("\n", "\n    ") + "\n"
    except FileNotFoundError:
        yield "    (this clone has no transcript of it)\n"


def _rows(baton: Baton) -> Iterator[tuple[Move, _Row]]:
    legs = {run.id: (stage, run) for stage, run in baton.legs}
    previous: tuple[Stage, Run] | None = None
    for move in baton.life.moves:
        event, at = move.event, timestamp(move.at)
        if isinstance(event, ev.StageLaunched):
            how, who, why = _cause(baton, event, previous, move.actor)
            previous = legs.get(event.run)
            yield move, _Row(at, how, who, f"launched {event.stage} as {event.run}, by {event.agent}", why)
        elif action := action_of(move):
            details = [
                f"{key}: {', '.join(value) or 'none' if isinstance(value, list) else value}"
                for key, value in action["details"].items()
                if key != "force"
            ]
            verb = action["action"] + " --force" * ("force" in action["details"])
            what = f"{verb} ({'; '.join(details)})" if details else verb
            how = "refused" if action["refused"] else "pushed"
            yield move, _Row(at, how, f"operator {move.actor}", what, action["reason"] or "no reason given")
        else:
            yield move, _Row(at, "manifest", "runtime", "failed the lifecycle", "it used up its launches")


def _cause(
    baton: Baton, event: ev.StageLaunched, previous: tuple[Stage, Run] | None, actor: str
) -> tuple[str, str, str]:
    if previous is None:
        return "started", f"operator {actor}", "the first stage"
    stage, run = previous
    ended = f"{stage.id}: {ending(baton, stage, run)}"
    if event.by != "await":
        return "pushed", f"operator {actor}", f"approved after {ended}"
    if event.stage == stage.fallback and not ended_cleanly(run):
        return "manifest", "runtime", f"the fallback after {ended}"
    return "earned", f"worker {run.launch.agent}", ended


def _report(space: Workspace, baton: Baton) -> Iterator[str]:
    life = baton.life

    def quoted(blob: str) -> str:
        text = space.objects.read(blob).decode(errors="replace")
        return "".join(f"    {line}\n" for line in text.splitlines())

    yield f"# {life.id}\n"
    yield f"- State: {baton.phase}{f' ({life.doubt})' * bool(life.doubt)}"
    yield f"- Manifest: {_text(life.manifest.name)} ({_text(', '.join(life.manifest.order))})"
    yield f"- dou_index: {'unknown' if baton.dou_index is None else baton.dou_index}"
    for finding in distinct(life.acceptances):
        yield f"- Accepted{'' if finding in baton.accepted else ' for an earlier write'}: {_text(finding)}"
    if write := baton.last_write:
        gaps = "; ".join(gap.cause for gap in baton.gaps())
        yield f"- Work: {write.id}, {write.delivery}\n- Gates of the seal: {_text(gaps) or 'all met'}"
    if life.prompt:
        yield f"\n## Task\n\n{quoted(life.prompt.blob).rstrip()}"
    yield "\n## Moves\n\n| When | How | Who | What | Why |\n|---|---|---|---|---|"
    for _, row in _rows(baton):
        yield f"| {' | '.join(map(_text, row))} |"
    for stage, run in baton.legs:
        yield f"\n## {stage.id}: {run.id}\n\nThe runtime's verdict: {_text(ending(baton, stage, run))}."
        yield from (f"An operator changed its terms: {_text(change)}." for change in run.changes)
        yield f"\n{quoted(run.report.blob).rstrip()}" if run.report else "It left no report."


def _text(text: str) -> str:
    """As Markdown that shows this text and does nothing else."""
    return "".join(f"\\{char}" if char in "\\|<>[]`*&" else char for char in one_line(text, 20_000))
