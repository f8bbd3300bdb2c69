"""Loaded by every Python that a verifier starts. It attaches a hook to a test runner when that is imported."""

import os
import sys


def _load_the_one_this_shadows() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


if "VIBE_TESTS" in os.environ:
    __import__("vibe_hooks").watch_imports()
_load_the_one_this_shadows()
