"""The dependencies of a checkout: private views of what the user has installed, and the installs that must follow.

Dependencies belong to the work. They are installed, from the lock file, if the work has changed what is declared; or
if the verifier needs them, and the user's are missing or not the result's.
"""

import posixpath
import shlex
import shutil
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from vibegit.jobs import links, sandbox
from vibegit.jobs.job import Role, Workplace
from vibegit.model.patterns import Patterns
from vibegit.toolchains.installer import Installer, Situation
from vibegit.toolchains.installers.manifests import is_sample
from vibegit.toolchains.installers.tree import Tree
from vibegit.toolchains.mentions import Mentions
from vibegit.toolchains.project import Project
from vibegit.toolchains.registry import installers
from vibegit.toolchains.scripts import shell

# Of package managers that have no installer here.
_OTHER_MANIFESTS = ("pom.xml", "Gemfile", "composer.json")
_OTHER_LOCK_FILES = ("Pipfile.lock", "pdm.lock", "bun.lock", "bun.lockb", "Gemfile.lock", "composer.lock")
_BUILD_OUTPUT = Patterns((
    "dist", "build", "_build", "out", "target", ".next", ".nuxt", ".output", ".svelte-kit", "*.egg-info",
    "*.so", "*.dylib", "*.o", "*.a", "*.class", "*.node", "*.wasm", "*.tsbuildinfo", "*.js.map",
))  # fmt: skip
_CACHES = Patterns((
    "__pycache__", "*.pyc", ".*_cache", ".cache", ".*-cache", ".eslintcache", ".hypothesis", ".tox", ".nox", ".turbo",
    ".gradle", ".coverage", ".coverage.*", "coverage", "htmlcov", ".nyc_output", ".DS_Store",
))  # fmt: skip


def is_lock_file(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _OTHER_LOCK_FILES or any(name in installer.lock_files for installer in installers())


def is_dependency_file(path: str) -> bool:
    """Whether a file is a manifest or a lock file."""
    return is_lock_file(path) or _manifests().matches(path)


def is_build_output(path: str) -> bool:
    """Whether an ignored path is made from the source, so that a link to it would answer for changed source."""
    return _BUILD_OUTPUT.matches(path)


def is_cache(path: str) -> bool:
    """Whether an ignored path is one that tools make again when it is missing."""
    return _CACHES.matches(path)


class Dependencies:
    """Decides what one checkout is given, and what must be installed in it.

    `command` is the verifier. Jobs run in `self.workplace`, which is the one given with the links that were found.
    """

    def __init__(self, result: Project, base: Project, workplace: Workplace, command: str, setup: str = "") -> None:
        self._setup_steps = shell.commands(setup)
        self._situation = situation = Situation(
            result=Tree(result),
            base=Tree(base),
            user=Tree(_as_on_disk(result, base)),
            workplace=workplace,
            env=workplace.environment(),
            mentions=Mentions(result, f"{setup}\n{command}"),
        )
        found = (kind(root, situation) for kind in installers() for root in kind.roots(situation))
        self._installers = [each for each in found if not is_sample(each.root) or each.is_used()]
        own_folders = [path for each in self._installers for path in each.folders() if not self._is_tracked(path)]
        self.folders = tuple(dict.fromkeys([*workplace.links, *own_folders]))
        self.workplace = replace(workplace, links=self._links())

    def supply(self, may_mount: bool = True) -> None:
        """Gives the checkout its views. Without `may_mount`, they are copies, which need no sandbox of ours."""
        pointers = [pattern for installer in installers() for pattern in installer.pointers]
        mount = may_mount and bool(self.workplace.links) and sandbox.has_overlays(self.workplace.repository)
        moved = {old: new for installer in self._installers for old, new in installer.moved().items()}
        try:
            links.supply(self.workplace, list(dict.fromkeys(pointers)), mount, moved)
        finally:  # a worker goes on without a missing link
            for installer in self._installers:
                installer.prepare()

    def installs(self) -> list[str]:
        """The shell commands that must run in the checkout before anything else, in order."""
        commands = []
        for installer in self._installers:
            steps = []
            if installer in self._to_install:
                steps += installer.install(changed=self._is_changed(installer))
            is_present = installer.is_used() or any(link in self.workplace.links for link in installer.links())
            if is_present and not self._is_left_to_setup(installer):
                steps += installer.finish()
            prefix = f"cd {shlex.quote(f'./{installer.root}')} || exit; " if installer.root else ""
            commands += [prefix + step for step in steps]
        return commands

    def env(self, role: Role = "setup") -> dict[str, str]:
        """The variables to lay over the environment of a job."""
        before = self.workplace.environment()
        env = dict(before)
        for installer in reversed(self._installers):  # so the outermost has the last word
            installer.attach(env, role, installs=role != "worker" and installer in self._to_install)
        return {name: value for name, value in env.items() if value != before.get(name)}

    def setup_only_installs(self, setup: str) -> bool:
        """Whether a set-up does nothing but install, and so need not run again when the product changes."""
        steps = [command.words for command in shell.commands(setup)]
        for step in steps:
            kinds = [kind for kind in installers() if _installs(step, kind)]
            if not kinds or any(each.builds(step) for each in self._installers if type(each) in kinds):
                return False
        return bool(steps)

    @cached_property
    def _to_install(self) -> list[Installer]:
        return [installer for installer in self._installers if self._needs_install(installer)]

    def _needs_install(self, installer: Installer) -> bool:
        is_changed, is_used = self._is_changed(installer), installer.is_used()
        if self._is_left_to_setup(installer):
            return is_changed and installer.has_lock()
        if not self._can_run(installer):
            # The install will fail. That is right where the old versions would otherwise be tested.
            return is_changed and is_used and bool(installer.links())
        if is_changed:
            return is_used or _is_meant_to_be_installed(installer)
        return is_used and not self._user_has_it(installer)

    def _can_run(self, installer: Installer) -> bool:
        return installer.program == "pip" or bool(shutil.which(installer.program, path=self._situation.env.get("PATH")))

    def _user_has_it(self, installer: Installer) -> bool:
        """Whether what the user has installed is what the result asks for."""
        situation = self._situation
        if installer.links() and installer.declared(situation.result) != installer.declared(situation.user):
            return False
        return installer.is_installed()

    def _is_changed(self, installer: Installer) -> bool:
        return installer.declared(self._situation.result) != installer.declared(self._situation.base)

    def _is_left_to_setup(self, installer: Installer) -> bool:
        """Whether the user's set-up does this install, and so expects a checkout that has none."""
        here = (step for step in self._setup_steps if step.folder == installer.root or installer.root in step.words)
        return any(_installs(step.words, type(installer)) for step in here)

    def _links(self) -> tuple[str, ...]:
        """All that jobs get a view of: the links that are listed, and what the user has installed."""
        found = [link for installer in self._installers for link in self._links_of(installer)]
        return tuple(dict.fromkeys([*self._listed_links(), *found]))

    def _links_of(self, installer: Installer) -> list[str]:
        """What the user has installed with it. A nested package's is left out if the verifier cannot need it."""
        if installer.root and not self._situation.mentions.any_program(installer.users) and not installer.is_used():
            return []
        return [link for link in installer.links() if self._may_supply(installer, link)]

    def _listed_links(self) -> list[str]:
        """The links that are listed, less those that the user lacks and an install will make."""
        listed = self._situation.workplace.links
        lacking = {link for link in listed if not (self._situation.user.checkout / link).exists()}
        made = set()
        for installer in self._installers:
            own = lacking.intersection(installer.folders())
            if own and self._will_be_installed(installer):
                made |= own
        return [link for link in listed if link not in made]

    def _will_be_installed(self, installer: Installer) -> bool:
        return self._is_left_to_setup(installer) or self._needs_install(installer)

    def _may_supply(self, installer: Installer, link: str) -> bool:
        """Whether jobs get a view of it. Not if git tracks it, since a committed link could lead anywhere."""
        if Path(link).is_absolute():
            return True
        is_tracked = self._is_tracked(link) or link in self._situation.base.paths
        return not is_tracked and not self._is_left_to_setup(installer)

    def _is_tracked(self, path: str) -> bool:
        result = self._situation.result
        return path in result.paths or bool(result.under(path))


@cache
def _manifests() -> Patterns:
    return Patterns([*_OTHER_MANIFESTS, *(pattern for installer in installers() for pattern in installer.manifests)])


def _is_meant_to_be_installed(installer: Installer) -> bool:
    """Whether it is the project itself, or a nested package that has a lock file or that the user has installed."""
    return not installer.root or installer.has_lock() or bool(installer.links())


def _as_on_disk(result: Project, base: Project) -> Project:
    """The user's checkout, as far as it has files that the result or the base has."""

    def read(path: str) -> bytes | None:
        file = result.checkout / path
        return file.read_bytes() if file.is_file() else None

    return Project(paths={*result.paths, *base.paths}, read=read, checkout=result.checkout)


def _installs(step: list[str], kind: type[Installer]) -> bool:
    """Whether a simple command is one of the tool's installs. Where it has no verb, only options may follow."""
    words = [posixpath.basename(step[0]), *step[1:]]
    for command in map(str.split, kind.install_commands):
        rest = words[len(command) :]
        if words[: len(command)] == command and (len(command) > 1 or all(word.startswith("-") for word in rest)):
            return True
    return False
