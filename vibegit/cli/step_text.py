"""An agent's steps, for people: what it said in full, what it ran, and the ends of what came back."""

from collections.abc import Iterator

from vibegit.agents.events import Step
from vibegit.cli.output import Line, paint
from vibegit.model.text import clip

_TONES = {"says": "bold", "runs": "hint", "denied": "warning", "warning": "warning", "error": "error", "done": "bold"}
_HEAD = 3  # lines
_TAIL = 5
_WIDTH = 240


def lines(step: Step) -> Iterator[Line]:
    """One step as text. Later lines are indented, so that no step's text can pass for another step."""
    if step.kind == "text":
        yield step.text.replace("\r", "\n")
        return
    rows = step.text.replace("\r\n", "\n").strip("\n").split("\n")
    if step.kind in ("runs", "output", "denied"):
        if (hidden := len(rows) - _HEAD - _TAIL) > 1:
            rows = [*rows[:_HEAD], f"… {hidden:,} more lines, which --raw shows", *rows[-_TAIL:]]
        rows = [clip(row, _WIDTH) for row in rows]
    text = "\n".join(f"{'':8}{row}".rstrip() for row in rows)
    if step.kind != "output":
        yield paint(step.kind, _TONES[step.kind]), text[len(step.kind) :]
    elif text:
        yield (paint(text, "dim"),)
