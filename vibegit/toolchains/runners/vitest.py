"""vitest."""

from vibegit.toolchains.runners import javascript, package_scripts


class Vitest(javascript.JavaScriptRunner):
    name = "vitest"
    test_files = javascript.patterns(("*.test", "*.spec", "*.test-d", "*.spec-d"), javascript.SUFFIXES_WITH_JSX)
    configuration = (
        "vite.config.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.projects.*",
        "vitest.setup.*", "__mocks__/", "__snapshots__/", *javascript.SHARED_CONFIGURATION,
    )  # fmt: skip

    def is_started_by(self, words: list[str]) -> bool:
        return package_scripts.runner_started_by(words) == self.name


RUNNER = Vitest()
