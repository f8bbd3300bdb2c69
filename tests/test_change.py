"""Which files are the verifier's, and how mixed files come apart."""

import json
import subprocess
import tomllib

import pytest
from support import SAVED

from vibegit.git.checkout import CheckoutFactory
from vibegit.git.repository import Repository
from vibegit.model.proof import Terms
from vibegit.proof.change import Change
from vibegit.proof.logic import Logic
from vibegit.proof.scratch import ScratchRepository


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    subprocess.run(["git", "init", "-q", folder / "user"], check=True)
    scratch = ScratchRepository(CheckoutFactory(Repository(folder / "user", from_environment=False)), folder)

    def tree(files):
        items = {path: scratch.objects.write_file(text.encode()) for path, text in files.items()}
        return scratch.objects.edit(scratch.objects.empty_tree, items)

    return lambda before, after, **terms: Change(scratch, tree(before), tree(before | after), Terms(**terms))


def text(split, tree, path):
    return split.objects.file(tree, path).decode()


VERIFIER = """tests/a.py a/test/b.js spec/a.rb a/__tests__/b.ts __snapshots__/a a/testdata/b.json test_a.py a/b_test.go
a.test.tsx a.spec.js a/conftest.py pytest.ini tox.ini noxfile.py Makefile justfile jest.config.ts vitest.config.mjs
.vibe/config.yaml a.snap"""
PRODUCT = (
    "ab_tests/a.py contest.py latest/a.py testing.py attest_a.py README.md special/a.py .vibe/notes.txt src/lib.rs"
)


@pytest.mark.parametrize("path", [*VERIFIER.split(), *PRODUCT.split()])
def test_the_default_sides(split, path):
    assert bool(split({}, {path: "x"}).verifier) == (path in VERIFIER.split())


def test_the_users_patterns_have_the_last_word_except_over_the_contract(split):
    paths = dict.fromkeys(["e2e/a.js", "spec/api.yaml", ".vibe/config.yaml"], "x")
    parts = split({}, paths, verifier_files=("e2e/**", "!spec/api.yaml", "!.vibe/**"))
    assert [change.path for change in parts.product] == ["spec/api.yaml"]


def test_reports_are_in_no_cell_and_only_markdown_is_a_report(split):
    parts = split({}, {".vibe/reports/a.md": "x", ".vibe/reports/a.py": "x"}, reports=(".vibe/reports/**",))
    assert set(parts.objects.files(parts.result)) == {".vibe/reports/a.py"}


def test_only_the_base_can_make_documents_into_tests(split):
    setting = {"pytest.ini": "[pytest]\naddopts = --doctest-glob='*.md'\n"}
    assert not split(setting, {"README.md": "x"}).product
    assert split({}, setting | {"README.md": "x"}).product


MIXED = {
    "pyproject.toml": '[project]\nversion = "{product}"\n\n[tool.pytest.ini_options]\naddopts = "{tests}"\n',
    "setup.cfg": "[metadata]\nversion = {product}\n\n[tool:pytest]\naddopts = {tests}\n",
    "web/package.json": '{{\n"version": "{product}",\n"scripts": {{"test": "{tests}"}}\n}}\n',
    "src/lib.rs": 'fn a() {{ "}}{product}"; }}\n#[cfg(test)]\nmod tests {{ fn t() {{ "{{{tests}"; }} }}\nfn z() {{}}\n',
    "src/doc.rs": 'impl A {{\n    /// ```\n    /// {tests}\n    /// ```\n#[inline] fn a() {{ "{product}"; }}\n}}\n',
    "a.py": 'def a():\n    """\n    >>> {tests}\n    """\n    return "{product}"\n',
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("path", MIXED)
def test_a_mixed_file_comes_apart(split, path, saved):
    def change(product, tests):
        old, new = MIXED[path].format(product="p_old", tests="t_old"), MIXED[path].format(product=product, tests=tests)
        return split({path: SAVED[saved](old)}, {path: SAVED[saved](new)}, verify="pytest --doctest-modules")

    assert not change("p_new", "t_old").verifier
    assert not change("p_old", "t_new").product
    both = change("p_new", "t_new")
    for tree, held in ((both.control, {"p_old", "t_new"}), (both.original, {"p_new", "t_old"})):
        assert {word for word in ("p_old", "p_new", "t_old", "t_new") if word in text(both, tree, path)} == held


def test_a_test_section_that_the_work_added_is_gone_from_the_original(split):
    parts = split(
        {"pyproject.toml": "[tool.ruff]\nfix = true\n", "package.json": '{"name": "a"}'},
        {"pyproject.toml": "tool.pytest.addopts = ['-k', 'x']\n", "package.json": '{"name": "b", "jest": {}}'},
    )
    assert tomllib.loads(text(parts, parts.original, "pyproject.toml")) == {}
    assert json.loads(text(parts, parts.original, "package.json")) == {"name": "b"}


@pytest.mark.parametrize("broken", ["{", "[]", "[" * 100_000])
def test_a_manifest_that_cannot_be_read_is_the_verifiers(split, broken):
    assert not split({"package.json": "{}"}, {"package.json": broken}).product


CHORES = """README.md docs/guide.rst docs/img/a.png docs/conf.py CHANGES.txt LICENSE .github/workflows/ci.yml .gitignore
.pre-commit-config.yaml uv.lock requirements-dev.txt go.mod web/package-lock.json Makefile tox.ini a.pyi"""
LOGIC = "rates.csv a.txt app/templates/mail.md app/page.html src/logo.png a.rb deploy.sh src/history.py Dockerfile"


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        *((path, "chore") for path in CHORES.split()),
        *((path, "change") for path in LOGIC.split()),
        ("tests/test_a.py", "preserve"),
        ("tests/data.json", "preserve"),
    ],
)
def test_the_kind_of_a_diff(split, path, kind):
    assert Logic(split({}, {path: "x = f()"})).kind == kind


def test_inert_syntax_and_paths_that_need_no_test_are_chores(split):
    before = {"a.py": "def f(n): return n+1\n", "tests/test_a.py": "def test_f(): pass\n"}
    after = {
        "a.py": 'def f(n: int):\n    """One more."""\n    return n + 1\n',
        "tests/test_a.py": "def test_f():\n  pass\n",
    }
    assert Logic(split(before, after)).kind == "chore"
    assert Logic(split({}, {"scripts/a.py": "f()"}, untested=("scripts/**",))).kind == "chore"
