"""Go modules. They are kept in Go's own cache, so an install only fetches them for a verifier that has no network."""

from vibegit.toolchains.installer import Installer, Situation
from vibegit.toolchains.installers.tree import Tree

_FETCHING = ("require", "toolchain")


class Go(Installer):
    program = "go"
    users = ("go", "gotestsum", "ginkgo")
    install_commands = ("go mod download", "go mod verify")
    manifests = ("go.mod", "go.work")
    lock_files = ("go.sum", "go.work.sum")

    @classmethod
    def roots(cls, situation: Situation) -> list[str]:
        return situation.result.folders_with("go.mod")

    def declared(self, project: Tree) -> object:
        paths = [self.path("go.mod"), self.path("go.sum"), self.path("vendor/modules.txt"), "go.work"]
        return [_words(project, path) for path in paths]

    def is_installed(self) -> bool:
        """True only if nothing needs fetching. Otherwise the install runs, since only Go can tell what it has."""
        words = _words(self.situation.result, self.path("go.mod"))
        return self._is_vendored() or not any(word in _FETCHING for word in words)

    def install(self, changed: bool) -> list[str]:
        """Listing packages fetches what they import. Without `-e`, it fails if go.mod or go.sum lacks any of that."""
        if not changed:
            return ["go list -e -deps -test ./... >/dev/null"]
        check = "go list -deps -test ./... >/dev/null"
        return [check] if self._is_vendored() else [check, "go mod download"]

    def _is_vendored(self) -> bool:
        return self.path("vendor/modules.txt") in self.situation.result.paths


def _words(project: Tree, path: str) -> list[str]:
    lines = project.text(path).splitlines()
    return [word for line in lines for word in line.partition("//")[0].split()]


INSTALLER = Go
