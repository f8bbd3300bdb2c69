"""The stop hook's entry in an agent's JSON settings. All else in the file stays, with its indent and line endings."""

import json
import re
from typing import Any

from vibegit.agents.base import StopHook

COMMAND = "git vibe hooks stop"

_Object = dict[str, Any]


def entry(hook: StopHook) -> _Object:
    return {"hooks": [{"type": "command", "command": COMMAND, "timeout": hook.timeout}]}


def with_hook(text: str, hook: StopHook) -> str:
    """Adds the hook. Raises ValueError for a file that could not be written back as it was meant."""
    settings = _parse(text)
    groups = _groups(settings, hook.event)
    if any(_is_ours(each) for group in groups for each in group["hooks"]):
        return text
    settings["hooks"] = (settings.get("hooks") or {}) | {hook.event: [*groups, entry(hook)]}
    return _format_like(text, settings)


def without_hook(text: str, hook: StopHook) -> str:
    """Takes the hook out. Returns the empty string if the file held nothing else."""
    settings = _parse(text)
    groups = _groups(settings, hook.event)
    kept = []
    for group in groups:
        others = [each for each in group["hooks"] if not _is_ours(each)]
        if others or not group["hooks"]:
            kept.append(group | {"hooks": others})
    if kept == groups:
        return text
    settings["hooks"][hook.event] = kept
    if not kept:
        del settings["hooks"][hook.event]
    if not settings["hooks"]:
        del settings["hooks"]
    return _format_like(text, settings) if settings else ""


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(re.search(r"\bgit[ -]vibe hooks stop$", str(hook.get("command"))))


def _parse(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff").rstrip() or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        if error.doc.startswith(("//", "/*"), error.pos):
            raise ValueError(f"line {error.lineno}: a comment would be lost") from None
        raise ValueError(f"line {error.lineno}: {error.msg}") from None
    except RecursionError:
        raise ValueError("it nests too deep") from None


def _groups(settings: object, event: str) -> list[_Object]:
    """The groups of hooks that the settings hold for an event."""
    if isinstance(settings, dict) and isinstance(hooks := settings.get("hooks") or {}, dict):
        groups = hooks.get(event) or []
        if isinstance(groups, list) and all(map(_is_group, groups)):
            return groups
    raise ValueError(f"it is not an object in which `hooks.{event}` is a list of hook groups")


def _is_group(group: object) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks"), list)


def _unique(pairs: list[tuple[str, Any]]) -> _Object:
    found: _Object = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is given twice")
        found[key] = value
    return found


def _format_like(original: str, settings: _Object) -> str:
    indent = re.search(r'^([ \t]+)"', original, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    if original.startswith("\ufeff"):
        text = "\ufeff" + text
    if not original.endswith("}"):
        text += "\n"
    if "\r\n" in original:
        text = text.replace("\n", "\r\n")
    return text
