"""Makes one outcome of those of several packages' verifiers."""

from collections.abc import Mapping
from dataclasses import replace

from vibegit.model.packages import Package
from vibegit.proof.trial import THE_VERIFIER, Outcome
from vibegit.toolchains import journal
from vibegit.toolchains.results import Case, Report


def combined(outcomes: Mapping[Package, Outcome], with_runners: set[Package]) -> Outcome:
    """It passes if each of them did. Only the last may have been stopped.

    Beside packages that report their tests, one that gives only an exit code counts as one test. If it is one of those
    `with_runners`, and fails, its tests have not been reached.
    """
    each = list(outcomes.values())
    whole = replace(
        each[-1],
        exit_code=next((outcome.exit_code for outcome in each if outcome.exit_code != 0), 0),
        seconds=sum(outcome.seconds for outcome in each),
    )
    if all(outcome.report is None for outcome in each):
        return whole
    whole.report = Report()
    for package, outcome in outcomes.items():
        if outcome.report:
            _add(whole.report, outcome.report)
        elif outcome.ok or package not in with_runners:
            whole.report.cases[THE_VERIFIER._replace(file=package.name)] = Case("passed" if outcome.ok else "failed")
    return whole


def _add(whole: Report, part: Report) -> None:
    for test, case in part.cases.items():
        step = None if case.step is None else len(whole.steps) + case.step
        journal.add_case(whole, test, case._replace(step=step))
    whole.steps += part.steps
    whole.verifier_files |= part.verifier_files
    whole.cut_short |= part.cut_short
