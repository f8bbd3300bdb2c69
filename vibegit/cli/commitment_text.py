"""Commitments, for people: what holds, what is lacking, and the next step."""

from collections.abc import Iterator

from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint, row
from vibegit.model.text import count, one_line

_MARKS = {"passed": ("✓", "f"), "failed": ("✗", "x"), "unknown": ("?", "n"), "pending": ("○", "dim")}
_TONES = {"fulfilled": "f", "failed": "x", "active": "bold"}
_DETAIL_LINES = 8


def listed(data: View) -> Iterator[Line]:
    yield _headline(data)
    yield from _score(data)


def full(data: View) -> Iterator[Line]:
    yield _headline(data)
    yield from _criteria(data)
    rows = {
        "evidence": _evidence(data),
        "episodes": _episodes(data),
        "budget": _budget(data),
        "owner": one_line(data["owner"] or ""),
        "expires": None if data["phase"] == "closed" else data["expires_at"],
        "wakes": _next_occurrence(data["wake"]),
        "successor": data["superseded_by"],
        "note": one_line(data["note"] or "", 400),
    }
    yield from (row(label, text) for label, text in rows.items() if text)
    yield from _score(data)
    if data["ref"]:
        yield row("work", data["ref"])
    if data["why"]:
        yield row("next", one_line(data["why"], 2000))
    yield from hint(data["next"])


def _headline(data: View) -> Line:
    state = data["verdict"] or data["phase"]
    if data["doubt"]:
        state += f" ({data['doubt']})"
    objective = one_line(data["objective"], 100)
    return paint(data["id"], "bold"), "  ", paint(state, _TONES.get(state, "n")), f"  {objective}"


def _criteria(data: View) -> Iterator[Line]:
    width = max((len(criterion["id"]) for criterion in data["criteria"]), default=0)
    for criterion in data["criteria"]:
        wording = one_line(criterion["wording"], 100)
        if not criterion["required"]:
            wording += " (optional)"
        columns = f" {criterion['id']:{width}}  {criterion['strength'] or criterion['result']:8}  "
        yield "   ", paint(*_MARKS[criterion["result"]]), columns, paint(wording, "dim")
        for line in _failure_lines(criterion):
            yield paint(f"{'':{width + 7}}{line[:200]}", "dim")


def _failure_lines(criterion: View) -> list[str]:
    """The first and last lines of why a criterion does not pass. For a file, its wording says it all."""
    is_about_a_file = criterion["kind"] in ("file_exists", "file_contains")
    if criterion["strength"] or (is_about_a_file and criterion["result"] == "failed"):
        return []
    lines: list[str] = criterion["detail"].splitlines()
    if len(lines) <= _DETAIL_LINES:
        return lines
    return [lines[0], "…", *lines[-(_DETAIL_LINES - 2) :]]


def _episodes(data: View) -> str:
    not_ended = "unfinished" if data["phase"] == "closed" else "running"
    return "\n".join(
        f"{episode['run_id']}  {episode['advancement'] or not_ended:8}  {one_line(episode['reason'])}".rstrip()
        for episode in data["episodes"]
    )


def _next_occurrence(wake: View | None) -> str | None:
    if wake and wake["kind"] == "cron":
        return str(wake["due"])
    return None


def _evidence(data: View) -> str:
    at = f" at {data['commit'][:12]}" if data["commit"] else ""
    if data["verdict"] == "fulfilled":
        return f"{data['strength']}{at}"
    required = [each for each in data["criteria"] if each["required"]]
    if not required:
        return "no criterion is required, so it cannot be fulfilled"
    passed = [each["result"] for each in required].count("passed")
    weakest = f", the weakest {data['strength']}" if data["strength"] else ""
    return f"{passed} of {len(required)} required pass{at}{weakest}; fulfilment takes {data['evidence']}"


def _budget(data: View) -> str:
    limit = data["budget"]["usd"]
    spent = data["spent_usd"]
    costs = [episode["cost_usd"] for episode in data["episodes"]]
    if not costs and limit is None:
        return ""
    parts = [f"{len(costs)} of {count(data['budget']['episodes'], 'episode')}"]
    of_limit = "" if limit is None else f" of ${limit:.2f}"
    if spent is not None:
        parts.append(f"${spent:.2f}{of_limit}")
        if None in costs:
            parts.append(f"{count(costs.count(None), 'episode')} of unknown cost")
    elif limit is not None:
        parts.append(f"an unknown part{of_limit}" if costs else f"$0.00{of_limit}")
    return ", ".join(parts)


def _score(data: View) -> Iterator[Line]:
    if data["phase"] != "closed":
        parts = (
            f"{name.replace('_', ' ')} {round(value, 2):g}"
            for name, value in data["components"].items()
            if value >= 0.005
        )
        yield row("score", f"{round(data['score'], 2):g} = {' + '.join(parts)}")
        if data["withheld"]:
            yield row("withheld", one_line(data["withheld"], 400))
