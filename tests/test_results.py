"""Per-test results, in each format."""

import json
import tracemalloc
from pathlib import Path

import pytest

from vibegit.operations.proof import junit, runners
from vibegit.operations.proof.results import BrokenResults, Results


@pytest.fixture
def read(tmp_path):
    def read(data, reader=junit.read):
        (tmp_path / "results").write_bytes(data.encode() if isinstance(data, str) else data)
        reader(tmp_path / "results", Path("/cell"), results := Results())
        return results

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
    assert read(document).cases == {"a::é": "passed", "a::s": "skipped", "a::f": "failed", "e": "failed"}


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
    assert read(f"<testsuite>{cases}</testsuite>").cases == expected


def test_a_nameless_case_is_a_run_cut_short(read):
    assert read("<testsuite><testcase/></testsuite>") == Results(cut_short=True)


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
    results = read(json.dumps({"testResults": files}), runners.read_jest)
    assert results.cases == {
        "a.js::passed": "passed",
        "a.js::failed": "failed",
        "a.js::todo": "skipped",
        "b.js": "unloaded",
    }
    assert results.messages == {"a.js::failed": "no", "b.js": "gone"}


def test_go():
    events = [
        ("run", "a", "TestA"), ("pass", "a", "TestA"), ("run", "a", "TestB"), ("skip", "a", "TestB"), ("pass", "a", ""),
        ("fail", "unbuilt", ""), ("skip", "empty", ""), ("run", "crashed", "TestC"), ("fail", "crashed", ""),
    ]  # fmt: skip
    lines = [json.dumps({"Time": "", "Action": act, "Package": package, "Test": test}) for act, package, test in events]
    assert runners.read_go(["noise", '{"Time": 1', *lines], results := Results())
    assert results == Results(
        {"a::TestA": "passed", "a::TestB": "skipped", "unbuilt": "unloaded", "crashed::TestC": "failed"}
    )
    assert runners.read_go(lines[:3], results := Results()) and results.cut_short
    assert not runners.read_go(["ok  \ta\t0.1s"], Results())


CARGO = """\
     Running unittests src/lib.rs (target/debug/deps/shop-0123abcd)

running 4 tests
test a ... a child's output
ok
test b - should panic ... FAILED
test c ... ignored, slow

failures:

---- b stdout ----
test d ... ok

failures:
    b

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

   Doc-tests shop

running 1 test
test src/lib.rs - price (line 3) ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
""".splitlines()


def test_cargo():
    assert runners.read_cargo(CARGO, results := Results()) and not results.cut_short
    assert results.cases == {
        "shop::a": "passed",
        "shop::b": "failed",
        "shop::c": "skipped",
        "shop::src/lib.rs - price": "passed",
    }


def test_no_cargo_test_has_passed_until_its_program_sums_up():
    assert runners.read_cargo(CARGO[:5], results := Results())
    assert results == Results(cut_short=True)
    assert not runners.read_cargo(["error: could not compile `shop`"], Results())
