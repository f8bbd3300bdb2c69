"""When an install is needed. No package manager runs here."""

import json

import pytest
from installing import User, package
from support import write

from vibegit.git.repository import Repository
from vibegit.jobs.job import Workplace
from vibegit.toolchains import dependencies
from vibegit.toolchains.project import Project

NODE = {"package.json": package(dependencies={"pad": "1"})}
HAS_PAD = {"node_modules/pad/index.js": ""}
SITE = ".venv/lib/python3.11/site-packages"
VENV = {".venv/pyvenv.cfg": "", f"{SITE}/pip-25.dist-info/METADATA": "", f"{SITE}/pad-1.0.dist-info/METADATA": ""}
PYPROJECT = "[project]\nname = 'calc'\nversion = '1'\ndependencies = ['pad']\n"
SETUP = "NEEDS = ['pad']\nsetup(name='calc', version='1', install_requires=NEEDS)\n"
DOCS = {"docs/package.json": NODE["package.json"], "docs/package-lock.json": "{}"}


def npm_lock(own="1.0.0", pad="1.0.0"):
    return json.dumps({"version": own, "packages": {"": {"version": own}, "node_modules/pad": {"version": pad}}})


def uv_lock(own=1, pad=1):
    calc = f"[[package]]\nname = 'calc'\nversion = '{own}'\nsource = {{editable = '.'}}\n"
    return f"{calc}[[package]]\nname = 'pad'\nversion = '{pad}'\n"


LOCKED = NODE | {"package-lock.json": npm_lock()}
UV = {"pyproject.toml": PYPROJECT, "uv.lock": uv_lock()}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    user = User(tmp_path, monkeypatch)
    write(tmp_path, {f"bin/{name}": "" for name in ("npm", "uv")})
    user.sh("chmod +x ../bin/*")
    user.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")

    def tree(files):
        return Project(set(files), lambda path: files[path].encode() if path in files else None, user.path)

    def plan(base, change, on_disk, command, setup=""):
        write(user.path, base | on_disk)
        workplace = Workplace(repository=Repository(user.path, from_environment=False), checkout=tmp_path / "job/shop")
        return dependencies.Dependencies(tree(base | change), tree(base), workplace, command, setup)

    return plan


@pytest.mark.parametrize(
    ("base", "change", "on_disk", "command"),
    [
        (NODE, {"package.json": package(version="2", scripts={"a": "b"}, dependencies={"pad": "1"})}, HAS_PAD, "npm t"),
        (NODE, {"package.json": "\ufeff" + NODE["package.json"].replace("\n", "\r\n")}, HAS_PAD, "npm test"),
        (LOCKED, {"package-lock.json": npm_lock(own="2.0.0")}, HAS_PAD, "npm test"),
        ({"package.json": package()}, {}, {}, "npm test"),
        (NODE, {}, {}, "sh tests/run.sh"),
        (DOCS | {"Makefile": "test:\n\tnode a.js\ndocs:\n\tcd docs && npm run build\n"}, {}, {}, "make test"),
        ({}, {f"tests/fixtures/{path}": text for path, text in LOCKED.items()}, {}, "npm test"),
        (
            UV,
            {"pyproject.toml": PYPROJECT.replace("'1'", "'2'") + "[tool.ruff]\n", "uv.lock": uv_lock(2)},
            VENV,
            "uv run a",
        ),
        ({"requirements.txt": "pad==1\n"}, {"requirements.txt": "# Why\r\npad==1  # pinned\r\n"}, VENV, "pytest"),
        ({"requirements.txt": "pad\nwin; os_name == 'nt'", "docs/requirements.txt": "sphinx"}, {}, VENV, "pytest"),
        ({"requirements.txt": "pad==1", "requirements-oldest.txt": "pad==0.1"}, {}, VENV, "pytest"),
        ({"setup.py": SETUP}, {"setup.py": SETUP.replace("'1'", "'2'")}, VENV, "pytest"),
    ],
)
def test_nothing_is_installed(plan, base, change, on_disk, command):
    assert plan(base, change, on_disk, command).installs() == []


@pytest.mark.parametrize(
    ("base", "change", "on_disk", "command", "expected"),
    [
        (LOCKED, {}, {}, "npm test", "npm ci"),
        (NODE, {}, {}, "node --test", "npm install --no-package-lock"),
        (LOCKED, {"package-lock.json": npm_lock(pad="2.0.0")}, HAS_PAD, "sh tests/run.sh", "npm ci"),
        (LOCKED, {}, HAS_PAD | {"node_modules/.package-lock.json": npm_lock(pad="0.9.0")}, "npm test", "npm ci"),
        (LOCKED, {}, HAS_PAD | {"package.json": package(dependencies={"pad": "2"})}, "npm test", "npm ci"),
        (LOCKED, {"package.json": "{"}, HAS_PAD, "npm test", "npm ci"),
        (LOCKED, {"package.json": package(dependencies=5, workspaces=[3])}, HAS_PAD, "npm test", "npm ci"),
        (LOCKED, {"patches/pad+1.patch": "a"}, HAS_PAD, "npm test", "npm ci"),
        (DOCS, {}, {}, "cd docs && npm test", "cd ./docs || exit; npm ci"),
        (DOCS | {"t.sh": "npm --prefix docs test"}, {}, {}, "sh t.sh", "cd ./docs || exit; npm ci"),
        (NODE | {"pnpm-lock.yaml": ""}, {"pnpm-lock.yaml": "a: 1"}, HAS_PAD, "npx jest", "pnpm install --frozen"),
        (UV, {"uv.lock": uv_lock(pad=2)}, VENV, "uv run pytest", "uv sync --inexact --locked"),
        (UV | {"uv.lock": uv_lock(pad=2)}, {}, VENV, "pytest", "uv sync"),
        (UV | {"pyproject.toml": PYPROJECT + "optional-dependencies.a = ['b']"}, {}, VENV, "uv run --extra a t", "=a"),
        ({"requirements.txt": "pad==2"}, {}, VENV, "pytest", "--requirement=requirements.txt"),
        ({"requirements.txt": "-r a.txt", "a.txt": "pad"}, {"a.txt": "pad>0"}, VENV, "pytest", "pip install"),
        ({"docs/requirements.txt": "sphinx"}, {"docs/requirements.txt": "sphinx>9"}, VENV, "pytest", "--dry-run"),
        ({"pyproject.toml": PYPROJECT}, {"pyproject.toml": PYPROJECT.replace("pad", "a; b")}, VENV, "pytest", "'a; b'"),
        ({"pyproject.toml": PYPROJECT}, {"pyproject.toml": "[project"}, VENV, "pytest", "--editable"),
        ({"setup.py": SETUP}, {"setup.py": SETUP.replace("['pad']", "read()")}, VENV, "pytest", "--editable"),
        ({"dev-requirements.txt": "pad\na"}, {"dev-requirements.txt": "pad>1\na"}, VENV, "pytest", "check --requ"),
        ({"requirements.txt": "./a.whl", "a.whl": "1"}, {"a.whl": "2"}, VENV, "pytest", "--force-reinstall"),
        (UV, {"uv.lock": uv_lock(pad=2)}, VENV, "pytest", "--no-deps pad==2"),
        ({"setup.cfg": ""}, {"setup.cfg": "[options]\ninstall_requires =\n  trim\n"}, VENV, "pytest", " trim"),
    ],
)
def test_an_install_comes_first(plan, base, change, on_disk, command, expected):
    assert expected in "\n".join(plan(base, change, on_disk, command).installs())


def test_each_workspaces_folder_is_found(plan):
    base = {"package.json": package(workspaces=["packages/*"]), "packages/a/package.json": package("a")} | DOCS
    on_disk = {f"{folder}node_modules/pad/index.js": "" for folder in ("", "packages/a/", "docs/")}
    found = plan(base, {}, on_disk | VENV, "sh tests/run.sh")
    assert set(found.workplace.links) == {".venv", "node_modules", "packages/a/node_modules"}
    assert set(found.folders) == {*found.workplace.links, "docs/node_modules"}


def test_a_set_up_that_installs_gets_a_bare_checkout(plan):
    found = plan(LOCKED, {}, HAS_PAD, "npm test", setup="rm -rf node_modules && npm ci")
    assert (found.workplace.links, found.installs()) == ((), [])


@pytest.mark.parametrize(
    ("setup", "scripts", "expected"),
    [
        ("npm ci", {"prepare": "husky"}, True),
        ("npm ci", {"prepare": "tsc"}, False),
        ("yarn --frozen-lockfile; cd docs && pnpm i", {}, True),
        ("python -m venv .venv && .venv/bin/pip install -e '.[test]'", {}, True),
        ("pip install .", {}, False),
        ("npm ci && npm run build", {}, False),
        ("yarn build", {}, False),
        ("", {}, False),
    ],
)
def test_a_set_up_that_only_installs(plan, setup, scripts, expected):
    found = plan({"package.json": package(scripts=scripts), "pyproject.toml": PYPROJECT}, {}, VENV, "true", setup)
    assert found.setup_only_installs(setup) == expected


@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [
        (dependencies.is_lock_file, "uv.lock web/yarn.lock go.sum", "package.json locks.py"),
        (dependencies.is_dependency_file, "a/pom.xml requirements/dev.txt dev-requirements.txt go.sum", "notes.txt"),
        (dependencies.is_build_output, "dist/ web/build/a.js target a.egg-info/", ".env data/ builder.py"),
        (dependencies.is_cache, "a/__pycache__/ .mypy_cache/ .coverage", ".env cache.json"),
    ],
)
def test_kinds_of_paths(question, yes, no):
    assert [path for path in f"{yes} {no}".split() if question(path)] == yes.split()


def test_an_old_escape_in_setup_py_gives_no_warning(plan, recwarn):
    plan({"setup.py": SETUP + "DIGIT = '\\d'\n"}, {}, VENV, "pytest").installs()
    assert not [each for each in recwarn if each.category is SyntaxWarning]
