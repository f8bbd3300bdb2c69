"""mocha."""

from vibegit.toolchains.runners import javascript, package_scripts


class Mocha(javascript.JavaScriptRunner):
    name = "mocha"
    test_files = javascript.patterns(("**/test/*",), javascript.SUFFIXES)
    configuration = (".mocharc.*", "mocha.opts", *javascript.SHARED_CONFIGURATION)

    def is_started_by(self, words: list[str]) -> bool:
        return package_scripts.runner_started_by(words) == self.name


RUNNER = Mocha()
