"""A process that runs jobs on request, under one form of the sandbox, as root or as an ordinary user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ROOT, Clone, write_program

NOBODY = 65534
# For each form: the mechanism, whether bubblewrap is one without overlays, and the version of Landlock to act as.
FORMS = {
    "bubblewrap": ("bubblewrap", False, None),
    "no-overlays": ("bubblewrap", True, None),
    "landlock": ("landlock", False, None),
    "old-landlock": ("landlock", False, 4),
}
OLD_BUBBLEWRAP = '#!/bin/sh\ncase "$*" in *--overlay-src*) echo "no such option" >&2; exit 1;; esac\nexec {} "$@"\n'


class Machine:
    """A user with a home and a repository, both inside the temporary folder."""

    def __init__(self, form, *, ordinary):
        self.form = form
        self.mechanism, without_overlays, abi = FORMS[form]
        self.folder = Path(tempfile.mkdtemp(prefix="confined", dir="/tmp"))  # a socket's path must be short
        self.user = Clone.with_project(self.folder, verify=None).confine(self.mechanism)
        self.home, self.repository = self.user.home, self.user.path
        self._lends_files = ordinary and os.getuid() == 0
        if without_overlays:
            write_program(self.folder / "bin/bwrap", OLD_BUBBLEWRAP.format(shutil.which("bwrap")))
            self.user.env["PATH"] = f"{self.folder}/bin:{self.user.env['PATH']}"
        self._hand_over()
        command = [*(as_nobody() if self._lends_files else ()), sys.executable, "-B", __file__, str(abi or "")]
        self._server = subprocess.Popen(
            command, cwd=self.repository, env=self.user.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.offered = json.loads(self._server.stdout.readline())

    def job(self, script, role="verifier", **request):
        """Returns the exit's fields, and `output`. Jobs that name the same `workplace` share one."""
        self._hand_over()
        command = ["sh", "-c", script] if isinstance(script, str) else script
        print(json.dumps({"command": command, "role": role, **request}), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())

    def output(self, script, role="verifier", **request):
        end = self.job(script, role, **request)
        assert end["how"] == "exited", end
        return end["output"].strip()

    def vibe(self, *args):
        """What `git vibe` prints for this user."""
        self._hand_over()
        return self.user.exec(*(as_nobody() if self._lends_files else ()), "git", "vibe", *args).stdout

    def close(self):
        self._server.communicate()
        subprocess.run(["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.folder], check=True)

    def _hand_over(self):
        if self._lends_files:
            owner = f"{NOBODY}:{NOBODY}"
            subprocess.run(["chown", "-hR", "--from=0", owner, self.folder], check=True)


def as_nobody():
    """A command prefix that drops root, after opening the way to this interpreter in a mount namespace."""
    written = [Path(path) for path in (sys.base_prefix, sys.prefix, ROOT)]
    needed = sorted({*written, *(path.resolve() for path in written)})  # a link to one may be out of reach too
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    mounts = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in needed:
        if closed.intersection(path.parents):
            mounts += [word for parent in reversed(path.parents) for word in ("--dir", parent)]
            mounts += ["--bind", path, path]
    identity = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["bwrap", "--dev-bind", "/", "/", *mounts, "setpriv", *identity]


def serve(abi):
    from vibegit.git.repository import Repository
    from vibegit.jobs import folders, sandbox
    from vibegit.jobs.sandbox import landlock

    if abi and landlock.version() >= int(abi):
        landlock.version = lambda: int(abi)
    mechanism = sandbox.choose(Repository(Path.cwd())).mechanism
    print(json.dumps(mechanism and {"overlays": mechanism.overlays, "gaps": mechanism.gaps()}), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        before = dict(os.environ)
        os.environ.update(request.get("env", {}))
        repository = Repository(Path.cwd())
        parent, prefix = folders.scratch_place(repository)
        scratch = parent / (prefix + request.get("workplace", os.urandom(4).hex()))
        print(json.dumps(run(repository, scratch, request)), flush=True)
        os.environ.clear()
        os.environ.update(before)


def run(repository, scratch, request):
    from vibegit.agents.registry import AGENTS
    from vibegit.jobs.job import Job, Workplace
    from vibegit.model.config import Permissions

    checkout, log = scratch / "cell/shop", scratch / "log"
    checkout.mkdir(parents=True, exist_ok=True)
    log.unlink(missing_ok=True)
    (scratch / "stdin").write_text(request.get("stdin", ""))
    for name, text in request.get("files", {}).items():
        (checkout / name).write_text(text)
    workplace = Workplace(
        repository=repository,
        checkout=checkout,
        permissions=Permissions(**request.get("permissions", {})),
        hidden=tuple(map(Path, request.get("hidden", ()))),
    )
    end = Job(
        role=request["role"],
        command=request["command"],
        workplace=workplace,
        log=log,
        timeout=request.get("timeout", 60),
        stdin=scratch / "stdin",
        agent=AGENTS[request["agent"]].state if "agent" in request else None,
    ).run(should_stop=lambda seconds: (checkout / "stop-me").exists())
    return end._asdict() | {"output": log.read_text() if log.exists() else "", "checkout": str(checkout)}


if __name__ == "__main__":
    serve(sys.argv[1])
