"""Which files are the verifier's, and how mixed files come apart."""

import json
import subprocess
import tomllib

import pytest

from vibegit.git.objects import EMPTY_TREE, Item, Objects
from vibegit.model.proof import Terms
from vibegit.operations.proof import falsehoods
from vibegit.operations.proof.commands import paths_run
from vibegit.operations.proof.split import Split
from vibegit.toolchains import mixed


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
    objects = Objects(folder)

    def tree(files):
        return objects.edit(
            EMPTY_TREE, {path: Item(objects.write("blob", text.encode())) for path, text in files.items()}
        )

    return lambda before, after, **terms: Split(objects, tree(before), tree(before | after), Terms(**terms))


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


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("./run.sh data.csv", {"run.sh"}),
        ("A=1 timeout 5 bash -e ci/all.sh | tee log", {"ci/all.sh"}),
        ("cd sub && python3 -W error check.py in.py", {"sub/check.py"}),
        ("uv run python -u check.py", {"check.py"}),
        ("sh -c 'node a.js; ruby b.rb'", {"a.js", "b.rb"}),
        ("pytest -c other.ini checks.py::test_a", {"other.ini", "checks.py"}),
        ("python -m checks", {"checks.py", "checks/__main__.py"}),
        ("python -m app | grep -q yes; sh -n a.sh", {"app.py"}),
        ('for f in a/*.sh; do sh "$f"; done', {"a/*.sh"}),
        ("grep -q x a.sh && diff a.py b.py", set()),
        ("python -c 'import a' b.py", set()),
        ("echo 'unclosed", set()),
    ],
)
def test_what_a_command_runs(command, paths):
    assert paths_run(command) == paths


MIXED = {
    "pyproject.toml": '[project]\nversion = "{product}"\n\n[tool.pytest.ini_options]\naddopts = "{tests}"\n',
    "setup.cfg": "[metadata]\nversion = {product}\n\n[tool:pytest]\naddopts = {tests}\n",
    "web/package.json": '{{\n"version": "{product}",\n"scripts": {{"test": "{tests}"}}\n}}\n',
    "src/lib.rs": 'fn a() {{ "}}{product}"; }}\n#[cfg(test)]\nmod tests {{ fn t() {{ "{{{tests}"; }} }}\nfn z() {{}}\n',
    "src/doc.rs": 'impl A {{\n    /// ```\n    /// {tests}\n    /// ```\n#[inline] fn a() {{ "{product}"; }}\n}}\n',
    "a.py": 'def a():\n    """\n    >>> {tests}\n    """\n    return "{product}"\n',
}
SAVED = {"plain": str, "CRLF": lambda text: text.replace("\n", "\r\n"), "BOM": lambda text: "\ufeff" + text}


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


def test_a_test_section_at_the_top_of_setup_cfg_is_found_behind_a_bom():
    assert mixed.kind_of("setup.cfg", doctests=False).parts("\ufeff[tool:pytest]\naddopts = -x\n".encode())[0] == []


@pytest.mark.parametrize("broken", ["{", "[]", "[" * 100_000])
def test_a_manifest_that_cannot_be_read_is_the_verifiers(split, broken):
    assert not split({"package.json": "{}"}, {"package.json": broken}).product


SOURCE = '''from __future__ import annotations
def same(): return 1
def short(): return {n}
class A:
    @property
    def value(self):
        """Kept."""
        return {n}
    @value.setter
    def value(self, new): pass
def outer():
    @staticmethod
    async def inner():
        return "é", {n}
    return inner
'''


@pytest.mark.parametrize("saved", SAVED)
def test_only_the_changed_functions_raise(split, saved):
    parts = split({"a.py": SOURCE.format(n=1)}, {"a.py": SAVED[saved](SOURCE.format(n=2) + "# a comment\n")})
    falsehood, module = falsehoods.raising(parts), {}
    assert falsehood.subjects == ["a.py::short", "a.py::A.value", "a.py::outer.inner"]
    exec(text(parts, falsehood.tree, "a.py"), module)
    assert (module["same"](), module["A"].value.__doc__) == (1, "Kept.")
    for call in (module["short"], lambda: module["A"]().value, lambda: module["outer"]()().send(None)):
        with pytest.raises(Exception, match=falsehoods.MARK):
            call()
