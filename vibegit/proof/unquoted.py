"""Takes test output and source lines out of what a proof saw, so that nothing worded from the rest can quote them."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from vibegit.proof.observations import Observations
from vibegit.proof.trial import Outcome


def outcome(seen: Outcome) -> Outcome:
    """The outcome with its test ids, counts and exit code, and none of its output."""
    report = seen.report
    if report:
        silenced = {test: case._replace(message="") for test, case in report.cases.items() if case.message}
        report = replace(report, cases=report.cases | silenced)
    return replace(seen, output="", report=report)


def observations(seen: Observations) -> Observations:
    plain: Observations = _without_output(seen)
    if plain.old_tests:
        plain.old_tests.expectations = ""
    if evidence := plain.evidence:
        evidence.untested = [str(function) for function in evidence.functions if function.state == "untested"]
        evidence.survivors = ["" for _ in evidence.survivors]
    return plain


def _without_output(value: Any) -> Any:
    """A copy in which each outcome, wherever it lies, has lost its output."""
    if isinstance(value, Outcome):
        return outcome(value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _without_output(getattr(value, each.name)) for each in fields(value)})
    if isinstance(value, dict):
        return {key: _without_output(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_output, value))
    return value
