"""fastText's lines: `__label__cancel drop my order`."""

import re
from pathlib import Path

from intent_model.data.collector import Collector
from intent_model.data.decoding import stream_lines
from intent_model.data.readers.records import peek

LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")


def is_fasttext(path: Path) -> bool:
    head, _ = peek(stream_lines(path))
    return any(map(LABEL.search, head))


def read_fasttext(path: Path, collector: Collector) -> None:
    source = str(path)
    for row, line in enumerate(stream_lines(path), 1):
        if line.strip():
            collector.add(LABEL.sub("", line), tuple(filter(None, LABEL.findall(line))) or None, source, row)
