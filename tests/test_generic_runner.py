"""Results that a command writes to a file."""

import json
import tracemalloc
from pathlib import Path

import pytest
from real_runners import Folder, results

from vibegit.toolchains.journal import is_known
from vibegit.toolchains.results import BrokenResults, Report, TestId
from vibegit.toolchains.runners import generic


@pytest.fixture
def read(tmp_path):
    def read(data, reader=generic.read_junit):
        (tmp_path / "results").write_bytes(data.encode() if isinstance(data, str) else data)
        return reader(tmp_path / "results", Path("/cell"))

    return read


CASES = """<testcase classname="a" name="é"/><testcase classname="a" name="s"><skipped/></testcase>
<testcase classname="a" name="f"><failure message="1 != 2"/></testcase><testcase name="e"><error/></testcase>"""


@pytest.mark.parametrize(
    "document",
    [
        f'<testsuite tests="99" failures="0">{CASES}</testsuite>',
        f"<testsuites>{CASES}</testsuites>",
        f"<testsuites><testsuite><testsuite>{CASES}</testsuite></testsuite><testsuite/></testsuites>",
        f"\ufeff<testsuite>{CASES}</testsuite>\r\n",
        f"<testsuite>{CASES}</testsuite>".encode("utf-16"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?><testsuite>{CASES}</testsuite>'.encode("latin-1"),
    ],
)
def test_cases_count_wherever_they_are(read, document):
    assert results(read(document)) == {"a::é": "passed", "a::s": "skipped", "a::f": "failed", "e": "failed"}


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ('<testcase name="a"><failure/></testcase><testcase name="a"/>', {"a": "failed"}),
        ('<testcase name="a"><skipped/><error/></testcase>', {"a": "failed"}),
        ('<testcase name="a"><flakyFailure/><system-out>x</system-out></testcase>', {"a": "passed"}),
        ('<testcase name="a"><error message="collection failure"/></testcase>', {"a": "unloaded"}),
        ('<testcase classname="a.ts" name="a.ts"><failure/></testcase>', {"a.ts::a.ts": "unloaded"}),
        ('<testcase name="/cell/a.rs - f (line 7)"/>', {"a.rs - f": "passed"}),
    ],
)
def test_what_a_case_means(read, cases, expected):
    assert results(read(f"<testsuite>{cases}</testsuite>")) == expected


def test_a_nameless_case_is_a_run_cut_short(read):
    assert read("<testsuite><testcase/></testsuite>") == Report(cut_short=True)
    assert read("<testsuite><testcase name=''><skipped/></testcase></testsuite>") == Report()


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    "document",
    [
        "<testsuite><testcase name='a'/>",
        "<html/>",
        '<?xml version="1.0" encoding="none"?><testsuite/>',
        f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><testsuite>&e10;</testsuite>',
        f"<testsuite><testcase>{'<a/>' * 100_001}</testcase></testsuite>",
    ],
    ids=range(5),
)
def test_broken_xml_is_refused(read, document):
    with pytest.raises(BrokenResults):
        read(document)


def test_memory_does_not_grow_with_what_tests_print(read):
    case = f"<testcase name='a'><system-out>{'x' * 10_000}</system-out></testcase>"
    document = f"<testsuite>{case * 1000}</testsuite>".encode()
    tracemalloc.start()
    read(document)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(document) / 10


def test_jest(read):
    tests = [
        {"fullName": status, "status": status, "failureMessages": ["\x1b[31mno\n    at x"]}
        for status in ("passed", "failed", "todo")
    ]
    files = [
        {"name": "/cell/a.js", "status": "failed", "assertionResults": tests},
        {
            "name": "/cell/b.js",
            "status": "failed",
            "assertionResults": [],
            "message": "Test suite failed to run\n gone",
        },
    ]
    report = read(json.dumps({"testResults": files}), generic.read_jest)
    assert results(report) == {
        "a.js::passed": "passed",
        "a.js::failed": "failed",
        "a.js::todo": "skipped",
        "b.js": "unloaded",
    }
    assert [report.cases[test].message for test in sorted(report.having("failed", "unloaded"))] == ["no", "gone"]


def suite(*cases):
    return f"<testsuite>{''.join(f'<testcase {case}</testcase>' for case in cases)}</testsuite>"


def test_a_declared_file_counts_only_if_the_command_wrote_it(tmp_path):
    written = suite("classname='CartTest' name='testAdd' file='./t/cart.php'>")
    shop = Folder(
        tmp_path, {"out/old.xml": suite("name='forged'>"), "new": written, "t/cart.php": ""}, junit="out/*.xml"
    )
    assert shop.ask("true") is None
    report = shop.ask("cp new out/new.xml")
    ((test, case),) = report.cases.items()
    assert (test, report.verifier_files, report.can_choose) == (
        TestId("t/cart.php", "CartTest::testAdd"),
        {test.file},
        False,
    )
    assert is_known(test, case, ["CartTest::testAdd"]) and not is_known(test, case, ["CartTest::test"])


TESTS = {
    "test_a.py": "import pytest\ndef test_ok(): pass\n@pytest.mark.parametrize('x', [repr(object())])\ndef test(x): 0"
}


@pytest.mark.parametrize(
    ("written", "new"),
    [
        (None, {}),
        ("<broken", {}),
        (suite("classname='prefix' name='test ok'>", "classname='prefix' name='left out'><skipped/>"), {}),
        (suite("classname='js' name='test_ok'>", "classname='js' name='b'>"), {"js::test_ok", "js::b"}),
        (suite("classname='js' name='test_ok'><failure/>"), {"js::test_ok"}),
    ],
)
def test_a_test_that_a_hook_reported_counts_once(tmp_path, written, new):
    shop = Folder(tmp_path, TESTS | {"other.xml": written or ""})
    report = shop.ask('pytest --junitxml="$VIBE_JUNIT"' + ('; cp other.xml "$VIBE_JUNIT"' if written else ""))
    assert {str(test) for test, case in report.cases.items() if case.step is None} == set(new)
    assert len(report.cases) == 2 + len(new)


@pytest.mark.parametrize("command", [": >", "mkfifo ", "ln -s /dev/zero "])
def test_broken_results_with_no_hook(tmp_path, command):
    with pytest.raises(BrokenResults):
        Folder(tmp_path, {"a": ""}).ask(command + '"$VIBE_JUNIT"')
