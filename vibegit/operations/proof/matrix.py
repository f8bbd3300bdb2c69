"""The proof matrix: runs the verifier on the trees that can show it false, and turns what it sees into findings.

                     verifier files from base    verifier files from result
product from base    baseline                    control: must fail
product from result  original: must pass         proof: must pass
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec

from vibegit.model.names import CONFIG
from vibegit.model.proof import Finding, Proof
from vibegit.model.text import abbreviate, count
from vibegit.operations.proof import evidence, holdout, reporting, tripwire
from vibegit.operations.proof.baselines import Baselines
from vibegit.operations.proof.cell import Outcome, Verifier
from vibegit.operations.proof.cells import NOT_FOUND, Cells, Decided
from vibegit.operations.proof.controls import Controls
from vibegit.operations.proof.split import Split

_FAILED_TO_LOAD = re.compile(
    r"No module named|ModuleNotFoundError|ImportError|Cannot find (?:module|package)|: (?:command )?not found"
    r"|could not compile|failed to (?:download|get `)|no matching package"
)
_LOCK_FILE = re.compile(r"(?:\.lockb?|-lock\.(?:json|yaml)|(?:^|/)go\.sum)$")
_TOO_LITTLE_COVERED = re.compile(
    r"coverage of [\d.]+% not reached|Coverage failure|[Cc]overage (?:for|threshold).* (?:not me)"
)
_FAILS_FAST = re.compile(
    r"\b(?:pytest|jest|vitest|(?:go|cargo|npm) test)\b.*(?:&&|;|\n)\s*\S"
    r"|--bail|-failfast|cargo test(?!.*--no-fail-fast)"
)
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$")
_MOST_WITNESSES = 200


class Verdict(NamedTuple):
    proof: Proof
    record: bytes | None = None  # the proof record for the ledger's tree


class ProofRecord(msgspec.Struct, omit_defaults=True):
    """`red_to_green` are the tests that show the change; `deliver` asks them where a merge cannot tell."""

    cells: dict[str, dict[str, str | float | None]] = {}
    red_to_green: list[str] = []


class Matrix:
    def __init__(self, verifier: Verifier, split: Split, baselines: Baselines, held_out: Path | None = None) -> None:
        self.cells, self._split, self._terms = Cells(verifier), split, verifier.terms
        self._baselines, self._held_out = baselines, held_out
        self._witnesses: set[str] = set()

    def verdict(self) -> Verdict:
        try:
            findings = self._findings()
        except Decided as decided:
            findings = [decided.finding]
        named = self.cells.named
        proof = Proof(tuple(findings), tuple(outcome.summary(name) for name, outcome in named.items()))
        record = ProofRecord(
            {
                name: {"tree": each.tree, "seconds": round(each.seconds, 1), "log": each.log}
                for name, each in named.items()
            },
            sorted(self._witnesses)[:_MOST_WITNESSES],
        )
        return Verdict(proof, msgspec.json.format(msgspec.json.encode(record)) + b"\n" if named else None)

    def _findings(self) -> list[Finding]:
        split, terms = self._split, self._terms
        if terms.expect == "none" and split.paths:
            raise Decided("unexpected_change", f"the work was to be read-only, but changed {abbreviate(split.paths)}")
        if terms.expect == "none" or not terms.verify:
            return []
        if not split.paths:
            raise Decided("no_change", "nothing was changed")
        if terms.parallel:
            self._run_at_once()
        proof = self.result_passes()
        self._held_out_tests_pass(proof)
        split = self._split = split.having_seen(proof.green)
        controls = Controls(self.cells, split, proof, self._earlier_tests)
        findings = controls.findings()
        self._witnesses = controls.witnesses
        if proof.results is None and any(each.green or each.red for each in self.cells.by_tree.values()):
            raise Decided(
                "no_tests_ran",
                "the verifier exited 0 without per-test results, though it gives them without the change",
            )
        return findings + self._original_tests(proof)

    def _run_at_once(self) -> None:
        split = self._split
        trees = {"proof": split.result} | ({"control": split.control} if self._terms.expect == "change" else {})
        if split.verifier and split.base_has_tests:
            known = self._baselines.get(split.baseline, self._terms)
            trees |= {"original": split.original} | ({} if known else {"baseline": split.baseline})
        self.cells.at_once(trees)

    # The result

    def result_passes(self) -> Outcome:
        proof = self.cells.whole("proof", self._split.result)
        if proof.exit_code in NOT_FOUND:
            raise self.cells.cannot_verify("a command of the verifier was not found", proof, suspect=True)
        found_none = proof.results is not None and not proof.results.cases and proof.exit_code == 5  # pytest's code
        if proof.fails and not found_none:
            raise self._failure(proof)
        if cause := no_tests_ran(proof):
            raise Decided("no_tests_ran", cause)
        if bent := list(filter(self._split.is_verifier, proof.changed_by_setup)):
            raise Decided("could_not_verify", f"the set-up changed {abbreviate(bent)}, and so what is checked")
        rewritten = [path for path in proof.rewritten if self._split.is_product(path) and not _LOCK_FILE.search(path)]
        if rewritten:
            raise Decided(
                "product_rewritten", f"the verifier rewrote {abbreviate(rewritten)}, so it did not examine this result"
            )
        return proof

    def _failure(self, proof: Outcome) -> Decided:
        """The worker is not blamed for what fails without its work too."""
        base = self._baselines.get(self._split.base, self._terms)
        if base is None or base.results is None:
            base = self.cells.falsehood("baseline", self._split.base)
            self._baselines.put(base)
        if _fails_to_load(proof) and _fails_to_load(base) and (proof.red & base.red or not proof.red):
            return self.cells.cannot_verify("the tests fail to load, with and without the work", proof, suspect=True)
        message = evidence.how_it_failed(proof) + evidence.failures(proof)
        if earlier := proof.red & base.red:
            message += f"\nfailing before the work too: {abbreviate(earlier)}; proof.known_failures excuses such tests in advance"  # noqa: E501
        lacking = (
            evidence.lacking(self.cells.verifier.shop.space.repository, proof) if base.fails else evidence.Lacking()
        )
        return Decided("verifier_failed", message + (lacking.text if lacking.likely else ""), lacking.options)

    def _held_out_tests_pass(self, proof: Outcome) -> None:
        """The ledger gets their counts, and never their names or output."""
        if not self._held_out:
            return
        split = self._split
        items = holdout.items(self._held_out, split.objects)
        held = self.cells.whole("holdout", split.objects.edit(split.result, items))
        if held.fails:
            raise Decided("verifier_failed", f"with the held-out tests, {evidence.how_it_failed(held)}")
        if split.verifier:  # the worker's files must have no say in how the held-out tests end
            plain = self.cells.whole("holdout-original", split.objects.edit(split.original, items))
            original = self.cells.whole("original", split.original)
            if plain.red - original.red or (plain.results is None and plain.fails and original.ok):
                raise Decided("verifier_failed", "the held-out tests fail under the base's verifier files")
        new_tests = any(_TEST_FILE.search(path) and not split.objects.item(split.result, path) for path in items)
        unseen = proof.results and new_tests and held.green <= proof.green
        if unseen or no_tests_ran(held) or (proof.results and not held.results):
            raise Decided(
                "no_tests_ran", "the verifier did not run the held-out tests; lay their folder out like the repository"
            )

    # The tests that were there before

    def _baseline(self) -> Outcome:
        base = self._split.baseline
        outcome = self.cells.by_tree.get(base) or self._baselines.get(base, self._terms)
        control = self.cells.named.get("control")
        if control and control.killed:  # the hang that the work fixes is in the base too
            outcome = self.cells.readable("baseline", outcome or self.cells.falsehood("baseline", base))
        elif outcome is None or outcome.killed or outcome.trouble:
            outcome = self.cells.whole("baseline", base)
        self._baselines.put(outcome)
        self.cells.named["baseline"] = outcome
        return outcome

    def _earlier_tests(self) -> set[str]:
        base = self._baseline() if self._split.base_has_tests else None
        return set(base.results.cases) if base and base.results else set()

    def _original_tests(self, proof: Outcome) -> list[Finding]:
        split = self._split
        causes = [f"{CONFIG} was changed"] if CONFIG in split.paths else []
        causes += tripwire.suspicions(split, exit_code_only=proof.results is None)
        if not split.base_has_tests or not self._needs_baseline(proof):
            return self._changed_tests(causes)
        base = self._baseline()
        if proof.results is None and (base.green or base.red):
            raise Decided(
                "no_tests_ran", "the verifier exited 0 without per-test results, though it gives them at the base"
            )
        if base.results is not None and not base.results.cases and not base.killed:
            return self._changed_tests(causes)
        original = self.cells.whole("original", split.original)
        if not original.ok and not self._only_short_of_coverage(original):
            causes.append(
                f"with the tests as they were, {evidence.how_it_failed(original)}{evidence.failures(original)}"
            )
        silenced = (base.red & original.named("skipped")) - proof.green
        if lost := (_lost(base, original.green | proof.green) | silenced) - original.red:
            causes.append(f"ran before the work, and no longer passes: {abbreviate(lost)}")
        findings = self._changed_tests(causes, original.red | lost)
        kept = {test.rpartition("::")[2] for test in proof.green - original.green}
        if removed := {
            test for test in _lost(original, proof.green) & original.green if test.rpartition("::")[2] not in kept
        }:
            findings.append(
                Finding(
                    "tests_removed",
                    f"{count(len(removed), 'test')} that would still pass no longer run: {abbreviate(removed)}",
                )
            )
        return findings

    def _only_short_of_coverage(self, original: Outcome) -> bool:
        """The old tests cannot be asked to cover new code."""
        split = self._split
        only_tests = all(map(split.is_test, (change.path for change in split.verifier)))
        return bool(only_tests and original.green and not original.red and _TOO_LITTLE_COVERED.search(original.output))

    def _needs_baseline(self, proof: Outcome) -> bool:
        """A refactor that leaves the tests alone runs none, unless the product may have skipped or dropped tests."""
        base = self._split.base
        if self._split.verifier or base in self.cells.by_tree or self._baselines.get(base, self._terms):
            return True
        ran = {test for each in self.cells.named.values() for test in each.named("passed", "failed")}
        return bool(proof.named("skipped") or ran - proof.green - proof.named("failed"))

    def _changed_tests(self, causes: list[str], tests: set[str] | None = None) -> list[Finding]:
        if not causes:
            return []
        message = "\n".join(causes)
        if shown := evidence.expectations(self._split, tests or ()):
            message += f"\nbefore and after:{shown}"
        if self._terms.accept_test_changes:
            return [Finding("test_changes_accepted", message)]
        return [Finding("tests_changed", message, "--accept-test-changes")]


def no_tests_ran(outcome: Outcome) -> str | None:
    """Why a verifier that did not fail has shown nothing."""
    results, terms = outcome.results, outcome.terms
    if results is None:
        return (
            "the verifier wrote no per-test results, though the contract declares them"
            if reporting.promised(terms)
            else None
        )
    if outcome.red:
        return f"the verifier exited 0, yet {evidence.how_it_failed(outcome)}{evidence.failures(outcome)}"
    if results.cut_short:
        return "the verifier stopped in the middle of a test"
    stops = _FAILS_FAST.search(terms.verify or "") or "! stopping after " in outcome.output
    if stops and outcome.exit_code and outcome.named("failed", "unloaded"):
        return "a known failure ended the verifier before its other checks; deselect that test in the command"
    if not outcome.green:
        return f"no test was executed ({len(outcome.named('skipped'))} skipped)"
    return None


def _fails_to_load(outcome: Outcome) -> bool:
    if not outcome.fails or outcome.killed:
        return False
    if outcome.results is None:
        return bool(_FAILED_TO_LOAD.search(outcome.output))
    return outcome.red <= outcome.named("unloaded") and (bool(outcome.red) or not outcome.green)


def _lost(base: Outcome, green: set[str]) -> set[str]:
    """Tests that ran at the base and pass nowhere now. Cases whose parameters are only spelt anew are not lost."""
    ran = {test for test in base.named("passed", "failed") if not base.is_known(test)}
    gone = ran - green
    arrived, departed = Counter(map(_family, green - ran)), Counter(map(_family, gone))
    return {test for test in gone if test in base.red or departed[_family(test)] > arrived[_family(test)]}


def _family(test: str) -> str:
    """Without pytest's parameters or Go's subtest."""
    return re.sub(r"\[.*|(?<=::)(Test\w*)/.*", r"\1", test, flags=re.DOTALL)
