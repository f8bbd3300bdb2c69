"""jest, also as react-scripts and the like start it."""

from vibegit.toolchains.runners import javascript


class Jest(javascript.JavaScriptRunner):
    name = "jest"
    test_files = javascript.patterns(
        ("*.test", "*.spec", "test", "spec", "**/__tests__/**/*"), javascript.SUFFIXES_WITH_JSX
    )
    configuration = (
        "jest.config.*", "jest.*.config.*", "jest.setup.*", "jest-setup.*", "jest-preset.*", "setupTests.*",
        "__mocks__/", "__snapshots__/", *javascript.SHARED_CONFIGURATION,
    )  # fmt: skip


RUNNER = Jest()
