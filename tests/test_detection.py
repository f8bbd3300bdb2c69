"""The gate that is detected for a project."""

import sys
import venv

import pytest
from support import write_program

from vibegit.toolchains.detection import detect
from vibegit.toolchains.project import Project

PYTEST = {"tests/test_a.py": "def test(): pass\n"}
UNITTEST = {"tests/test_a.py": "import unittest\nclass T(unittest.TestCase): pass\n"}
DJANGO = {"manage.py": "import django", "app/tests.py": ""}
MYPY = PYTEST | {"pyproject.toml": "[tool.mypy]\nstrict = true\n", "shop/a.py": ""}
PLAIN = "python -m pytest -q"


def program(path, output=""):
    write_program(path, f"#!/bin/sh\necho {output}\n")


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """`python` answers that it has the modules that are given."""

    def gate(files, modules="pytest"):
        for name in ("make", "uv", "poetry", "go", "pytest", "sh", "ruff"):
            program(tmp_path / "bin" / name)
        program(tmp_path / "bin/python", modules)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        data = {path: text.replace("\n", "\r\n").encode() for path, text in files.items()}
        return detect(Project(data, data.get, tmp_path))

    return gate


@pytest.mark.parametrize(
    ("files", "modules", "command", "left_out"),
    [
        (PYTEST, "pytest", PLAIN, ""),
        (PYTEST | {"src/a.py": ""}, "pytest", f"PYTHONPATH=src:$PYTHONPATH {PLAIN}", ""),
        (PYTEST, "", None, "pytest is not installed"),
        ({"app/tests.py": ""}, "pytest", None, "none of their files holds a test"),
        (UNITTEST, "", "python -m unittest discover -s tests", ""),
        (UNITTEST | {"tests/__init__.py": ""}, "", "python -m unittest", ""),
        (UNITTEST | {"runtests.py": ""}, "pytest", "python runtests.py", ""),
        (PYTEST | {"uv.lock": 'name = "pytest"\n'}, "", "uv run pytest -q", ""),
        (PYTEST | {"poetry.lock": 'name = "pytest"\n'}, "", f"poetry run {PLAIN}", ""),
        (DJANGO, "django pytest", "python manage.py test --noinput", ""),
        (DJANGO | {"pytest.ini": ""}, "django pytest pytest_django", PLAIN, ""),
        (
            UNITTEST | {"tests/settings.py": "INSTALLED_APPS = []"},
            "django pytest",
            "python -m django test --noinput --settings=tests.settings",
            "",
        ),
        (DJANGO, "pytest", None, "Django is not installed"),
        (
            MYPY | {"tox.ini": "deps =\n  mypy\ncommands = mypy shop\n"},
            "pytest mypy",
            f"{PLAIN} && python -m mypy shop",
            "",
        ),
        (MYPY | {"tox.ini": "commands = mypy shop\n"}, "pytest", PLAIN, "mypy, since it is not installed"),
        (MYPY, "pytest mypy", PLAIN, "mypy"),
        (PYTEST | {"go.mod": "", "a.go": ""}, "pytest", "go test ./...", "not a Python project"),
        (
            PYTEST | {"setup.py": "", "go.mod": "", "a.go": "", "Cargo.toml": ""},
            "pytest",
            f"{PLAIN} && go test ./...",
            "cargo",
        ),
        (
            {"api/pyproject.toml": "", "api/test_a.py": "", "examples/a/setup.py": "", "examples/a/test_a.py": ""},
            "pytest",
            f"(cd api && {PLAIN})",
            "",
        ),
        (PYTEST | {"api/setup.py": "", "api/test_a.py": ""}, "pytest", PLAIN, ""),
        (
            PYTEST | {"api/setup.py": "", "api/test_a.py": "", "api/uv.lock": 'name = "pytest"'},
            "pytest",
            f"{PLAIN} --ignore=api && (cd api && uv run pytest -q)",
            "",
        ),
    ],
)
def test_python_projects(gate, files, modules, command, left_out):
    found = gate(files, modules)
    assert found.command == command
    assert left_out in " ".join(found.left_out) if left_out else not found.left_out


@pytest.mark.parametrize(
    ("recipe", "command", "left_out"),
    [
        ("pytest -v --cov=shop tests", PLAIN, ""),
        ("MODE=test pytest", "make test", ""),
        ("ruff check .\n\tpytest", "make test", ""),
        ("sh tests/more.sh", f"make test && {PLAIN}", ""),
        ("pip install -e .\n\tpytest", PLAIN, "it installs"),
        ("ruff format .\n\tpytest", PLAIN, "it rewrites"),
        ("docker compose run app pytest", PLAIN, "it needs docker"),
        ("flake8\n\tpytest", PLAIN, "flake8 is not installed"),
    ],
)
def test_a_makefile_is_used_if_it_does_more_and_can_run(gate, recipe, command, left_out):
    found = gate(PYTEST | {"Makefile": f"test:\n\t{recipe}\n"})
    assert found.command == command
    assert left_out in " ".join(found.left_out) if left_out else not found.left_out


def test_a_makefile_that_only_adds_coverage_to_go_test_is_not_used(gate):
    makefile = "test:\n\tgo test -v -cover -coverprofile=cover.out -covermode=atomic ./...\n"
    assert gate({"go.mod": "", "a.go": "", "Makefile": makefile}).command == "go test ./..."


def test_a_project_with_only_a_makefile_or_nothing(gate):
    assert gate({"Makefile": "check:\n\tsh t.sh\n"}).command == "make check"
    assert gate({"a.py": ""}) is None


def test_the_interpreter_itself_is_asked(tmp_path):
    files = {path: text.encode() for path, text in PYTEST.items()}
    project = Project(files, files.get, tmp_path)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    assert detect(project)[:2] == (".venv/bin/python -m pytest -q", (".venv",))

    (tmp_path / ".venv").unlink()
    (tmp_path / "pytest.py").touch()
    venv.create(tmp_path / ".venv", symlinks=True)
    assert detect(project).command is None
