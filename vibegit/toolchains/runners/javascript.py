"""What the runners of JavaScript and TypeScript have in common."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains.mixed import Keyed, Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import package_scripts

SUFFIXES = ("js", "cjs", "mjs", "ts", "cts", "mts")
SUFFIXES_WITH_JSX = (*SUFFIXES, "jsx", "tsx")
SHARED_CONFIGURATION = (
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".nycrc", ".nycrc.*", "nyc.config.*", ".c8rc", ".c8rc.*", "c8.config.*",
    ".babelrc", ".babelrc.*", "babel.config.*", ".swcrc",
)  # fmt: skip

_HOOKS = Path(__file__).parent / "hooks/node"


def patterns(stems: tuple[str, ...], suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{stem}.{suffix}" for stem in stems for suffix in suffixes)


class JavaScriptRunner:
    """One preload serves them all. A package's gate is its scripts, whichever runner they start."""

    name: str
    builds_to_list = False
    build_folders = ()
    mixed_files: Mapping[str, Mixed] = {"package.json": Keyed("scripts", "jest", "mocha", "ava", "nyc", "c8")}

    def is_started_by(self, words: list[str]) -> bool:
        return package_scripts.runner_started_by(words) == self.name

    def collected(self, project: Project, command: str) -> Collected:
        """Adds nothing, since these runners' settings are code. Their hooks name the files that they took."""
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        return []

    def attach(self, env: dict[str, str], folder: Path) -> None:
        # The hooks are copied so that any job can read them. Compilers and coverage tools pass over `node_modules`.
        hooks = folder.resolve() / "node_modules/vibe-hooks"
        if hooks.exists() or not shutil.which("node", path=env.get("PATH")):
            return
        shutil.copytree(_HOOKS, hooks)
        (hooks / "bin/node").chmod(0o755)
        preload = "--require " + json.dumps(str(hooks / "preload.cjs"), ensure_ascii=False)
        env["VIBE_NODE_PRELOAD"] = preload
        env["NODE_OPTIONS"] = f"{preload} {env.get('NODE_OPTIONS', '')}".strip()
        env["PATH"] = os.pathsep.join((str(hooks / "bin"), env.get("PATH", os.defpath)))
        env["BABEL_DISABLE_CACHE"] = "1"  # @babel/register trusts modification times
