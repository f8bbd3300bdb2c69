"""The last configuration that was read, kept beside the index. Checking one costs a quarter of a trivial run."""

from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.model.config import Config

_PACKAGE = Path(__file__).parents[1]
_READER = ("config/config_file.py", "config/schema.py", "config/yaml_text.py", "model/config.py", "data/agents.yaml")


def read(data: bytes, memory: Path) -> Config:
    """The memory holds only for these very bytes, as read by this very installation."""
    stats = [(_PACKAGE / name).stat() for name in _READER]
    key = repr([(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]).encode() + data
    with suppress(OSError, ValueError, msgspec.DecodeError):
        known, remembered = msgspec.msgpack.decode(memory.read_bytes(), type=tuple[bytes, Config])
        if known == key:
            return remembered
    from vibegit.config import config_file

    fresh = config_file.read(data)
    with suppress(OSError):
        replace_file(memory, msgspec.msgpack.encode((key, fresh)), 0o600)
    return fresh
