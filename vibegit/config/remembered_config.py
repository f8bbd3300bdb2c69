"""Keeps the last configuration that was read, beside the index. Checking one costs a quarter of a trivial run."""

from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.model.config import Config
lazy from vibegit.config import config_file

_PACKAGE = Path(__file__).parents[1]
_READERS = (
    "config/config_file.py", "config/schema.py", "config/yaml_text.py",
    "model/config.py", "model/names.py", "model/packages.py", "model/proof.py",
)  # fmt: skip


def read(data: bytes, cache: Path) -> Config:
    """Reads the configuration, from the cache if that was made of the same bytes by the same code."""
    key = _installation() + data
    with suppress(OSError, ValueError, msgspec.DecodeError):
        cached_key, config = msgspec.msgpack.decode(cache.read_bytes(), type=tuple[bytes, Config])
        if cached_key == key:
            return config
    config = config_file.read(data)
    with suppress(OSError):
        replace_file(cache, msgspec.msgpack.encode((key, config)), 0o600)
    return config


def _installation() -> bytes:
    """Something that changes whenever the code that reads the file does, or a preset."""
    sources = [_PACKAGE / name for name in _READERS] + sorted(_PACKAGE.glob("agents/*.py"))
    stats = [source.stat() for source in sources]
    return repr([(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]).encode()
