"""Packages that each have a verifier, and commands that are started in a package's folder."""

import pytest
import yaml
from proving import found, proved, put, said
from support import Clone, codes

from vibegit.config import config_file
from vibegit.model.errors import Refusal
from vibegit.model.proof import Terms
from vibegit.toolchains import monorepo
from vibegit.toolchains.detection import detect
from vibegit.toolchains.project import Project

UNITTEST = "python -m unittest"
SH = "sh test.sh"
CASE = "import unittest\nfrom prices import *\nclass Test(unittest.TestCase):\n    def test(self): assert {}\n"
FILES = {
    "services/api/pyproject.toml": "[project]\nname = 'shop-api'\n",
    "services/api/prices.py": "def price(net):\n    return net\n",
    "services/api/test_zero.py": CASE.format("price(0) == 0"),
    "services/api/docs/use.md": "# api\n",
    "web/title.txt": "shop\n",
    "web/test.sh": "grep -q shop title.txt\n",
    "shared/rates.txt": "20\n",
}
TAX = "swap services/api/prices.py 'net$' 'net * 12 // 10'\n" + put(
    "services/api/test_tax.py", CASE.format("price(100) == 120")
)
TITLE = "echo 'shop, with tax' >web/title.txt; echo 'grep -q tax title.txt' >>web/test.sh\n"
BOTH = {"services/api": UNITTEST, "web": SH}


def repository(folder, packages=None, files=None, **proof):
    contract = {".vibe/config.yaml": yaml.safe_dump({"proof": {"packages": packages} | proof})} if packages else {}
    clone = Clone(folder)
    clone.sh("git init -q")
    clone.commit(FILES | {".gitignore": "__pycache__/\n*.made\n"} | contract | (files or {}))
    return clone


def test_only_the_package_that_changed_is_set_up_and_run(tmp_path):
    packages = {"services/api": "test -f ../../top.made && " + UNITTEST, "web": {"verify": "false", "setup": "false"}}
    checked = proved(repository(tmp_path, packages, setup="touch top.made"), TAX + "echo hello >README.md")
    assert (checked.status, checked.proof.packages) == ("passed", ("services/api",)), said(checked)


def test_a_package_with_only_an_exit_code_shows_its_change_beside_one_with_results(tmp_path):
    checked = proved(repository(tmp_path, BOTH), TITLE + "echo '# prices' >>services/api/prices.py")
    assert (checked.status, checked.proof.packages) == ("passed", ("services/api", "web")), said(checked)


def test_one_package_that_fails_fails_the_proof(tmp_path):
    assert found(proved(repository(tmp_path, BOTH), TAX + "echo none >web/title.txt")) == {"verifier_failed"}


@pytest.mark.parametrize(
    ("web", "files"),
    [
        ({"uses": "services/api/prices.py"}, {}),
        ({"setup": "ls ../services/api"}, {}),
        ({}, {"web/requirements.txt": "Shop_API\n"}),
        ({}, {"web/deep/build.cfg": "path = ../../services/api\n"}),
    ],
)
def test_a_package_that_depends_on_the_changed_one_is_run(tmp_path, web, files):
    packages = {"services/api": "true", "web": {"verify": "false"} | web}
    checked = proved(repository(tmp_path, packages, files), TAX)
    assert (checked.status, checked.proof.packages) == ("failed", ("services/api", "web"))


def test_a_dependent_package_that_has_no_verifier_is_named(tmp_path):
    checked = proved(repository(tmp_path, {"services/api": UNITTEST}, {"web/requirements.txt": "shop-api\n"}), TAX)
    assert (checked.status, found(checked)) == ("passed", {"not_run"}) and said(checked).endswith(": web")


def test_dependents_are_followed_through_links_and_each_other(tmp_path):
    packages = {"services/api": "true", "shared": "false", "web": "true", "other": "true"}
    clone = repository(tmp_path, packages, {"shared/use.cfg": "../web\n", "other/README.md": "See shop-api.\n"})
    clone.sh("ln -s ../services/api/prices.py web/linked")
    clone.commit()
    assert proved(clone, TAX).proof.packages == ("services/api", "shared", "web")


@pytest.mark.parametrize("path", ["shared/rates.txt", "services/apiary/bees.py", "tests/test_all.py", "x/go.mod"])
def test_a_change_that_no_verifier_covers_is_never_proven(tmp_path, path):
    checked = proved(repository(tmp_path, BOTH), TAX + put(path, "rate = 21"))
    assert (checked.status, found(checked)) == ("invalid", {"uncovered_change"})
    assert path in said(checked)


def test_a_file_that_a_package_uses_is_covered(tmp_path):
    clone = repository(tmp_path, {"web": {"verify": SH, "uses": "shared/**"}})
    checked = proved(clone, "echo 21 >shared/rates.txt; echo 'grep -q 21 ../shared/rates.txt' >>web/test.sh")
    assert checked.status == "passed", said(checked)


@pytest.mark.parametrize(
    "verify", [pytest.param(None, marks=pytest.mark.slow), UNITTEST, f"cd services/api && {UNITTEST}"]
)
def test_check_in_a_package_uses_its_tests_there(tmp_path, monkeypatch, verify):
    clone = repository(tmp_path, files={"other/pyproject.toml": "", "other/test_broken.py": CASE.format("False")})
    monkeypatch.chdir(clone.path / "services/api/docs")
    checked = proved(clone, TAX, verify=verify)
    assert checked.status == "passed", said(checked)
    assert "services/api" in checked.terms.verify


@pytest.mark.slow
def test_check_in_a_package_also_runs_the_tests_of_another_that_changed(tmp_path, monkeypatch):
    other = {name.replace("services/api", "other"): text for name, text in FILES.items()}
    clone = repository(tmp_path, files=other)
    monkeypatch.chdir(clone.path / "services/api")
    checked = proved(clone, TAX + "swap other/prices.py 'net$' 1")
    assert (checked.status, checked.proof.packages) == ("failed", ("other", "services/api"))


@pytest.mark.optional
def test_init_adds_each_package_and_a_run_says_which_it_ran(tmp_path):
    clone = repository(tmp_path, files={"web/package.json": "{}"})
    assert clone.vibe("init", "--verify", UNITTEST, cwd="services/api")["trial"]["ok"]
    assert clone.vibe("init", "--verify", SH, cwd="web")["trial"]["ok"]
    written = yaml.safe_load((clone.path / ".vibe/config.yaml").read_text())
    assert written["proof"] == {"packages": {folder: {"verify": command} for folder, command in BOTH.items()}}
    clone.commit()
    run = clone.run(TITLE + "claim completed")
    assert (run["bucket"], run["packages"]) == ("f", ["web"])
    run = clone.run(TITLE + "echo 21 >shared/rates.txt; claim completed")
    assert (run["bucket"], codes(run)) == ("n", {"uncovered_change"})


@pytest.mark.parametrize(
    "text", ["proof:\n  packages:\n    ./Web/: old # why\n", "proof: {packages: {Web: {verify: a}}}"]
)
def test_a_package_that_is_there_gets_the_new_verifier(text):
    terms = config_file.read(config_file.with_proof(text, Terms(verify="new"), "Web").encode()).terms
    assert [(each.folder, each.verify) for each in terms.packages] == [("Web", "new")]


@pytest.mark.parametrize("packages", ["{../web: a}", "{web: a, ./web: b}", "{web: {setup: a}}", "{web: ''}", "{.: a}"])
def test_a_package_that_makes_no_sense_is_refused(packages):
    with pytest.raises(Refusal, match="packages"):
        config_file.read(f"proof: {{packages: {packages}}}".encode())


@pytest.mark.parametrize(
    ("manifest", "text", "name"),
    [
        ("package.json", '{"author": {"name": "Ann"}, "name": "@shop/money"}', "@shop/money"),
        ("go.mod", "module example.test/shop/money\n", "example.test/shop/money"),
        ("Cargo.toml", "[package]\nname = 'shop-money'\n", "shop_money"),
        ("package.json", "{broken", "core"),
    ],
)
def test_a_package_is_known_by_its_declared_name_or_else_its_folder(tmp_path, manifest, text, name):
    files = {f"libs/core/{manifest}": text.encode()}
    assert name in monorepo.references(Project(files, files.get, tmp_path), "libs/core")


def test_a_module_of_a_maven_build_is_left_to_that_build(tmp_path):
    files = {"pom.xml": b"<project><modules><module>core</module></modules></project>"}
    files |= dict.fromkeys(("core/pom.xml", "apart/pom.xml"), b"<project/>")
    assert detect(Project(files, files.get, tmp_path, package="core")) is None
    assert detect(Project(files, files.get, tmp_path, package="apart")) is not None
