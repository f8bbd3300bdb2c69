"""The hook in a real unittest, and in Django."""

import pytest
from real_runners import results
from test_pytest_hook import project

from vibegit.toolchains.results import TestId

PASSES = "import unittest\nclass T(unittest.TestCase):\n    def test_ok(self): pass\n"
SHOP = {
    "tests/__init__.py": "",
    "tests/test_a.py": PASSES
    + """
    def test_bad(self): self.assertEqual(1, 2)
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_parts(self):
        for n in (1, 0):
            with self.subTest(n): assert not n
    def test_some_parts(self):
        with self.subTest(): self.skipTest("")
        with self.subTest(): pass
    def test_runs_others(self):
        unittest.TestSuite([T("test_bad")]).run(unittest.TestResult())
class Unready(T.__base__):
    @classmethod
    def setUpClass(cls): raise OSError("no")
    def test(self): pass
""",
    "tests/test_broken.py": "import missing\n",
    "tests/test_later.py": "import unittest\nraise unittest.SkipTest\n",
    "tests/test_z.py": "open('loaded', 'w').close()\n" + PASSES,
    "runtests.py": """
import sys, unittest
sys.exit(not unittest.TextTestRunner().run(unittest.TestLoader().discover(".")).wasSuccessful())
""",
}
ALL = {
    "tests/test_a.py::T::test_ok": "passed",
    "tests/test_a.py::T::test_bad": "failed",
    "tests/test_a.py::T::test_expected": "skipped",
    "tests/test_a.py::T::test_parts": "failed",
    "tests/test_a.py::T::test_some_parts": "passed",
    "tests/test_a.py::T::test_runs_others": "passed",
    "tests/test_a.py::Unready::test": "failed",
    "tests/test_broken.py": "unloaded",
    "tests/test_later.py": "skipped",
    "tests/test_z.py::T::test_ok": "passed",
}
OK, BAD = TestId("tests/test_a.py", "T::test_ok"), TestId("tests/test_a.py", "T::test_bad")
KNOWN = ("tests.test_a.T.test_bad", "tests/test_a.py::T::test_parts", "tests.test_a.Unready", "tests.test_broken")


@pytest.mark.parametrize(
    "command", ["python -m unittest", "PYTHONPATH=src python -m unittest discover -s tests", "python runtests.py"]
)
def test_reports_and_takes_requests_however_it_is_started(tmp_path, command):
    shop = project(tmp_path, SHOP)
    report = shop.ask(command)
    assert results(report) == ALL, shop.output
    assert [step.passed for step in report.steps] == [False]
    assert report.cases[BAD].message.startswith("AssertionError: 1 != 2")
    assert report.cases[TestId("tests/test_broken.py")].message.startswith("ModuleNotFoundError")
    assert report.verifier_files == {"tests/test_a.py", "tests/test_z.py"}

    for chosen, ran in ((OK, {str(OK): "passed"}), (TestId("tests/test_gone.py"), {})):
        again = shop.ask(command, report.steps, chosen=frozenset([chosen]))
        assert (results(again), shop.exit_code, again.cut_short) == (ran, 0, False)

    listing = shop.ask(command, list_only=True)
    assert results(listing) == {test: "listed" if "::" in test else result for test, result in ALL.items()}
    assert (shop.exit_code, listing.cut_short) == (0, False)


def test_known_failures_stopping_and_what_is_never_loaded(tmp_path):
    shop = project(tmp_path, SHOP)
    shop.ask("python -m unittest", chosen=frozenset([OK]))
    assert not (shop.path / "loaded").exists()
    report = shop.ask("python -m unittest -f", known_failures=KNOWN)
    assert (len(report.cases), shop.exit_code, report.steps[0].passed) == (6, 0, True)
    report = shop.ask("python -m unittest", stop_at_failure=True)
    assert (results(report), report.steps[0].passed) == ({str(BAD): "failed"}, False)
    assert results(shop.ask("python -m unittest tests.test_broken.T")) == {"tests/test_broken.py": "unloaded"}


@pytest.mark.parametrize(
    "code", ["    def test_a(self): __import__('os')._exit(0)", "    def test_a(self): self._outcome.result.stop()"]
)
def test_a_run_that_does_not_reach_its_end(tmp_path, code):
    shop = project(tmp_path, {"test_a.py": PASSES + code})
    assert (shop.ask("python -m unittest").cut_short, shop.exit_code) == (True, 0)


def test_a_script_has_the_ids_that_pytest_gives_it(tmp_path):
    shop = project(tmp_path, {"test_a.py": PASSES + "if __name__ == '__main__': unittest.main()\n"})
    report = shop.ask("python test_a.py && pytest")
    assert results(report) == {"test_a.py::T::test_ok": "passed"}
    assert [step.runner for step in report.steps] == ["unittest", "pytest"]


def test_the_projects_own_sitecustomize_still_loads(tmp_path):
    shop = project(tmp_path, {"own/sitecustomize.py": "print('own')", "test_a.py": PASSES})
    assert shop.ask("PYTHONPATH=$PYTHONPATH:own python -m unittest").cases
    assert shop.output.startswith("own")


DJANGO = {
    "manage.py": "import django.core.management as m\nif __name__ == '__main__': m.execute_from_command_line()\n",
    "settings.py": "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
    "app/__init__.py": "",
    "app/tests.py": """
from django.test import TestCase
class A(TestCase):
    def test(self): pass
class B(TestCase):
    def test(self): pass
    def test_known(self): self.fail()
""",
}


@pytest.mark.parametrize("command", ["python manage.py test --parallel 2", "django-admin test --pythonpath ."])
def test_django(tmp_path, command):
    shop, command = project(tmp_path, DJANGO), f"{command} --settings settings"
    report = shop.ask(command, known_failures=("app.tests.B.test_known",))
    assert results(report) == {"app/tests.py::A::test": "passed", "app/tests.py::B::test": "passed"}, shop.output
    assert [step.passed for step in report.steps] == [True]
    again = shop.ask(command, report.steps, chosen=frozenset([TestId("app/tests.py", "B::test_known")]))
    assert (results(again), shop.exit_code) == ({"app/tests.py::B::test_known": "failed"}, 1)
    listing = shop.ask(command, report.steps, list_only=True)
    assert (len(listing.having("listed")), shop.exit_code, "Creating" in shop.output) == (3, 0, False)
