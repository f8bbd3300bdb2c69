"""A user's project with its dependencies installed, and private checkouts of it in which jobs run."""

import json
import os
import subprocess
import tarfile
import zipfile
from functools import cache
from itertools import count

import pytest
from real_runners import ENV, TOOLS
from support import write

from vibegit.git.checkout import CheckoutFactory
from vibegit.git.repository import Repository
from vibegit.jobs.job import Job, Workplace
from vibegit.model.config import Permissions
from vibegit.toolchains.dependencies import Dependencies
from vibegit.toolchains.project import Project

IGNORED = "node_modules\n.venv\n__pycache__/\ntarget/\n.pnp.*\n.yarn/\n"
BACKEND = """import os, tomllib, zipfile
def build(folder, files):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    name, needs = project["name"], "".join(f"Requires-Dist: {each}\\n" for each in project.get("dependencies", []))
    files[f"{name}-1.dist-info/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n{needs}"
    files[f"{name}-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{name}-1.dist-info/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{name}-1.dist-info/RECORD"])
    with zipfile.ZipFile(f"{folder}/{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return f"{name}-1-py3-none-any.whl"
def build_editable(folder, config_settings=None, metadata_directory=None):
    return build(folder, {"own.pth": os.path.abspath("src")})
def build_wheel(folder, config_settings=None, metadata_directory=None):
    return build(folder, {name: open(f"src/{name}").read() for name in os.listdir("src") if name.endswith(".py")})
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def package(name="shop", **keys):
    return json.dumps({"name": name, "version": "1.0.0"} | keys, indent=2) + "\n"


def tarball(folder, name, version):
    """A package for Node that exports its version."""
    source = folder.parent / ".packing"
    write(source, {"package.json": package(name, version=f"{version}.0.0"), "index.js": f"module.exports = {version}"})
    folder.mkdir(exist_ok=True)
    with tarfile.open(folder / f"{name}-{version}.tgz", "w:gz") as archive:
        for file in source.iterdir():
            archive.add(file, f"package/{file.name}")
            file.unlink()
    source.rmdir()


def wheel(folder, name, version):
    """A package for Python that has its version as `V`, and a program that prints where it runs."""
    about = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"import sys\nV = {version}\ndef main():\n    print(sys.prefix)\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name}-prefix = {name}:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)


class User:
    """Sets the environment of this process, as that is what jobs inherit."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.path, self.setenv = folder, folder / "shop", monkeypatch.setenv
        self._numbers = count()
        for name in list(os.environ):
            if name.lower().startswith(("virtual_env", "uv_", "pip_", "poetry_", "npm_", "xdg_", "conda_", "cargo_")):
                monkeypatch.delenv(name)
        programs = (TOOLS / "managers/node_modules/.bin", ENV["PATH"], TOOLS / "poetry/bin")
        offline = {"UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
        for name, value in (ENV | offline | {"HOME": folder / "home", "PATH": ":".join(map(str, programs))}).items():
            self.setenv(name, str(value))
        self.setenv("YARN_CACHE_FOLDER", str(folder / "home/.cache/yarn"))
        write(folder, {"home/.gitconfig": "[user]\nname = Ann\nemail = ann@example.com\n", "shop/.gitignore": IGNORED})
        self.sh("git init -q")

    def sh(self, command, cwd=None):
        done = subprocess.run(["sh", "-ec", command], cwd=cwd or self.path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, files=None, then="true"):
        write(self.path, files or {})
        self.sh(f"{then}; git add -A; git commit -qm Start --allow-empty")

    def installed(self):
        """A digest of everything that the user has, with where each link leads."""
        listing = "find . -name .git -prune -o -name __pycache__ -prune -o"
        return self.sh(f"({listing} -type f -exec cksum {{}} + ; {listing} -type l -exec readlink {{}} +) | sort")

    def checkout(self, command, result="HEAD", links=(), setup=""):
        return Checkout(self, command, result, links, setup)

    def work(self, command, files=None, script="true"):
        """The checkout in which a worker's result is proven."""
        worker = self.checkout(command)
        write(worker.path, files or {})
        worker.run(f"{script} && git add -A && git commit -qm Work", role="worker")
        self.sh(f"git fetch -q '{worker.path}' HEAD")
        return self.checkout(command, "FETCH_HEAD")


class Checkout:
    def __init__(self, user, command, result, links, setup):
        repository = Repository(user.path, from_environment=False)
        self.command, self.path = command, user.folder / f"job-{next(user._numbers)}/shop"
        permissions = Permissions(pass_env=("PIP_CONFIG_FILE",))
        workplace = Workplace(repository=repository, checkout=self.path, links=links, permissions=permissions)
        self.dependencies = Dependencies(
            _tree(repository, result), _tree(repository, "HEAD"), workplace, command, setup
        )
        CheckoutFactory(repository).check_out(self.path, repository.commit(result), ignore=self.dependencies.folders)
        self.dependencies.supply()
        self.installs = self.dependencies.installs()

    def attempt(self, command, role):
        log = self.path.parent.with_suffix(".log")
        log.unlink(missing_ok=True)
        env, workplace = self.dependencies.env(role), self.dependencies.workplace
        end = Job(role=role, command=["sh", "-c", command], workplace=workplace, log=log, timeout=120, env=env).run()
        self.output = log.read_text().strip()
        return end.code == 0

    def run(self, command=None, role="verifier"):
        """The last line that the command prints."""
        assert self.attempt(command or self.command, role), self.output
        return self.output.rpartition("\n")[2]

    def install(self):
        return all(self.attempt(command, "setup") for command in self.installs)

    def verify(self):
        assert self.install(), self.output
        return self.run()


def _tree(repository, revision):
    commit = repository.commit(revision)
    paths = set(repository.git.paths("ls-tree", "-r", "--name-only", commit))

    @cache
    def read(path):
        return repository.git.raw("cat-file", "blob", f"{commit}:{path}") if path in paths else None

    return Project(paths, read, repository.checkout)


@pytest.fixture
def user(request, tmp_path, monkeypatch):
    """Its parameter is the sandbox. Where that has overlays, even the smallest folder gets one."""
    user = User(tmp_path.resolve(), monkeypatch)
    user.setenv("VIBE_SANDBOX", getattr(request, "param", "auto"))
    monkeypatch.setattr("vibegit.jobs.links._FEW_FILES", 0)
    return user


def sandboxes(*names):
    return pytest.mark.parametrize("user", names, indirect=True)
