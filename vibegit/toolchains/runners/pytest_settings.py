"""What pytest's settings, and the options of the commands that start it, make into tests."""

import configparser
import shlex
import tomllib
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from vibegit.toolchains.runner import Collected

# In pytest's own order, each with the section that it reads.
_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def settings(read: Callable[[str], bytes | None], folder: str = "") -> dict[str, Any] | None:
    """Those of the first file in the folder that has any. `folder` is empty, or ends with a slash."""
    sections = (_section(name, read(folder + name), section) for name, section in _SECTIONS.items())
    return next((section for section in sections if section is not None), None)


def collected(read: Callable[[str], bytes | None], options: list[str], folder: str = "") -> Collected:
    found = _in_force(read, options, folder)
    options = [*words(found.get("addopts")), *options]
    modules = [pattern for pattern in words(found.get("python_files")) if pattern not in ("*.py", "*")]
    names = [*_values(options, "--doctest-glob"), *modules]
    return Collected(
        patterns=tuple(f"{folder}**/{name}" if folder or "/" in name else name for name in names),
        doctests=any(option in ("--doctest-modules", "--xdoctest", "--doctest-plus") for option in options),
    )


def _in_force(read: Callable[[str], bytes | None], options: list[str], folder: str) -> dict[str, Any]:
    """The folder's settings, as the options replace or override them."""
    found = dict(settings(read, folder) or {})
    for file in _values(options, "-c", "--config-file"):
        section = _SECTIONS.get(file.rpartition("/")[2], "tool.pytest" if file.endswith(".toml") else "pytest")
        found = _section(file, read(folder + file), section) or found
    for override in _values(options, "-o", "--override-ini"):
        name, _, value = override.partition("=")
        found[name] = value
    return found


def _section(name: str, data: bytes | None, section: str) -> dict[str, Any] | None:
    if data is None:
        return None
    try:
        text = data.decode("utf-8-sig")
        if not name.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        return dict(table.get("ini_options", table))
    except ValueError, KeyError, TypeError, AttributeError, RecursionError, configparser.Error:
        return {} if "pytest." in name else None  # pytest's own files count even when empty


def words(value: object) -> list[str]:
    """The words of a setting, which is a list in TOML and a line in INI."""
    if isinstance(value, list):
        return [str(each) for each in value]
    try:
        return shlex.split(value, comments=True) if isinstance(value, str) else []
    except ValueError:
        return []


def _values(given: list[str], *options: str) -> list[str]:
    """The values of these options, given as the next word or after `=`."""
    apart = [value for option, value in pairwise(given) if option in options]
    return apart + [word.partition("=")[2] for word in given if "=" in word and word.partition("=")[0] in options]
