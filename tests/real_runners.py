"""Puts requests to real test runners. `.ci/install-tools` installs those that these tests need."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import write

from vibegit.toolchains.reporting import Reporting
from vibegit.toolchains.results import Request

TOOLS = Path(os.environ.get("VIBE_TEST_TOOLS", Path(tempfile.gettempdir(), "git-vibe-test-tools")))
NODE_MODULES = TOOLS / "js/node_modules"
ENV = {
    "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"], str(TOOLS / "go/bin"))),
    "npm_config_offline": "true",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "NODE_COMPILE_CACHE": str(TOOLS / "node-cache"),
    "GOCACHE": str(TOOLS / "go-cache"),
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CGO_ENABLED": "0",
    "CARGO_NET_OFFLINE": "true",
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}


def with_lfs(test):
    return pytest.mark.slow(pytest.mark.skipif(not shutil.which("git-lfs"), reason="git LFS is missing")(test))


class Folder:
    """A project on disk, with no repository. `exit_code` and `output` are those of the last command."""

    def __init__(self, parent, files, junit=None, **env):
        self.path = parent / "shop"
        self.env = ENV | {"HOME": str(parent / "home"), "LC_ALL": "C.UTF-8"} | env
        self.reporting = Reporting(self.path, junit)
        (parent / "home").mkdir(parents=True)
        self.write(files)

    def write(self, files):
        write(self.path, files)

    def ask(self, command, steps=None, **request):
        """The report of the command; or, given `steps`, of those alone."""
        env = self.reporting.prepare(command, Request(**request), self.env)
        script = self.reporting.script(steps) if steps else command
        done = subprocess.run(["sh", "-c", script], cwd=self.path, env=env, capture_output=True, text=True, timeout=300)
        self.exit_code, self.output = done.returncode, done.stdout + done.stderr
        return self.reporting.gather(command)


def results(report):
    return {str(test): case.result for test, case in report.cases.items()}
