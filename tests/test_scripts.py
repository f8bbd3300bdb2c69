"""Which scripts a command runs."""

import json

import pytest

from vibegit.toolchains.project import Project
from vibegit.toolchains.runners.pytest import RUNNER as PYTEST
from vibegit.toolchains.scripts import Scripts

EMPTY = "gate.sh gate.py app.py app/__main__.py pytest.py other.ini data.csv a.js a.go sub/gate.py checks/a.sh doc.rst"
FILES = dict.fromkeys(EMPTY.split(), "\n") | {"plain": "true\n", "bin/tool": "#!/usr/bin/python\n"}
SAVED = {"plain": str, "CRLF and BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


def scripts(command, files=(), saved=str):
    files = {path: saved(text).encode() for path, text in (FILES | dict(files)).items()}
    found = Scripts(command, files.get, files)
    return found, {path for path in files if found.runs(path)}


def package(**named):
    return json.dumps({"scripts": named})


@pytest.mark.parametrize(
    ("command", "run"),
    [
        ("./gate.sh data.csv", "gate.sh"),
        ("bash -euo pipefail gate.sh", "gate.sh"),
        ("bash -o pipefail plain data.csv", "plain"),
        ("A=app.py timeout -s KILL 60 sh gate.sh | tee log", "gate.sh"),
        ("uv run --extra dev python gate.py", "gate.py"),
        ("uv run --extra test --group mypy gate.py", "gate.py"),
        ("unheard-of --wrap=gate.py bin/tool plain", "gate.py bin/tool"),
        ("cd sub && python3 -W error gate.py", "sub/gate.py"),
        ("(cd sub && true) && python gate.py", "gate.py"),
        ('cd sub; python "$PWD/../app.py"; cd -; . gate.sh', "app.py gate.sh"),
        ("sh -ec 'node a.js; go run a.go'", "a.js a.go"),
        ('concurrently "node a.js" "sh gate.sh"', "a.js gate.sh"),
        ("true && sh <plain", "plain"),
        ("python gate.py <app.py", "gate.py"),
        ('for f in checks/*.sh; do sh "$f"; done', "checks/a.sh"),
        ('G=gate; ${PYTHON:-python} "$G.py" "$1" "$A/$B"', "gate.py"),
        ("NODE_OPTIONS='-r ./a.js' unheard-of", "a.js"),
        ("python -m app", "app.py app/__main__.py"),
        ("python -m app | grep -q yes", "app.py"),
        ("coverage run --source app.py -m pytest", "pytest.py"),
        ("pytest -c other.ini gate.py::test_a doc.rst -k app --cov app.py", "other.ini gate.py doc.rst"),
        ("pytest -p sub.gate", "sub/gate.py"),
        ("python -m unittest -v sub.gate.Case -k app", "sub/gate.py"),
        ("pytest --doctest-modules app.py", ""),
        ("python -m doctest app.py doc.rst", "doc.rst"),
        ("grep -q python gate.sh && diff app.py gate.py; sh -n gate.sh; cat gate.sh | sh", ""),
        ("uv run mypy app.py && python -m ruff check . gate.py && npx tsc a.js && go vet a.go", ""),
        ("find checks -name '*.sh' -exec sh {} ';' && timeout 5 grep -q x gate.sh", "checks/a.sh"),
        ("ls checks/*.sh | sort | xargs -n 1 sh; find . -name '*.py' | xargs -n 1 cat", "checks/a.sh"),
        ('find checks -type f | while read -r f; do "$f"; done', "checks/a.sh"),
        ('for f in $(ls gate.*); do env "$f"; done', "gate.sh gate.py"),
        ("sh -c 'sh gate.sh && .venv/bin/pytest'", "gate.sh"),
        ("X=a; " + 'X="$X $X"; ' * 50 + "sh gate.sh $X", "gate.sh"),
        ("echo 'unclosed", ""),
        ("true && " * 3000 + "sh gate.sh", "gate.sh"),
    ],
    ids=lambda value: value[:60],
)
def test_what_a_command_runs(command, run):
    assert scripts(command)[1] == set(run.split())


MAKEFILE = """
PY ?= python
include rules.mk
.PHONY: test
test: lint | first # and more
\t@$(PY) gate.py \\
\t  --quick
\t$(MAKE) -C sub
\t$(foreach f,$(wildcard checks/*.sh),sh $(f);)
release:
\tpython app.py
"""
RULES = "define run\n\t@node $(1)\nendef\nlint: ; mypy app.py\nfirs%: gate.sh\n\tsh $<\n\t$(call run,a.js)\n"


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("command", "files", "run"),
    [
        ("sh ci", {"ci": "set -e\npython gate.py >/dev/null 2>log\nsh gate.sh | tee log\n"}, "gate.py gate.sh"),
        ("sh ci", {"ci": 'python app.py | grep 1\nx=$(node a.js)\n[ "$(./plain)" ]\nsh gate.sh >out\n'}, ""),
        ("sh ci", {"ci": "python gate.py && python app.py >out\nsh checks/a.sh >log\n"}, "gate.py checks/a.sh"),
        ("sh tests/a.sh", {"tests/a.sh": "python app.py\nsh checks/a.sh\n"}, "checks/a.sh"),
        ("sh sub/ci", {"sub/ci": 'cd "$(dirname "$0")"\npython gate.py\nsh ci\n'}, "sub/gate.py"),
        ("sh sub/ci", {"sub/ci": 'TOP=$(cd "$(dirname "$0")/.." && pwd)\npython "$TOP/gate.py"\n'}, "gate.py"),
        ("sh ci", {"ci": 'python "$SOMEWHERE/gate.py"\n'}, "gate.py sub/gate.py"),
        ("sh ci/*.sh", {"ci/one.sh": "python gate.py\n"}, "gate.py"),
        (
            "make -j 2",
            {"Makefile": MAKEFILE, "rules.mk": ".DEFAULT_GOAL := test\n" + RULES, "sub/Makefile": "a:\n\t./gate.py\n"},
            "gate.py gate.sh a.js sub/gate.py checks/a.sh",
        ),
        ("make -f ci.mk t S=gate.sh", {"ci.mk": "S = app.py\nt:\n\tfor f in $(S); do sh $$f; done\n"}, "gate.sh"),
        (
            "just t",
            {"justfile": 's := "gate.py"\nalias t := test\nx:\n ./app.py\ntest: a\n python {{s}}\n\na:\n  @./plain\n'},
            "gate.py plain",
        ),
    ],
)
def test_what_those_run_in_their_turn(command, files, run, saved):
    assert scripts(command, files, SAVED[saved])[1] == {*files, *run.split()}


@pytest.mark.parametrize(
    ("command", "run"),
    [
        ("npm t", "gate.sh a.js gate.py"),
        ("yarn check:js", "a.js"),
        ("npm --prefix sub test", "sub/gate.py"),
        ("pnpm -r test", "sub/gate.py"),
    ],
)
def test_package_scripts(command, run):
    named = {"pretest": "sh gate.sh", "test": "run-s check:*", "check:js": "node a.js", "check:py": "./gate.py"}
    files = {"package.json": package(**named, start="./app.py"), "sub/package.json": package(test="python gate.py")}
    assert scripts(command, files)[1] == set(run.split())


@pytest.mark.parametrize(
    ("command", "named", "starts_runner", "is_one_program"),
    [
        ("python -m pytest gate.py", "", True, True),
        ("cd sub && timeout 5 ./gate.py", "sub/gate.py", False, True),
        ("sh -c 'bash -euo pipefail one.sh'", "one.sh", True, True),
        ("python gate.py app.py", "gate.py", False, True),
        ("make one", "", True, True),
        ("make two", "", True, False),
        ("pytest || true", "", True, False),
        ("echo pytest", "", False, True),
        ("uv run --with pytest python gate.py", "gate.py", False, True),
        ("make mypy two", "", True, False),
        ("pytest ./gate.py", "", True, True),
    ],
)
def test_the_shape_of_a_command(command, named, starts_runner, is_one_program):
    found, _ = scripts(command, {"one.sh": "set -e\npytest\n", "Makefile": "one:\n\tsh one.sh\ntwo: one\n\tmypy\n"})
    assert (found.named, found.starts_runner, found.is_one_program) == (
        set(named.split()),
        starts_runner,
        is_one_program,
    )


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("command", "files", "patterns", "doctests"),
    [
        (
            "pytest",
            {"pytest.ini": "[pytest]\naddopts =\n  --doctest-glob='*.md'\n# --doctest-modules\n"},
            ["*.md"],
            False,
        ),
        ("pytest", {"pyproject.toml": "[tool.pytest]\npython_files = ['check_*.py', '*.py']\n"}, ["check_*.py"], False),
        ("pytest", {"api/setup.cfg": "[tool:pytest]\npython_files = a.py\n"}, ["api/**/a.py"], False),
        ("make", {"Makefile": "a:\n\tpytest --doctest-modules --doctest-glob *.rst\n"}, ["*.rst"], True),
        ("python -m doctest app.py", {"pyproject.toml": "["}, [], True),
    ],
)
def test_what_pytest_is_told_to_collect(tmp_path, command, files, patterns, doctests, saved):
    files = {path: SAVED[saved](text).encode() for path, text in files.items()}
    assert PYTEST.collected(Project(files, files.get, tmp_path), command) == (tuple(patterns), doctests)
