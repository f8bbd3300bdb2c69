"""Shows that the verifier can fail: on the base's product, on a spoilt result, and on the user's own falsehoods."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from vibegit.model.proof import Finding
from vibegit.model.text import abbreviate
from vibegit.operations.proof import falsehoods
from vibegit.operations.proof.cell import Outcome
from vibegit.operations.proof.cells import NOT_FOUND, Cells
from vibegit.operations.proof.falsehoods import Falsehood
from vibegit.operations.proof.split import SOURCE, Change, Split

# A test that fails like this has found a name absent, which says nothing about what the name does.
_NAME_ABSENT = re.compile(
    r"\b(?:ImportError|ModuleNotFoundError)\b|AttributeError: (?!'NoneType')"
    r"|(?:= |assert |assertTrue\()(?:hasattr|getattr|callable|dir|vars)\("
    r"|\.__(?:all|dict)__\b|\b(?:find_spec|signature|getmembers)\("
    r"|is not a (?:function|constructor)|does not provide an export|Cannot find module"
)
_READS = re.compile(r"\bread(?:_text|_bytes)?\(")
_PRESERVE = "--expect preserve"


class Controls:
    def __init__(self, cells: Cells, split: Split, proof: Outcome, earlier_tests: Callable[[], set[str]]) -> None:
        self._cells, self._split, self._proof, self._earlier_tests = cells, split, proof, earlier_tests
        self._terms = proof.terms
        self.witnesses: set[str] = set()  # not green without the change, and green with it

    def findings(self) -> list[Finding]:
        findings = self._changed() if self._terms.expect == "change" else self._preserved()
        for number, command in enumerate(self._terms.controls, 1):
            name = f"control-{number}"
            if not self._cells.readable(name, self._cells.falsehood(name, self._split.result, command)).fails:
                findings.append(Finding("control_survived", f"the verifier still passes after `{command}`"))
        return findings

    def _changed(self) -> list[Finding]:
        split, proof = self._split, self._proof
        control = self._cells.readable("control", self._cells.falsehood("control", split.control)).against(proof)
        self._cells.named["control"] = control
        if control.killed and (not control.results or proof.green - control.green):
            return []  # a test that was still running is red
        if not control.fails:
            return self._stranded_tests(control) or [self._survived(control)]
        if proof.results is None:
            return self._only_loading(set()) if _fails_on_a_name(control) or self._imports_new_modules() else []
        red = proof.green & control.red
        absent = proof.green - control.green - control.red - control.named("skipped")
        self.witnesses = red or absent
        said = control.results.messages if control.results else {}
        if any(not self._is_shallow(said.get(test, "")) for test in red):
            return []
        if red or (absent and self._stopped_early(control)):
            return self._only_loading(red | absent)
        self.witnesses = set()
        message = "the verifier fails without the change, but no test that fails there passes with it"
        return [Finding("control_survived", message + self._about_new_tests(), _PRESERVE)]

    def _is_shallow(self, failure: str) -> bool:
        """Whether a test failed on a name that is absent, or on the text of a changed source file."""
        names = (change.path.rpartition("/")[2] for change in self._split.product if SOURCE.search(change.path))
        reads = "getsource(" in failure or (_READS.search(failure) and any(name in failure for name in names))
        undefined = re.search(r"NameError: name '(\w+)'", failure)
        is_new = undefined and re.search(rf"(?m)^(?:async )?def {undefined[1]}\(", self._text(self._split.product))
        return bool(reads or is_new or _NAME_ABSENT.search(failure))

    def _imports_new_modules(self) -> bool:
        """If the product is only new modules and the tests import one, the control cannot have got past that."""
        sources = [change for change in self._split.product if SOURCE.search(change.path)]
        names = "|".join(re.escape(PurePosixPath(path).stem) for path, _, _ in sources if path.endswith(".py"))
        if not names or any(change.before for change in sources):
            return False
        return bool(re.search(rf"\b(?:import|from) [\w., ]*\b(?:{names})\b", self._text(self._split.verifier)))

    def _text(self, changes: list[Change]) -> str:
        return "\n".join(self._split.text(change.path) for change in changes)

    def _stopped_early(self, control: Outcome) -> bool:
        """Whether tests are absent from the control because it could not load or reach them.

        Each runner has its own stand-in for a file that fails to load. What they share is that the proof has none.
        """
        if not control.named("failed") or control.named("unloaded") & control.red:
            return True
        stand_ins = control.red - self._proof.green - self._proof.named("skipped")
        return bool(stand_ins and self._proof.green - control.green - self._earlier_tests())

    def _only_loading(self, witnesses: set[str]) -> list[Finding]:
        """A stub would pass such a control, so a new test must notice the changed functions raising."""
        falsehood = falsehoods.raising(self._split)
        if falsehood is None:
            message = "without the change the tests fail to load, which shows that it is used but not what it does"
            return [Finding("control_load_only", message)]
        return self._noticed(falsehood, (witnesses - self._earlier_tests()) or witnesses if witnesses else set())

    def _stranded_tests(self, control: Outcome) -> list[Finding] | None:
        """Tests that live inside new product code, such as a new function's doctest, are absent from the control."""
        split, absent = self._split, self._proof.green - control.green
        if not split.stranded or (self._proof.results and not absent):
            return None
        falsehood = falsehoods.raising(split) or falsehoods.unloadable(split, split.stranded)
        if falsehood is None:
            return None
        self.witnesses = absent
        message = f"the new tests are inside {abbreviate(split.stranded)}, so they cannot run without the change"
        return self._noticed(falsehood, absent) or [Finding("control_load_only", message)]

    def _preserved(self) -> list[Finding]:
        split = self._split
        falsehood = falsehoods.for_preserving(split)
        if falsehood is None:
            return [
                Finding(
                    "control_survived", "there is no product file to spoil, so the verifier cannot be shown to fail"
                )
            ]
        added = self._proof.green - self._earlier_tests() if split.tests_only else set()
        return self._noticed(falsehood, added)

    def _noticed(self, falsehood: Falsehood, by: set[str]) -> list[Finding]:
        """`by` are the tests of which one must notice. If it is empty, any will do."""
        outcome = self._cells.falsehood(falsehood.name, falsehood.tree)
        unbuildable = falsehood.name == "unloadable" and not outcome.prepared and self._terms.setup
        if unbuildable and "interrupted" not in (outcome.trouble or ""):
            return []
        self._cells.readable(falsehood.name, outcome)
        noticed = outcome.fails
        if noticed and self._proof.results and not outcome.killed:
            ran = outcome.results is not None or falsehood.name != "raise" or falsehoods.MARK in outcome.output
            noticed = ran and bool((by or self._proof.green) - outcome.green)
        if noticed:
            return []
        what = "raise at once" if falsehood.name == "raise" else "cannot be loaded"
        by_others = bool(by and outcome.fails)
        who = f"{abbreviate(by, 3)} still passes" if by_others else "the verifier still passes"
        options = _PRESERVE if by_others and self._terms.expect == "change" else ""
        return [Finding("control_survived", f"{who} when these {what}: {abbreviate(falsehood.subjects)}", options)]

    def _survived(self, control: Outcome) -> Finding:
        if control.red:
            return Finding("control_survived", f"the verifier exits 0 even when tests fail: {abbreviate(control.red)}")
        if not self._split.verifier:
            return Finding("no_test_evidence", "the suite passes, but no test shows this change", _PRESERVE)
        files = abbreviate(change.path for change in self._split.verifier)
        message = f"the verifier passes without the change to the product too, so {files} does not show it"
        if not self._split.product:
            message = f"only verifier files changed ({files}), so no test can fail without the work"
        return Finding("control_survived", message + self._about_new_tests(), _PRESERVE)

    def _about_new_tests(self) -> str:
        if not self._proof.results or not self._split.verifier:
            return ""
        new = set(self._proof.results.cases) - self._earlier_tests()
        if skipped := new & self._proof.named("skipped"):
            return f"\nnew tests that were skipped: {abbreviate(skipped)}"
        return "" if new else "\nthe verifier ran no new test"


def _fails_on_a_name(control: Outcome) -> bool:
    """For a verifier that gives only an exit code, going by what it printed."""
    not_compiled = re.search(
        r"\[build failed\]|could not compile|open \S+\.sh\b|(?<!grep): \S+\.sh: No such", control.output
    )
    asserted = re.search(r"AssertionError|^FAIL: ", control.output, re.MULTILINE)
    return control.exit_code in NOT_FOUND or bool(
        not_compiled or (_NAME_ABSENT.search(control.output) and not asserted)
    )
