"""The terms that a proof is held to, what it observed, and the status that follows."""

from typing import Literal

from vibegit.model.names import REPORTS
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

    def changes_from(self, earlier: "Terms") -> list[str]:
        pairs = ((name, getattr(earlier, name), getattr(self, name)) for name in self.__struct_fields__)
        return [f"{name}: {old!r} -> {new!r}" for name, old, new in pairs if old != new]


class Finding(Record, frozen=True):
    """`options` are those of `prove` or `check` that resolve it, quoted for a shell."""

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


CONTROLS = ("control", "raise", "unloadable")
REMARKS = frozenset({"tests_removed", "control_load_only", "test_changes_accepted", "passed_on_retry", "left_out"})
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

    def has(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    @property
    def blocking(self) -> list[Finding]:
        """The findings that keep it from passing."""
        return [finding for finding in self.findings if finding.code not in REMARKS]

    def status(self, terms: Terms) -> Status:
        """A pass needs a green proof cell and a red control on record. No lack of findings implies one."""
        if codes := {finding.code for finding in self.blocking}:
            return next((status for code, status in _DECISIVE.items() if code in codes), "invalid")
        if not terms.verify or terms.expect == "none":
            return "undeclared"
        green = {cell.name for cell in self.cells if cell.ok}
        caught = any(cell.name in CONTROLS and not cell.ok for cell in self.cells)
        return "passed" if caught and "proof" in green and (not terms.holdout or "holdout" in green) else "invalid"


def unverified(cause: str, options: str = "") -> Proof:
    return Proof((Finding("could_not_verify", cause, options),))
