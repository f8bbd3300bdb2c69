"""The same small project for each compiled runner.

It has two groups of tests, `cart` and `till`, each with the tests a, b and c. Every test notes its name in the file
$RAN, and then does what $ACT says: `cart.b=fail` has that one fail.
"""

from collections.abc import Callable
from typing import NamedTuple

from maven_offline import JUNIT_4_POM, POM, prepare_home

from vibegit.toolchains.results import TestId

GROUPS = ("cart", "till")
NAMES = [f"{group}.{test}" for group in GROUPS for test in "abc"]


class Stack(NamedTuple):
    """`file`, `name` and `alias` are templates, for a group and a test in either case."""

    files: dict[str, str]
    command: str
    other_commands: tuple[str, ...]
    only_b: str  # a command with the user's own filter
    file: str
    name: str
    alias: str
    broken: Callable[[str], str]  # makes a test file fail to compile
    can_list: bool = True
    prepare_home: Callable | None = None

    def id(self, short):
        return TestId(self.fill(self.file, short), self.fill(self.name, short))

    def fill(self, template, short):
        group, _, test = short.partition(".")
        return template.format(group=group, Group=group.title(), test=test, Test=test.upper())


_GO_ACT = """package shop

import ("os"; "os/exec"; "strings"; "syscall"; "testing"; "time")

func Act(t *testing.T, name string) {
	file, _ := os.OpenFile(os.Getenv("RAN"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	file.WriteString(name + "\\n")
	asked := func(act string) bool { return strings.Contains(os.Getenv("ACT"), name+"="+act) }
	switch {
	case asked("fail"):
		t.Fatal("the sum is wrong")
	case asked("skip"):
		t.Skip()
	case asked("crash"):
		os.Exit(3)
	case asked("panic"):
		panic("no till")
	case asked("exit"):
		syscall.Exit(0)
	case asked("hang"):
		time.Sleep(time.Minute)
	case asked("nest"):
		inner := exec.Command("sh", "-c", os.Getenv("INNER"))
		inner.Stdout = os.Stdout
		inner.Run()
	}
}
"""


def _go_tests(group):
    tests = (f'func Test{test.upper()}(t *testing.T) {{ shop.Act(t, "{group}.{test}") }}\n' for test in "abc")
    return f'package {group}\n\nimport ("testing"; "example.com/shop")\n\n' + "".join(tests)


GO = Stack(
    files={"go.mod": "module example.com/shop\n\ngo 1.21\n", "act.go": _GO_ACT}
    | {f"{group}/{group}_test.go": _go_tests(group) for group in GROUPS},
    command="go test -p 1 ./...",
    other_commands=("go test -json ./... | tail -1", "cd .. && go -C shop test ./cart ./till -v -cover"),
    only_b="go test -run B ./...",
    file="{group}/{group}_test.go",
    name="Test{Test}",
    alias="example.com/shop/{group}::Test{Test}",
    broken=lambda text: text + "var _ = missing\n",
)

_RUST_ACT = """use std::{env::var, io::Write, process};

pub fn act(name: &str) {
    let mut file = std::fs::OpenOptions::new().append(true).create(true).open(var("RAN").unwrap()).unwrap();
    file.write_all(format!("{name}\\n").as_bytes()).unwrap();
    let asked = |act: &str| var("ACT").unwrap().contains(&format!("{name}={act}"));
    assert!(!asked("fail"), "the sum is wrong");
    if asked("crash") { process::abort() }
    if asked("exit") { process::exit(0) }
    if asked("hang") { std::thread::sleep(std::time::Duration::from_secs(60)) }
    if asked("nest") { process::Command::new("sh").args(["-c", &var("INNER").unwrap()]).status().unwrap(); }
}
"""
CARGO_TOML = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'


def _rust_tests(group):
    return "".join(f'#[test]\nfn {test}() {{ shop::act("{group}.{test}") }}\n' for test in "abc")


CARGO = Stack(
    files={"Cargo.toml": CARGO_TOML, "src/lib.rs": _RUST_ACT}
    | {f"tests/{group}.rs": _rust_tests(group) for group in GROUPS},
    command="cargo test --no-fail-fast",
    other_commands=(
        "cargo t -q",
        "cargo --color always test --verbose -- --color=always --nocapture",
        "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true cargo test",
        "cd .. && cargo test --manifest-path shop/Cargo.toml --all-targets --message-format json",
    ),
    only_b="cargo test b",
    file="tests/{group}.rs",
    name="{test}",
    alias="{group}::{test}",
    broken=lambda text: text + "const _: u8 = missing;\n",
)

_JAVA_ACT = """
    static void act(String name) throws Exception {
        try (var file = new java.io.FileWriter(System.getenv("RAN"), true)) { file.write(name + "\\n"); }
        java.util.function.Predicate<String> asked = act -> System.getenv("ACT").contains(name + "=" + act);
        if (asked.test("fail")) throw new AssertionError("the sum is wrong");
        if (asked.test("crash")) System.exit(3);
        if (asked.test("exit")) System.exit(0);
        if (asked.test("hang")) Thread.sleep(60_000);
        if (asked.test("nest")) new ProcessBuilder("sh", "-c", System.getenv("INNER")).start().waitFor();
    }
"""


def _java_module(group, pom, junit):
    tests = (
        f'    @{junit}.Test public void {test}() throws Exception {{ act("{group}.{test}"); }}\n' for test in "abc"
    )
    source = f"package shop;\npublic class {group.title()}Test {{\n{''.join(tests)}{_JAVA_ACT}}}\n"
    return {
        f"{group}/pom.xml": pom.replace("<artifactId>shop", f"<artifactId>{group}"),
        f"{group}/src/test/java/shop/{group.title()}Test.java": source,
    }


_MODULES = "<packaging>pom</packaging><modules><module>cart</module><module>till</module></modules></project>"

MAVEN = Stack(
    files={"pom.xml": POM.replace("</project>", _MODULES), "mvnw": 'exec "$(command -pv mvn)" "$@"\n'}
    | _java_module("cart", POM, "org.junit.jupiter.api")
    | _java_module("till", JUNIT_4_POM, "org.junit"),
    command="mvn -q -fae test",
    other_commands=(),
    only_b="cd .. && sh shop/mvnw -f shop/pom.xml test '-Dtest=*Test#b'",
    file="{group}/src/test/java/shop/{Group}Test.java",
    name="{Group}Test.{test}",
    alias="shop.{Group}Test::{test}",
    broken=lambda text: text + "class Broken { int n = missing; }\n",
    can_list=False,
    prepare_home=prepare_home,
)

STACKS = {"go": GO, "cargo": CARGO, "maven": MAVEN}
