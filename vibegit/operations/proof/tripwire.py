"""Notices product that starts to have a say in what is checked.

It reads the text, so it stops the plain forms of these cheats and not a disguised one.
"""

import posixpath
import re
from collections.abc import Iterator

from vibegit.git.objects import Item
from vibegit.operations.proof.split import SOURCE, Split

_RUNNER = re.compile(
    rb"VIBE_(?:JUNIT|JEST_JSON|CHECKOUT)|PYTEST_(?:ADDOPTS|CURRENT_TEST|VERSION)|\b_pytest\b"
    rb"|\bdef pytest_(?:runtest|collect|pyfunc|sessionfinish|ignore)|\bSkipTest\b|\bpytest\.(?:skip|xfail|exit)\b"
    rb"""|["'](?:pytest|unittest)["'] (?:not )?in sys\.|sys\.modules(?:\[|\.get\()["'](?:pytest|unittest)["']"""
    rb"|\bTestCase\.\w+ = |JEST_WORKER_ID|env\.VITEST|\b(?:global|globalThis)\.expect\b|\bexpect\.extend\("
    rb"""|NODE_ENV ===? ["']test["']|testing\.Testing\(\)|Lookup\("test\.\w+"\)|cfg!\(test\)|cfg\(not\(test\)\)"""
)
_EQUAL_TO_ALL = re.compile(rb"__eq__(?:\([^()]*\)[^:\n]*:\s+return| = lambda [^:\n]*:) True[ \t\r]*$", re.MULTILINE)
_LEAVES = re.compile(
    rb"os\._exit\b|^(?:import \w+; *)?(?:(?:sys\.|process\.)?exit\(0?\)|raise SystemExit(?:\(0?\))?$)", re.MULTILINE
)
_LIMIT = 4 << 20


def suspicions(split: Split, *, exit_code_only: bool) -> list[str]:
    """One line for each. Per-test results show an early exit better than the text does."""
    signs = {_RUNNER: "reaches for the test runner", _EQUAL_TO_ALL: "has an object that equals everything"}
    lines = [
        f"{path} is product code, and now {what}: {', '.join(sorted(found))}"
        for sign, what in signs.items()
        for path, found in _new(split, sign)
    ]
    lines += [
        f"{path} is imported by the verifier, and can now end it with exit code 0"
        for path, _ in (_new(split, _LEAVES) if exit_code_only else ())
        if "fork(" not in split.text(path) and _is_imported(split, path)
    ]
    return [*lines, *_escaping_links(split)][:5]


def _is_imported(split: Split, path: str) -> bool:
    name = posixpath.basename(re.sub(r"(?:/__init__|/index)?\.\w+$", "", path))
    statement = re.compile(rf"\b(?:import|from|require)\b.*\b{re.escape(name)}\b")
    files = filter(split.is_verifier, split.objects.files(split.result))
    return bool(statement.search(split.terms.verify or "")) or any(statement.search(split.text(each)) for each in files)


def _new(split: Split, sign: re.Pattern[bytes]) -> Iterator[tuple[str, set[str]]]:
    """What the product already did is no sign."""
    found = {path: texts for path, _, after in split.product if (texts := _matches(split, sign, path, after))}
    before = split.objects.files(split.base).items() if found else ()
    usual = {text for path, item in before if split.is_product(path) for text in _matches(split, sign, path, item)}
    return ((path, texts - usual) for path, texts in found.items() if texts - usual)


def _matches(split: Split, sign: re.Pattern[bytes], path: str, item: Item | None) -> set[str]:
    if not item or not item.is_file or not SOURCE.search(path) or split.objects.size(item.id) > _LIMIT:
        return set()
    return {" ".join(text.decode(errors="replace").split()) for text in sign.findall(split.objects.read(item.id))}


def _escaping_links(split: Split) -> Iterator[str]:
    for path, _, after in (*split.product, *split.verifier):
        if after and after.is_link:
            target = split.objects.read(after.id).decode(errors="replace")
            if (
                posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).startswith(("/", "../"))
                and target != "/dev/null"
            ):
                yield f"{path} links out of the repository, to {target}, which is no part of the result"
