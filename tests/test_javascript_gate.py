"""Which command is the gate of a JavaScript project, and which files and commands belong to its runners."""

import json
import shlex

import pytest
from pathspec import GitIgnoreSpec

from vibegit.toolchains.project import Project
from vibegit.toolchains.runners import jest, mocha, node_test, vitest

RUNNERS = [module.RUNNER for module in (jest, vitest, mocha, node_test)]
DECLARED = {"jest": "*", "vitest": "*", "mocha": "*"}
LOCAL = 'PATH="$PWD/node_modules/.bin:$PATH"'


def package(test=None, fields=None, **scripts):
    scripts |= {"test": test} if test else {}
    return json.dumps({"scripts": scripts, "devDependencies": DECLARED} | (fields or {}))


@pytest.fixture
def detect(tmp_path, monkeypatch):
    """Detects on a machine that has node, npm and pnpm, and no yarn."""
    for program in ("node", "npm", "pnpm"):
        (tmp_path / program).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def detect(files):
        files = {"package.json": files} if isinstance(files, str) else files
        project = Project(files, lambda path: files[path].encode() if path in files else None, tmp_path)
        return [found for runner in RUNNERS for found in runner.detect(project)]

    return detect


WORKSPACE = {"workspaces": ["packages/*"]}
MEMBER = {"packages/a/package.json": package("vitest run")}
GATES = [
    (package("jest"), ["npm test"]),
    ("\ufeff" + package("eslint . && vitest --watch"), ["npm test"]),
    (package("sh test.sh"), ["npm test"]),
    (package('echo "Error: no test specified" && exit 1'), []),
    ("[not an object", []),
    ({"package.json": package("jest"), "pnpm-lock.yaml": ""}, ["pnpm test"]),
    (package("jest", {"packageManager": "pnpm@9.0.0"}), ["pnpm test"]),
    ({"package.json": package("yarn unit", unit="jest"), "yarn.lock": ""}, ["npm run unit"]),
    (package("vitest run", typecheck="tsc --noEmit", build="tsc"), ["npm run typecheck && npm test"]),
    (package("tsc --noEmit && jest", typecheck="tsc --noEmit"), ["npm test"]),
    (package("run-s check:* && jest", **{"check:types": "tsc"}), ["npm test"]),
    (package("jest", typecheck="tsc -w"), ["npm test"]),
    (package("vitest run", build="tsc && vite build"), ["npm run build && npm test"]),
    (package("vitest run", build="vite build"), ["npm test"]),
    (package("node --test dist/", build="swc src"), ["npm run build && npm test"]),
    (package("mocha dist", pretest="npm run build", build="swc src"), ["npm test"]),
    (
        {"package.json": package("mocha", {"main": "dist/a.js"}, build="rollup -c"), "test/a.js": "require('..')"},
        ["npm run build && npm test"],
    ),
    (package("standard --fix && mocha 'a && b'"), [f"{LOCAL} mocha 'a && b'"]),
    (package("npm run lint && npm run unit", lint="prettier --write .", unit="jest"), ["npm run unit"]),
    (package("standard --fix && mocha | tap-spec"), [f"({LOCAL}; mocha | tap-spec)"]),
    (package("jest", typecheck="cd web && eslint --fix . && tsc"), [f"(cd web && {LOCAL} tsc) && npm test"]),
    (package("cd web && ava --watch"), [None]),
    (package("ava --watch"), [None]),
    (package("jest", {"devDependencies": {}}), [None]),
    (
        {"package.json": package("mocha"), "my app/package.json": package("jest")},
        ["npm test", "(cd 'my app' && npm test)"],
    ),
    ({"package.json": package("cd web && npm test"), "web/package.json": package("jest")}, ["npm test"]),
    ({"package.json": package("jest"), "examples/a/package.json": package("jest")}, ["npm test", None]),
    ({"package.json": package("npm test --workspaces", WORKSPACE)} | MEMBER, ["npm test"]),
    ({"package.json": package("vitest", WORKSPACE)} | MEMBER, ["npm test"]),
    ({"package.json": package(None, WORKSPACE), "pnpm-lock.yaml": ""} | MEMBER, ["(cd packages/a && pnpm test)"]),
]


@pytest.mark.parametrize(("files", "commands"), GATES)
def test_the_gate(detect, files, commands):
    found = detect(files)
    assert [each.command for each in found] == commands
    assert all(each.command or each.left_out for each in found)


def test_an_installed_runner_is_linked_and_a_dropped_step_is_named(detect, tmp_path):
    (tmp_path / "node_modules/.bin").mkdir(parents=True)
    (tmp_path / "node_modules/.bin/jest").touch()
    [found] = detect(package("jest && eslint --fix .", {"devDependencies": {}}))
    assert (found.command, found.link) == (f"{LOCAL} jest", ("node_modules",))
    assert "eslint --fix ." in found.left_out[0]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("npx jest --ci", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("react-scripts test", "jest"),
        ("pnpm exec vitest run", "vitest"),
        ("c8 mocha", "mocha"),
        ("node --import tsx --test", "node_test"),
        ("npm --prefix web run test:unit", "node_test"),
        ("npx jest -t add", "jest"),
        ("npm install jest", None),
        ("npx jest --version", None),
        ("npm run build", None),
        ("grep mocha package.json", None),
    ],
)
def test_which_runner_a_command_starts(command, name):
    assert [runner.name for runner in RUNNERS if runner.is_started_by(shlex.split(command))] == ([name] if name else [])


def test_test_files_by_name():
    spec = GitIgnoreSpec.from_lines(pattern for runner in RUNNERS for pattern in runner.test_files)
    tests = ["price-test.js", "a/b_test.mjs", "test.js", "web/test/a/b.cjs", "src/__tests__/a.tsx", "a.spec.ts"]
    others = ["src/latest.js", "test/Main.java", "test-data.py", "contest/a.js"]
    assert [path for path in tests + others if spec.match_file(path)] == tests
