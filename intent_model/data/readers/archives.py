"""Zip files, opened only when they unpack to a sensible size."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from intent_model.data.limits import MAX_FOLDER_FILES, MAX_UNZIPPED_BYTES, require_within
from intent_model.errors import InputError


@contextmanager
def open_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            entries = archive.infolist()
            require_within(len(entries), MAX_FOLDER_FILES, "files", path)
            require_within(sum(entry.file_size for entry in entries), MAX_UNZIPPED_BYTES, "bytes unzipped", path)
            yield archive
    except InputError:
        raise
    # zipfile raises RuntimeError for a password or an unknown compression, and the rest for damage.
    except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise InputError(f"{path}: damaged, locked by a password, or no {path.suffix} file ({error}).") from error
