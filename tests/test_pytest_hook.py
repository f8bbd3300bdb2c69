"""The hook in a real pytest. `$VIBE_TEST_PYTHON` names the `bin` folder of another environment to try it in."""

import os

import pytest
from real_runners import ENV, Folder, results

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.pytest import RUNNER

PATH = os.pathsep.join(filter(None, (os.environ.get("VIBE_TEST_PYTHON"), ENV["PATH"])))
XDIST = "pytest -p xdist.plugin -n2"
PASSES = "def test_ok(): pass\n"
SHOP = {
    "pytest.ini": "[pytest]\ntestpaths = tests\n",
    "tests/conftest.py": "def pytest_addoption(parser): parser.addoption('--shop', action='store_true')\n",
    "tests/test_a.py": """
import pytest
def test_ok(): pass
def test_bad(): assert 1 == 2
@pytest.mark.xfail
def test_expected(): assert 0
class TestCart:
    @pytest.mark.parametrize("x", [__file__, repr(object())])
    def test_each(self, x): pass
""",
    "tests/test_broken.py": "import missing\n",
    "tests/test_later.py": "import pytest\npytest.importorskip('missing')\n",
    "tests/z/test_z.py": "open('loaded', 'w').close()\n" + PASSES,
}
EACH = "tests/test_a.py::TestCart::test_each"
ALL = {
    "tests/test_a.py::test_ok": "passed",
    "tests/test_a.py::test_bad": "failed",
    "tests/test_a.py::test_expected": "skipped",
    f"{EACH}[tests/test_a.py]": "passed",
    f"{EACH}[<object object at 0x>]": "passed",
    "tests/test_broken.py": "unloaded",
    "tests/test_later.py": "skipped",
    "tests/z/test_z.py::test_ok": "passed",
}
OK, BAD = TestId("tests/test_a.py", "test_ok"), TestId("tests/test_a.py", "test_bad")


def project(tmp_path, files):
    return Folder(tmp_path, files, PATH=PATH)


@pytest.mark.parametrize(
    "command",
    ["pytest --shop", "PYTHONPATH=src pytest --shop", "python -I -m pytest -q tests --shop", "cd tests && pytest"],
)
def test_reports_however_it_is_started_and_can_be_repeated(tmp_path, command):
    shop = project(tmp_path, SHOP)
    report = shop.ask(command)
    assert results(report) == ALL, shop.output
    assert [step.passed for step in report.steps] == [False]
    assert report.verifier_files == {"pytest.ini", "tests/conftest.py", "tests/test_a.py", "tests/z/test_z.py"}
    assert report.cases[BAD].message.startswith("assert 1 == 2")
    assert report.cases[TestId("tests/test_broken.py")].message.startswith("ModuleNotFoundError")
    each = report.cases[TestId("tests/test_a.py", "TestCart::test_each[tests/test_a.py]")]
    assert each.family == "TestCart::test_each"
    assert each.aliases == ("tests.test_a.TestCart::test_each[tests/test_a.py]",)

    (loaded,) = shop.path.rglob("loaded")
    loaded.unlink()
    again = shop.ask(command, report.steps, chosen=frozenset([OK]))
    assert (results(again), shop.exit_code, loaded.exists()) == ({str(OK): "passed"}, 0, False)


def test_a_listing_runs_nothing_and_lets_the_command_go_on(tmp_path):
    shop = project(tmp_path, SHOP)
    report = shop.ask(f"{XDIST} -x", list_only=True)
    assert results(report) == {test: "listed" if "::" in test else result for test, result in ALL.items()}
    assert (shop.exit_code, report.cut_short) == (0, False)


@pytest.mark.parametrize("command", ["pytest -x", f"PYTHONPATH=. {XDIST}"])
def test_known_failures_are_left_out(tmp_path, command):
    shop = project(tmp_path, SHOP)
    report = shop.ask(command, known_failures=("tests.test_a::test_bad", "tests/test_broken.py", EACH))
    assert results(report) == {test: ALL[test] for test in ALL if not any(w in test for w in ("bad", "broken", "each"))}
    assert (shop.exit_code, report.steps[0].passed) == (0, True), shop.output


@pytest.mark.parametrize(
    ("command", "asked", "ran", "exit_code"),
    [
        ("pytest -x", {}, 1, 1),
        ("pytest -x", {"chosen": frozenset([TestId("test_a.py")])}, 2, 1),
        ("pytest", {"stop_at_failure": True}, 1, 1),
        ("pytest test_a.py::test_ok", {"chosen": frozenset([TestId("test_gone.py", "test")])}, 0, 0),
    ],
)
def test_where_a_run_stops(tmp_path, command, asked, ran, exit_code):
    shop = project(tmp_path, {"test_a.py": "def test_bad(): assert 0\n" + PASSES})
    report = shop.ask(command, **asked)
    assert (len(report.cases), shop.exit_code, report.cut_short) == (ran, exit_code, False)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"test_b.py": "import pytest\ndef test(): pytest.exit('bye', 0)"}, ""),
        ({"test_b.py": "import os\ndef test(): os._exit(0)"}, ""),
        ({"conftest.py": "import missing"}, ""),
        ({"conftest.py": "def pytest_runtestloop(): return True"}, ""),
        ({}, "--no-such-option"),
        ({}, "--collect-only"),
    ],
)
def test_a_run_that_does_not_reach_its_end(tmp_path, files, options):
    report = project(tmp_path, {"test_a.py": PASSES, **files}).ask(f"pytest {options}")
    assert [step.passed for step in report.steps] == [None]


def test_only_the_commands_own_runs_of_tests_are_reported(tmp_path):
    outer = """
import subprocess, sys, pytest
def test_outer():
    assert subprocess.run([sys.executable, "-I", "-m", "pytest", "inner.py"]).returncode == 1
    assert pytest.main(["inner.py"]) == 1
"""
    twice = "import pytest\npytest.main(['--version'])\npytest.main(['test_a.py'])\npytest.main(['other.py'])\n"
    files = {"test_a.py": outer, "inner.py": "def test(): assert 0", "other.py": PASSES, "gate.py": twice}
    report = project(tmp_path, files).ask("python gate.py")
    assert results(report) == {"test_a.py::test_outer": "passed", "other.py::test_ok": "passed"}
    assert [step.passed for step in report.steps] == [True, True]


def test_a_project_below_the_top_with_doctests_and_a_plugin(tmp_path):
    files = {
        "api/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--doctest-modules -p helper'\n",
        "api/helper.py": "",
        "api/price.py": '"""\n>>> 1\n1\n"""',
        "api/test_a.py": PASSES,
    }
    report = project(tmp_path, files).ask("cd api && python -m pytest")
    assert results(report) == {"api/price.py::price": "passed", "api/test_a.py::test_ok": "passed"}
    assert report.verifier_files == {"api/helper.py", "api/test_a.py"}
    assert report.cases[TestId("api/test_a.py", "test_ok")].aliases == ("test_a::test_ok", "test_a.py::test_ok")


def test_pytest_starts_where_the_hook_cannot_follow(tmp_path):
    shop = project(tmp_path, {"test_a.py": PASSES})
    assert (shop.ask("PYTHONPATH=. pytest --noconftest"), shop.exit_code) == (None, 0)


def test_a_proof_inside_a_proof(tmp_path):
    outer = project(tmp_path / "outer", {"a": ""})
    inner = project(tmp_path / "inner", {"test_a.py": PASSES})
    outer.ask("true")
    inner.env["PYTHONPATH"] = str(tmp_path / "outer/.tests/python")
    assert results(inner.ask("pytest")) == {"test_a.py::test_ok": "passed"}


def test_a_failure_is_not_made_up_for(tmp_path):
    tests = """
import os, pytest
@pytest.fixture
def leaky():
    yield
    raise OSError
def test_teardown(leaky): pass
def test_dies(): os._exit(0)
"""
    report = project(tmp_path, {"test_a.py": tests}).ask(XDIST)
    assert results(report) == {"test_a.py::test_teardown": "failed", "test_a.py::test_dies": "failed"}


@pytest.mark.parametrize(
    ("command", "is_a_test_run"),
    [
        ("pytest -k add", True),
        ("python -m pytest -m install", True),
        ("uv add pytest", False),
        ("pytest --help", False),
    ],
)
def test_which_commands_start_pytest(command, is_a_test_run):
    assert RUNNER.is_started_by(command.split()) == is_a_test_run
