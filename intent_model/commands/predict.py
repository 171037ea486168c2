import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from intent_model.errors import InputError
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Prediction


def run(options: Namespace) -> None:
    if options.texts and options.input:
        raise InputError("Give texts or --input, not both.")
    if options.output and options.input and Path(options.output).resolve() == Path(options.input).resolve():
        raise InputError(f"--output would overwrite the input, {options.input}.")
    predictor = IntentPredictor.from_pretrained(options.model, min_confidence=dict(options.min_confidence))
    predictions = predictor(options.texts, options.top_k) if options.texts else _streamed(predictor, options)
    with _opened(options.output) as output:
        interactive = output.isatty()
        for prediction in predictions:
            # A lone surrogate becomes a JSON escape.
            output.write(json.dumps(prediction.to_dict(), ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
            if interactive:
                output.flush()
        output.flush()


def _streamed(predictor: IntentPredictor, options: Namespace) -> Iterable[Prediction]:
    from tqdm import tqdm

    from intent_model.data.texts import stream_texts

    source = options.input or "-"
    texts = stream_texts(source, options.text_column)
    if source == "-" and sys.stdin.isatty():  # a person wants each answer at once
        return (predictor(text, options.top_k) for text in texts)
    shares_terminal = not options.output and sys.stdout.isatty()
    return tqdm(predictor.stream(texts, options.top_k), unit=" texts", delay=1, smoothing=0, disable=shares_terminal)


@contextmanager
def _opened(name: str | None) -> Iterator[BinaryIO]:
    """A file takes its name only when it is complete, so a failure leaves an earlier one whole."""
    if name is None or name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name)
    is_device = path.exists() and not path.is_file()
    path = path if is_device else path.resolve()
    partial = path if is_device else path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        if not is_device:
            partial.replace(path)
    finally:
        if not is_device:
            partial.unlink(missing_ok=True)
