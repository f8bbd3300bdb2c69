"""Real package managers, offline, on local packages."""

import shutil
import sys
import zipfile

import pytest
from installing import BACKEND, BUILD_SYSTEM, package, sandboxes, tarball, user, wheel  # noqa: F401
from real_runners import TOOLS
from support import rows, write

pytestmark = pytest.mark.slow
# ruff: noqa: F811

CONFINED = ("auto", "landlock") if sys.platform == "linux" else ("auto",)
PAD = """node -p 'require("pad")'"""
NODE = {
    "npm": ("npm install", "npm ci"),
    "pnpm": ("pnpm install --no-frozen-lockfile", "pnpm install --frozen-lockfile --force"),
    "yarn": ("yarn install", "yarn install --force"),
    "berry": ("yarn install --no-immutable", "yarn install"),
}


def node_project(user, manager, files):
    if manager == "berry":
        user.setenv("PATH", f"{TOOLS / 'berry/node_modules/.bin'}:{user.sh('echo $PATH')}")
        files = {".yarnrc.yml": "nodeLinker: node-modules\nenableTelemetry: false\n"} | files
    for name, version in (("pad", 1), ("pad", 2), ("trim", 1)):
        tarball(user.path / "vendor", name, version)
    user.commit(files, then=NODE[manager][0])


def needing(**versions):
    return {"package.json": package(dependencies={name: f"file:vendor/{name}-{n}.tgz" for name, n in versions.items()})}


@pytest.mark.parametrize("manager", rows(NODE, optional=["yarn", "berry"]))
def test_node_dependencies_are_the_results_own(user, manager):
    node_project(user, manager, needing(pad=1))
    before = user.installed()
    install, reinstall = NODE[manager]

    patched = user.work(PAD, {"a.txt": ""}, f"{reinstall} && echo 'module.exports = 7' > node_modules/pad/index.js")
    assert (patched.installs, patched.run()) == ([], "1")
    assert user.work(PAD, needing(pad=2), install).verify() == "2"
    assert not user.work(PAD, needing(pad=1, trim=1)).install(), "the lock file is stale"
    assert user.installed() == before

    shutil.rmtree(user.path / "node_modules")
    assert user.checkout(PAD).verify() == "1"


@pytest.mark.parametrize(
    ("manager", "settings"),
    [*((name, "") for name in NODE), ("pnpm", "inject-workspace-packages=true\ndedupe-injected-deps=false")],
)
def test_local_node_packages_follow_the_checkout(user, manager, settings):
    version = "workspace:*" if manager in ("pnpm", "berry") else "1.0.0"
    needs = {"rates": "file:local/rates", "tax": version}
    files = {
        "package.json": package(private=True, workspaces=["packages/*"], dependencies=needs),
        "packages/tax/package.json": package("tax", bin="cli.js"),
        "packages/tax/cli.js": "#!/usr/bin/env node\nconsole.log(`${require('rates')} ${require('./index')}`)",
        "packages/tax/index.js": "module.exports = 'old'",
        "local/rates/package.json": package("rates", dependencies={"vat": "file:../vat"}),
        "local/rates/index.js": "module.exports = require('vat')",
        "local/vat/package.json": package("vat"),
        "local/vat/index.js": "module.exports = 'old'",
        ".npmrc": settings,
    }
    if manager == "pnpm":
        files["pnpm-workspace.yaml"] = "packages:\n  - packages/*\n"
    node_project(user, manager, files)
    checkout = user.checkout("tax")
    assert checkout.verify() == "old old"
    write(checkout.path, dict.fromkeys(("packages/tax/index.js", "local/vat/index.js"), "module.exports = 'new'"))
    assert checkout.run() == "new new"


@sandboxes("off", CONFINED[-1])
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_worker_adds_a_package_to_its_copy(user, manager):
    node_project(user, manager, needing(pad=1))
    before = user.installed()
    user.checkout(PAD).run(f"{manager} add ./vendor/trim-1.tgz && {NODE[manager][1]}", role="worker")
    assert user.installed() == before


def test_plug_and_play_is_installed_for_each_proof(user):
    node_project(user, "berry", needing(pad=1) | {".yarnrc.yml": "enableTelemetry: false\n"})
    assert user.checkout(f"yarn {PAD}").verify() == "1"


def python_files(user, tool, **versions):
    """The project, with `probe` as the tool of its tests."""
    pins = [f"{name}=={version}" for name, version in versions.items()]
    if tool == "pip":
        return {"requirements.txt": "\n".join(pins)}
    if tool == "uv":
        rest = f"dependencies = {pins}\n[project.optional-dependencies]\ntest = ['probe']\n{BUILD_SYSTEM}"
    else:
        wheels = (f"{name} = {{path = '../wheels/{name}-{n}-py3-none-any.whl'}}\n" for name, n in versions.items())
        rest = f"dynamic = ['dependencies']\n[tool.poetry.dependencies]\n{''.join(wheels)}"
        rest += "[tool.poetry.group.test]\noptional = true\n[tool.poetry.group.test.dependencies]\n"
        rest += "probe = {path = '../wheels/probe-1-py3-none-any.whl'}\n"
        rest = rest.replace("../wheels", "wheels")
    return {"pyproject.toml": f"[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.11'\n{rest}"}


PYTHON = {
    "pip": ("python", "python -m venv .venv; .venv/bin/pip install -r requirements.txt probe", "true"),
    "uv": ("uv run python", "uv sync --extra test", "uv sync --extra test"),
    "poetry": ("poetry run python", "poetry install --with test", "poetry lock && poetry install"),
}


def python_project(user, tool):
    for name, version in (("pad", 1), ("pad", 2), ("trim", 1), ("probe", 1)):
        wheel(user.path / "wheels", name, version)
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        user.setenv(name, "wheels")
    user.setenv("UV_NO_INDEX", "1")
    files = {"backend.py": BACKEND, "src/calc.py": "V = 'old'\n", "uv.toml": "no-index = true\n"}
    user.commit(files | python_files(user, tool, pad=1), then=PYTHON[tool][1])


@pytest.mark.parametrize("tool", rows(PYTHON, optional=["poetry"]))
def test_python_dependencies_are_the_results_own(user, tool):
    python_project(user, tool)
    python, _, update = PYTHON[tool]
    verify = f"{python} -c 'import pad, probe; print(pad.V)'"
    before = user.installed()

    assert user.checkout(verify).installs == []
    assert user.work(verify, python_files(user, tool, pad=2), update).verify() == "2"
    assert not user.work(verify, python_files(user, tool, pad=1, absent=1)).install()

    swapped = user.work(verify, python_files(user, tool, trim=1), update)
    assert swapped.install(), swapped.output
    swapped.run(f"{python} -c 'import trim, probe'")
    assert not swapped.attempt(verify, "verifier"), "what the work has dropped is gone"
    assert user.installed() == before
    assert user.sh(verify.replace("python", ".venv/bin/python") if tool == "pip" else verify) == "1"


@pytest.mark.optional
@sandboxes("off")
@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_an_environment_elsewhere_serves_the_job_and_stays_whole(user, tool):
    user.setenv("UV_PROJECT_ENVIRONMENT", str(user.folder / "elsewhere"))
    python_project(user, tool)
    python, _, update = PYTHON[tool]
    verify = f"{python} -c 'import calc, probe; print(calc.V)'"

    checkout = user.work(verify, {"src/calc.py": "V = 'new'\n"}, update)

    assert (checkout.installs, checkout.run()) == ([], "new")
    assert user.work(verify, python_files(user, tool, pad=2), update).verify() == "old"
    assert not (user.path / ".venv").exists() and user.sh(verify) == "old"


@pytest.mark.optional
@pytest.mark.parametrize("tool", PYTHON)
def test_a_fresh_clone_is_installed(user, tool):
    python_project(user, tool)
    user.sh("rm -rf .venv ~/.cache/pypoetry/virtualenvs")
    python = ".venv/bin/python" if tool == "pip" else PYTHON[tool][0]
    assert user.checkout(f"{python} -c 'import pad; print(pad.V)'", links=(".venv",)).verify() == "1"


@pytest.mark.optional
@sandboxes("off")
def test_the_python_on_path_gets_a_layer(user):
    python_project(user, "pip")
    user.sh("rm -r .venv; python -m venv --system-site-packages ../shared; ../shared/bin/pip install pad==1 probe")
    user.setenv("PATH", f"{user.folder}/shared/bin:{user.sh('echo $PATH')}")
    verify = "python -c 'import pad, probe; print(pad.V)'"
    assert user.checkout(verify).installs == []

    checkout = user.work(verify, {"requirements.txt": "pad==2"}, "pip install pad==2")

    assert checkout.verify() == "2"
    assert checkout.run("python -c 'print(1)' 2>&1") == "1"
    assert checkout.run("probe-prefix").startswith(str(checkout.path.parent))
    assert user.sh(verify) == "1"


def test_an_installed_copy_does_not_answer_for_the_source(user):
    python_project(user, "uv")
    user.sh("uv sync --no-editable")
    checkout = user.work("python -c 'import calc; print(calc.V)'", {"src/calc.py": "V = 'new'\n"})
    assert checkout.verify() == "new"


@sandboxes(*CONFINED)
def test_cargo_fetches_for_a_verifier_without_network(user):
    def crate(name, needs=""):
        return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{needs}'

    user.setenv("CARGO_NET_OFFLINE", "false")  # which forbids even a git repository on this disk
    write(user.folder, {"pad/Cargo.toml": crate("pad"), "pad/src/lib.rs": ""})
    user.sh("git init -q; git add -A; git commit -qm Start", cwd=user.folder / "pad")
    user.commit({"Cargo.toml": crate("shop"), "src/lib.rs": ""}, then="cargo generate-lockfile")
    added = {"Cargo.toml": crate("shop", f'pad = {{ git = "file://{user.folder}/pad" }}\n')}

    assert user.checkout("cargo check").installs == []
    assert user.work("cargo check && echo built", added, "cargo generate-lockfile").verify() == "built"
    assert not user.work("cargo check", added).install(), "the lock file is stale"

    apart = {"cli/Cargo.toml": added["Cargo.toml"], "cli/src/lib.rs": ""}
    assert user.work("cd cli && cargo check && echo built", apart).verify() == "built", "it is in no workspace"


@sandboxes(*CONFINED)
def test_go_fetches_for_a_verifier_without_network(user):
    versions = user.folder / "proxy/example.test/pad/@v"
    write(
        versions, {"list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": "module example.test/pad"}
    )
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/pad@v1.0.0/pad.go", "package pad\n")
    for name, value in {"GOPROXY": f"file://{user.folder}/proxy", "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}.items():
        user.setenv(name, value)
    user.commit({"go.mod": "module example.test/shop\n\ngo 1.21\n", "shop.go": "package shop\n"})
    added = {"use.go": 'package shop\nimport _ "example.test/pad"\n'}
    verify = "GOPROXY=off go list -deps ./..."

    assert user.checkout(verify).installs == []
    assert user.work(verify, added, "go mod tidy").verify() == "example.test/shop"
    assert not user.work(verify, added, "go mod tidy && rm go.sum").install(), "go.sum is stale"
