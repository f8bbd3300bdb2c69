"""Lifecycles, for people: how far the stages have come, what the baton holds, and the next step."""

from collections import Counter
from collections.abc import Iterator

from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint, row
from vibegit.model.text import count, one_line

_TONES = {"completed": "f", "failed": "x", "running": "bold"}
_MARKS = {
    "outdated": ("○", "dim"),
    "running": ("●", "bold"),
    "passed": ("✓", "f"),
    "sent_back": ("↩", "n"),
    "objected": ("!", "n"),
    "failed": ("✗", "n"),
}
_RECENT_ACTIONS = 5


def heading(data: View) -> Iterator[Line]:
    state = data["state"]
    if data["doubt"]:
        state += f" ({data['doubt']})"
    title = f"  {one_line(data['title'])}" if data["title"] else ""
    yield paint(data["id"], "bold"), "  ", paint(state, _TONES.get(state, "n")), title
    yield ("   ", *_progress(data))


def status(data: View) -> Iterator[Line]:
    yield from heading(data)
    for label, text in _rows(data):
        if text:
            yield row(label, text)
    yield from hint(data["next"])


def _progress(data: View) -> Iterator[str]:
    """Each stage of the manifest, marked by how it last ended. What looked at an earlier write is to do again."""
    latest = {leg["stage"]: leg for leg in data["stages"]}
    launched = Counter(leg["stage"] for leg in data["stages"])
    for position, name in enumerate(data["manifest"]["stages"]):
        mark, tone = _MARKS[latest[name]["outcome"] if name in latest else "outdated"]
        label = f"{name} ({launched[name]})" if launched[name] > 1 else name
        yield paint(" → " if position else "", "dim")
        yield paint(f"{mark} {label}", tone)


def _rows(data: View) -> Iterator[tuple[str, str]]:
    leg = data["stages"][-1] if data["stages"] else None
    if leg:
        yield "stage", f"{leg['stage']}, by {one_line(leg['agent'])}: {leg['run_id']}\n{one_line(leg['fact'])}"
    if data["worker_dead_without_report"]:
        yield "worker", "dead, without a report"
    elif data["worker"]["alive"]:
        yield "worker", f"alive, pid {data['worker']['pid']}"
    if leg and leg["report_path"]:
        yield "report", f"git show vibe/ledger:{leg['report_path']}"
    yield "baton", _baton(data)
    yield "dou", _dou(data)
    yield "steered", _steering(data["operator_actions"])
    if data["state"] == "failed":
        yield "because", "it used up its launches without completing"
    if data["state"] == "completed":
        yield "no seal", "\n".join(data["seal_needs"] or ())
    if data["why"] not in (data["seal_needs"] or ()):
        yield "next", one_line(data["why"] or "", 2000)


def _baton(data: View) -> str:
    baton = data["baton"]
    onward = f"next is {baton['next_stage']}, by {baton['next_agent']}" if baton["next_stage"] else "no next stage"
    held = len(baton["reports"]) - len(baton["missing"])
    text = f"{one_line(onward)}; holds {count(held, 'report')}"
    still_coming = [leg for leg in data["stages"] if not leg["bucket"] and not leg["report_path"]]
    lost = len(baton["missing"]) - len(still_coming)
    if lost > 0:
        text += f", {lost} missing"
    return text


def _dou(data: View) -> str:
    accepted = len(data["accepted_since_write"])
    lapsed = len(set(data["accepted_dou"]) - set(data["accepted_since_write"]))
    if data["open_findings"] or accepted:
        text = f"{data['open_findings']} open, {accepted} accepted"
    elif data["dou_index"] is not None:
        text = f"{data['dou_index']} open, 0 accepted"
    elif lapsed:
        text = "unknown, 0 accepted"
    else:
        return ""
    if lapsed:
        text += f" ({lapsed} more in earlier reports)"
    return "\n".join([text, *map(_finding, data["findings"])])


def _finding(finding: View) -> str:
    state = ", accepted" if finding["accepted"] else ""
    return f"{finding['number']}. {one_line(finding['text'])} ({finding['stage']}{state})"


def _steering(actions: list[View]) -> str:
    names = [f"{each['action']} (refused)" if each["refused"] else each["action"] for each in actions]
    recent = ", ".join(names[-_RECENT_ACTIONS:])
    return f"… {recent}" if len(names) > _RECENT_ACTIONS else recent
