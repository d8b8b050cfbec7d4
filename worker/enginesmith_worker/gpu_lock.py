"""How the workers of a node take turns on a GPU."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class GpuLock:
    """Two files: the worker at work locks one, and every worker on the GPU shares the other."""

    def __init__(self, folder: Path, name: str) -> None:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o1777)
        self.fd = _open(folder / f"{name}.lock")
        """Guards keep it open, so a killed worker's turn lasts until its compilers have ended."""
        self._presence = _open(folder / f"{name}.workers")
        fcntl.flock(self._presence, fcntl.LOCK_SH)

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Takes the GPU if it is free."""
        taken = _take(self.fd)
        try:
            yield taken
        finally:
            fcntl.flock(self.fd, fcntl.LOCK_UN)

    def is_shared(self) -> bool:
        """Whether another worker uses this GPU. Ask during a turn: two who ask at once may both hear no."""
        alone = _take(self._presence)
        fcntl.flock(self._presence, fcntl.LOCK_SH)  # Even a refused attempt gives up the shared lock.
        return not alone

    def close(self) -> None:
        os.close(self.fd)
        os.close(self._presence)


def _take(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: Path) -> int:
    """Workers of other accounts must be able to lock the same file."""
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT), 0o444)
