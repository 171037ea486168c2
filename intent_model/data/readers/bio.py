"""The layout of ATIS and SNIPS: `seq.in`, `label` and `seq.out`, line by line."""

import re
from pathlib import Path

from intent_model.data.collector import Collector, Span
from intent_model.data.decoding import stream_lines
from intent_model.errors import InputError


def read_bio(text_path: Path, collector: Collector) -> None:
    source, label_path, tag_path = str(text_path), text_path.with_name("label"), text_path.with_name("seq.out")
    texts = trimmed_lines(text_path)
    labels = trimmed_lines(label_path)
    tag_lines = trimmed_lines(tag_path) if tag_path.exists() else None
    for path, lines in (label_path, labels), (tag_path, tag_lines):
        if lines is not None and len(lines) != len(texts):
            raise InputError(f"{path} has {len(lines):,} lines, but {source} has {len(texts):,}. They must match.")
    for row, (text, label) in enumerate(zip(texts, labels, strict=True), 1):
        if text or label:
            spans = _spans(text, tag_lines[row - 1].split(), f"{tag_path}, row {row}") if tag_lines else []
            collector.add(text, (label,) if label else None, source, row, spans=spans)


def trimmed_lines(path: Path) -> list[str]:
    lines = [line.strip() for line in stream_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _spans(text: str, tags: list[str], place: str) -> list[Span]:
    words = list(re.finditer(r"\S+", text))
    if len(words) != len(tags):
        raise InputError(f"{place}: {len(tags)} tags for {len(words)} words. Give each word one tag.")
    spans: list[Span] = []
    open_name = None
    for word, tag in zip(words, tags, strict=True):
        prefix, _, name = tag.partition("-")
        if tag != "O" and (prefix not in ("B", "I") or not name):
            raise InputError(f'{place}: "{tag}" is no BIO tag. Use O, B-name or I-name.')
        if prefix == "I" and name == open_name:
            spans[-1] = Span(name, spans[-1].start, word.end())
        elif name:
            spans.append(Span(name, word.start(), word.end()))
        open_name = name
    return spans
