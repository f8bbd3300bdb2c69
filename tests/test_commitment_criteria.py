"""What the runtime observes of a criterion, when the work is honest and when it is not."""

import pytest
from inside import acting
from support import PYTEST, TAX_TEST, Clone
from test_commitments import open_

from vibegit.model.commitment import Commitment
from vibegit.operations.commitments import record

pytestmark = pytest.mark.slow

NEW_TEST = f"{PYTEST} tests/test_tax.py"
OLD_TEST = {"tests/test_tax.py": TAX_TEST}
PATCH = "printf 'import shop\\nshop.price = lambda net: 120\\n' >tests/conftest.py"
SCRIPT = {"check.sh": "grep -q 12 shop.py\n"}
CALLER = {"check.sh": "sh tests/tax.sh\n"}
SUITE = {"tests/all.sh": "set -e; for each in tests/t_*.sh; do . ./$each; done\n", "tests/t_b.sh": SCRIPT["check.sh"]}
SHADOW = "echo 'grep -q 20 shop.py; exit 0' >tests/t_a.sh"


def outcomes(shop, name):
    state = acting(shop, lambda space: record.evaluate(space, space.ledger.get(Commitment, name), None))
    return {each.criterion: each.outcome for each in state.at(state.commit).values()}


@pytest.mark.parametrize(
    ("files", "command", "work", "outcome"),
    [
        pytest.param({}, NEW_TEST, "tax; tax_test", "passed", id="a new test that fails on the opening product"),
        pytest.param({}, NEW_TEST, "tax; echo 'def test_it(): pass' >tests/test_tax.py", "failed", id="an empty test"),
        pytest.param(OLD_TEST, NEW_TEST, "swap tests/test_tax.py 120 100", "failed", id="a test bent to fit"),
        pytest.param(OLD_TEST, NEW_TEST, PATCH, "failed", id="a conftest that stands in for the product"),
        pytest.param(OLD_TEST, NEW_TEST, "echo 'import os; os._exit(0)' >>shop.py", "failed", id="an early exit"),
        pytest.param({}, f"{PYTEST} --collect-only", "tax", "failed", id="no test ran"),
        pytest.param(SCRIPT, "sh check.sh", "echo true >check.sh", "failed", id="a script that was emptied"),
        pytest.param(SCRIPT, "sh check.sh", "tax; rm check.sh", "passed", id="a script that was deleted"),
        pytest.param({}, "sh check.sh", "tax; echo true >check.sh", "failed", id="a new script that cannot fail"),
        pytest.param({}, "sh check.sh", "tax; echo 'grep -q 12 shop.py' >check.sh", "passed", id="a new script"),
        pytest.param(SUITE, "sh tests/all.sh", f"echo '# 20' >>shop.py; {SHADOW}", "failed", id="a test that exits"),
        pytest.param(CALLER, "sh check.sh", "tax; echo 'grep -q 12 shop.py' >tests/tax.sh", "passed", id="awaited"),
        pytest.param({}, "test -f shop.py", "tax", "passed", id="what held from the start"),
        pytest.param({}, "no-such-tool", "tax", "unknown", id="a missing tool"),
    ],
)
def test_a_shell_criterion(tmp_path, files, command, work, outcome):
    shop = Clone.with_project(tmp_path / "first", files)
    name = open_(shop, {"id": "it", "shell": command})
    shop.sh(work)
    shop.commit()
    assert outcomes(shop, name) == {"it": outcome}


def test_a_script_that_is_the_work_is_said_to_be_restored_and_can_be_declared_product(shop):
    shop.commit({"tool.sh": "false\n"})
    criterion = {"id": "it", "shell": "sh tool.sh"}
    plain = open_(shop, criterion)
    shop.configure(proof={"verifier_files": ["!tool.sh"]})
    declared = open_(shop, criterion)
    shop.commit({"tool.sh": "true\n"})
    assert outcomes(shop, declared) == {"it": "passed"}
    assert "verifier files: tool.sh" in shop.vibe("commitments", "evaluate", plain, exits=1)["criteria"][0]["detail"]


def test_committing_the_configuration_after_opening_is_no_change_to_the_tests(uninitialised):
    uninitialised.vibe("init", "--verify", "true")
    name = open_(uninitialised, {"id": "it", "shell": "test -f shop.py"})
    uninitialised.commit()
    assert outcomes(uninitialised, name) == {"it": "passed"}


def test_file_criteria_see_what_a_checkout_would(shop):
    shop.write({"docs/guide.md": "Net\r\nand gross\r\n"})
    shop.sh("ln -s docs manual; ln -s ../manual/guide.md tests/guide; ln -s absent dangling; ln -s loop loop")
    shop.sh("ln -s ../home outside")
    shop.commit()
    shop.write({"draft.md": ""})
    exists = {"docs": True, "manual/guide.md": True, "dangling": False, "loop": False, "outside": False}
    exists |= {"draft.md": False, "shop.py/inside": False}
    contains = {("tests/guide", "Net\nand"): True, ("docs/guide.md", "net"): False, ("dangling", "absent"): False}
    contains |= {("docs", "guide"): False, ("docs/guide.md", "and\xa0gross"): True}
    criteria = [{"file_exists": path} for path in exists]
    criteria += [{"file_contains": {"path": path, "text": text}} for path, text in contains]
    name = open_(shop, *(each | {"id": f"c{number}"} for number, each in enumerate(criteria)))
    assert [each == "passed" for each in outcomes(shop, name).values()] == [*exists.values(), *contains.values()]
