"""Runs and proofs, for people: the verdict, what was shown, and the next step."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from vibegit.cli.output import Line, paint
from vibegit.model.names import short
from vibegit.model.text import abbreviate, count, one_line

View = Mapping[str, Any]

_HEADLINES = {"f": "finalized", "x": "failed", "n": "needs attention", None: "running"}
_TONES = {"passed": "f", "failed": "x"}
KINDS = {"change": "a change", "preserve": "a refactor or tests", "chore": "a chore", "none": "read-only work"}
_WIDTH = 14


def row(label: str, text: str) -> Line:
    """A labelled line. Later lines are indented, so that no text can pass for a row of its own."""
    return paint(f"   {label:{_WIDTH - 4}} ", "dim"), text.replace("\n", "\n" + " " * _WIDTH)


def hint(text: str | None) -> Iterator[Line]:
    if text:
        yield paint("hint:", "hint"), " ", one_line(text, 2000)


def bucket(view: View) -> str:
    return paint(view["bucket"] or "·", view["bucket"] or "dim")


def run(view: View) -> Iterator[Line]:
    yield from _verdict(view)
    yield from _next_steps(view)


def inspected(view: View) -> Iterator[Line]:
    yield from _verdict(view)
    details = {
        "agent": f"{view['agent']}, {view['skill']}",
        "verifier": view["verify"],
        "sandbox": f"worker: {view['worker_sandbox']}; verifier: {view['sandbox']}",
        "changed": "\n".join(view["changed_terms"]),
        "work": view["result"] and f"git vibe diff {short(view['run_id'])}",
        "report": view["report_path"] and f"git show vibe/ledger:{view['report_path']}",
        "part of": view["lifecycle"] or view["commitment"],
        "history": "\n".join(map(_history_line, view["history"])),
    }
    yield from (row(label, text) for label, text in details.items() if text)
    yield from _next_steps(view)


def checked(view: View) -> Iterator[Line]:
    status = paint(f"proof {view['proof']}", _TONES.get(view["proof"], "n"))
    yield status, f" as {KINDS[view['kind']]}, against {view['base'][:12]}{caveats(view)}"
    yield from _evidence(view)
    yield from _next_steps(view)


def listed(view: View) -> Iterator[Line]:
    """One line for a run. An `n` also shows the claim, the fact against it, and the next command."""
    facts = f"{one_line(view['agent']):10} {view['reason'] or 'running'}"
    yield bucket(view), f"  {view['run_id']}  {facts:34} ", paint(one_line(view["title"]), "bold")
    if view["bucket"] == "n" and not view["superseded_by"]:
        yield "   ", paint(f"claim: {one_line(view['claim'] or 'none', 40)}; ", "dim"), one_line(view["fact"])
        yield from (("   ", *line) for line in hint(view["next"] or view["why"]) if isinstance(line, tuple))


def _verdict(view: View) -> Iterator[Line]:
    went_wrong = view["bucket"] in ("x", "n")
    reason = f" ({view['reason']})" if went_wrong else caveats(view)
    yield bucket(view), "  ", paint(view["run_id"], "bold"), f"  {_HEADLINES[view['bucket']]}{reason}"
    yield row("task", _task(view))
    yield row("claim", one_line(view["claim"] or "none"))
    yield row("execution", _execution(view))
    yield row("proof", f"{view['proof']}, as {KINDS[view['kind']]}")
    yield from _evidence(view)
    yield row("delivery", _delivery(view))
    if went_wrong and _is_news(view["fact"], view["findings"]):
        yield row("because", view["fact"])
    if view["detail"] and view["detail"] not in view["fact"]:
        yield row("note", view["detail"])
    if spent := _spent(view):
        yield row("spent", spent)
    if view["seal"]:
        yield row("seal", view["seal"])


def size(change: View) -> str:
    return f"{count(change['files'], 'file')} +{change['added']:,} -{change['removed']:,}"


def _task(view: View) -> str:
    remarks = []
    if view["attempt"] > 1:
        remarks.append(f"attempt {view['attempt']}")
    if view["discarded"]:
        remarks.append("discarded")
    return one_line(view["title"]) + (f" ({', '.join(remarks)})" if remarks else "")


def _execution(view: View) -> str:
    if view["execution"] == "external":
        return "external: nobody here watched it, so it has no exit code and no report"
    if view["exit_code"] is None:
        return str(view["execution"])
    return f"{view['execution']} {view['exit_code']}"


def _is_news(fact: str, findings: Iterable[View]) -> bool:
    """Whether the fact says something that no finding does."""
    return bool(fact) and not any(finding["message"].startswith(fact) for finding in findings)


def caveats(view: View) -> str:
    """What a pass does not cover."""
    remarks = [f"{code} waived" for code in view["waived"]]
    if not_tried := _functions(view, "not_tried"):
        remarks.append(f"{len(not_tried)} not tried")
    return f" ({', '.join(remarks)})" if remarks else ""


def _evidence(view: View) -> Iterator[Line]:
    cells = {cell["name"]: cell for cell in view["cells"]}
    if "proof" in cells:
        yield row("tests", _counts(cells["proof"]))
    if view["packages"]:
        yield row("packages", ", ".join(view["packages"]))
    if "holdout" in cells:
        yield row("held out", _counts(cells["holdout"]))
    if view["shown_by"]:
        yield row("shown by", f"{abbreviate(view['shown_by'], 3)} (failing without the change)")
    if names := _functions(view, "checked"):
        yield row("checked", f"{abbreviate(names)} (a test fails when each is broken)")
    if names := _functions(view, "not_tried"):
        yield row("not tried", abbreviate(names))
    for finding in view["findings"]:
        yield row("finding", f"{finding['code']}: {finding['message']}")


def _counts(cell: View) -> str:
    if cell["passed"] is None:
        if cell["exit_code"] is None:
            return "no exit code"
        return f"the verifier exited {cell['exit_code']}"
    counts = [f"{cell[result]:,} {result}" for result in ("failed", "passed", "skipped") if cell[result]]
    return ", ".join(counts) or "none ran"


def _functions(view: View, state: str) -> list[str]:
    return [each["name"] or each["path"] for each in view["functions"] if each["state"] == state]


def _delivery(view: View) -> str:
    text: str = view["delivery"]
    if text in ("delivered", "sealed"):
        text += f" on {view['target']} at {view['delivered_commit'][:12]}"
    if view["delivery_detail"]:
        text += f": {view['delivery_detail']}"
    return text


def _spent(view: View) -> str:
    amounts = []
    if view["cost_usd"] is not None:
        amounts.append(f"${view['cost_usd']}")
    if view["tokens"]:
        amounts.append(count(view["tokens"], "token"))
    return ", ".join(amounts)


def _history_line(step: View) -> str:
    line = f"{step['at']}  {step['commit'][:8]}  {step['event']}"
    if step["note"]:
        line += f": {one_line(step['note'], 2000)}"
    return line


def _next_steps(view: View) -> Iterator[Line]:
    if view["why"]:
        yield row("next", view["why"])
    yield from hint(view["next"])
    yield from _overrides(view["overrides"])


def _overrides(overrides: Iterable[View]) -> Iterator[Line]:
    for override in overrides:
        yield paint(f"only if {override['when']}:", "dim")
        yield f"      {one_line(override['command'], 2000)}"
