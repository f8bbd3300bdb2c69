"""`init`: a ledger, a configuration that pins it, hooks, and a first try of the verifier."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.config import config_file
from vibegit.files import replace_file
from vibegit.jobs import process
from vibegit.model.errors import Refusal
from vibegit.model.events import Founded, Key
from vibegit.model.names import CONFIG
from vibegit.model.proof import Terms
from vibegit.model.text import abbreviate, count
from vibegit.operations.hooks import git_hooks
from vibegit.operations.proof import detect, evidence
from vibegit.operations.proof.cell import Verifier
from vibegit.operations.proof.matrix import no_tests_ran
from vibegit.operations.proof.split import SOURCE
from vibegit.operations.proof.terms import recordable
from vibegit.operations.proof.workshop import workshop
from vibegit.operations.workspace import Workspace
from vibegit.signing.person_key import owner_name

TRIAL_SECONDS = 60


class Trial(NamedTuple):
    """`ok` is None where the suite outlasted the trial."""

    ok: bool | None
    message: str
    fix: str = ""
    lacking: tuple[str, ...] = ()


class Initialised(NamedTuple):
    root: str
    created: bool
    verify: str | None
    trial: Trial
    ship_key: str | None
    hooks: tuple[str, ...]
    lines_to_add: dict[str, str]


def init(space: Workspace, verify: str | None, *, with_hooks: bool) -> Initialised:
    """Safe to run again: what exists is kept."""
    repository, ledger = space.repository, space.ledger
    path, head, writer = repository.checkout / CONFIG, repository.commit("HEAD"), space.writer
    created = not ledger.exists
    if created and space.config.ledger:
        raise ledger.missing()
    wanted, advice = Terms(verify=verify), ""
    if not verify and not space.config.terms.verify:
        space.checkouts.fetch_missing(head)
        files = space.objects.files(space.objects.commit(head).tree)
        wanted, advice = detect.detect(
            detect.Project(files, lambda name: space.objects.file(head, name), repository.checkout)
        ) or (wanted, "")
    text = config_file.with_proof(
        path.read_text("utf-8-sig") if path.exists() else "", recordable(wanted, space.secrets)
    )
    terms = config_file.read(config_file.with_ledger(text, "f" * 40).encode(errors="replace")).terms
    if created:
        runner = Key(space.runner.id, space.runner.public, owner_name(repository.identity))
        writer.found(Founded(runner, os.urandom(8).hex(), _ship_key(space)))
    replace_file(path, config_file.with_ledger(text, ledger.root()).encode(errors="replace"))
    lines = git_hooks.install(repository, git_hooks.CLIENT) if with_hooks else {}
    if advice:
        space.console.note(advice)
    ship = next(iter(ledger.trust().active("ship")), None)
    trial = try_verifier(space, terms)
    if not verify and wanted.verify and (generated := tuple(filter(SOURCE.search, trial.lacking))):
        linked = replace(terms, link=(*terms.link, *generated))
        if (again := try_verifier(space, linked)).ok is not False:
            replace_file(path, config_file.with_proof(path.read_text("utf-8"), linked).encode())
            space.console.note(
                f"the tests need {abbreviate(generated)}, which git ignores, so proof.link now supplies it"
            )
            trial = again
    return Initialised(ledger.root(), created, terms.verify, trial, ship, git_hooks.CLIENT * with_hooks, lines)


def _ship_key(space: Workspace) -> Key | None:
    try:
        return space.person.key if space.person.id != space.runner.id else None
    except Refusal as refusal:
        if refusal.code != "no_signing_key":
            space.console.warn(f"user.signingkey was not enrolled: {refusal.message}")
        return None


def try_verifier(space: Workspace, terms: Terms) -> Trial:
    """In a clean checkout of HEAD, as every proof will run it."""
    if not terms.verify:
        return Trial(False, "no test command was found, so no run can be proven", "git vibe init --verify CMD")
    head, limit = space.repository.commit("HEAD"), min(terms.timeout, TRIAL_SECONDS)
    with process.catching_interrupts(), workshop(space) as shop:
        outcome = Verifier(shop, terms, head, space.config.permissions).run(
            "trial", shop.tree(head), head, lambda: limit
        )
    process.require_uninterrupted()
    if outcome.killed and outcome.seconds >= limit and limit < terms.timeout:
        return Trial(None, f"it was still running after {limit:.0f} s, and was not waited for")
    if outcome.trouble or outcome.fails:
        lacking = evidence.lacking(space.repository, outcome)
        links = f"add to {CONFIG}, under proof: link: [{', '.join(lacking.likely)}]"
        known = f"fix them, or list them under proof.known_failures in {CONFIG}"
        other = f"supply what it needs with proof.setup or proof.link in {CONFIG}"
        cause = outcome.trouble or evidence.how_it_failed(outcome)
        fix = links if lacking.likely else known if outcome.named("failed") else other
        return Trial(
            False, f"in a clean checkout, {cause}{evidence.failures(outcome)}{lacking.text}", fix, lacking.likely
        )
    if idle := no_tests_ran(outcome):
        return Trial(False, f"in a clean checkout, {idle}", f"correct proof.verify in {CONFIG}")
    seen = count(len(outcome.green), "test") if outcome.results else "by its exit code alone"
    return Trial(True, f"passes in a clean checkout ({seen}, {outcome.seconds:.1f} s)")
