"""Lifecycles, for people: how far the stages have come, what the baton holds, and the next step."""

from collections.abc import Iterator

from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint, row
from vibegit.model.text import count, one_line

_TONES = {"completed": "f", "failed": "x", "running": "bold"}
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
    launched = [leg["stage"] for leg in data["stages"]]
    after_last_write = False
    for position, name in enumerate(data["manifest"]["stages"]):
        leg = latest.get(name)
        if after_last_write and _is_out_of_date(leg, data["run_id"]):
            leg = None
        if leg and leg["phase"] == "write" and leg["current"]:
            after_last_write = True
        yield paint(" → " if position else "", "dim")
        yield _marked(name, leg, times=launched.count(name))


def _is_out_of_date(leg: View | None, latest_run: str) -> bool:
    return leg is not None and not leg["current"] and leg["run_id"] != latest_run


def _marked(stage: str, leg: View | None, times: int) -> str:
    label = f"{stage} ({times})" if times > 1 else stage
    if leg is None:
        return paint(f"○ {label}", "dim")
    if not leg["bucket"]:
        return paint(f"● {label}", "bold")
    if not leg["clean"]:
        return paint(f"✗ {label}", "n")
    if leg["sent_back_to"]:
        return paint(f"↩ {label}", "n")
    return paint(f"✓ {label}", "f")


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
    index = data["dou_index"]
    if index is None and not data["accepted_dou"]:
        return ""
    accepted = len(data["accepted_since_write"])
    open_findings = "unknown" if index is None else f"{index} open"
    text = f"{open_findings}, {accepted} accepted"
    if lapsed := len(data["accepted_dou"]) - accepted:
        text += f" ({lapsed} more for an earlier write)"
    return text


def _steering(actions: list[View]) -> str:
    names = [f"{each['action']} (refused)" if each["refused"] else each["action"] for each in actions]
    recent = ", ".join(names[-_RECENT_ACTIONS:])
    return f"… {recent}" if len(names) > _RECENT_ACTIONS else recent
