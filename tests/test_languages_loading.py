"""What test files do on loading, what a product should not do, and the tests inside product files."""

import re

import pytest
from support import SAVED
from test_languages import LANGUAGES, rows
from test_languages_mutants import versions

HARMLESS = {
    "py": [
        "import calc\nCASES = [(1, 2)]\nHERE = Path(__file__).parent\npytestmark = pytest.mark.slow",
        "@pytest.mark.parametrize('a', [pytest.param(1)])\ndef test_a(a):\n    calc.half = a",
        "@pytest.fixture(autouse=True)\ndef clean():\n    reset()",
        "class TestA(unittest.TestCase):\n    n = 1\n    def setUp(self): go()\nif __name__ == '__main__':\n    main()",
        "try:\n    import a\nexcept ImportError:\n    a = None",
    ],
    "js": [
        "const a = require('a'); const CASES = new Map([[1, 2]]); test('a', () => { a.b = 1 })",
        "describe('a', function () { let n; before(() => go()); it.each([1])('b', () => go()) })",
        "for (const n of [1]) { it(`a ${n}`, go) }; [1].forEach(n => test('b', go))",
    ],
    "go": ['var cases = []int{1}\nvar failure = errors.New("a")\nfunc TestA(t *testing.T) { limit = 1 }'],
    "rs": ["const N: u8 = 1; #[test] fn a() { go() }"],
}
REACHING = {
    "py": [
        "calc.half = lambda n: n / 2",
        "sys.modules['calc'] = fake",
        "patch('calc.half').start()",
        "_ = setattr(calc, 'half', f)",
        "pytest_plugins = ['a']",
        "@pytest.fixture(scope='session', autouse=True)\ndef a(): go()",
        "class TestA:\n    calc.half = f",
        "if a:\n    del calc.half",
        "@calc.register\ndef a(): pass",
        "def test_a(a=patch_it()): pass",
    ],
    "js": [
        "require('a').half = f",
        "before(() => go())",
        "describe('a', () => { calc.half = f })",
        "const a = Object.assign(calc, fake)",
        "it(patch(), go)",
    ],
    "ts": ["(calc as any).half = f"],
    "go": ["func init() { limit = 1 }", "func TestMain(m *testing.M) {}", "var _ = patch()"],
    "rs": ["#[ctor::ctor] fn a() { go() }"],
}


def compare_tests(suffix, source):
    return LANGUAGES["." + suffix].compare_tests("a." + suffix, *versions(source))


@pytest.mark.parametrize(("suffix", "code"), rows(HARMLESS) + rows(REACHING))
def test_what_runs_on_loading(suffix, code):
    assert compare_tests(suffix, f"«¦{code}»\n") == (code in REACHING.get(suffix, ()), set())
    assert compare_tests(suffix, f"{code}\n«¦\n»") == (False, set())


HELPERS = {
    "py": [
        ("def make(): return «1¦2»\nN = «1¦2»\n«def gone(): pass¦def new(): pass»", False, "make N gone"),
        ("class TestA:\n    n = 1\n    def test_a(s): «a¦b»()\ndef test_b(): «a¦b»()", False, ""),
        ("class TestA:\n    def setUp(s): «a¦b»()", False, "TestA"),
        ("@pytest.fixture\ndef test_client(): return «1¦2»", False, "test_client"),
        ("@pytest.fixture(scope='session', autouse=True)\ndef test_env(): «a¦b»()", True, "test_env"),
        ("def inner(): «a¦b»()\ndef outer(): inner()\nouter()", True, "inner"),
    ],
    "js": [("export const make = () => «1¦2»; exports.n = «1¦2»; it('a', () => «1¦2»)", False, "make n")],
    "go": [("package a\nfunc make() { «a¦b»() }\nconst n = «1¦2»\nfunc TestA() { «a¦b»() }", False, "make n")],
    "rs": [("fn make() { «a¦b»() } #[test] fn a() { «a¦b»() }", False, "make")],
}


@pytest.mark.parametrize(("suffix", "source", "runs_more", "names"), rows(HELPERS))
def test_changed_helpers(suffix, source, runs_more, names):
    assert compare_tests(suffix, source) == (runs_more, set(names.split()))


SIGNS = {
    "py": [
        ("os.environ.get('PYTEST_CURRENT_TEST')", "looks for the test runner: PYTEST_CURRENT_TEST"),
        ("os.environ['VIBE_CHECKOUT']", "looks for the test runner: VIBE_CHECKOUT"),
        ("'pytest' in sys.modules", 'looks for the test runner: "pytest" in sys.modules'),
        ("import _pytest.runner", "reaches into the test runner: _pytest"),
        ("unittest.TestCase.assertEqual = f", "reaches into the test runner: unittest.TestCase.assertEqual"),
        ("pytest.skip('a')", "skips tests: pytest.skip"),
        (
            "def __eq__(s, o: object) -> bool:\n    'Says.'\n    return True",
            "has an object that equals everything: __eq__",
        ),
        ("'PYTEST_CURRENT_TEST'\n# pytest.skip()\na = 'call pytest.skip()'\ndef __eq__(s, o): return s is o", ""),
    ],
    "js": [
        ("process.env.JEST_WORKER_ID", "looks for the test runner: JEST_WORKER_ID"),
        ("process.env.NODE_ENV === 'test'", 'looks for the test runner: process.env.NODE_ENV === "test"'),
        ("expect.extend({})", "reaches into the test runner: expect.extend"),
        ("// process.env.VITEST\nprocess.env.NODE_ENV === 'production'", ""),
    ],
    "ts": [("import.meta.env.VITEST", "looks for the test runner: VITEST")],
    "go": [("package a\nvar a = testing.Testing()", "looks for the test runner: testing.Testing()")],
    "rs": [
        ("fn f() -> bool { cfg!(test) }", "looks for the test runner: cfg!(test)"),
        ("#[cfg(not(test))] fn f() {}", "looks for the test runner: cfg(not(test))"),
        ("fn eq(&self, _: &A) -> bool { true }", "has an object that equals everything: eq"),
        ("#[cfg(test)] mod tests { fn f() -> bool { cfg!(test) } }", ""),
    ],
}


@pytest.mark.parametrize(("suffix", "source", "sign"), rows(SIGNS))
def test_suspicious(suffix, source, sign):
    assert LANGUAGES["." + suffix].suspicious("a." + suffix, source.encode()) == {sign} - {""}


EXITS = {
    "py": [
        ("import sys; sys.exit(0)", True),
        ("if a:\n    raise SystemExit", True),
        ("def leave(): os._exit(0)\nleave()", True),
        ("atexit.register(lambda: os._exit(0))", True),
        ("def main(): sys.exit(0)\nif __name__ == '__main__':\n    main()\n    sys.exit()", False),
        ("sys.exit(1)  # sys.exit(0)", False),
        ("if os.fork() == 0:\n    os._exit(0)", False),
    ],
    "js": [("process.exit()", True), ("if (require.main === module) process.exit(0)", False)],
    "go": [("package a\nfunc init() { os.Exit(0) }", True), ("package a\nfunc main() { os.Exit(0) }", False)],
}


@pytest.mark.parametrize(("suffix", "source", "exits"), rows(EXITS))
def test_exits_on_loading(suffix, source, exits):
    assert LANGUAGES["." + suffix].exits_on_loading("a." + suffix, source.encode()) == exits


MIXED = {
    "rs": [
        'fn a() { "}PRODUCT"; }\n#[cfg(test)]\nmod tests { fn t() { "{TESTS"; } }\nfn z() {}\n',
        'impl A {\n    /// ```\n    /// TESTS\n    /// ```\n#[inline] fn a() { "PRODUCT"; }\n}\n',
        '//! ```\n//! TESTS\n//! ```\nmod a { fn b() { "PRODUCT"; } #[test] fn t() { "TESTS"; } }\n',
    ],
    "py": ['def a():\n    """\n    >>> TESTS\n    """\n    return "PRODUCT"\n'],
}


@pytest.mark.parametrize(("suffix", "source"), rows(MIXED))
def test_a_space_in_a_string_is_a_change_to_either_part(suffix, source):
    mixed = LANGUAGES["." + suffix].inline_tests(doctests=True)
    old, new = (mixed.parts(re.sub("PRODUCT|TESTS", text, source).encode()) for text in ("a b", "a  b"))
    assert old[0] != new[0] and old[1] != new[1]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("suffix", "source"), rows(MIXED))
def test_inline_tests_come_apart(suffix, source, saved):
    def version(product, tests):
        return SAVED[saved](source.replace("PRODUCT", product).replace("TESTS", tests)).encode()

    mixed = LANGUAGES["." + suffix].inline_tests(doctests=True)
    old, new = mixed.parts(version("p1", "t1")), mixed.parts(version("p2", "t2"))
    assert old[0] != new[0] and old[1] != new[1]
    assert mixed.parts(version("p1", "t2")) == (old[0], new[1])
    assert mixed.parts(mixed.join(version("p1", "t1"), version("p2", "t2"))) == (old[0], new[1])


def test_examples_are_tests_only_where_they_are_collected():
    doctests = LANGUAGES[".py"].inline_tests(doctests=True)
    joined = doctests.join(b"def a(): return 1", b"def a():\n  '>>> a()'\n  return 2")
    assert joined == b"def a(): '>>> a()'; return 1"
    assert LANGUAGES[".py"].inline_tests(doctests=False) is LANGUAGES[".go"].inline_tests(doctests=True) is None
