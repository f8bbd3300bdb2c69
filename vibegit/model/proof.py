"""The terms that a proof is held to, what it observed, and the status that follows."""

from typing import Literal, NamedTuple

from vibegit.model.names import REPORTS
from vibegit.model.packages import Package
from vibegit.model.record import Record

Expect = Literal["change", "preserve", "chore", "none"]
Waivable = Literal["untested_change", "suspicious_code"]
FunctionState = Literal["checked", "untested", "not_tried"]
Sandbox = Literal["bubblewrap", "landlock", "seatbelt", "none"]
Status = Literal["undeclared", "running", "passed", "failed", "invalid", "stale"]


class Terms(Record, frozen=True):
    """The proof contract. `holdout` is the digest of the held-out folder, never its content."""

    verify: str | None = None
    setup: str | None = None
    link: tuple[str, ...] = ()
    junit: str | None = None
    verifier_files: tuple[str, ...] = ()
    known_failures: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    reports: tuple[str, ...] = REPORTS
    timeout: float = 1800
    parallel: bool = False
    expect: Expect = "change"
    accept_test_changes: bool = False
    holdout: str | None = None
    untested: tuple[str, ...] = ()  # patterns for product that needs no test
    mutants: int = 0  # how many to try beyond the one that each changed function needs
    accept: tuple[Waivable, ...] = ()
    packages: tuple[Package, ...] = ()  # the parts of `verify`, of which a proof runs those that the work reaches

    @property
    def waived(self) -> list[str]:
        """The findings that a person has decided to let through."""
        return ["tests_changed", *self.accept] if self.accept_test_changes else list(self.accept)

    @property
    def time_for_proof(self) -> float:
        """Seconds after which a run's first proof is stopped, so that other clones know when to give the run up.

        That leaves room for a dozen runs of the verifier and one for each control, each with its set-up.
        """
        runs = 12 + len(self.controls)
        return max(2 * runs * self.timeout, 3600)

    def changes_from(self, earlier: Terms) -> list[str]:
        pairs = ((name, getattr(earlier, name), getattr(self, name)) for name in self.__struct_fields__)
        return [f"{name}: {old!r} -> {new!r}" for name, old, new in pairs if old != new]


class Finding(Record, frozen=True):
    """`options` are those of `prove` or `check` that supply what it lacks, or that override it, quoted for a shell."""

    code: str
    message: str
    options: str = ""


class Cell(Record, frozen=True):
    """One run of the verifier. The counts are null where it gave only an exit code."""

    name: str
    ok: bool
    exit_code: int | None = None
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None


class ChangedFunction(Record, frozen=True):
    """A function that the work changed, and whether a test notices when it is broken."""

    path: str
    name: str
    line: int
    state: FunctionState

    def __str__(self) -> str:
        return f"{self.name} ({self.path})" if self.name else self.path


class Rules(NamedTuple):
    """How the proofs of one ledger format are read."""

    remarks: frozenset[str]  # findings that leave a proof passed
    controls: tuple[str, ...]  # cells of which one must fail


_FIRST_REMARKS = frozenset(
    {"tests_removed", "control_load_only", "test_changes_accepted", "passed_on_retry", "left_out"}
)
REMARKS = _FIRST_REMARKS | {
    "untested_change_accepted",
    "suspicious_code_accepted",
    "shown_by_loading",
    "mutants_survived",
    "order_dependent",
    "ci_changed",
    "not_run",
}
RULES = {
    1: Rules(remarks=_FIRST_REMARKS, controls=("control", "raise", "unloadable")),
    2: Rules(remarks=REMARKS, controls=("control", "mutant")),
}
FORMAT = max(RULES)

_DECISIVE: dict[str, Status] = {
    "could_not_verify": "invalid",
    "verifier_failed": "failed",
    "no_change": "failed",
    "unexpected_change": "failed",
    "product_rewritten": "stale",
    "result_moved": "stale",
}


class Proof(Record, frozen=True):
    findings: tuple[Finding, ...] = ()
    cells: tuple[Cell, ...] = ()
    functions: tuple[ChangedFunction, ...] = ()
    shown_by: tuple[str, ...] = ()  # some of the tests that fail without the change
    sandbox: Sandbox = "none"
    packages: tuple[str, ...] = ()  # whose verifiers ran, if the terms have packages

    def has(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    def having(self, state: FunctionState) -> list[ChangedFunction]:
        return [function for function in self.functions if function.state == state]

    @property
    def blocking(self) -> list[Finding]:
        """The findings that keep it from passing."""
        return [finding for finding in self.findings if finding.code not in REMARKS]

    def status(self, terms: Terms, format_: int = FORMAT) -> Status:
        """Reads the proof by the rules of a format. A lack of findings is no pass: the cells must show one."""
        rules = RULES[format_]
        if codes := {finding.code for finding in self.findings} - rules.remarks:
            return next((status for code, status in _DECISIVE.items() if code in codes), "invalid")
        if not terms.verify or terms.expect == "none":
            return "undeclared"
        return "passed" if self._shows_a_pass(terms, rules) else "invalid"

    def _shows_a_pass(self, terms: Terms, rules: Rules) -> bool:
        green = {cell.name for cell in self.cells if cell.ok}
        if "proof" not in green or (terms.holdout and "holdout" not in green):
            return False
        if self.having("untested") and not self.has("untested_change_accepted"):
            return False
        return any(cell.name in rules.controls and not cell.ok for cell in self.cells)


def unverified(cause: str, options: str = "") -> Proof:
    return Proof((Finding("could_not_verify", cause, options),))
