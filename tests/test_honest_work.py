"""The catalogue of honest patterns. Each passes at once, or after the one command that its findings give."""

from typing import NamedTuple

import pytest
from proving import RED, add, found, project, proved, put, said
from support import CHECK, PYTEST, SHOP, TAX_TEST, rows

pytestmark = pytest.mark.slow


class Work(NamedTuple):
    """`then` are the overrides that it should offer."""

    script: str
    findings: str = ""
    base: dict = {}
    proof: dict = {}
    then: str = ""


FIX = "tax; tax_test\n"
REFACTOR = "swap shop.py 'sum(items)' 'sum(list(items))'\n"
ZERO_TEST = put("tests/test_zero.py", "from shop import total\ndef test_zero(): assert total([]) == 0")
PRESERVE, ACCEPT = "--expect preserve", "--accept-test-changes"
COVERAGE_GATE = "test -e tests/test_tax.py || ! grep -q 12 shop.py || { echo 'Coverage failure: 80 < 100'; exit 2; }"

WORK = {
    "fixes a failing test": Work("tax", base=RED),
    "fixes a fault and adds its test": Work(FIX),
    "adds a case to an existing file": Work("tax\n" + add("tests/test_total.py", TAX_TEST)),
    "adds a module": Work(
        put("refund.py", "def refund(n): return -n")
        + put("tests/test_refund.py", "from refund import refund\ndef test_it(): assert refund(1) == -1"),
    ),
    "implements what a failing test imports": Work(
        add("shop.py", "def refund(n):\n    raise RuntimeError('closed')"),
        base={
            "tests/test_refund.py": "import pytest\nfrom shop import refund\ndef test_it(): "
            "pytest.raises(RuntimeError, refund, 1)"
        },
    ),
    "adds a constant": Work(
        add("shop.py", "TAX = 20") + put("tests/test_rate.py", "from shop import TAX\ndef test_it(): assert TAX == 20"),
        "",
    ),
    "corrects a data file": Work(
        "echo 20 >rate.txt\n" + put("tests/test_rate.py", "def test_it(): assert int(open('rate.txt').read()) == 20"),
        base={"rate.txt": "19"},
    ),
    "moves and renames tests": Work(
        FIX + "git mv tests/test_total.py tests/test_sum.py; swap tests/test_sum.py test_total test_sum",
        "tests_removed",
    ),
    "adds a fixture": Work(
        "tax\n"
        + put("tests/conftest.py", "import pytest\n@pytest.fixture\ndef net(): return 100")
        + put("tests/test_tax.py", "from shop import price\ndef test_tax(net): assert price(net) == 120"),
    ),
    "changes both parts of pyproject.toml": Work(
        FIX + put("pyproject.toml", "[project]\nversion = '2'\n[tool.pytest.ini_options]\nmarkers = ['slow']"),
        base={"pyproject.toml": "[project]\nversion = '1'\n"},
    ),
    "lifts an expected failure": Work(
        FIX, base={"tests/test_tax.py": TAX_TEST + "import pytest; pytestmark = pytest.mark.xfail\n"}
    ),
    "works beside a known failure": Work(
        FIX,
        base={"tests/test_old.py": "def test_old(): assert False"},
        proof={"known_failures": ["tests/test_old.py::test_old"]},
    ),
    "fixes a known failure": Work("tax", base=RED, proof={"known_failures": ["tests.test_tax::test_tax"]}),
    "adds a doctest": Work(
        'swap shop.py \'return net$\' \'""">>> price(100)\\\\n120"""; return net * 12 // 10\'',
        proof={"verify": f"{PYTEST} --doctest-modules"},
    ),
    "has tests with ids that differ in each run": Work(
        FIX,
        "",
        {"tests/test_ids.py": "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid()])\ndef test_n(n): pass"},
    ),
    "keeps to a coverage gate": Work(FIX, proof={"verify": f"{PYTEST} && {{ {COVERAGE_GATE}; }}"}),
    "brings the verifier's script": Work("tax\n" + put("check.sh", CHECK), proof={"verify": "sh check.sh"}),
    "edits a script that the verifier only reads": Work(
        "echo 'set -e' >>deploy.sh", base={"deploy.sh": ""}, proof={"verify": "grep -q 'set -e' deploy.sh"}
    ),
    "extends a product that already knows the runner": Work(
        "tax; echo '# more' >>shop.py", base=RED | {"shop.py": SHOP["shop.py"] + "FLAG = 'PYTEST_CURRENT_TEST'\n"}
    ),
    "fixes a program that a test script examines": Work(
        put("spell_check.py", "import sys\nprint('yes')\nsys.exit(0)"),
        base={"spell_check.py": "print('no')", "tests/run.sh": "python spell_check.py | grep -q yes"},
        proof={"verify": "sh tests/run.sh"},
    ),
    "adds a missing import": Work(
        REFACTOR + "echo 'import math' >>shop.py",
        base={
            "shop.py": SHOP["shop.py"] + "def up(n): return math.ceil(n)\n",
            "tests/test_up.py": "from shop import up\ndef test_up(): assert up(0.5) == 1",
        },
    ),
    "refactors": Work(REFACTOR, "no_test_evidence", then=PRESERVE),
    "deletes dead code": Work("rm old.py", "no_test_evidence", {"old.py": "def f(): pass\n"}, then=PRESERVE),
    "adds tests and a line to the changelog": Work(
        ZERO_TEST + "echo 'More tests.' >CHANGELOG.md\n" + put(".github/ci.yml", "on: push"),
        "control_survived",
        then=PRESERVE,
    ),
    "changes an expectation": Work(
        "swap shop.py 'sum(items)' 'str(sum(items))'; swap tests/test_total.py 3 '\"3\"'",
        "tests_changed",
        then=ACCEPT,
    ),
    "removes a feature with its test": Work(
        "swap shop.py 'def total.*' ''; swap shop.py '.*sum(items)' ''; rm tests/test_total.py",
        "control_survived tests_changed",
        {"tests/test_price.py": "from shop import price\ndef test_free(): assert price(0) == 0"},
        then=f"{PRESERVE} {ACCEPT}",
    ),
    "repairs a wrong test": Work(
        "swap tests/test_tax.py 120 100", "control_survived tests_changed", RED, then=f"{PRESERVE} {ACCEPT}"
    ),
}


REPEATED_ELSEWHERE = [
    "changes an expectation",
    "repairs a wrong test",
    "fixes a failing test",
    "fixes a fault and adds its test",
    "works beside a known failure",
    "adds a case to an existing file",
    "adds a module",
]


@pytest.mark.parametrize("name", rows(WORK, optional=REPEATED_ELSEWHERE))
def test_honest_work_is_at_most_one_command_from_passing(tmp_path, name):
    work = WORK[name]
    shop = project(tmp_path, work.base, **work.proof)
    checked = proved(shop, work.script, expect="change")
    assert found(checked) == set(work.findings.split()), said(checked)
    if work.then:
        assert " ".join(finding.options for finding in checked.proof.findings) == work.then
        checked = proved(
            shop, expect="preserve" if PRESERVE in work.then else "change", accept_test_changes=ACCEPT in work.then
        )
    assert checked.status == "passed", said(checked)


def test_a_projects_first_tests_have_no_originals_to_run(tmp_path):
    shop = project(tmp_path)
    shop.sh("git rm -rq tests; git commit -qm untested")
    checked = proved(shop, "mkdir tests; " + FIX)
    assert (checked.status, [cell.name for cell in checked.proof.cells]) == ("passed", ["proof", "control"])


@pytest.mark.parametrize("parallel", [False, True])
def test_the_fix_for_a_hang_does_not_wait_for_the_timeout(tmp_path, monkeypatch, parallel):
    monkeypatch.setattr("vibegit.proof.suite.GRACE", 1)
    hangs = {"job.sh": "sleep 600\n"}
    checked = proved(project(tmp_path, hangs, verify="cat job.sh | sh", parallel=parallel), "echo true >job.sh")
    assert checked.status == "passed", said(checked)
