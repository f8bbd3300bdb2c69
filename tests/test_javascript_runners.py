"""One table of behaviours, put to jest, vitest, mocha and `node --test`."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from real_runners import NODE_MODULES, Folder, results

from vibegit.toolchains.results import TestId

pytestmark = pytest.mark.slow

MODULES = Path(os.environ.get("VIBE_TEST_NODE_MODULES", NODE_MODULES))  # to try other versions


class Dialect(NamedTuple):
    command: str
    header: str
    separator: str
    before_all: str
    alias: str  # of the test `old` in test/b.test.js
    released: str  # options that write a report to $OUT
    bail: str = ""
    retry: str = ""


REQUIRE = "const assert = require('node:assert'), fs = require('node:fs'), shop = require('../shop.js');\n"
IMPORT = "import assert from 'node:assert'; import fs from 'node:fs'; import shop from '../shop.js';\n"
DIALECTS = {
    "jest": Dialect(
        command="jest",
        header=REQUIRE,
        separator=" ",
        before_all="beforeAll",
        alias="test/b.test.js::old",
        released='--ci --watchAll=false --json --outputFile="$OUT"',
        bail="--bail",
        retry="jest.retryTimes(2); it('shaky', shaky);",
    ),
    "vitest": Dialect(
        command="vitest",
        header=IMPORT + "import { describe, it, beforeAll, beforeEach, afterAll, expect } from 'vitest';\n",
        separator=" > ",
        before_all="beforeAll",
        alias="test/b.test.js::old",
        released='--watch=false --reporter=default --reporter=junit --outputFile.junit="$OUT"',
        bail="--bail=1",
        retry="it('shaky', { retry: 2 }, shaky);",
    ),
    "mocha": Dialect(
        command="mocha",
        header=REQUIRE + "const afterAll = after;\n",
        separator=" ",
        before_all="before",
        alias="::old",
        released='--reporter xunit --reporter-option output="$OUT"',
        bail="--bail",
        retry="it('shaky', shaky).retries(2);",
    ),
    "node_test": Dialect(
        command="node --test",
        header=REQUIRE + "const { describe, it, before, beforeEach, after: afterAll } = require('node:test');\n",
        separator=" > ",
        before_all="before",
        alias="test::old",
        released='--test-reporter=junit --test-reporter-destination="$OUT"',
    ),
}
A, B, C = (f"test/{letter}.test.js" for letter in "abc")
HALF = """
describe('half', () => {
  it('even', () => { assert.equal(shop.half(4), 2); });
  it('odd (1.5)', () => { assert.equal(shop.half(3), 1.5); });
  it.skip('later', () => {});
});
"""
OLD = "it('old', () => { fs.writeFileSync('ran', ''); throw new Error('old fault'); });\nit('new', () => {});\n"


class Shop(Folder):
    def __init__(self, parent, runner, tests, files=None, options="", folder=""):
        self.dialect = DIALECTS[runner]
        package = {"scripts": {"test": f"{self.dialect.command} {options}"}}
        product = {"package.json": json.dumps(package), "shop.js": "module.exports = { half: (n) => n / 2 };\n"}
        written = product | {path: self.dialect.header + text for path, text in tests.items()} | (files or {})
        super().__init__(parent, {folder + path: text for path, text in written.items()}, OUT=str(parent / "out"))
        # A folder of links, so that the runners' caches stay out of the shared one.
        (self.path / "node_modules").mkdir()
        for each in MODULES.iterdir():
            if each.name == ".bin" or not each.name.startswith("."):
                (self.path / "node_modules" / each.name).symlink_to(each)
        self.env["PATH"] = f"{self.path}/node_modules/.bin:{self.env['PATH']}"

    def run(self, steps=None, **request):
        return self.ask(f"{self.dialect.command}", steps, **request)

    def half(self, name, file=A):
        return TestId(file, f"half{self.dialect.separator}{name}")


@pytest.fixture(params=DIALECTS)
def runner(request):
    return request.param


def ends(report):
    return [step.passed for step in report.steps]


def test_results_and_then_requests_to_the_step_alone(tmp_path, runner):
    loud = "fs.writeFileSync('loaded', '');\n" + OLD
    shop = Shop(tmp_path / "a b", runner, {A: HALF, B: loud}, folder="web/")
    even, odd, later = (shop.half(name, f"web/{A}") for name in ("even", "odd (1.5)", "later"))
    report = shop.ask("cd web && npm test 2>&1 | tee log")
    old, new = f"web/{B}::old", f"web/{B}::new"
    assert results(report) == {
        str(even): "passed",
        str(odd): "passed",
        str(later): "skipped",
        old: "failed",
        new: "passed",
    }
    assert report.cases[TestId(f"web/{B}", "old")].message == "Error: old fault"
    assert ([step.runner for step in report.steps], ends(report)) == ([runner], [False])
    assert report.verifier_files == {f"web/{A}", f"web/{B}"}
    assert "old fault" in shop.output

    (shop.path / "web/loaded").unlink()
    chosen = frozenset({odd, TestId("web/test/gone.test.js", "gone")})
    assert (results(shop.run(report.steps, chosen=chosen)), shop.exit_code) == ({str(odd): "passed"}, 0)
    assert not (shop.path / "web/loaded").exists()

    source = shop.path / "web/shop.js"
    before = source.stat()
    source.write_text(source.read_text().replace("/ 2", "/ 3"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    stopped = shop.run(report.steps, chosen=frozenset({TestId(f"web/{A}")}), stop_at_failure=True)
    assert (stopped.having("failed", "passed"), ends(stopped), shop.exit_code) == ({even}, [False], 1)

    nothing = shop.run(report.steps, chosen=frozenset({TestId("elsewhere.py", "test")}))
    assert (results(nothing), ends(nothing), shop.exit_code) == ({}, [True], 0)


def test_listing_and_files_that_cannot_load(tmp_path, runner):
    broken = "throw new TypeError('no such thing');\n"
    hook = f"{DIALECTS[runner].before_all}(() => fs.writeFileSync('ran', ''));\n"
    shop = Shop(tmp_path, runner, {A: broken, B: "it('x', () => {\n", C: hook + HALF})
    even, odd, later = (str(shop.half(name, C)) for name in ("even", "odd (1.5)", "later"))
    listed = "passed" if runner == "node_test" else "listed"
    report = shop.run(list_only=True)
    assert results(report) == {A: "unloaded", B: "unloaded", even: listed, odd: listed, later: "skipped"}
    assert (shop.exit_code, report.cut_short) == (0, False)
    assert (shop.path / "ran").exists() == (runner == "node_test")

    report = shop.run()
    assert results(report) == {A: "unloaded", B: "unloaded", even: "passed", odd: "passed", later: "skipped"}
    assert report.cases[TestId(A)].message == "TypeError: no such thing"
    assert re.match(r"\w*Error: ", report.cases[TestId(B)].message)
    assert shop.exit_code != 0 and ends(report) == [False]


def test_a_known_failure_is_not_run_under_a_released_contract(tmp_path, runner):
    dialect = DIALECTS[runner]
    shop = Shop(tmp_path, runner, {B: OLD, C: HALF}, options=dialect.bail)
    report = shop.ask(f"npm test -- {dialect.released}", known_failures=(dialect.alias,))
    assert report.having("passed", "failed") == {TestId(B, "new"), shop.half("even", C), shop.half("odd (1.5)", C)}
    assert (shop.exit_code, ends(report), (shop.path / "ran").exists()) == (0, [True], False)
    assert "even" in (tmp_path / "out").read_text()


def test_failing_hooks_and_late_passes(tmp_path, runner):
    dialect = DIALECTS[runner]
    fail = "(() => { throw new Error('hook fault'); });"
    tests = {
        A: f"describe('half', () => {{ {dialect.before_all}{fail} it('even', () => {{}}); }});\n"
        f"describe('half', () => {{ beforeEach{fail} it('odd', () => {{}}); }});",
        B: f"describe('half', () => {{ afterAll{fail} it('even', () => {{}}); }});",
        C: f"let tries = 0; const shaky = () => {{ assert(tries++); }}; it('firm', () => {{}}); {dialect.retry}",
    }
    shop = Shop(tmp_path, runner, tests)
    report = shop.run()
    for test in (shop.half("even"), shop.half("odd"), TestId(B)):
        assert (report.cases[test].result, report.cases[test].message) == ("failed", "Error: hook fault")
    assert results(report).get(f"{C}::shaky") == ("failed" if dialect.retry else None)
    assert ends(report) == [False]


@pytest.mark.parametrize("leave", ["process.exit(0)", "process.kill(process.pid, 'SIGKILL')"])
def test_a_run_that_is_cut_short_never_looks_passed(tmp_path, runner, leave):
    tests = {A: f"it('first', () => {{}}); it('leaves', () => {{ {leave}; }}); it('last', () => {{}});"}
    report = Shop(tmp_path, runner, tests).run()
    vitest_refuses_to_exit = runner == "vitest" and "exit" in leave
    assert ends(report) == [False if vitest_refuses_to_exit else None]


def test_started_with_its_own_node_options_and_starting_another_runner(tmp_path, runner):
    inner = """it('outer', () => {
      const { NODE_TEST_CONTEXT, ...env } = process.env;
      process.getBuiltinModule('node:child_process').execSync('node --test inner.js', { env });
    });"""
    shop = Shop(tmp_path, runner, {A: inner}, {"inner.js": "require('node:test')('inner', () => {});"})
    shop.write({"Makefile": f"check:\n\tNODE_OPTIONS=--no-warnings {shop.dialect.command} --watch\n"})
    report = shop.ask("make check")
    assert (results(report), ends(report)) == ({f"{A}::outer": "passed"}, [True])


SET_UP = {
    "jest": ("jest", {"jest.config.js": "module.exports = { setupFiles: ['./boot.js'] };"}, {"boot.js"}),
    "vitest": (
        "vitest",
        {"vite.config.mjs": "export default { test: { setupFiles: ['./boot.js'] } };"},
        {"boot.js", "vite.config.mjs"},
    ),
    "mocha": (
        "mocha --config rc.json",
        {"rc.json": '{"require": "./boot", "node-option": ["no-warnings"], "parallel": true}'},
        {"boot.js", "rc.json"},
    ),
    "node_test": ("node --require ./boot.js --test", {}, {"boot.js"}),
}


def test_the_files_that_set_tests_up_are_named(tmp_path, runner):
    command, files, named = SET_UP[runner]
    report = Shop(tmp_path, runner, {A: HALF}, files | {"boot.js": ""}).ask(command)
    assert (report.verifier_files, ends(report)) == (named | {A}, [True])


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_snapshots_are_never_written(tmp_path, runner):
    shop = Shop(tmp_path, runner, {A: "it('looks', () => { expect(1).toMatchSnapshot(); });"})
    assert results(shop.ask(f"{runner} -u")) == {f"{A}::looks": "failed"}
    assert not list(shop.path.glob("test/**/*.snap"))


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_the_rows_of_a_table_are_a_family(tmp_path, runner):
    table = "describe('half', () => { it.each([2, 4])('of %i', () => {}); it('plain', () => {}); });"
    shop = Shop(tmp_path, runner, {A: table})
    families = {test: case.family for test, case in shop.run().cases.items()}
    family = shop.half("of %i").name
    assert families == {shop.half("of 2"): family, shop.half("of 4"): family, shop.half("plain"): ""}


def test_a_coverage_threshold_fails_only_the_whole_run(tmp_path):
    config = {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}}
    shop = Shop(tmp_path, "jest", {A: "it('idle', () => {});"}, {"jest.config.json": json.dumps(config)})
    assert ends(shop.run()) == [False]
    assert (ends(shop.run(chosen=frozenset({TestId(A)}))), shop.exit_code) == ([True], 0)


@pytest.mark.parametrize("runner", ["vitest", "node_test"])
def test_a_known_failure_excuses_no_stray_rejection(tmp_path, runner):
    stray = "it('stray', () => { setTimeout(() => Promise.reject(new Error('stray')), 5); });\n"
    wait = "it('waits', () => new Promise((done) => setTimeout(done, 50)));"
    shop = Shop(tmp_path, runner, {B: OLD + stray + wait})
    report = shop.run(known_failures=(f"{B}::old",))
    assert (ends(report), shop.exit_code, report.having("failed")) == ([False], 1, {TestId(B)})


def test_mocha_keeps_files_without_tests_and_recovers_from_a_broken_suite(tmp_path):
    tests = {A: "describe('broken', () => { throw new Error('no'); });", B: "it('vat', () => assert.equal(VAT, 20));"}
    shop = Shop(tmp_path, "mocha", tests, {"test/globals.js": "global.VAT = 20;"})
    report = shop.ask("mocha test/*.js")
    assert results(report) == {A: "unloaded", f"{B}::vat": "passed"}
    (shop.path / A).unlink()
    assert results(shop.run(report.steps, chosen=frozenset({TestId(B, "vat")}))) == {f"{B}::vat": "passed"}


def test_node_subtests_todos_and_plain_scripts(tmp_path):
    parent = """
    it('parent', async (t) => {
      await t.test('old', () => { throw new Error('old fault'); });
      await t.test('new', () => {});
      assert.equal(shop.half(2), 1, 'own fault');
    });
    it('planned', { todo: true }, () => { throw new Error('not yet'); });
    """
    shop = Shop(tmp_path, "node_test", {A: parent}, {"price-test.js": "require('node:assert')(true);"})
    report = shop.ask("node --test test/*.js price-test.js", known_failures=("test::old",))
    passed = {f"{A}::parent > new": "passed", f"{A}::parent": "passed"}
    assert results(report) == passed | {f"{A}::planned": "skipped", "price-test.js": "passed"}
    assert ends(report) == [True]

    (shop.path / "price-test.js").unlink()
    shop.write({"shop.js": "exports.half = () => 0;"})
    again = shop.run(report.steps, chosen=frozenset({TestId(A, "parent > new")}), known_failures=("test::old",))
    assert (results(again), ends(again)) == (passed | {f"{A}::parent": "failed"}, [False])

    shop.write({"shop.js": "process.exit(0);"})
    assert (results(exited := shop.run()), ends(exited)) == ({}, [None])


ISOLATIONS = ["process", "none"]


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_node_replays_no_earlier_pass(tmp_path, isolation):
    shop = Shop(tmp_path, "node_test", {A: HALF})
    command = f"node --test --test-isolation={isolation} --test-rerun-failures state.json"
    subprocess.run(command.split(), cwd=shop.path, check=True, capture_output=True)
    shop.write({"shop.js": "exports.half = () => 2;"})
    report = shop.ask(command)
    assert (report.having("failed"), ends(report)) == ({shop.half("odd (1.5)")}, [False])


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_node_takes_its_options_from_a_file_and_runs_typescript(tmp_path, isolation):
    settings = {
        "nodeOptions": {"import": ["./boot.mjs"]},
        "test": {
            "test-isolation": isolation,
            "test-update-snapshots": True,
            "experimental-test-coverage": True,
            "test-coverage-functions": 100,
        },
    }
    typed = "const { it } = require('node:test'); it('looks', (t: any) => t.assert.snapshot(1)); it('idle', () => {});"
    files = {"ci.json": json.dumps(settings), "boot.mjs": "", "cart.test.ts": typed}
    shop = Shop(tmp_path, "node_test", {A: HALF}, files)
    report = shop.ask("node --config-file=ci.json")
    assert report.having("failed") == {TestId("cart.test.ts", "looks")}
    assert report.verifier_files == {A, *files}
    assert not list(shop.path.glob("*.snapshot"))
    again = shop.run(report.steps, chosen=frozenset({TestId("cart.test.ts", "idle")}))
    assert (results(again), ends(again)) == ({"cart.test.ts::idle": "passed"}, [True])


def test_node_with_all_files_in_one_process(tmp_path):
    tests = {A: "throw new TypeError('no such thing');", B: OLD, C: HALF}
    shop = Shop(tmp_path, "node_test", tests, {"price-test.js": ""})
    even, odd, later = (shop.half(name, C) for name in ("even", "odd (1.5)", "later"))
    report = shop.ask("node --test --test-isolation=none", known_failures=("test::old",))
    passed = dict.fromkeys([f"{B}::new", str(even), str(odd), "price-test.js"], "passed")
    assert results(report) == passed | {A: "unloaded", str(later): "skipped"}
    assert (report.cases[TestId(A)].message, ends(report)) == ("TypeError: no such thing", [False])
    assert report.verifier_files == {A, B, C, "price-test.js"}

    again = shop.run(report.steps, chosen=frozenset({odd}))
    assert (results(again), ends(again), shop.exit_code) == ({str(odd): "passed"}, [True], 0)
    assert not (shop.path / "ran").exists()

    for leaving in ("process.exit(0);", "exports.half = () => process.exit(0);"):
        shop.write({"shop.js": leaving})
        assert ends(shop.run(report.steps, chosen=frozenset({odd}))) == [None]


def test_node_without_leave_to_write_gives_its_exit_code(tmp_path):
    shop = Shop(tmp_path, "node_test", {A: HALF})
    report = shop.ask("node --permission --allow-fs-read=. --test --test-isolation=none")
    assert (report, shop.exit_code) == (None, 0)


def test_node_files_that_end_oddly(tmp_path):
    tests = {
        A: "it('defined', () => {}); throw new Error('late');",
        B: "it('done', () => {}); afterAll(() => process.exit(0));",
        C: "it('done', () => {}); afterAll(() => { throw new Error('hook fault'); });",
    }
    shop = Shop(tmp_path, "node_test", tests)
    report = shop.run()
    assert results(report) == {A: "unloaded", f"{B}::done": "passed", f"{C}::done": "passed", C: "failed"}
    assert (report.cases[TestId(A)].message, ends(report)) == ("Error: late", [False])

    shop.write({A: "process.exit(0);\n" + shop.dialect.header + HALF})
    assert ends(shop.run(chosen=frozenset({TestId(A)}))) == [None]
