"""Every output is written through this module: whole or not at all, by one run, and over nothing of the user's."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from intent_model.errors import InputError

_STAGING = ".unfinished"
# A set of files that is complete, and is being put in place.
_READY = ".ready"


@contextmanager
def explaining_failure(output: Path, kinds: type[Exception] = OSError) -> Iterator[None]:
    """Pass `Exception` around a library's own writing: each reports a full disk in its own way."""
    try:
        yield
    except InputError, BrokenPipeError:
        raise
    except kinds as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot write {output}: {cause}. Check the free space and the permissions.") from error


@contextmanager
def reserved(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other runs from writing `path`. Entering proves that its folder can be written, before any work is done."""
    from filelock import FileLock, Timeout

    lock_path = path.with_name(f".{path.name}.lock")
    with explaining_failure(path.parent):
        new_folders = list(takewhile(lambda folder: not folder.exists(), path.parents))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(lock_path)
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout as error:
            raise InputError(f"Another run is writing {path}. Wait for it, or choose another output.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # removed while it is held, so that no other run holds a file that is gone
            lock_path.unlink()
        lock.release()
        with suppress(OSError):  # only empty ones go
            for folder in new_folders:
                folder.rmdir()


def require_replaceable(
    path: Path, is_ours: Callable[[Path], bool], inputs: Iterable[object], *, overwrite: bool, flag: str
) -> None:
    """`is_ours` tells an earlier output of this kind, which may go. `overwrite` lets all go but the run's inputs."""
    if not path.exists():
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose another name for the output.")
    if any(is_within(path, source) for source in inputs):
        raise InputError(f"Writing {path} would overwrite the input. Choose another name for the output.")
    if not overwrite and path.stat().st_size and not is_ours(path):
        raise InputError(f"{path} exists, and may hold your own work. Choose another name, or add {flag}.")


def is_within(path: object, place: object) -> bool:
    """Whether `path` is the file or folder `place`, or lies in it, under any name. Data in memory is nowhere."""
    if not (isinstance(path, str | os.PathLike) and isinstance(place, str | os.PathLike)):
        return False
    with suppress(OSError, ValueError, RuntimeError):
        real, outer = Path(path).expanduser().resolve(strict=True), Path(place).expanduser()
        return any(part.samefile(outer) for part in (real, *real.parents))
    return False


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only when it is complete and on the disk. The caller has reserved it."""
    path = path.resolve()  # a link stays a link
    partial = path.with_name(f".{path.name}.partial")
    with explaining_failure(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        try:
            with partial.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file
                _flush(file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as files:
        for path, content in contents.items():
            file = files.enter_context(whole_file(path))
            file.write(content)
            _flush(file)


@contextmanager
def whole_folder(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A place to write the files `names`, which then replace those in `folder`. The caller has reserved it.

    The last name vouches for the rest. It goes first and comes back last, so no reader meets a mix of two sets.
    Meanwhile the new set stands whole at `current_files`, and `finish_replacing` goes on after a kill.
    """
    staging = folder / _STAGING
    with explaining_failure(folder):
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        try:
            yield staging
            for path in filter(Path.exists, map(staging.joinpath, names)):
                with path.open("r+b") as file:
                    _flush(file)
            staging.rename(folder / _READY)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        (folder / names[-1]).unlink(missing_ok=True)
    finish_replacing(folder, names)


def current_files(folder: Path, names: Sequence[str]) -> Path:
    """Where the whole set is: in `folder`, unless a replacement is under way or was cut short."""
    is_under_way = not (folder / names[-1]).exists() and (folder / _READY / names[-1]).exists()
    return folder / _READY if is_under_way else folder


def finish_replacing(folder: Path, names: Sequence[str]) -> None:
    ready = folder / _READY
    with explaining_failure(folder):
        if current_files(folder, names) == ready:
            for name in names:
                (folder / name).unlink(missing_ok=True)
                if (ready / name).exists():
                    _link_or_copy(ready / name, folder / name)
        (ready / names[-1]).unlink(missing_ok=True)
        shutil.rmtree(ready, ignore_errors=True)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # memory sticks and mounted buckets have no links
        with source.open("rb") as original, whole_file(target) as copy:
            shutil.copyfileobj(original, copy)


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
