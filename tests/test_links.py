"""Private views of the user's folders."""

import sys
from pathlib import Path

import pytest
from installing import sandboxes, user  # noqa: F401
from support import write

from vibegit.jobs import links
from vibegit.jobs.relocation import Relocation
from vibegit.model.errors import Refusal

# ruff: noqa: F811


@sandboxes("auto", "off")
def test_what_a_job_writes_stays_with_its_checkout(user):
    user.commit({".gitignore": "data\n.env\n", "data/a": "one", "data/b": "two", ".env": "A=1", "v.txt": "tracked"})
    write(user.path, {"v.txt": "the user's"})
    before = user.installed()
    checkout = user.checkout("true", links=("data", "data/a", ".env", "v.txt"))

    checkout.run("printf 1 >> data/a; rm data/b; printf 2 >> .env")

    assert checkout.run("cat data/* .env v.txt") == "one1A=12tracked"
    assert user.installed() == before
    assert user.checkout("true", links=("data",)).run("cat data/*") == "onetwo"


@sandboxes("auto", "off")
def test_symbolic_links_reach_the_jobs_checkout(user):
    user.commit({".gitignore": "tools\n", "v.txt": "job "})
    write(user.folder, {"shop/v.txt": "user ", "sibling": "sibling ", "store/tools/own": "own "})
    user.sh(f"ln -s ../store/tools; ln -s shop ../alias; cd tools/; ln -s {user.path}/v.txt a")
    user.sh(f"ln -s ../../shop/v.txt b; ln -s {user.folder}/alias/v.txt c; ln -s ../../sibling d; ln -s $PWD/own e",
            cwd=user.folder / "store/tools")  # fmt: skip

    checkout = user.checkout("true", links=("tools",))

    assert checkout.run("printf mine > tools/own; cd tools; cat a b c d e") == "job job job sibling mine"


def test_a_small_folder_can_be_removed(user, monkeypatch):
    monkeypatch.setattr(links, "_FEW_FILES", 5)
    user.commit({".gitignore": "data\n", "data/a": ""})
    assert user.checkout("rm -r data && echo gone", links=("data",)).run() == "gone"


def test_a_missing_link_is_refused(user):
    user.commit()
    with pytest.raises(Refusal) as refusal:
        user.checkout("true", links=(".env",))
    assert refusal.value.code == "link_missing"


def test_no_view_is_made_behind_a_link_that_leaves_the_checkout(user):
    user.commit(then="mkdir ../outside; ln -s $PWD/../outside conf")
    user.sh("rm conf; mkdir conf; touch conf/local")
    user.checkout("true", links=("conf/local",))
    assert not any((user.folder / "outside").iterdir())


def test_an_overlay_is_not_mounted_through_a_link(user):
    user.commit({".gitignore": "data\n", "data/a": ""})
    workplace = user.checkout("true").dependencies.workplace
    workplace = type(workplace)(repository=workplace.repository, checkout=workplace.checkout, links=("data",))
    links.supply(workplace, mount=True)
    [overlay] = links.overlays(workplace)
    overlay.upper.rmdir()
    overlay.upper.symlink_to(user.folder / "home")
    with pytest.raises(Refusal):
        links.overlays(workplace)


@sandboxes("auto", "off")
def test_a_virtual_environment_serves_the_checkout_that_it_is_in(user):
    user.commit({"src/calc.py": "V = 'job'"}, then="python -m venv --without-pip .venv")
    site = next(user.path.glob(".venv/lib/*/site-packages"))
    write(site, {"calc.pth": f"{user.path}/src\n"})
    write(user.path, {"src/calc.py": "V = 'user'"})
    write(user.path, {".venv/bin/tool": f"#!{user.path}/.venv/bin/python\nimport calc, sys\nprint(calc.V, sys.prefix)"})
    user.sh("chmod +x .venv/bin/tool")

    checkout = user.checkout("true")

    assert checkout.run("PYTHONPATH= tool") == f"job {checkout.path}/.venv"
    assert checkout.run("echo $VIRTUAL_ENV") == checkout.run(". .venv/bin/activate; echo $VIRTUAL_ENV")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/old/my shop/src\n", "/new/job/src\n"),
        ("MAPPING = {'a': '/old/my shop'}", "MAPPING = {'a': '/new/job'}"),
        ('{"url": "file:///old/my%20shop"}', '{"url": "file:///new/job"}'),
        ("A=/old/my shop/a:/old/my shop/b\r\n", "A=/new/job/a:/new/job/b\r\n"),
        ("/old/my shop/inner/a", "/elsewhere/a"),
        ("/old/my shop-2/src /other/old/my shop", None),
        ("\0/old/my shop", None),
    ],
)
def test_paths_in_text(tmp_path, text, expected):
    write(tmp_path, {"source/a.pth": text, "source/a.txt": text})
    moves = {Path("/old/my shop"): Path("/new/job"), Path("/old/my shop/inner"): Path("/elsewhere")}
    Relocation(moves).rewrite_folder(tmp_path / "source", Path("/new/job/x"), tmp_path / "out", ["*.pth"])
    written = {path.name: path.read_bytes().decode() for path in tmp_path.glob("out/*")}
    assert written == ({"a.pth": expected} if expected else {})


@pytest.mark.parametrize("name", ["with space", "long" * 40])
def test_a_script_starts_whatever_the_new_path(user, name):
    new = user.folder / name
    write(user.folder, {"old/bin/tool": f"#!{user.folder}/old/bin/python\nprint('started')\n"})
    user.sh("chmod +x ../old/bin/tool")
    Relocation({user.folder / "old": new}).rewrite_folder(user.folder / "old", new, new, ["bin/*"])
    (new / "bin/python").symlink_to(sys.executable)
    assert user.sh(f"'{new}/bin/tool'") == "started"


FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == "calc" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("how", ["path", "finder"])
def test_an_editable_install_elsewhere_imports_the_jobs_code(user, how):
    user.commit({"src/calc.py": "V = 'job'"}, then="python -m venv --without-pip ../shared")
    write(user.path, {"src/calc.py": "V = 'user'"})
    site = next(user.folder.glob("shared/lib/*/site-packages"))
    write(site, {"__editable___calc.py": FINDER.format(file=f"{user.path}/src/calc.py")})
    write(site, {"calc.pth": f"{user.path}/src\n" if how == "path" else "import __editable___calc\n"})
    checkout = user.checkout(f"{user.folder}/shared/bin/python -c 'import calc; print(calc.V)'")

    assert checkout.run() == "job"
    assert not checkout.attempt(f"rm -r src; {checkout.command}", "verifier")
