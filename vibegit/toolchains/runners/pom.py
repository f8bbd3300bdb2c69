"""Reads Maven's `pom.xml`, and parts the settings of its tests from the rest."""

import posixpath
import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_TEST_SETTINGS = ("testSourceDirectory", "testResources", "testIncludes", "testExcludes")
_TEST_PROPERTY = re.compile(
    r"skip(?:Tests|ITs|Exec)|(?:maven\.test|surefire|failsafe|junit)\..*|(?:it\.)?test|testFailureIgnore"
    r"|groups|excludedGroups|argLine|jvm|forkCount|reuseForks"
)
_NAMING = ("groupId", "artifactId", "id")  # the children that tell an element from others with its tag

_Read = Callable[[str], bytes | None]
Place = tuple[tuple[str, tuple[tuple[str, str], ...]], ...]  # the ancestors of an element, by tag and naming children


def parse(data: bytes) -> Element:
    """The document without its namespace. Raises SyntaxError or ValueError."""
    try:
        project = ElementTree.fromstring(data or b"<project/>")
    except LookupError as error:
        raise ValueError(f"its encoding is unknown: {error}") from None
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def load(path: str, read: _Read) -> Element:
    """The pom at a path. One that cannot be read counts as empty."""
    try:
        return parse(read(path) or b"")
    except SyntaxError, ValueError:
        return parse(b"")


def reactor(start: str, read: _Read, *, with_profiles: bool) -> dict[str, Element]:
    """A pom and those of its modules, by their folders."""
    found: dict[str, Element] = {}
    waiting = [_pom_at(start, read)]
    while waiting:
        path = waiting.pop(0)
        here = posixpath.dirname(path)
        if here in found:
            continue
        found[here] = load(path, read)
        for module in found[here].iterfind(".//modules/module" if with_profiles else "modules/module"):
            waiting.append(_pom_at(posixpath.join(here, (module.text or "").strip()), read))
    return found


def _pom_at(path: str, read: _Read) -> str:
    """The file of a pom that is given by its own path, or by a folder, whose name may end in `.xml` too."""
    if path.endswith(".xml") and read(file := posixpath.normpath(path)) is not None:
        return file
    return posixpath.normpath(posixpath.join(path, "pom.xml"))


def plugins(project: Element, name: str) -> list[Element]:
    return [plugin for plugin in project.iter("plugin") if plugin.findtext("artifactId", "").strip() == name]


def folder_at(project: Element, path: str, *, default: str) -> str:
    """A folder that the pom names, from the pom's own."""
    named = project.findtext(path, default).strip()
    return posixpath.normpath(re.sub(r"^\$\{(?:project\.)?basedir\}", ".", named))


class Pom:
    """A mixed file. Its test part is Surefire, Failsafe, the properties that steer them, and where the tests are."""

    def parts(self, data: bytes) -> tuple[object, object]:
        project = parse(data)
        tests = [(place, _canonical(element)) for place, element in _take_test_part(project, ())]
        return _canonical(project), sorted(tests)

    def join(self, product: bytes, tests: bytes) -> bytes:
        project = parse(product)
        _take_test_part(project, ())
        for place, element in _take_test_part(parse(tests), ()):
            _element_at(project, place).append(element)
        data: bytes = ElementTree.tostring(project, encoding="utf-8")
        return data + b"\n"


def _take_test_part(parent: Element, place: Place) -> list[tuple[Place, Element]]:
    """Removes and returns the elements of the test part, and removes what held nothing else."""
    taken = []
    for child in list(parent):
        if _is_test_part(parent, child):
            parent.remove(child)
            taken.append((place, child))
        elif inner := _take_test_part(child, (*place, (child.tag, _name_of(child)))):
            if child.tag != "plugin" and all(each.tag in _NAMING for each in child):
                parent.remove(child)
            taken += inner
    return taken


def _is_test_part(parent: Element, element: Element) -> bool:
    if parent.tag == "properties":
        return bool(_TEST_PROPERTY.fullmatch(element.tag))
    if element.tag == "plugin":
        return element.findtext("artifactId", "").strip() in _TEST_PLUGINS
    return element.tag in _TEST_SETTINGS


def _name_of(element: Element) -> tuple[tuple[str, str], ...]:
    return tuple((child.tag, (child.text or "").strip()) for child in element if child.tag in _NAMING)


def _element_at(project: Element, place: Place) -> Element:
    """Makes the ancestors that are missing."""
    parent = project
    for tag, name in place:
        child = next((each for each in parent.iterfind(tag) if _name_of(each) == name), None)
        if child is None:
            child = ElementTree.SubElement(parent, tag)
            for naming_tag, text in name:
                ElementTree.SubElement(child, naming_tag).text = text
        parent = child
    return parent


def _canonical(element: Element) -> str:
    element.tail = None
    return ElementTree.canonicalize(ElementTree.tostring(element), strip_text=True)
