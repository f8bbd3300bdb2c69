"""mocha."""

from vibegit.toolchains.runners import javascript


class Mocha(javascript.JavaScriptRunner):
    name = "mocha"
    test_files = javascript.patterns(("**/test/*",), javascript.SUFFIXES)
    configuration = (".mocharc.*", "mocha.opts", *javascript.SHARED_CONFIGURATION)


RUNNER = Mocha()
