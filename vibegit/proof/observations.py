"""All that a proof saw. The plan fills it in, and the judge reads it. What was not looked at stays None."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vibegit.model.proof import ChangedFunction, Terms
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import TestId


class Obligations(NamedTuple):
    """What a proof demands beyond a verifier that passes, and tests that were left straight."""

    evidence: bool = True  # that the verifier is shown able to fail
    every_function: bool = True  # without this, as in format 1, it is enough that tests execute the change
    first_finding: bool = False  # whoever asks is content with one finding, as soon as a cheap step shows it


class Lack(NamedTuple):
    """Something that the user's checkout has and a cell does not, and that a failure points at."""

    what: str
    options: str = ""  # of `prove` and `check`, that supply it
    setting: str = ""  # that supplies it to every proof
    path: str = ""  # if it is a file that can be linked


@dataclass(kw_only=True)
class Failure:
    """The verifier fails on the result."""

    repeated: Outcome | None = None
    at_base: Outcome | None = None
    lacks: list[Lack] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # files that the user's checkout has and the cell lacked
    empty_submodules: list[str] = field(default_factory=list)  # that the failure may come from


@dataclass(kw_only=True)
class HeldOut:
    with_result: Outcome
    has_new_tests: bool = False
    with_original: Outcome | None = None  # laid over the base's verifier files
    original: Outcome | None = None


@dataclass(kw_only=True)
class Evidence:
    """`failing` is a trial that shows the verifier able to fail."""

    control: Outcome | None = None
    failing: Outcome | None = None
    witnesses: list[TestId] = field(default_factory=list)
    gap: Literal["unnoticed", "no_behaviour", "nothing_to_break", "unstable"] | None = None
    suspects: list[TestId] = field(default_factory=list)  # the tests that the gap is about
    only_loading: bool = False  # the witnesses need the change in order to load, and no mutant could show more
    new_tests: set[TestId] = field(default_factory=set)
    functions: list[ChangedFunction] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)  # each with the mutant that no test noticed
    survivors: list[str] = field(default_factory=list)  # among the further mutants
    depends_on_order: bool = False


@dataclass(kw_only=True)
class OldTests:
    """`baseline` lists the base's tests, and `original` ran their old versions on the new product."""

    baseline: Outcome | None = None
    original: Outcome | None = None
    exit_code_counts: bool = True  # otherwise only tests changed, which cannot be asked to cover new code
    at_base: Outcome | None = None  # of the tests that are now skipped, gone or failing
    expectations: str = ""  # the changed lines of verifier files


@dataclass(kw_only=True)
class Observations:
    terms: Terms
    obligations: Obligations = field(default_factory=Obligations)

    # From the diff and the command
    product: list[str] = field(default_factory=list)
    verifier: list[str] = field(default_factory=list)
    logic: list[str] = field(default_factory=list)
    changes_tests: bool = False
    changes_dependencies: bool = False
    changed_ci: list[str] = field(default_factory=list)
    suspicions: list[str] = field(default_factory=list)
    promises_results: bool = False
    starts_runner: bool = False
    is_one_program: bool = False

    # From trials
    proof: Outcome | None = None
    rewritten_product: list[str] = field(default_factory=list)
    verifier_changed_by_setup: list[str] = field(default_factory=list)
    failure: Failure | None = None
    held_out: HeldOut | None = None
    evidence: Evidence | None = None
    sabotaged: dict[str, Outcome] = field(default_factory=dict)
    old_tests: OldTests | None = None
    stopped: tuple[str, Outcome] | None = None
