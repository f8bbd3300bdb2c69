"""`node --test`. As node's own runner, it also answers for `npm test`, whichever runner that starts."""

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.runners import javascript, package_gate, package_scripts


class NodeTest(javascript.JavaScriptRunner):
    name = "node_test"
    test_files = javascript.patterns(
        ("*.test", "*-test", "*_test", "test-*", "test", "**/test/**/*"), javascript.SUFFIXES
    )
    configuration = (
        "node.config.json",
        *javascript.patterns(("*",), tuple(f"{suffix}.snapshot" for suffix in javascript.SUFFIXES)),
        *javascript.SHARED_CONFIGURATION,
    )

    def is_started_by(self, words: list[str]) -> bool:
        script = package_scripts.script_run_by(words) or ""
        return super().is_started_by(words) or script.partition(":")[0] == "test"

    def detect(self, project: Project) -> list[Detected]:
        return package_gate.detect(project)


RUNNER = NodeTest()
