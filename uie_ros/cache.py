"""Cached files that prove themselves whole and current, because vehicles are switched off at the battery."""

import hashlib
import os
import uuid
from pathlib import Path


def user_cache() -> Path:
    """The user's folder for this package's caches. It need not exist or be writable."""
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uie_ros")
    except RuntimeError:  # A container may run as a user who has no home.
        return Path("/nonexistent/uie_ros")


def read_cached(path: Path, key: bytes) -> bytes | None:
    """What was written under this key, or None if the file is absent, damaged or was written under another."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return content if checksum == _checksum(key, content) else None


def write_cached(path: Path, key: bytes, content: bytes) -> None:
    """Replace the file in one step, so that other processes never see half of it. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(_checksum(key, content) + content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).digest()
