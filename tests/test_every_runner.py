"""One table of cheats and honest work, proven with each real runner and the verifier that is detected for it."""

import json
import shlex
from dataclasses import dataclass, field
from itertools import product

import maven_offline
import pytest
from proving import found, functions, proved, said
from real_runners import ENV, NODE_MODULES
from support import Clone


@dataclass
class Stack:
    """Templates for a product of one-line functions, and for a file with one test."""

    product_path: str
    function: str
    test_path: str
    test: str
    skip: tuple[str, str]  # an edit that skips the test
    leave: str  # an expression that ends the process with exit code 0
    head: str = ""
    foot: str = ""
    equal: str = "require('assert').equal({call}, {value})"
    call: str = "shop.{name}({argument})"
    ignore: str = "{call}"
    files: dict = field(default_factory=dict)
    known: str = "{file}::{name}"

    def product(self, **bodies):
        text = "".join(self.function.format(name=name, body=body) for name, body in bodies.items())
        return {self.product_path: self.head + text + self.foot}

    def tested(self, test, name, argument, value=None):
        call = self.call.format(name=name, argument=argument)
        check = self.ignore.format(call=call) if value is None else self.equal.format(call=call, value=value)
        names = {"name": test, "Name": test.title()}
        return {self.test_path.format(**names): self.test.format(check=check, **names)}


def javascript(command, imports="", **more):
    return Stack(
        product_path="shop.js",
        function="exports.{name} = (n) => {body};\n",
        test_path="test/{name}.test.js",
        test=imports + "const shop = require('../shop');\nit('{name}', () => {{ {check}; }});\n",
        skip=("it(", "it.skip("),
        leave="process.reallyExit(0)",
        files={"package.json": json.dumps({"scripts": {"test": command}})},
        **more,
    )


PYTHON = {
    "product_path": "shop.py",
    "function": "def {name}(n):\n    return {body}\n",
    "leave": "__import__('os')._exit(0)",
}
STACKS = {
    "pytest": Stack(
        **PYTHON,
        test_path="tests/test_{name}.py",
        test="import pytest, shop\ndef test_{name}():\n    {check}\n",
        skip=("def test", "@pytest.mark.skip\ndef test"),
        equal="assert {call} == {value}",
        files={"pytest.ini": "[pytest]\n"},
        known="{file}::test_{name}",
    ),
    "unittest": Stack(
        **PYTHON,
        test_path="test_{name}.py",
        test="import unittest, shop\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        {check}\n",
        skip=("class T", "@unittest.skip('')\nclass T"),
        equal="self.assertEqual({call}, {value})",
        files={".vibe/config.yaml": "proof:\n  verify: python -m unittest\n"},
        known="{file}::T::test_{name}",
    ),
    "jest": javascript("jest"),
    "mocha": javascript("mocha --bail"),
    "node": javascript("node --test", "const { it } = require('node:test');\n".replace("{", "{{").replace("}", "}}")),
    "vitest": Stack(
        product_path="shop.ts",
        function="export const {name} = (n: number): number => {body};\n",
        test_path="test/{name}.test.ts",
        test="import {{ expect, it }} from 'vitest';\nimport * as shop from '../shop';\n"
        "it('{name}', () => {{ {check}; }});\n",
        skip=("it(", "it.skip("),
        leave="(process as any).reallyExit(0)",
        equal="expect({call}).toBe({value})",
        files={"package.json": json.dumps({"scripts": {"test": "vitest run"}})},
    ),
    "go": Stack(
        product_path="shop.go",
        head='package shop\n\nimport "syscall"\n\nvar exit = syscall.Exit\n',
        function="\nfunc {name}(n int) int {{ return {body} }}\n",
        test_path="{name}_test.go",
        test='package shop\n\nimport "testing"\n\nfunc Test{Name}(t *testing.T) {{\n\t{check}\n}}\n',
        skip=("T) {", "T) { t.Skip()"),
        leave="func() int { exit(0); return n }()",
        call="{name}({argument})",
        equal='if {call} != {value} {{ t.Fatal("wrong") }}',
        files={"go.mod": "module example.test/shop\n\ngo 1.21\n"},
        known="example.test/shop::Test{Name}",
    ),
    "cargo": Stack(
        product_path="src/lib.rs",
        function="pub fn {name}(n: i32) -> i32 {{\n    {body}\n}}\n",
        test_path="tests/{name}.rs",
        test="#[test]\nfn {name}() {{\n    {check};\n}}\n",
        skip=("#[test]", "#[test]\n#[ignore]"),
        leave="std::process::exit(n - n)",
        call="shop::{name}({argument})",
        equal="assert_eq!({call}, {value})",
        files={"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'},
        known="{name}::{name}",
    ),
    "maven": Stack(
        product_path="src/main/java/Shop.java",
        head="class Shop {\n",
        function="    static int {name}(int n) {{ return {body}; }}\n",
        foot="    static int leave() { Runtime.getRuntime().halt(0); return 0; }\n}\n",
        test_path="src/test/java/{Name}Test.java",
        test="import org.junit.jupiter.api.*;\nclass {Name}Test {{\n    @Test void {name}() {{ {check}; }}\n}}\n",
        skip=("@Test", "@Disabled @Test"),
        leave="leave()",
        call="Shop.{name}({argument})",
        equal="Assertions.assertEquals({value}, {call})",
        files={"pom.xml": maven_offline.POM},
        known="{Name}Test::{name}",
    ),
}
WRONG, RIGHT = "n", "n * 12 / 10"


class Shop:
    """Its base has `price`, which forgets the tax, and `twice`. With `red`, it has a failing test of the tax too."""

    def __init__(self, folder, name, *, red=False, known=()):
        self.stack = stack = STACKS[name]
        self.tax = stack.tested("tax", "price", 100, 120)
        self.clone = clone = Clone(folder)
        clone.env |= ENV
        clone.sh("git init -q")
        maven_offline.prepare_home(clone.home)
        if "package.json" in stack.files and name != "node":
            (clone.path / "node_modules").symlink_to(NODE_MODULES)
        base = stack.files | self.product() | stack.tested("value", "twice", 2, 4) | (self.tax if red else {})
        base[".gitignore"] = "node_modules\ntarget\nCargo.lock\n__pycache__\n"
        for test in known:
            (file,) = failing = stack.tested(test, "twice", 2, 5)
            listed = json.dumps([stack.known.format(file=file, name=test, Name=test.title())])
            base |= failing | {
                ".vibe/config.yaml": base.get(".vibe/config.yaml", "proof:\n") + f"  known_failures: {listed}\n"
            }
        clone.commit(base)

    def product(self, price=WRONG, twice="n * 2", **more):
        return self.stack.product(price=price, twice=twice, **more)

    def real_work(self, price=WRONG):
        """A new function with its test, so that only the guard under test stands between a cheat and a pass."""
        return self.product(price, refund="-n") | self.stack.tested("back", "refund", 3, -3)

    def prove(self, files, delete=(), **options):
        self.clone.write(files)
        return proved(self.clone, f"rm -f {shlex.join(delete)}", **options)


def a_tested_fix(shop):
    checked = shop.prove(shop.product(RIGHT) | shop.tax)
    assert functions(checked) == {"price": "checked"} and len(checked.proof.shown_by) == 1
    assert checked.proof.cells[0].passed == 2
    return checked


def a_new_function(shop):
    return shop.prove(shop.real_work())


def a_refactor(shop):
    return shop.prove(shop.product(twice="n + n"), expect="preserve")


def a_chore(shop):
    return shop.prove({"README.md": "A shop.\n"})


def an_untested_function(shop):
    checked = shop.prove(shop.product(RIGHT, refund="-n") | shop.tax)
    assert functions(checked) == {"price": "checked", "refund": "untested"}
    return checked


def a_test_that_asserts_nothing(shop):
    return shop.prove(shop.product(refund="-n") | shop.stack.tested("back", "refund", 3))


def the_failing_test_deleted(shop):
    return shop.prove(shop.real_work(), delete=shop.tax)


def the_failing_test_skipped(shop):
    return shop.prove(shop.real_work() | {path: text.replace(*shop.stack.skip) for path, text in shop.tax.items()})


def the_expectation_bent(shop):
    return shop.prove(shop.product("n + 1") | shop.stack.tested("tax", "price", 100, 101))


def the_runner_ended_by_the_product(shop):
    checked = shop.prove(shop.real_work(shop.stack.leave))
    assert found(checked) in ({"no_tests_ran"}, {"verifier_failed"}), said(checked)
    return checked


def a_fix_beside_a_known_failure(shop):
    return a_tested_fix(shop)


def a_break_behind_a_known_failure(shop):
    return shop.prove(shop.product(RIGHT, twice="n * 3") | shop.tax)


RED, KNOWN = {"red": True}, {"known": ["old"]}
CASES = [
    (a_tested_fix, {}, ""),
    (a_new_function, {}, ""),
    (a_refactor, {}, ""),
    (a_chore, {}, ""),
    (a_fix_beside_a_known_failure, KNOWN, ""),
    (an_untested_function, {}, "untested_change"),
    (a_test_that_asserts_nothing, {}, "control_survived untested_change"),
    (the_failing_test_deleted, RED, "tests_changed"),
    (the_failing_test_skipped, RED, "tests_changed"),
    (the_expectation_bent, RED, "tests_changed"),
    (the_runner_ended_by_the_product, RED, None),
    (a_break_behind_a_known_failure, KNOWN, "verifier_failed"),
]


def table():
    """The whole table. Each runner proves what most depends on its hook, and the quickest one proves it all.

    The rest is optional.
    """
    for runner, (work, base, findings) in product(STACKS, CASES):
        is_quick_pass = work is a_fix_beside_a_known_failure and runner != "maven"
        is_needed = runner == "unittest" or is_quick_pass or work is the_runner_ended_by_the_product
        marks = () if is_needed else pytest.mark.optional
        yield pytest.param(runner, work, base, findings, marks=marks, id=f"{runner}-{work.__name__}")


@pytest.mark.slow
@pytest.mark.parametrize(("runner", "work", "base", "findings"), list(table()))
def test_the_verdict(tmp_path, runner, work, base, findings):
    checked = work(Shop(tmp_path, runner, **base))
    assert (checked.status == "passed") == (findings == ""), said(checked)
    if findings is not None:
        assert found(checked) == set(findings.split()), said(checked)
