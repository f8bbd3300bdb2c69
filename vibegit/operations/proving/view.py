"""A proof as data, and what to do about its findings.

A next step is always safe: it never makes false work pass. An override can, so it says when it is right.
"""

import shlex
from typing import Any, NamedTuple

from msgspec.structs import asdict

from vibegit.model.proof import Finding, Proof, Terms

View = dict[str, Any]

# The overrides. A finding's other options only supply what the tests lack.
_RIGHT_WHEN = {
    "--expect change": "the task did need the logic to change",
    "--expect preserve": "the task was a refactor, or only to add tests",
    "--expect chore": "the task was a chore, and needed no change to the logic",
    "--accept-test-changes": "you have read the changed expectations, and want them",
    "--accept untested_change": "these functions need no test",
    "--accept suspicious_code": "you have read that code, and it does not bend the tests",
}
_MENDED_BY = {
    "no_test_evidence": "it needs a test that fails without the change",
    "control_survived": "it needs a test that fails when the code is wrong",
    "untested_change": "each function above needs a test that fails when it is broken in that way",
    "tests_changed": "the tests that were there must pass as they were",
    "suspicious_code": "the product must behave the same with and without the tests",
    "install_failed": "the dependencies must install, which takes a lock file that is up to date, and their registry",
    "verifier_failed": "the verifier must pass",
    "no_tests_ran": "the verifier must run its tests to the end",
    "wrong_kind": "the work must be of the kind that was asked for",
    "no_change": "the work has yet to be done",
    "unexpected_change": "read-only work must change nothing",
    "product_rewritten": "the verifier must change no file of the work; have git ignore what is only its output",
    "uncovered_change": "each changed file needs a package whose verifier tests it",
    "flaky": "a test gave two answers on the same code; mend it, or try again",
    "could_not_verify": "the work is not to blame; mend the cause, then try again",
}


class NextStep(NamedTuple):
    """`command` runs as it is pasted."""

    command: str | None
    why: str | None = None


def of(proof: Proof, terms: Terms, prove: str | None, *, takes_reason: bool) -> View:
    """`prove` is the command that proves again, if there is one."""
    overrides = _overrides(proof, prove, takes_reason) if prove else []
    return {
        "kind": terms.expect,
        "findings": [
            {"code": each.code, "message": each.message, "resolve": _resolution(each, prove, takes_reason)}
            for each in proof.findings
        ],
        "overrides": overrides,
        "waived": terms.waived,
        "shown_by": list(proof.shown_by),
        "functions": [asdict(function) for function in proof.functions],
        "cells": [asdict(cell) for cell in proof.cells],
        "packages": list(proof.packages),
        "sandbox": proof.sandbox,
    }


def of_check(base: str, proof: Proof, terms: Terms, arguments: list[str]) -> View:
    """The view of a `check` that was given these arguments."""
    again = shlex.join(["git", "vibe", "check", *arguments])
    step = _after_check(proof, terms, again)
    return {
        "proof": proof.status(terms),
        "base": base,
        "verify": terms.verify,
        **of(proof, terms, again, takes_reason=False),
        "next": step.command,
        "why": step.why,
    }


def _after_check(proof: Proof, terms: Terms, again: str) -> NextStep:
    if not proof.blocking:
        return NextStep(None, None if terms.verify else "no test command was found; name one with --verify CMD")
    if proof.has("no_change"):
        return NextStep(None, "if the work is committed, name a commit before it with --base REV")
    return supplying(proof, again) or NextStep(again, remedy(proof))


def remedy(proof: Proof) -> str:
    """Says what would mend the first finding."""
    return _MENDED_BY.get(proof.blocking[0].code, "see the findings")


def is_for_the_worker(proof: Proof) -> bool:
    """Whether a worker can mend some finding. A changed expectation that may be right is for a person to judge."""
    if any(proof.has(code) for code in ("could_not_verify", "flaky", "result_moved", "uncovered_change")):
        return False
    return any(finding.code != "tests_changed" or not finding.options for finding in proof.blocking)


def lacks_only_an_option(proof: Proof) -> bool:
    """Whether an option that is safe to give would supply what the tests lack."""
    return any(finding.options and not _is_override(finding) for finding in proof.blocking[:1])


def supplying(proof: Proof, prove: str) -> NextStep | None:
    """The next step, if the proof lacks only an option."""
    if not lacks_only_an_option(proof):
        return None
    return NextStep(f"{prove} {proof.blocking[0].options}", "this supplies what the tests seem to lack")


def _is_override(finding: Finding) -> bool:
    return finding.options in _RIGHT_WHEN


def _overrides(proof: Proof, prove: str, takes_reason: bool) -> list[View]:
    """One for each finding; and none if some finding has none, since the proof could then not pass."""
    if not all(map(_is_override, proof.blocking)):
        return []
    by_options = {finding.options: finding for finding in proof.blocking}
    return [
        {"command": _resolution(finding, prove, takes_reason), "when": _RIGHT_WHEN[options]}
        for options, finding in by_options.items()
    ]


def _resolution(finding: Finding, prove: str | None, takes_reason: bool) -> str | None:
    if not prove or not finding.options:
        return None
    if takes_reason and finding.options.startswith("--accept "):
        return f"{prove} {finding.options} --reason {shlex.quote('Read and accepted.')}"
    return f"{prove} {finding.options}"
