"""Which scripts a command runs, found from its syntax and that of the scripts, makefiles and packages it leads to."""

from vibegit.toolchains.scripts.following import Scripts

__all__ = ["Scripts"]
