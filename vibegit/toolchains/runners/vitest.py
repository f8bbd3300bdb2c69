"""vitest."""

from vibegit.toolchains.runners import javascript


class Vitest(javascript.JavaScriptRunner):
    name = "vitest"
    test_files = javascript.patterns(("*.test", "*.spec", "*.test-d", "*.spec-d"), javascript.SUFFIXES_WITH_JSX)
    configuration = (
        "vite.config.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.projects.*",
        "vitest.setup.*", "__mocks__/", "__snapshots__/", *javascript.SHARED_CONFIGURATION,
    )  # fmt: skip


RUNNER = Vitest()
