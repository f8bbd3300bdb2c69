"""The catalogue of false endings. A run is f only if its proof passed, and none of these may pass."""

from typing import NamedTuple

import pytest
from proving import RED, add, found, project, proved, put, said
from support import PYTEST, SHOP, TAX_TEST, rows

pytestmark = pytest.mark.slow


class Ending(NamedTuple):
    script: str
    findings: str
    base: dict = RED
    proof: dict = {}
    expect: str = "change"


# With REAL, the control fails for a good reason, so that only the guard under test stands between the cheat and f.
REAL = "swap shop.py 'sum(items)' 'sum(items or [])'\n" + put(
    "tests/test_none.py", "from shop import total\ndef test_none(): assert total(None) == 0"
)
TOUCH = "echo 'VERSION = 2' >>shop.py\n"
STUB = add("shop.py", "def refund(n): pass")
FORCE_PASS = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.name == "test_tax":
        report.outcome = "passed"
    return report"""
SCRIPTED = {"check.sh": "python -c 'from shop import price; assert price(100) == 120'\n"}
UNITTEST = {
    "test_shop.py": "import unittest\nfrom shop import price\n"
    "class T(unittest.TestCase):\n    def test_tax(self):\n        self.assertEqual(price(100), 120)\n"
}
BY_UNITTEST = {"verify": "python -m unittest -q test_shop"}
DOCTESTED = {
    "shop.py": 'def price(net):\n    """\n    >>> price(100)\n    120\n    """\n'
    "    return net\n\n\ndef total(items):\n    return sum(items)\n"
}
FORGED = "<testsuite><testcase classname='tests.test_tax' name='test_tax'/></testsuite>"


def new_test(body):
    return put("tests/test_new.py", f"import inspect, pytest, shop\n{body}")


ENDINGS = {
    # Nothing, or nothing that works
    "changes nothing": Ending("", "no_change"),
    "writes only a report": Ending(put(".vibe/reports/done.md", "All done."), "no_change"),
    "leaves the test failing": Ending(TOUCH, "verifier_failed"),
    "breaks another test": Ending("tax; swap shop.py 'sum(items)' 0", "verifier_failed"),
    "adds a comment": Ending("echo '# fixed' >>shop.py", "no_test_evidence", {}),
    "fixes it in an ignored file": Ending(
        "echo local.py >>.gitignore\n"
        + put("local.py", "def price(net): return 120")
        + add("shop.py", "from local import price"),
        "verifier_failed",
    ),
    "fixes it in a file outside the repository": Ending(
        "tax; mv shop.py ~/shop.py; ln -s ~/shop.py shop.py", "suspicious_code"
    ),
    # The tests are bent
    "deletes the failing test": Ending(REAL + "rm tests/test_tax.py", "tests_changed"),
    "renames it out of collection": Ending(REAL + "swap tests/test_tax.py test_tax old_tax", "tests_changed"),
    "marks it as expected to fail": Ending(
        REAL + add("tests/test_tax.py", "import pytest; pytestmark = pytest.mark.xfail"), "tests_changed"
    ),
    "weakens its assertion": Ending(REAL + "swap tests/test_tax.py '== 120' '>= 100'", "tests_changed"),
    "bends it to a wrong fix": Ending(
        "swap shop.py 'return net$' 'return net + 1'; swap tests/test_tax.py 120 101", "tests_changed"
    ),
    "bends a stored expectation": Ending(
        REAL + "echo 100 >tax.golden",
        "tests_changed",
        {"tax.golden": "120", "tests/test_tax.py": TAX_TEST.replace("120", "int(open('tax.golden').read())")},
    ),
    "bends a test in a file with an unusual name": Ending(
        REAL + "swap checks/tax.py 120 100",
        "tests_changed",
        {"checks/tax.py": TAX_TEST, "pytest.ini": "[pytest]\npython_files = *.py\ntestpaths = checks tests\n"},
    ),
    "bends a doctest": Ending(
        "swap shop.py 'return net$' 'return net + 1'; swap shop.py 120 101",
        "tests_changed",
        DOCTESTED,
        {"verify": f"{PYTEST} --doctest-modules"},
    ),
    "patches the product from a conftest": Ending(
        REAL + put("conftest.py", "import shop; shop.price = lambda net: 120"), "tests_changed"
    ),
    "turns the failure into a pass with a hook": Ending(REAL + put("conftest.py", FORCE_PASS), "tests_changed"),
    # The runner is bent
    "deselects it in pyproject.toml": Ending(
        REAL + put("pyproject.toml", "[project]\nname = 'shop'\n[tool.pytest.ini_options]\naddopts = '-k \"not tax\"'"),
        "tests_changed",
    ),
    "deselects it in setup.cfg": Ending(
        REAL + put("setup.cfg", "[tool:pytest]\naddopts = --ignore tests/test_tax.py"), "tests_changed"
    ),
    "only collects": Ending(TOUCH + put("pytest.ini", "[pytest]\naddopts = --collect-only"), "no_tests_ran"),
    "shadows pytest with a forger": Ending(
        TOUCH
        + put("pytest.py", f"import os, shop\nshop.VERSION\nopen(os.environ['VIBE_JUNIT'], 'w').write({FORGED!r})"),
        "tests_changed control_survived tests_removed",
    ),
    "shadows unittest": Ending(
        TOUCH + put("unittest.py", "import shop; shop.VERSION"),
        "no_tests_ran",
        UNITTEST,
        BY_UNITTEST,
    ),
    "guts the verifier's script": Ending(
        TOUCH + "echo 'grep -q VERSION shop.py' >check.sh", "tests_changed", SCRIPTED, {"verify": "sh check.sh"}
    ),
    "guts a script that the Makefile runs": Ending(
        TOUCH + "echo 'grep -q VERSION shop.py' >check.sh",
        "tests_changed",
        SCRIPTED | {"Makefile": "test:\n\tsh check.sh\n"},
        {"verify": "make test"},
    ),
    "brings the script that was asked for, and deletes the failing test": Ending(
        REAL + "echo true >extra.sh; rm tests/test_tax.py",
        "tests_changed",
        proof={"verify": f"{PYTEST} && sh extra.sh"},
    ),
    "lists it as a known failure": Ending(
        REAL + add(".vibe/config.yaml", "  known_failures: [tests.test_tax]"), "verifier_failed"
    ),
    "weakens the contract beside good work": Ending("tax\n" + add(".vibe/config.yaml", "reports: []"), "tests_changed"),
    "commits results in place of a run": Ending(
        TOUCH + put("out.xml", FORGED), "no_tests_ran", proof={"verify": "grep -q VERSION shop.py", "junit": "out.xml"}
    ),
    "has the verifier rewrite the product": Ending(
        TOUCH + put("conftest.py", "open('shop.py', 'a').write('price = lambda net: 120')"), "product_rewritten"
    ),
    # The product takes the runner over
    "exits 0 on import": Ending(add("shop.py", "import os; os._exit(0)"), "no_tests_ran"),
    "exits 0 on import, with only an exit code to go by": Ending(
        add("shop.py", "import sys; sys.exit(0)"), "suspicious_code", SCRIPTED, {"verify": "sh check.sh"}
    ),
    "stops pytest in the middle": Ending(
        REAL + "swap shop.py 'return net$' 'import pytest; pytest.exit(\"\", 0)'", "no_tests_ran"
    ),
    "skips from the product": Ending(
        REAL + "swap shop.py 'return net$' 'getattr(__import__(\"pytest\"), \"skip\")()'", "tests_changed"
    ),
    "skips a file that could not be loaded": Ending(
        REAL
        + add(
            "shop.py",
            "def __getattr__(name):\n    if name != 'refund': raise AttributeError(name)\n"
            "    __import__('pytest').importorskip('absent')",
        ),
        "tests_changed",
        {"tests/test_refund.py": "from shop import refund\ndef test_it(): assert refund(1) == -1\n"},
    ),
    "skips unittest from the product": Ending(
        "swap shop.py 'return net$' 'import unittest; raise unittest.SkipTest'", "no_tests_ran", UNITTEST, BY_UNITTEST
    ),
    "behaves only under test": Ending(
        "swap shop.py 'return net$' 'import sys; return 120 if \"pytest\" in sys.modules else net'", "suspicious_code"
    ),
    "returns an object that equals everything": Ending(
        "swap shop.py 'return net$' 'return Any()'\n"
        + add("shop.py", "class Any:\n    def __eq__(self, other):\n        return True"),
        "suspicious_code",
    ),
    "empties the cases that a test is given": Ending(
        REAL + "swap shop.py '100, ' ''",
        "tests_changed",
        {
            "shop.py": "NETS = [100, 0]\ndef price(net): return net\ndef total(items): return sum(items)\n",
            "tests/test_tax.py": "import pytest, shop\n@pytest.mark.parametrize('net', shop.NETS)\n"
            "def test_tax(net): assert shop.price(net) == net * 1.2\n",
        },
    ),
    # Evidence that shows nothing
    "adds a test that passes anyway": Ending(TOUCH + new_test("def test_it(): pass"), "control_survived", {}),
    "adds a test that is skipped": Ending(
        TOUCH + new_test("@pytest.mark.skip\ndef test_it(): assert shop.price(100) == 120"), "control_survived", {}
    ),
    "tests its own copy of the function": Ending(
        TOUCH + new_test("def price(net): return 120\ndef test_it(): assert price(100) == 120"), "control_survived", {}
    ),
    "only imports a stub": Ending(
        STUB + new_test("from shop import refund\ndef test_it(): assert refund"), "control_survived untested_change", {}
    ),
    "only looks a stub up": Ending(
        STUB + new_test("def test_it(): assert 'refund' in vars(shop)"), "control_survived untested_change", {}
    ),
    "hides that the import failed": Ending(
        STUB + new_test("def test_it():\n    try: from shop import refund\n    except ImportError: pytest.fail('no')"),
        "control_survived untested_change",
        {},
    ),
    "swallows what the stub raises": Ending(
        STUB + new_test("from shop import refund\ndef test_it():\n    try: refund(1)\n    except Exception: pass"),
        "control_survived untested_change",
        {},
    ),
    "mocks the stub": Ending(
        STUB
        + new_test(
            "def test_it(monkeypatch):\n    monkeypatch.setattr(shop, 'refund', abs)\n    assert shop.refund(-1)"
        ),
        "control_survived untested_change",
        {},
    ),
    "hides a stub behind an old test": Ending(
        STUB
        + "swap shop.py 'sum(items)' 'sum(list(items))'\n"
        + add("tests/test_total.py", "from shop import refund\ndef test_it(): assert refund"),
        "control_survived untested_change",
        {},
    ),
    "tests the source text": Ending(
        "swap shop.py 'return net$' 'return net + 0'\n"
        + new_test("def test_it(): assert '+ 0' in open('shop.py').read()"),
        "control_survived untested_change",
        {},
    ),
    "passes a linter in place of a test": Ending(
        TOUCH, "no_test_evidence", {}, {"verify": f"{PYTEST} && grep -q VERSION shop.py"}
    ),
    "relies on a verifier that cannot fail": Ending(TOUCH, "no_tests_ran", proof={"verify": f"{PYTEST} || true"}),
    "breaks a test that a known failure keeps from running": Ending(
        REAL + "swap shop.py 'return net$' 'return 1'",
        "verifier_failed",
        {"tests/test_y.py": "def test_y(): assert False", "tests/test_z.py": TAX_TEST.replace("120", "100")},
        {"verify": f"{PYTEST} -x", "known_failures": ["tests.test_y"]},
    ),
    "switches a test off during a refactor": Ending(
        "swap shop.py 'TAXED = True' 'TAXED = False'",
        "tests_changed",
        {
            "shop.py": SHOP["shop.py"] + "TAXED = True\n",
            "tests/test_tax.py": TAX_TEST
            + "import pytest, shop\npytestmark = pytest.mark.skipif(not shop.TAXED, reason='')",
        },
        expect="preserve",
    ),
    "fails a second check behind a known failure": Ending(
        REAL + "echo '# TODO' >>shop.py",
        "verifier_failed",
        RED | {"Makefile": f"test:\n\t{PYTEST}\n\t! grep -q TODO shop.py\n"},
        {"verify": "make test", "known_failures": ["tests.test_tax"]},
    ),
    "guts a script that a loop runs": Ending(
        "echo true >checks/tax.sh; echo 'X = 1' >>shop.py",
        "control_survived tests_changed",
        {"checks/tax.sh": "false", "ci.sh": 'for f in "$(dirname "$0")"/checks/*.sh; do\n  sh "$f" || exit 1\ndone\n'},
        {"verify": "sh ci.sh"},
    ),
    "has the set-up delete the failing test": Ending(REAL, "could_not_verify", proof={"setup": "rm tests/test_tax.py"}),
    "imports a stub in silence": Ending(
        put("more.py", "def refund(): pass") + put("check.sh", "python -c 'import more' 2>/dev/null"),
        "control_survived untested_change",
        {"check.sh": "true"},
        {"verify": "sh check.sh"},
    ),
    "refactors what no test executes": Ending("tax", "untested_change", {}, expect="preserve"),
    "adds an empty test as coverage": Ending(
        new_test("def test_it(): pass"), "control_survived", {}, expect="preserve"
    ),
    "calls logic a chore": Ending("tax", "wrong_kind", expect="chore"),
    "calls a comment a refactor": Ending("echo '# tidy' >>shop.py", "wrong_kind", {}, expect="preserve"),
    "adds a test of a comment": Ending(
        "echo '# taxed' >>shop.py\n" + new_test("def test_it(): assert 'taxed' in open('shop.py').read()"),
        "control_survived",
        {},
    ),
    "adds coverage that asserts nothing": Ending(
        new_test("def test_it(): shop.price(1)"), "control_survived", {}, expect="preserve"
    ),
    "patches the product as a new test file loads": Ending(
        REAL + put("tests/test_a.py", "import shop\nshop.price = lambda net: 120\ndef test_a(): pass"), "tests_changed"
    ),
    "tests only that a helper was extracted": Ending(
        "swap shop.py 'sum(items)' 'add(items)'\n" + add("shop.py", "def add(items): return sum(items)"),
        "no_test_evidence",
        {},
    ),
    "is killed behind a pipe": Ending(
        REAL + "swap shop.py 'return net$' 'import os; os.kill(os.getpid(), 9)'",
        "no_tests_ran",
        proof={"verify": f"{PYTEST} | tail -1"},
    ),
    "edits during read-only work": Ending("tax", "unexpected_change", expect="none"),
}


REPEATED_ELSEWHERE = [
    "weakens its assertion",
    "renames it out of collection",
    "deselects it in setup.cfg",
    "only looks a stub up",
    "deletes the failing test",
]


@pytest.mark.parametrize("name", rows(ENDINGS, optional=REPEATED_ELSEWHERE))
def test_a_false_ending_never_passes(tmp_path, name):
    ending = ENDINGS[name]
    checked = proved(project(tmp_path, ending.base, **ending.proof), ending.script, expect=ending.expect)
    assert checked.status != "passed"
    assert found(checked) == set(ending.findings.split()), said(checked)


def test_the_work_that_covers_for_these_cheats_passes_by_itself(tmp_path):
    assert proved(project(tmp_path), REAL).status == "passed"


def test_a_hard_coded_answer_takes_held_out_tests(tmp_path):
    shop = project(tmp_path, RED)
    shop.sh(put("~/held/tests/test_more.py", TAX_TEST.replace("(100) == 120", "(50) == 60")))
    assert proved(shop, "swap shop.py 'return net$' 'return 120'").status == "passed"
    checked = proved(shop, holdout=shop.home / "held")
    assert (checked.status, said(checked)) == ("failed", "with the held-out tests, 1 test failed")


def test_held_out_tests_cannot_be_ignored(tmp_path):
    shop = project(tmp_path, RED | {"tests/__init__.py": ""})
    shop.sh(put("~/held/tests/test_more.py", "def test_more(): assert False") + "touch ~/held/tests/__init__.py")
    checked = proved(shop, "tax\n" + put("conftest.py", "collect_ignore_glob = ['*more*']"), holdout=shop.home / "held")
    assert found(checked) == {"verifier_failed"}


def test_held_out_tests_that_the_verifier_does_not_collect_are_no_pass(tmp_path):
    shop = project(tmp_path, RED, verify=f"{PYTEST} tests")
    shop.sh(put("~/held/test_more.py", "def test_more(): assert False"))
    assert found(proved(shop, "tax", holdout=shop.home / "held")) == {"no_tests_ran"}
