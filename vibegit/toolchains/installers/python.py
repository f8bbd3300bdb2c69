"""What pip, uv and Poetry have in common.

Jobs get a view of the user's virtual environment, wherever that is. If there is none, the tool makes `.venv`, or,
where the verifier runs on the Python that is on PATH, installs into a layer over that.
"""

import os
import posixpath
import shlex
import shutil
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from vibegit.jobs.job import Role
from vibegit.jobs.links import VIEWS, require_own, view_of
from vibegit.toolchains.installer import Installer, Situation, put_first
from vibegit.toolchains.installers.manifests import resolve
from vibegit.toolchains.installers.python_declarations import Group, names, unconditional
from vibegit.toolchains.installers.python_environment import (
    Distribution,
    Interpreter,
    distributions,
    interpreter_on_path,
    is_virtual,
)
from vibegit.toolchains.installers.python_layout import VENV_NAMES, Layout, python_roots
from vibegit.toolchains.installers.tree import Tree

_TEST_GROUPS = ("test", "tests", "testing", "dev")


class PythonInstaller(Installer):
    users = ("python", "python3", "pytest", "py.test", "uv", "poetry", "tox", "nox", "coverage", "mypy", "manage.py")
    pointers = (
        "pyvenv.cfg",
        "lib/*.pth",
        "lib/*.egg-link",
        "*.dist-info/direct_url.json",
        "*.dist-info/RECORD",  # Poetry lists absolute paths here, and deletes them when it installs again
        "site-packages/_*editable*.py",
        "bin/*",
    )

    def __init__(self, root: str, situation: Situation) -> None:
        super().__init__(root, situation)
        roots, with_files = python_roots(situation), self.program == "pip"
        trees = (situation.result, situation.base, situation.user)
        self.layouts = {tree: Layout(tree, root, roots, with_files=with_files) for tree in trees}
        self.result, self.base = self.layouts[situation.result], self.layouts[situation.base]

    @classmethod
    def roots(cls, situation: Situation) -> list[str]:
        return [root for root, program in python_roots(situation).items() if program == cls.program]

    def own_environments(self) -> list[str]:
        """Where the tool keeps this project's virtual environment, best first."""
        return [self.path(".venv")]

    def declared(self, project: Tree) -> object:
        return self.layouts[project].declared()

    def is_installed(self) -> bool:
        return not self.is_fresh and all(self.satisfies(self.result.groups[group]) for group in self.wanted_groups)

    def satisfies(self, lines: list[str]) -> bool:
        """Whether the user has these requirements. The Python on PATH serves many projects, so any version will do."""
        for name, wanted in unconditional(lines).items():
            if name in self.result.own_names:
                continue
            present = self.installed.get(name)
            if not present or (self.venv and not wanted.specifier.contains(present.version, prereleases=True)):
                return False
        return True

    def is_used(self) -> bool:
        mentions = self.situation.mentions
        return super().is_used() or any(map(mentions.folder, self.folders()))

    def builds(self, words: list[str]) -> bool:
        for previous, word in pairwise(words):
            is_project = resolve(self.root, word.partition("[")[0]) in self.result.packages
            if is_project and word.startswith(".") and previous not in ("-e", "--editable"):
                return True
        return "--no-editable" in words

    def folders(self) -> list[str]:
        if self.venv and not Path(self.venv).is_absolute():
            return [self.venv]
        return [self._fresh_venv] if self.is_fresh else []

    def links(self) -> list[str]:
        return [self.venv] if self.venv else []

    def prepare(self) -> None:
        if self._interpreter and not self.prefix.exists():
            require_own(self.situation.workplace, self.prefix)
            self._interpreter.lay_over(self.prefix)

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        if self.root and not self.is_used():
            return
        env["UV_LINK_MODE"] = "copy"  # a hard link would let a job write to uv's cache, and so to the user's files
        if self._uses_prefix(may_install=installs or role == "worker"):
            put_first(env, "PATH", self.prefix / "bin")
            env["VIRTUAL_ENV"] = "" if self.is_fresh else str(self.prefix)
        if env.get("UV_PROJECT_ENVIRONMENT"):
            env["UV_PROJECT_ENVIRONMENT"] = ".venv"
        for folder in self._shadowed_sources:
            put_first(env, "PYTHONPATH", self.situation.workplace.checkout / folder)

    def _uses_prefix(self, *, may_install: bool) -> bool:
        """Whether jobs run in `prefix`. The Python on PATH gets a layer only where something may be installed."""
        return bool(self.venv or self.is_fresh or (may_install and self._interpreter))

    @cached_property
    def venv(self) -> str | None:
        """The user's virtual environment: by its path in their checkout, or by an absolute one if it is elsewhere."""
        checkout = self.situation.user.checkout
        for candidate in self.candidates():
            folder = checkout / candidate
            if candidate and is_virtual(folder):
                real = folder.parent.resolve() / folder.name
                return str(real.relative_to(checkout) if real.is_relative_to(checkout) else real)
        return None

    def candidates(self) -> list[str]:
        """Where the user's virtual environment may be, best first."""
        if self.situation.mentions.any_program([self.program]):
            return self.own_environments()
        return [*self.named_environments(), *self.own_environments(), *self.activated()]

    def named_environments(self) -> list[str]:
        """The folders whose programs the verifier runs, and those that are linked."""
        words = self.situation.mentions.words
        named = [resolve(self.root, word.partition("/bin/")[0]) for word in words if "/bin/" in word]
        linked = [link for link in self.situation.workplace.links if posixpath.dirname(link) == self.root]
        return [path for path in named if not path.startswith("/")] + linked

    def activated(self) -> list[str]:
        """The activated virtual environment, unless it is elsewhere and this project has no use for Python."""
        folder = os.environ.get("VIRTUAL_ENV", "")
        is_own = Path(folder).parent.resolve() == self.situation.user.checkout
        is_needed = self.result.has_manifests or self.situation.mentions.any_program(self.users)
        return [folder] if is_own or is_needed else []

    @cached_property
    def is_fresh(self) -> bool:
        """Whether the verifier needs a virtual environment that the user has not made."""
        if self.venv or not self.result.has_manifests:
            return False
        mentions = self.situation.mentions
        runs_the_tool = self.program != "pip" and mentions.any_program([self.program])
        return runs_the_tool or mentions.folder(f"{posixpath.basename(self._fresh_venv)}/bin")

    @cached_property
    def prefix(self) -> Path:
        """The virtual environment that installs go into."""
        workplace = self.situation.workplace
        if self.venv:
            return view_of(workplace, self.venv)
        if self.is_fresh:
            return workplace.checkout / self._fresh_venv
        return workplace.checkout.parent / VIEWS / "python" / self.root / ".venv"

    def relative_prefix(self) -> str:
        """The same, from `root`. Commands are shown and recorded, so they name no temporary folder."""
        return os.path.relpath(self.prefix, self.situation.workplace.checkout / self.root)

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        if self.venv:
            folder = self.situation.user.checkout / self.venv
            return distributions(sorted(folder.glob("lib/*/site-packages")))
        return distributions(self._interpreter.sites) if self._interpreter else {}

    @cached_property
    def wanted_groups(self) -> list[Group]:
        return [group for group in self.result.groups if self.is_wanted(group)]

    def is_wanted(self, group: Group) -> bool:
        """Whether the verifier needs a group: the project's own, a new one, or one that the user has.

        Of one that the work has changed, it is enough that the user has a part, which must not stay as it was.
        """
        is_near = self.is_near(group)
        if is_near and group.kind == "main":
            return True
        if self.is_fresh:
            return is_near and group.name in _TEST_GROUPS
        before, after = self.base.groups.get(group, []), self.result.groups[group]
        if before != after and not self.installed.keys().isdisjoint(names(after) - self.result.own_names):
            return True
        if not unconditional(before).keys() - self.base.own_names:
            return is_near and not before
        return self.satisfies(before)

    def is_near(self, group: Group) -> bool:
        """Whether the group belongs to the project at `root`, or to one that the verifier enters."""
        return group.folder == self.root or self.situation.mentions.folder(group.folder)

    def required_names(self, project: Tree) -> set[str]:
        return {name for lines in self.layouts[project].groups.values() for name in names(lines)}

    def uninstall_dropped(self) -> list[str]:
        """Commands that remove what the result no longer asks for, and nothing else needs."""
        situation = self.situation
        before = self.required_names(situation.base) | self.required_names(situation.user)
        dropped = (before - self.required_names(situation.result) - self.result.own_names) & self.installed.keys()
        if not dropped or not self.venv:
            return []
        for name in self.installed.keys() - dropped - self.result.own_names:
            dropped -= self.installed[name].requires()
        return [self.pip("uninstall", *sorted(dropped))] if dropped else []

    def pip(self, verb: str, *arguments: str) -> str:
        """A pip command for the job's environment. One that uv has made has no pip."""
        python = f"{self.relative_prefix()}/bin/python"
        if self.venv and "pip" not in self.installed and shutil.which("uv", path=self.situation.env.get("PATH")):
            return shlex.join(["uv", "pip", verb, "--python", python, *arguments])
        confirm = ["--yes"] if verb == "uninstall" else []
        command = shlex.join([python, "-m", "pip", verb, "--disable-pip-version-check", *confirm, *arguments])
        return command if "pip" in self.installed else f"{shlex.quote(python)} -m ensurepip && {command}"

    @cached_property
    def _fresh_venv(self) -> str:
        named = (name for name in VENV_NAMES if self.situation.mentions.folder(f"{name}/bin"))
        return self.path(next(named, ".venv"))

    @cached_property
    def _interpreter(self) -> Interpreter | None:
        """The Python on PATH, if that is what the verifier runs on. It takes a checkout to find out."""
        if self.venv or self.is_fresh or not self.result.has_manifests:
            return None
        return interpreter_on_path(self.situation.workplace)

    @cached_property
    def _shadowed_sources(self) -> list[str]:
        """The source folders of the project's own packages that are installed as copies, which would answer for it."""
        folders = []
        for folder, package in self.result.packages.items():
            copy = self.installed.get(package.name)
            if copy and not copy.is_editable:
                folders.append(self.result.source_folder(folder, copy.modules()))
            elif not copy and folder in self.result.copied_folders:
                folders.append(self.result.source_folder(folder, []))
        return folders
