"""Many runs at once, for people: the status page, a queue as it goes, a landing, and a release's log."""

import time
from collections.abc import Iterator, Sequence

from vibegit.cli import run_text
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View
from vibegit.model.names import short
from vibegit.model.settlement import settle
from vibegit.model.text import count, one_line
lazy from vibegit.operations.runs.many import Progress

_SECTIONS = {"needs_you": "Needs you", "running": "Running", "ready": "Ready to land", "to_seal": "To seal"}
_INDENT = " " * 11


def status(data: View) -> Iterator[Line]:
    shown = [section for section in _SECTIONS if data["counts"][section]]
    if not shown:
        yield "nothing is running, and nothing waits for you"
    for section in shown:
        total, views = data["counts"][section], data[section]
        if section != shown[0]:
            yield ""
        yield paint(_SECTIONS[section], "bold"), f" ({total:,})"
        for view in views:
            yield from _row(view)
        if total > len(views):
            yield paint(f"and {total - len(views):,} more; --limit shows them", "dim")


def runs(data: View) -> Iterator[Line]:
    if not data["runs"]:
        yield "there are no such runs"
    for view in data["runs"]:
        yield from _row(view)
    if data.get("best"):
        yield paint("best:", "f"), f" {short(data['best'])}, by {one_line(data['runs'][0]['agent'])}"


def landed(data: View) -> Iterator[Line]:
    for view in data["runs"]:
        if not view["landed"]:
            outcome = paint("not landed", "x")
        elif view["delivery"] in ("delivered", "sealed"):
            outcome = paint(f"{view['delivery']} on {view['target']}", "f")
        else:
            outcome = paint(f"on {data['branch']}, and not yet delivered to {view['target']}", "n")
        yield _headline(view)
        yield _INDENT, outcome
        if view["delivery_detail"]:
            yield _INDENT + view["delivery_detail"].replace("\n", "\n" + _INDENT)
        yield from _next(view)
    if any(view["landed"] for view in data["runs"]):
        yield f"{data['branch']} is at {data['commit'][:12]}" + (", and pushed" if data["pushed"] else "")


def live(rows: Sequence[Progress]) -> list[str]:
    """The table of tasks that are under way. Those that run come first, in case the screen is too short."""
    done = [row for row in rows if row.is_done]
    queued = [row for row in rows if row.run is None]
    running = [row for row in rows if row.run and not row.is_done]
    summary = f"{len(running)} running, {len(queued)} queued, {len(done)} settled"
    return [summary, *map(_progress, (*running, *done, *queued))]


def log(data: View) -> Iterator[Line]:
    for commit in data["commits"]:
        tone = "x" if commit["gap"] else commit["bucket"]
        mark = paint(commit["bucket"] or "-", tone or "dim")
        yield mark, "  ", paint(commit["commit"][:8], "n"), f"  {commit['subject']}"
        if commit["run_id"]:
            facts = [short(commit["run_id"]), one_line(commit["agent"]), commit["kind"], commit["delivery"]]
            facts += [f"{code} waived" for code in commit["waived"]]
            if commit["discarded"]:
                facts.append("discarded")
            yield paint(f"{_INDENT}  {', '.join(facts)}", "dim")
    total, wanted = len(data["commits"]), data["require"] or "proven"
    verb = "is" if total - data["gaps"] == 1 else "are"
    yield f"{total - data['gaps']:,} of {count(total, 'commit')} in {one_line(data['range'])} {verb} {wanted}"
    if unknown := [commit["commit"][:12] for commit in data["commits"] if commit["gap"] and not commit["run_id"]]:
        yield "a commit that is marked - is no run's work, until it is proven:"
        yield from run_text.hint(f"git vibe record {unknown[0]} --base {unknown[0]}~")


def _progress(row: Progress) -> str:
    bucket, doing = "·", row.doing
    if row.run and row.is_done:
        settled = settle(row.run)
        bucket, doing = settled.bucket or bucket, settled.reason or doing
    elif row.run:
        minutes, seconds = divmod(max(int(time.time()) - row.run.origin.at, 0), 60)
        doing = f"{minutes}:{seconds:02} {doing}"
    if row.launch.attempt > 1:
        doing = f"attempt {row.launch.attempt}: {doing}"
    agent, title = one_line(row.launch.agent, 12), one_line(row.launch.title, 32)
    return f"{bucket}  {short(row.run_id)}  {agent:12} {title:32} {doing}"


def _row(view: View) -> Iterator[Line]:
    yield _headline(view)
    yield _INDENT, paint(", ".join(_facts(view)), "dim")
    if view.get("bucket") in ("x", "n"):
        yield _INDENT + one_line(view["fact"], 160)
    yield from _next(view)


def _headline(view: View) -> Line:
    bucket = view.get("bucket")
    name = short(view.get("id") or view["run_id"])
    return paint(bucket or "·", bucket or "dim"), "  ", paint(name, "bold"), f"  {one_line(view['title'])}"


def _facts(view: View) -> Iterator[str]:
    if view.get("type") in ("lifecycle", "commitment"):
        yield view["type"]
    if view["agent"]:
        yield one_line(view["agent"], 64)
    if view.get("attempt", 1) > 1:
        yield f"attempt {view['attempt']}"
    if view["size"]:
        yield run_text.size(view["size"])
    if view.get("cost_usd") is not None:
        yield f"${view['cost_usd']}"
    yield "discarded" if view.get("discarded") else one_line(view["cause"] or "running")
    yield from (f"{code} waived" for code in view.get("waived", ()))


def _next(view: View) -> Iterator[Line]:
    if view["next"]:
        yield _INDENT, paint(one_line(view["next"], 2000), "hint")
    elif view["why"]:
        yield _INDENT + one_line(view["why"], 2000)
