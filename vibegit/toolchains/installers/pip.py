"""pip, for requirements files and for projects that have no lock file."""

import posixpath
import re
import shlex
import shutil

from vibegit.toolchains.installers.manifests import UNREADABLE, relative, resolve
from vibegit.toolchains.installers.python import PythonInstaller
from vibegit.toolchains.installers.python_declarations import Group, names
from vibegit.toolchains.installers.python_layout import VENV_NAMES

_FOR_TESTS = re.compile(r"(?<![a-z])(?:tests?|testing|dev)(?![a-z])")


class Pip(PythonInstaller):
    program = "pip"
    install_commands = (
        "pip install",
        "pip3 install",
        "python -m pip install",
        "python3 -m pip install",
        "uv pip install",
        "python -m venv",
        "python3 -m venv",
        "uv venv",
    )
    manifests = (
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        "Pipfile",
        "requirements*.txt",
        "requirements*.in",
        "*[-_]requirements.txt",
        "*[-_]requirements.in",
        "**/requirements/*.txt",
        "**/requirements/*.in",
        "constraints*.txt",
    )

    def candidates(self) -> list[str]:
        usual = [self.path(name) for name in VENV_NAMES]
        if self.root:
            return [*self.named_environments(), *usual]
        return [*self.named_environments(), *self.activated(), *usual]

    def is_wanted(self, group: Group) -> bool:
        if group.kind != "file":
            return super().is_wanted(group)
        is_near = self.is_near(group)
        if is_near and group.name == resolve(group.folder, "requirements.txt"):
            return True
        if self.is_fresh:
            return is_near and bool(_FOR_TESTS.search(posixpath.basename(group.name)))
        return super().is_wanted(group)

    def install(self, changed: bool) -> list[str]:
        """Installs each group on its own, as two may be alternatives. One that is not wanted gets a dry run."""
        commands = [self._create()] if self.is_fresh else []
        commands += self.uninstall_dropped()
        if wheels := self._rebuilt_wheels():
            commands.append(self.pip("install", "--force-reinstall", "--no-deps", *wheels))
        for group in self.result.groups:
            commands += self._install_group(group)
        for folder in filter(self._must_be_built, self.result.packages):
            commands.append(self.pip("install", f"--editable=./{relative(folder, self.root)}"))
        return commands

    def _install_group(self, group: Group) -> list[str]:
        lines, arguments = self.result.groups[group], self._arguments(group)
        if not arguments:
            return []
        is_changed = lines != self.base.groups.get(group)
        if group not in self.wanted_groups:
            return [self.pip("install", "--dry-run", *arguments)] if is_changed else []
        users_lines = self.layouts[self.situation.user].groups.get(group)
        is_current = not is_changed and lines == users_lines and self.satisfies(lines)
        return [self.pip("install", *arguments)] if self.is_fresh or not is_current else []

    def _rebuilt_wheels(self) -> list[str]:
        """The tracked archives whose content the work has changed. pip goes by versions, and would keep the old."""
        before = self.base.archives()
        changed = [path for path, content in self.result.archives().items() if before.get(path, content) != content]
        return [f"./{relative(path, self.root)}" for path in changed]

    def _create(self) -> str:
        has_python = shutil.which("python3", path=self.situation.env.get("PATH"))
        return shlex.join(["python3" if has_python else "python", "-m", "venv", self.relative_prefix()])

    def _arguments(self, group: Group) -> list[str]:
        """pip's arguments for a group. A project's requirements are named one by one, which spares building it."""
        if group.kind == "file":
            return [f"--requirement={relative(group.name, self.root)}"]
        return [line for line in self.result.groups[group] if self.result.own_names.isdisjoint(names([line]))]

    def _must_be_built(self, folder: str) -> bool:
        """Whether a project must be installed itself, since nothing else shows what it needs or provides."""
        package = self.result.packages[folder]
        if self.is_fresh:
            return folder == self.root and bool(package.name)
        before = self.base.packages.get(folder)
        if before and before.build == package.build:
            return False
        is_computed = any(UNREADABLE in part or "dependencies" in part for part in package.build)
        return package.name in self.installed or (is_computed and folder == self.root)


INSTALLER = Pip
