"""`init`: a ledger, a configuration that pins it, hooks, and a first try of the verifier."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.config import config_file
from vibegit.files import replace_file
from vibegit.model.errors import Refusal
from vibegit.model.events import Founded, Key
from vibegit.model.names import CONFIG
from vibegit.model.proof import Terms
from vibegit.model.text import abbreviate
from vibegit.operations.hooks import git_hooks
from vibegit.operations.proving import here
from vibegit.operations.proving.options import recordable
from vibegit.operations.upkeep.first_try import Tried, try_verifier
from vibegit.operations.workspace import Workspace
from vibegit.proof.scratch import project_of
from vibegit.signing.person_key import owner_name
from vibegit.toolchains import paths
from vibegit.toolchains.detection import detect
from vibegit.toolchains.runner import Detected


class Initialised(NamedTuple):
    """What `init` set up. `left_out` are the project's checks that the verifier does not run."""

    root: str
    created: bool
    verify: str | None
    left_out: tuple[str, ...]
    trial: Tried
    ship_key: str | None
    hooks: tuple[str, ...]
    lines_to_add: dict[str, str]


def init(space: Workspace, verify: str | None, *, with_hooks: bool) -> Initialised:
    """Sets the repository up. It is safe to run again: what exists is kept."""
    repository, ledger = space.repository, space.ledger
    path = repository.checkout / CONFIG
    head = repository.commit("HEAD")
    space.require_operator()
    created = not ledger.exists
    if created and space.config.ledger:
        raise ledger.missing()
    package, found = _verifier_to_add(space, verify, head)
    if package:
        found = found._replace(link=tuple(dict.fromkeys((*space.config.terms.link, *found.link))))
    wanted = recordable(Terms(verify=found.command, link=found.link), space.secrets)
    before = (space.config_data() or b"").decode("utf-8-sig")
    text = config_file.with_proof(before, wanted, package)
    terms = _terms_to_try(text, package)
    if created:
        _found_ledger(space)
    text = config_file.with_ledger(text, ledger.root())
    if text != before:  # a sparse checkout may have the file in its index alone
        replace_file(path, text.encode(errors="replace"))
    hooks = git_hooks.CLIENT if with_hooks else ()
    lines_to_add = git_hooks.install(repository, hooks) if hooks else {}
    trial = _try(space, terms)
    if found.command and not verify:
        trial = _link_generated_source(space, path, terms, trial)
    return Initialised(
        root=ledger.root(),
        created=created,
        verify=terms.verify,
        left_out=found.left_out,
        trial=trial,
        ship_key=next(iter(ledger.trust().active("ship")), None),
        hooks=hooks,
        lines_to_add=lines_to_add,
    )


def _terms_to_try(config_text: str, package: str) -> Terms:
    """The terms of the new configuration, or of our package in it. It refuses a bad one before a ledger is started."""
    with_a_pin = config_file.with_ledger(config_text, "f" * 40)
    terms = config_file.read(with_a_pin.encode(errors="replace")).terms
    verifiers = {each.folder: each.verify for each in terms.packages}
    if package and (own := verifiers.get(package)):
        return here.verifying(terms, package, own, setup=None)
    return terms


def _found_ledger(space: Workspace) -> None:
    runner = Key(id=space.runner.id, public=space.runner.public, owner=owner_name(space.repository.identity))
    space.writer.found(Founded(runner, nonce=os.urandom(8).hex(), ship=_ship_key(space)))


def _verifier_to_add(space: Workspace, given: str | None, commit: str) -> tuple[str, Detected]:
    """The package that we are in, if any, and the command that was given for it, or else the one that it needs.

    None is detected if the configuration has one. A package without tests of its own leaves that to the top.
    """
    terms = space.config.terms
    space.checkouts.fetch_missing(commit)
    project = project_of(space.objects, space.objects.commit(commit).tree, space.repository.checkout)
    package = here.package(project, terms, given)
    if given or (package and any(each.folder == package for each in terms.packages)):
        return package, Detected(given)
    if package and (own := detect(project._replace(package=package))):
        return package, own
    if terms.verify:
        return "", Detected(None)
    return "", detect(project) or Detected(None)


def _try(space: Workspace, terms: Terms) -> Tried:
    """Tries the verifier. A refusal is only reported, since the repository is set up all the same."""
    try:
        return try_verifier(space, terms)
    except Refusal as refusal:
        return Tried(False, f"it could not be tried: {refusal.message}", refusal.hint)


def _link_generated_source(space: Workspace, path: Path, terms: Terms, trial: Tried) -> Tried:
    """Links ignored source that the tests need, such as a module with the version, if that makes them pass."""
    generated = tuple(filter(paths.is_source, trial.lacking))
    if not generated:
        return trial
    linked = replace(terms, link=(*terms.link, *generated))
    again = try_verifier(space, linked)
    if again.ok is False:
        return trial
    replace_file(path, config_file.with_proof(path.read_text("utf-8"), Terms(link=linked.link)).encode())
    space.console.note(f"the tests need {abbreviate(generated)}, which git ignores, so proof.link now supplies it")
    return again


def _ship_key(space: Workspace) -> Key | None:
    """The key that git signs with, if it can be enrolled as a ship key."""
    try:
        if space.person.id == space.runner.id:
            return None
        key = space.person.key
    except Refusal as refusal:
        if refusal.code != "no_signing_key":
            space.console.warn(f"user.signingkey was not enrolled: {refusal.message}")
        return None
    if not key.is_ssh:
        space.console.note("the ship key is a GPG key, so every clone needs gpg to read the ledger")
    return key
