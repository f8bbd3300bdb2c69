"""The runners that are reached through a stand-in: one table of behaviours for all, then what is peculiar to each."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from compiled_stacks import CARGO, CARGO_TOML, GO, MAVEN, NAMES, STACKS
from maven_offline import JUNIT_4_POM, POM
from real_runners import Folder
from support import rows, write_program

from vibegit.toolchains.project import Project
from vibegit.toolchains.reporting import Reporting
from vibegit.toolchains.results import Request, TestId
from vibegit.toolchains.runners import cargo, go_test, maven, pom
from vibegit.toolchains.runners.stand_ins import (
    cargo_command,
    go_command,
    go_packages,
    libtest,
    maven_output,
    rust_modules,
)

real = pytest.mark.slow
# Maven is slow to start, so it is spared what is the same code for every stand-in, and what its own tests show.
without_maven = pytest.mark.parametrize("built", ["go", "cargo"], indirect=True)
with_maven_optional = pytest.mark.parametrize("built", rows(STACKS, optional=["maven"]), indirect=True)


class Shop(Folder):
    def __init__(self, parent, stack, files=()):
        self.stack, self._ran = stack, parent / "ran"
        super().__init__(parent, stack.files | dict(files), RAN=str(self._ran), ACT="")
        if stack.prepare_home:
            stack.prepare_home(parent / "home")

    def run(self, act="", command=None, **request):
        self._ran.write_text("")
        self.env["ACT"] = act
        self.report = self.ask(command or self.stack.command, **request)
        self.ran = sorted(set(self._ran.read_text().split()))
        self.ended = [step.passed for step in self.report.steps]
        shorts = {self.stack.id(name): name for name in NAMES}
        return {shorts.get(test, str(test)): case.result for test, case in self.report.cases.items()}

    def ids(self, *names):
        return frozenset(map(self.stack.id, names))


@pytest.fixture(scope="module", params=STACKS)
def built(request, tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("a shop's"), STACKS[request.param])


@pytest.fixture
def shop(built):
    yield built
    built.write({name: text for name, text in built.stack.files.items() if (built.path / name).read_text() != text})


def all_are(result, names=NAMES):
    return dict.fromkeys(names, result)


# One table for every runner


@real
def test_every_test_is_reported_and_a_failure_has_its_error(shop):
    assert shop.run("cart.b=fail") == all_are("passed") | {"cart.b": "failed"}
    case = shop.report.cases[shop.stack.id("cart.b")]
    assert "the sum is wrong" in case.message.splitlines()[0]
    assert case.aliases == (shop.stack.fill(shop.stack.alias, "cart.b"),)
    assert (shop.ended, shop.exit_code > 0) == ([False], True)
    assert "the sum is wrong" in shop.output and '{"' not in shop.output
    assert shop.report.verifier_files == {test.file for test in shop.ids(*NAMES)}


@real
@without_maven
def test_it_is_heard_however_it_is_started(shop):
    shop.write({"Makefile": f"test:\n\t{shop.stack.command}\n"})
    for command in ("make test", *shop.stack.other_commands):
        assert (shop.run(command=command), shop.ran, shop.ended) == (all_are("passed"), NAMES, [True]), shop.output


@real
@without_maven
def test_a_step_is_repeated_alone_with_chosen_tests(shop):
    shop.run(command=f"echo before; {shop.stack.command}")
    chosen = shop.ids("cart.b") | {TestId(shop.stack.id("till.a").file), TestId("gone/gone_test.go", "TestA")}
    wanted = ["cart.b", "till.a", "till.b", "till.c"]
    assert shop.run(steps=shop.report.steps, chosen=chosen) == all_are("passed", wanted)
    assert (shop.ran, shop.ended, shop.exit_code, "before" in shop.output) == (wanted, [True], 0, False)


@real
@without_maven
def test_choosing_what_does_not_exist_runs_nothing(shop):
    assert shop.run(chosen=shop.ids("cart.z", "gone.a")) == {}
    assert (shop.ran, shop.ended, shop.exit_code) == ([], [True], 0)


@real
def test_the_users_own_filter_still_restricts(shop):
    chosen = shop.ids("cart.a", "cart.b", "gone.b") | {TestId(shop.stack.id("till.a").file)}
    assert shop.run(command=shop.stack.only_b, chosen=chosen) == all_are("passed", ["cart.b", "till.b"])
    assert shop.ran == ["cart.b", "till.b"]


@real
@without_maven  # which runs its tests to list them
def test_listing_runs_nothing(shop):
    assert (shop.run("cart.a=fail", list_only=True), shop.ran, shop.exit_code) == (all_are("listed"), [], 0)
    assert shop.run(command=shop.stack.only_b, list_only=True) == all_are("listed", ["cart.b", "till.b"])


@real
@without_maven
def test_a_run_passes_without_its_known_failure(shop):
    assert "cart.b" not in shop.run("cart.b=fail", known_failures=(str(shop.stack.id("cart.b")),))
    assert (shop.ended, shop.exit_code) == ([True], 0)


@real
def test_a_known_failure_is_not_run_and_excuses_nothing_else(shop):
    known = (shop.stack.fill(shop.stack.alias, "cart.b"), str(shop.stack.id("till.c")))
    others = ["cart.a", "cart.c", "till.a", "till.b"]
    found = shop.run("cart.b=fail till.b=fail till.c=crash", known_failures=known)
    assert found == all_are("passed", others) | {"till.b": "failed"}
    assert (shop.ran, shop.ended, shop.exit_code > 0) == (others, [False], True)


@real
def test_a_failure_stops_the_run_if_asked(shop):
    found = shop.run("cart.a=fail till.a=fail till.c=hang", stop_at_failure=True)
    assert "failed" in found.values() and "till.c" not in found
    assert (shop.ended, shop.exit_code > 0) == ([False], True)


@real
@without_maven
def test_a_crash_fails_the_test_that_was_running(shop):
    assert (shop.run("cart.b=crash")["cart.b"], shop.ended) == ("failed", [False])


@real
@with_maven_optional
def test_a_crash_stops_no_other_chosen_test(shop):
    found = shop.run("cart.a=crash", chosen=shop.ids("cart.a", "cart.b", "till.a"))
    assert (found, shop.ended) == ({"cart.a": "failed", "cart.b": "passed", "till.a": "passed"}, [False])


@real
def test_an_exit_with_0_in_the_middle_leaves_no_end(shop):
    assert "passed" not in shop.run("cart.b=exit").get("cart.b", "")
    assert shop.report.cut_short


@real
@with_maven_optional
def test_a_file_that_does_not_build_is_unloaded_and_hides_no_other(shop):
    file = shop.stack.id("cart.a").file
    shop.write({file: shop.stack.broken(shop.stack.files[file])})
    assert shop.run(chosen=shop.ids("cart.a", "till.a")) == {file: "unloaded", "till.a": "passed"}
    assert "missing" in shop.report.cases[TestId(file)].message.splitlines()[0]
    assert shop.ended == [False]
    assert (shop.run()[file], shop.ended) == ("unloaded", [False])
    if shop.stack.can_list:
        assert (shop.run(list_only=True)["till.a"], shop.exit_code) == ("listed", 0)


@real
@without_maven
def test_a_runner_that_a_test_starts_is_not_reported(shop, tmp_path):
    inner = Shop(tmp_path, shop.stack)
    shop.env["INNER"] = f"cd {inner.path} && ACT=cart.a=fail {shop.stack.command}"
    assert (shop.run("cart.a=nest", chosen=shop.ids("cart.a")), shop.ended) == ({"cart.a": "passed"}, [True])
    assert shop.ran == NAMES


@real
@without_maven
def test_a_signal_ends_the_stand_in_and_leaves_no_end(shop):
    shop._ran.write_text("")
    env = shop.reporting.prepare("", Request(), shop.env | {"ACT": "cart.a=hang"})
    command = ["sh", "-c", f"exec {shop.stack.command}"]
    process = subprocess.Popen(command, cwd=shop.path, env=env, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        while "cart.a" not in shop._ran.read_text() and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
    finally:
        subprocess.run(["sh", "-c", f"kill -9 -{process.pid}"], capture_output=True)
    assert shop.reporting.gather("").cut_short


# Go

GO_SUBTESTS = """package cart

import ("fmt"; "testing"; "example.com/shop")

func TestPrices(t *testing.T) {
	for _, name := range []string{"1.5", "a b", "(x)"} {
		t.Run(name, func(t *testing.T) { shop.Act(t, name) })
	}
}

func Example() {
	fmt.Println(1)
	// Output: 1
}
"""


@real
def test_go_subtests_are_chosen_and_left_out_one_by_one(tmp_path):
    shop = Shop(tmp_path, GO, {"cart/prices_test.go": GO_SUBTESTS})
    parent, odd = (TestId("cart/prices_test.go", name) for name in ("TestPrices", "TestPrices/(x)"))
    assert shop.run(chosen=frozenset({odd})) == {str(odd): "passed", str(parent): "passed"}
    assert shop.report.cases[odd].family == "TestPrices"
    known = ("example.com/shop/cart::TestPrices/1.5",)
    found = shop.run("1.5=fail", "GOFLAGS=-skip=TestA go test ./cart", known_failures=known)
    assert (shop.ran, shop.exit_code) == (["(x)", "a", "b", "cart.b", "cart.c"], 0)
    assert found["cart/prices_test.go::Example"] == "passed"


@real
@pytest.mark.parametrize(
    ("code", "expected", "ended"),
    [
        ("func TestMain(m *testing.M) { m.Run(); os.Exit(1) }", {"cart.a": "passed"}, False),
        ("func TestMain(m *testing.M) { os.Exit(1) }", {"cart/cart_test.go": "unloaded"}, False),
        ("func TestMain(m *testing.M) { os.Exit(0) }", {"cart.a": "skipped"}, True),
        ("func init() { os.Exit(0) }; var _ testing.T", {}, None),
        ("func TestZ(t *testing.T) { os.Exit(0) }", {"cart/more_test.go::TestZ": "failed"}, False),
        ('func TestZ(t *testing.T) { t.Logf("%d", os.Args[0]) }', {"cart/more_test.go": "unloaded"}, False),
    ],
)
def test_go_failures_outside_tests(tmp_path, code, expected, ended):
    shop = Shop(tmp_path, GO, {"cart/more_test.go": f'package cart\nimport ("os"; "testing")\n{code}\n'})
    assert shop.run(command="go test ./cart").items() >= expected.items()
    assert shop.ended == [ended]


@real
def test_go_runs_other_packages_beside_one_that_imports_what_is_not_there(tmp_path):
    shop = Shop(tmp_path, GO, {"cart/new_test.go": 'package cart\nimport _ "example.com/shop/new"\n'})
    new = TestId("cart/new_test.go")
    assert shop.run(chosen=shop.ids("till.a") | {new}) == {new.file: "unloaded", "till.a": "passed"}
    assert "example.com/shop/new" in shop.report.cases[new].message.splitlines()[0]


@real
def test_go_keeps_the_form_of_its_output_and_caches_nothing(tmp_path):
    shop = Shop(tmp_path, GO)
    for flag, shown in {"": "ok  \texample.com/shop/cart", "-v": "--- PASS: TestA", "-json": '"Action":"pass"'}.items():
        shop.run(command=f"go test {flag} ./cart")
        assert (shown in shop.output, "TestA" in shop.output, len(shop.ran)) == (True, bool(flag), 3)
    assert shop.run("cart.a=panic cart.b=skip", chosen=shop.ids("cart.a", "cart.b"))["cart.b"] == "skipped"
    assert shop.report.cases[GO.id("cart.a")].message.startswith("panic: no till")
    assert shop.ask("go vet ./... && go test -list . ./cart && go version") is None
    assert (shop.exit_code, "TestA" in shop.output) == (0, True)


@pytest.mark.parametrize(
    ("line", "packages", "rest"),
    [
        ("test", [], []),
        ("-C dir test -tags a -run=X ./a ./b -count 2", ["./a", "./b"], []),
        ("test ./... -update -golden dir -v", ["./..."], ["-update", "-golden", "dir"]),
        ("test . -args -run X", ["."], ["-args", "-run", "X"]),
        ("test -c", None, None),
        ("run . test", None, None),
        ("help test", None, None),
    ],
)
def test_go_command_lines(line, packages, rest):
    command = go_command.parse(line.split())
    assert (command and command.packages, command and command.rest) == (packages, rest)


@pytest.mark.parametrize(
    ("run", "skip", "expected"),
    [("", "", True), ("B|A/x", "", True), ("(B|C)", "", False), ("", "A/x", True), ("", "[/|]|A", False)],
)
def test_go_filters(run, skip, expected):
    assert go_command.is_let_through("TestA", run=run, skip=skip) == expected


def test_go_tests_are_found_by_syntax():
    source = (
        "\ufeffpackage a\r\nconst s = `\nfunc TestInText(t *testing.T) {}`\nfunc Test_a(t *testing.T) {}\r\n"
        "func Testify() {}\nfunc (s S) TestMethod() {}\nfunc FuzzA(f *testing.F) {}\nfunc ExampleSilent() {}\n"
        "func ExampleA() {\n// Unordered output: 1\n}\nfunc BenchmarkA(b *testing.B) {}\n"
    )
    assert go_packages.declared_tests(source.encode()) == ["Test_a", "FuzzA", "ExampleA"]


# cargo

DOCUMENTED = """//! ```
//! shop::act("crate");
//! ```
mod money;
/// ```
/// shop::act("first");
/// ```
/// ```should_panic
/// shop::act("second"); panic!();
/// ```
pub fn half() {}
"""
INLINE = "#[cfg(test)]\nmod tests {\n#[test] fn adds() {}\n#[test] #[ignore] fn slow() {}\n}\n"


@real
@pytest.mark.parametrize("edition", ["2021", "2024"])
def test_cargo_inline_tests_and_doctests(tmp_path, edition):
    files = {"src/lib.rs": DOCUMENTED + CARGO.files["src/lib.rs"], "src/money.rs": INLINE}
    shop = Shop(tmp_path, CARGO, files | {"Cargo.toml": CARGO_TOML.replace("2021", edition)})
    assert shop.run("first=fail", "cargo test -q --no-fail-fast") == all_are("passed") | {
        "src/money.rs::money::tests::adds": "passed",
        "src/money.rs::money::tests::slow": "skipped",
        "src/lib.rs::(doctest)": "passed",
        "src/lib.rs::half (doctest)": "failed",
        "src/lib.rs::half (doctest 2)": "passed",
    }
    assert shop.report.cases[TestId("src/lib.rs", "half (doctest)")].message.startswith("the sum is wrong")
    assert shop.report.verifier_files == {"tests/cart.rs", "tests/till.rs"}
    second = TestId("src/lib.rs", "half (doctest 2)")
    assert (shop.run(chosen=frozenset({second})), shop.ran) == ({str(second): "passed"}, ["second"])
    shop.run("first=fail", "cargo test --doc", known_failures=("shop::src/lib.rs - half (line 5)",))
    assert (shop.ran, shop.exit_code) == (["crate", "second"], 0)
    assert (len(shop.run(chosen=frozenset({TestId("src/money.rs")}))), "Doc-tests" in shop.output) == (2, False)


@real
def test_cargo_workspace_with_a_harness_of_its_own_and_a_broken_library(tmp_path):
    manifest = '[[test]]\nname = "own"\nharness = false\n[workspace]\nmembers = ["bank"]\n'
    files = {
        "Cargo.toml": CARGO_TOML + manifest,
        "tests/own.rs": 'fn main() { shop::act("own") }\n',
        "bank/Cargo.toml": CARGO_TOML.replace("shop", "the-bank"),
        "bank/src/lib.rs": INLINE,
    }
    shop = Shop(tmp_path, CARGO._replace(command="cargo test --workspace --no-fail-fast"), files)
    assert (shop.run("own=fail")["tests/own.rs::own"], shop.ended) == ("failed", [False])
    adds = TestId("bank/src/lib.rs", "tests::adds")
    assert shop.report.cases[adds].aliases == ("the_bank::tests::adds",)
    assert (shop.run(list_only=True)["tests/own.rs::own"], shop.ran) == ("listed", [])
    shop.write({"src/lib.rs": "pub fn act(_: &str) { missing }\n"})
    assert shop.run(chosen=shop.ids("cart.a") | {adds}) == {"tests/cart.rs": "unloaded", str(adds): "passed"}


@real
def test_cargo_in_a_member_with_a_program_features_and_a_dependencys_tests(tmp_path):
    manifest = (
        '[features]\nx = []\n[[test]]\nname = "gated"\nrequired-features = ["x"]\n'
        '[dependencies]\nshop = { path = "../../shop" }\n'
    )
    files = {
        "../all/Cargo.toml": '[workspace]\nmembers = ["my-bank"]\nresolver = "2"\n',
        "../all/my-bank/Cargo.toml": CARGO_TOML.replace("shop", "my-bank") + manifest,
        "../all/my-bank/src/lib.rs": "/// ```\n/// assert!(true);\n/// ```\npub fn f() {}\n" + INLINE,
        "../all/my-bank/src/main.rs": "fn main() {}\n" + INLINE,
        "../all/my-bank/tests/gated.rs": '#[test] fn env() { std::env::var("CARGO_MANIFEST_DIR").unwrap(); }\n',
    }
    shop = Shop(tmp_path, CARGO._replace(command="cd my-bank && cargo test"), files)
    shop.path = tmp_path / "all"
    shop.reporting = Reporting(shop.path)
    tests = ["src/lib.rs::tests::adds", "src/main.rs::tests::adds", "src/lib.rs::f (doctest)"]
    assert [test for test, result in shop.run().items() if result == "passed"] == [f"my-bank/{each}" for each in tests]
    gated, inline = TestId("my-bank/tests/gated.rs", "env"), TestId("my-bank/src/main.rs", "tests::adds")
    assert (shop.run(chosen=frozenset({gated, inline})), shop.exit_code) == ({str(inline): "passed"}, 0)
    assert shop.run(command="cargo test -p my-bank -Fx", chosen=frozenset({gated})) == {str(gated): "passed"}
    shop.env["ACT"] = "till.a=fail"
    assert (shop.ask("cargo test -p my-bank -p shop"), shop.exit_code) == (None, 101)


@real
def test_cargo_never_excuses_a_failed_doctest_that_it_cannot_name(tmp_path):
    printed = (
        "test - half (line 1) ... FAILED\n\nfailures:\n    - half (line 1)\n\n"
        "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\n"
    )
    shop = Shop(tmp_path, CARGO, {"rustdoc": f"#!/bin/sh\nprintf '{printed}'\nexit 101\n"})
    (shop.path / "rustdoc").chmod(0o755)
    shop.env["RUSTDOC"] = str(shop.path / "rustdoc")
    shop.run(command="cargo test --doc")
    assert (shop.ended, shop.exit_code) == ([False], 101)


@real
def test_cargo_gives_only_an_exit_code_under_the_projects_own_target_runner(tmp_path):
    shop = Shop(tmp_path, CARGO, {".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'env ACT=till.a=fail'\n"})
    assert (shop.ask("cargo test"), shop.exit_code, "the sum is wrong" in shop.output) == (None, 101, True)


@pytest.mark.parametrize(
    ("line", "is_a_test_run"),
    [
        ("+stable --locked t -pshop", True),
        ("--config test test", True),
        ("test --no-run", False),
        ("test -- --list", False),
        ("build --profile test", False),
        ("run -- test", False),
    ],
)
def test_cargo_command_lines(line, is_a_test_run):
    assert cargo.RUNNER.is_started_by(["/usr/bin/cargo", *line.split()]) == is_a_test_run
    assert (cargo_command.parse(line.split()) is not None) == is_a_test_run


def test_rust_modules_are_followed_to_their_files(tmp_path):
    root = 'mod a;\nmod inline { mod deep; }\n#[path = "odd.rs"]\n// why\nmod r#type;\ncfg_if! { mod hidden; }\n'
    expected = {
        "a::tests": "a.rs",
        "a::b": "a/b/mod.rs",
        "inline": "lib.rs",
        "inline::deep": "inline/deep.rs",
        "r#type": "odd.rs",
        "hidden": "hidden.rs",
        "stray": "lib.rs",
    }
    files = dict.fromkeys([*expected.values(), "stray.rs"], "") | {"lib.rs": root, "a.rs": "mod b; mod tests {}"}
    folder = Folder(tmp_path, files).path
    found = {path: rust_modules.file_of(folder / "lib.rs", tuple(path.split("::"))) for path in expected}
    assert found == {path: folder / file for path, file in expected.items()}


def test_what_rust_tests_print_does_not_count():
    summary = "test result: {}. 1 passed; {} failed; 0 ignored; 0 measured; 0 filtered out\n"
    printed = "test a ... test b ... ok\ntest other ... ok\n" + summary.format("ok", 0)
    assert not libtest.read(printed, ["a", "b"]).is_complete
    outcome = libtest.read(printed + "FAILED\n\nfailures:\n    b\n\n" + summary.format("FAILED", 1), ["a", "b"])
    assert (outcome.results, outcome.is_complete) == ({"a": "passed", "b": "failed"}, True)


# Maven

JUPITER = "package shop;\nimport org.junit.jupiter.api.*;\nimport org.junit.jupiter.params.provider.*;\n"
PRICES = """class PricesTest {
    @org.junit.jupiter.params.ParameterizedTest @ValueSource(ints = {1, 2})
    void odd(int n) { Assertions.assertEquals(1, n); }
    @Test @Disabled void off() {}
    @Test void old() { Assertions.fail(); }
    @Nested class Net { @Test void deep() {} }
}
"""
EXCLUDES = """<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId>
<configuration><excludes><exclude>**/Slow*</exclude></excludes></configuration></plugin></plugins></build></project>"""


@pytest.mark.optional
@real
def test_maven_with_parameters_nesting_and_the_poms_own_excludes(tmp_path):
    classes = {
        "PricesTest": PRICES,
        "OffTest": "@Disabled class OffTest { @Test void a() {} }",
        "SlowTest": "class SlowTest { @Test void a() { Assertions.fail(); } }",
    }
    files = {f"src/test/java/shop/{name}.java": JUPITER + text for name, text in classes.items()}
    files |= {"pom.xml": POM.replace("</project>", EXCLUDES), "mvnw": MAVEN.files["mvnw"]}
    files["target/surefire-reports/TEST-Stale.xml"] = '<testsuite><testcase classname="A" name="a"/></testsuite>'
    shop = Shop(tmp_path, MAVEN._replace(files=files))
    shop.env["JAVA_HOME"] = str(Path(shutil.which("java")).resolve().parents[1])
    file = "src/test/java/shop/PricesTest.java"
    odd, deep = TestId(file, "PricesTest.odd{int}[1]"), TestId(file, "PricesTest$Net.deep")
    found = shop.run(command="sh mvnw test", known_failures=("shop.PricesTest::old", "shop.PricesTest::odd{int}[2]"))
    assert found == {str(odd): "passed", str(deep): "passed", f"{file}::PricesTest.off": "skipped"}
    assert (shop.report.cases[odd].family, shop.exit_code) == ("PricesTest.odd", 0)
    found = shop.run(steps=shop.report.steps, chosen=frozenset({odd, deep}), stop_at_failure=True)
    assert (found, shop.exit_code) == ({str(odd): "passed", str(deep): "passed"}, 0)


@pytest.mark.optional
@real
def test_maven_with_junit_4_parameters_in_a_forked_jvm(tmp_path):
    source = """@org.junit.runner.RunWith(org.junit.runners.Parameterized.class) public class SumTest {
        @org.junit.runners.Parameterized.Parameters public static Object[] all() { return new Object[] {1, 2}; }
        public SumTest(int n) {}
        @org.junit.Test public void adds() {}
        @org.junit.Test public void leaves() { System.exit(0); }
    }"""
    shop = Shop(tmp_path, MAVEN._replace(files={"pom.xml": JUNIT_4_POM, "src/test/java/SumTest.java": source}))
    adds = TestId("src/test/java/SumTest.java", "SumTest.adds[1]")
    assert shop.run(chosen=frozenset({adds})) == {str(adds): "passed"}
    assert (shop.run(command="mvn -q test -DforkCount=1"), shop.ended) == ({adds.file: "unloaded"}, [None])


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ('<testcase name="" classname="A"><skipped/></testcase>', []),
        ('<testcase name="A" classname="A"><skipped/></testcase>', []),
        (
            '<testcase name="" classname="A"><error type="E" message="no db"/></testcase>',
            [("", "unloaded", "E: no db")],
        ),
        ('<testcase name="a" classname="A"><flakyFailure type="E"/></testcase>', [("a", "failed", "E")]),
    ],
)
def test_surefire_reports(tmp_path, case, expected):
    (tmp_path / "TEST-A.xml").write_text(f'<testsuite tests="9">{case}</testsuite>')
    assert [case[1:] for case in maven_output.read_report(tmp_path / "TEST-A.xml")] == expected


@pytest.mark.parametrize(
    ("line", "is_a_test_run"),
    [
        ("mvn -q clean verify", True),
        ("./mvnw -DskipTests=false test", True),
        ("mvn install -D skipTests", False),
        ("mvn -pl test compile", False),
    ],
)
def test_maven_command_lines(line, is_a_test_run):
    assert maven.RUNNER.is_started_by(line.split()) == is_a_test_run


@pytest.mark.parametrize(
    "addition",
    [
        EXCLUDES,
        "<profiles><profile><id>ci</id><properties><skipTests>true</skipTests></properties></profile></profiles></project>",
        "<build><testSourceDirectory>checks</testSourceDirectory></build></project>",
    ],
)
def test_a_poms_test_settings_are_parted_from_the_rest(addition):
    mixed, plain = pom.Pom(), POM.encode()
    changed = POM.replace("</project>", addition).replace("\n", "\r\n").encode("utf-8-sig")
    upgraded = plain.replace(b"debian", b"6")
    assert mixed.parts(changed)[0] == mixed.parts(plain)[0] != mixed.parts(upgraded)[0]
    assert mixed.parts(changed)[1] != mixed.parts(plain)[1] == mixed.parts(upgraded)[1]
    assert mixed.parts(mixed.join(upgraded, changed)) == (mixed.parts(upgraded)[0], mixed.parts(changed)[1])
    assert mixed.parts(mixed.join(changed, plain)) == mixed.parts(plain)


# Detection

WORKSPACE = '[workspace]\nmembers = ["crates/*"]\nexclude = ["crates/old"]\n[dependencies]\nm = { path = "macros" }\n'
DETECTED = [
    (go_test, {"main.go": ""}, [], []),
    (
        go_test,
        dict.fromkeys(["go.mod", "a.go", "my api/go.mod", "my api/x/a.go", "tools/go.mod"], "")
        | dict.fromkeys(["testdata/m/go.mod", "testdata/m/a.go"], ""),
        ["go test ./...", "(cd 'my api' && go test ./...)"],
        ["testdata/m/go.mod, which is under testdata/"],
    ),
    (cargo, {"Cargo.toml": "# [workspace]\n" + CARGO_TOML}, ["cargo test --no-fail-fast"], []),
    (
        cargo,
        {"Cargo.toml": WORKSPACE}
        | {f"{folder}/Cargo.toml": CARGO_TOML for folder in ("crates/a", "crates/old", "macros", "fuzz")},
        ["cargo test --no-fail-fast --workspace", "(cd crates/old && cargo test --no-fail-fast)"],
        ["fuzz/Cargo.toml, which is under fuzz/"],
    ),
    (
        cargo,
        {f"{folder}Cargo.toml": CARGO_TOML for folder in ("", "afl-fuzz/", "benches/old/", "fuzzy/")},
        ["cargo test --no-fail-fast", "(cd fuzzy && cargo test --no-fail-fast)"],
        ["afl-fuzz/Cargo.toml, which is under afl-fuzz/", "benches/old/Cargo.toml, which is under benches/"],
    ),
    (
        maven,
        MAVEN.files | {"api/pom.xml": POM.replace("</project>", EXCLUDES.replace("surefire", "failsafe"))},
        ["mvn -B -fae test", "(cd api && mvn -B -fae verify)"],
        [],
    ),
    (
        maven,
        {"pom.xml": "<project><modules><module>shop.xml</module></modules></project>", "shop.xml/pom.xml": POM},
        ["mvn -B -fae test"],
        [],
    ),
]


@pytest.mark.parametrize(("module", "files", "commands", "left_out"), DETECTED)
def test_detection_finds_the_whole_gate_and_no_missing_tool(tmp_path, monkeypatch, module, files, commands, left_out):
    project = Project(files, lambda path: files[path].encode() if path in files else None, tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert all(part.command is None and part.left_out for part in module.RUNNER.detect(project))
    for program in ("go", "cargo", "mvn"):
        (tmp_path / program).touch(0o755)
    parts = module.RUNNER.detect(project)
    assert [part.command for part in parts if part.command] == commands
    assert [reason for part in parts for reason in part.left_out] == left_out
    assert module.RUNNER.collected(project, "").patterns == ()


def test_a_stand_in_is_only_for_an_installed_program_and_passes_other_uses_on(tmp_path):
    write_program(tmp_path / "go", '#!/bin/sh\necho "real $*"\n')
    folder = Folder(tmp_path, {"README": ""}, PATH=os.pathsep.join((str(tmp_path), "/nowhere")))
    env = folder.reporting.prepare("", Request(), folder.env)
    script = "go build 'a b'; go help test; command -v cargo"
    done = subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True, text=True)
    assert (done.stdout, folder.reporting.gather("")) == ("real build a b\nreal help test\n", None)
