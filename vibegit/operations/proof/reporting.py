"""Asks a verifier for per-test results, and gathers them from wherever it left them."""

import re
from pathlib import Path

from vibegit.model.proof import Terms
from vibegit.operations.proof import runners
from vibegit.operations.proof.results import LIMIT, BrokenResults, Results

_OWN_JUNIT = re.compile(r"""--junit-?xml[= ]["']?([\w./-]+)""")
_PRINTS_RESULTS = re.compile(r"\b(?:cargo|go)\b.* test\b")


def promised(terms: Terms) -> bool:
    """Whether the contract itself says that there will be results."""
    return bool(terms.junit or re.search(r"VIBE_JUNIT|VIBE_JEST_JSON", terms.verify or ""))


def known_failures(terms: Terms) -> str:
    """A pattern for the start of their ids: JUnit's `tests.test_a::test_b`, or pytest's `tests/test_a.py::test_b`."""
    between = r"(?:\.py::|::|[/.])"
    names = (re.split(between, test.removesuffix(".py")) for test in terms.known_failures)
    return "|".join(between.join(map(re.escape, name)) + r"(?:$|[\[./]|::)" for name in names)


class Reporting:
    def __init__(self, terms: Terms, checkout: Path) -> None:
        self._terms, self._checkout, self._folder = terms, checkout, checkout.parent / ".results"

    def prepare(self, env: dict[str, str]) -> dict[str, str]:
        """Plain pytest writes per-test results unasked, and one file that fails to load does not hide the others."""
        self._folder.mkdir()
        for stale in self._declared():  # results that came with the tree are nobody's observation
            stale.unlink()
        inherited = re.sub(r".*/git-vibe-pytest[-\d]*\.xml'", "", env.get("PYTEST_ADDOPTS", ""))
        options = f"--continue-on-collection-errors '--junitxml={self._folder}/git-vibe-pytest.xml' {inherited}"
        paths = {"VIBE_JUNIT": self._folder / "junit.xml", "VIBE_JEST_JSON": self._folder / "jest.json"}
        paths["VIBE_EXCUSED"] = self._checkout.parent / ".excused"
        asked = {"PYTEST_ADDOPTS": options, "VIBE_KNOWN_FAILURES": known_failures(self._terms)}
        return env | asked | {name: str(path) for name, path in paths.items()}

    @property
    def excused(self) -> bool:
        """Whether the runner itself left the known failures out of its exit code."""
        return (self._checkout.parent / ".excused").exists()

    def gather(self, log: Path) -> Results | None:
        """None if the verifier gave only an exit code."""
        results, files = Results(), sorted({*self._folder.glob("*"), *self._declared()})
        if not all(file.is_file() for file in files) or sum(file.stat().st_size for file in files) > LIMIT:
            raise BrokenResults(f"they are not plain files, or are over {LIMIT >> 20} MB")
        for file in files:
            if file == self._folder / "jest.json":
                runners.read_jest(file, self._checkout, results)
            else:
                from vibegit.operations.proof import junit

                junit.read(file, self._checkout, results)
        found = bool(files)
        if not found or _PRINTS_RESULTS.search(self._terms.verify or ""):
            for read in (runners.read_go, runners.read_cargo):
                with log.open(encoding="utf-8", errors="replace") as lines:
                    found |= read(lines, results)
        return results if found else None

    def _declared(self) -> list[Path]:
        patterns = [self._terms.junit] if self._terms.junit else _OWN_JUNIT.findall(self._terms.verify or "")
        found = (file for pattern in patterns if not pattern.startswith("/") for file in self._checkout.glob(pattern))
        return [file for file in found if file.parent.resolve().is_relative_to(self._checkout) and not file.is_dir()]
