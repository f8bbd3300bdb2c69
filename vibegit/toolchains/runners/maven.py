"""Maven, with Surefire and Failsafe."""

import posixpath
import shutil
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains.mixed import Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import nested, pom
from vibegit.toolchains.runners.stand_ins import maven_command, maven_wrapper
from vibegit.toolchains.runners.stand_ins.install import install


class Maven:
    name = "maven"
    test_files = ("**/src/test/**", "**/src/it/**")
    configuration = ("**/.mvn/**", "mvnw", "junit-platform.properties", "testng.xml")
    mixed_files: Mapping[str, Mixed] = {"pom.xml": pom.Pom()}
    builds_to_list = True
    build_folders = ()  # the class or resource of a deleted file can stay in `target/`

    def is_started_by(self, words: list[str]) -> bool:
        is_maven = bool(words) and posixpath.basename(words[0]) in ("mvn", "mvnw")
        return is_maven and maven_command.parse(words[1:]) is not None

    def collected(self, project: Project, command: str) -> Collected:
        """The folders that poms name for their tests, unless the product is there too."""
        patterns = []
        for folder in nested.folders_with(project, "pom.xml"):
            document = pom.load(posixpath.join(folder, "pom.xml"), project.read)
            tests = pom.folder_at(document, "build/testSourceDirectory", default="src/test/java")
            product = pom.folder_at(document, "build/sourceDirectory", default="src/main/java")
            if not tests.startswith("src/test/") and not Path(product).is_relative_to(tests):
                patterns.append(f"/{posixpath.join(folder, tests)}/")
        return Collected(patterns=tuple(patterns))

    def detect(self, project: Project) -> list[Detected]:
        parts: list[Detected] = []
        covered: set[str] = set()
        # A module needs the rest of its build, so it is no package of its own.
        for folder in nested.folders_with(project._replace(package=""), "pom.xml"):
            if folder in covered or "src" in folder.split("/"):  # under `src` it is a template or a test's data
                continue
            poms = pom.reactor(folder, project.read, with_profiles=False)
            covered.update(poms)
            if project.from_package(folder) is None:
                continue
            has_failsafe = any(pom.plugins(each, "maven-failsafe-plugin") for each in poms.values())
            goal = "verify" if has_failsafe else "test"
            if not shutil.which("mvn") and posixpath.join(folder, "mvnw") in project.paths:
                parts += nested.gate(project, {folder: f"./mvnw -B -fae {goal}"}, manifest="pom.xml", program="java")
            else:
                parts += nested.gate(project, {folder: f"mvn -B -fae {goal}"}, manifest="pom.xml", program="mvn")
        return parts

    def attach(self, env: dict[str, str], folder: Path) -> None:
        install(env, folder, "mvn", module="maven", words="|".join(maven_command.GOALS))
        maven_wrapper.attach(env, folder)


RUNNER = Maven()
