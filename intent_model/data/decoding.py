"""Bytes become text here, and nowhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from intent_model.data.limits import MAX_DOCUMENT_BYTES, MAX_LINE_CHARACTERS, require_within
from intent_model.errors import InputError

BLOCK_BYTES = 1 << 16
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
NOT_TEXT = "not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."


def _encoding_of(content: bytes, source: object) -> str:
    from charset_normalizer import from_bytes

    # The first of the three that decodes wins. Its score for "messy" text turns short UTF-8 with signs such as
    # £ into Windows-1252, so it gets a single character to score.
    match = from_bytes(
        content, steps=1, chunk_size=1, threshold=10.0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{source}: {NOT_TEXT}")
    if "\0" in str(match)[:BLOCK_BYTES]:
        raise InputError(f"{source}: holds NUL characters, so it is {NOT_TEXT}")
    return match.encoding


@contextmanager
def _explaining_failures(source: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{source}: part of the file is {NOT_TEXT}") from error
    except OSError as error:
        raise InputError(f"{source}: cannot be read ({error.strerror}).") from error


def decode(content: bytes, source: object) -> str:
    with _explaining_failures(source):
        return content.decode(_encoding_of(content, source)).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    with _explaining_failures(path):
        require_within(path.stat().st_size, MAX_DOCUMENT_BYTES, "bytes in one document", path)
        return decode(path.read_bytes(), path)


def stream_lines(path: Path) -> Iterator[str]:
    """The lines of a file of any size, each ending in "\\n" as far as it had an end."""
    with _explaining_failures(path), path.open(encoding=_encoding_of(_telling_block(path), path)) as file:
        for row, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                require_within(len(line), MAX_LINE_CHARACTERS, "characters in a line", f"{path}, row {row}")
            yield line.removeprefix("\ufeff")


def _telling_block(path: Path) -> bytes:
    """The first run of whole lines that is more than plain ASCII, which reads the same in every encoding."""
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES) + file.readline(MAX_DOCUMENT_BYTES):
            if not block.isascii() or b"\0" in block:
                # A line end in UTF-16 is two bytes, and `readline` stops between them.
                return block.removesuffix(b"\n") if len(block) % 2 else block
    return b""
