"""pip, for requirements files and for projects that have no lock file."""

import posixpath
import re
import shlex
import shutil

from vibegit.toolchains.installers.manifests import UNREADABLE, relative, resolve
from vibegit.toolchains.installers.python import PythonInstaller
from vibegit.toolchains.installers.python_declarations import Group, names, unconditional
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
        is_near = group.folder == self.root or self.situation.mentions.folder(group.folder)
        if is_near and group.name == resolve(group.folder, "requirements.txt"):
            return True
        if self.is_fresh:
            return is_near and bool(_FOR_TESTS.search(posixpath.basename(group.name)))
        return super().is_wanted(group)

    def is_installed(self) -> bool:
        """Also holds a virtual environment to the versions that are asked for. The Python on PATH is not."""
        for group in self.wanted_groups:
            for name, wanted in unconditional(self.result.groups[group]).items():
                present = self.installed.get(name)
                if self.venv and present and not wanted.specifier.contains(present.version, prereleases=True):
                    return False
        return super().is_installed()

    def install(self, changed: bool) -> list[str]:
        """Installs the wanted groups together. Others that the work has changed are only shown to be installable."""
        commands = [self._create()] if self.is_fresh else []
        commands += self.uninstall_dropped()
        arguments = [word for group in self.wanted_groups for word in self._arguments(group)]
        to_build = filter(self._must_be_built, self.result.packages)
        arguments += [f"--editable=./{relative(folder, self.root)}" for folder in to_build]
        if arguments:
            commands.append(self.pip("install", *arguments))
        for group, lines in self.result.groups.items():
            is_changed = lines != self.base.groups.get(group)
            if is_changed and group not in self.wanted_groups and self._arguments(group):
                commands.append(self.pip("install", "--dry-run", *self._arguments(group)))
        return commands

    def _create(self) -> str:
        has_python = shutil.which("python3", path=self.situation.env.get("PATH"))
        return shlex.join(["python3" if has_python else "python", "-m", "venv", str(self.prefix)])

    def _arguments(self, group: Group) -> list[str]:
        """A project's requirements are named one by one, which spares building it."""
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
