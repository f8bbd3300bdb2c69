"""Reaches a Maven that is started by its path, as `./mvnw` does, through the `java` that its script ends in."""

from pathlib import Path

import msgspec

from vibegit.toolchains.journal import RequestFile
from vibegit.toolchains.runners.stand_ins.install import install, write_stand_in

_MAIN_CLASSES = (
    "org.codehaus.plexus.classworlds.launcher.Launcher",
    "org.apache.maven.wrapper.MavenWrapperMain",
)


def attach(env: dict[str, str], folder: Path) -> None:
    """Puts a stand-in for `java` where a project's `mvnw` will find it.

    Maven's scripts prefer $JAVA_HOME to PATH, so that becomes a folder of links with a stand-in for `bin/java`.
    """
    checkout = Path(msgspec.json.decode((folder / "request.json").read_bytes(), type=RequestFile).checkout)
    if not (checkout / "mvnw").exists() and not any(checkout.glob("*/mvnw")):
        return
    words = "|".join(_MAIN_CLASSES)
    if not env.get("JAVA_HOME"):
        if stand_in := install(env, folder, "java", module="maven", words=words):
            env["JAVACMD"] = str(stand_in)
        return
    real, linked = Path(env["JAVA_HOME"]).absolute(), folder / "java-home"
    if not (real / "bin/java").exists():
        return
    (linked / "bin").mkdir(parents=True)
    for path in {*real.iterdir(), *(real / "bin").iterdir()} - {real / "bin", real / "bin/java"}:
        (linked / path.relative_to(real)).symlink_to(path)
    write_stand_in(linked / "bin/java", real / "bin/java", folder, module="maven", words=words)
    env["JAVA_HOME"] = str(linked)


def split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Parts Java's arguments, if there are any, from Maven's."""
    start = next((place + 1 for place, word in enumerate(arguments) if word in _MAIN_CLASSES), 0)
    return arguments[:start], arguments[start:]
