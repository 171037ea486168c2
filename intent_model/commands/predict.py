"""Answer each text, as JSON Lines or in a copy of its table."""

import sys
from functools import partial
from itertools import tee
from typing import Any

import intent_model
from intent_model.commands.flags import CommandParser
from intent_model.errors import InputError
from intent_model.schema import Prediction
from intent_model.storage.model_folder import locate_model, read_recipe
from intent_model.storage.results import beside_prediction, is_prediction, is_table, rows_to


def declare(parser: CommandParser) -> None:
    parser.add_model()
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="with none, standard input is read")
    parser.add_argument("--input", metavar="FILE", dest="source", help="a .txt with a text a line, a data file, or -")
    parser.add_argument("--output", metavar="FILE", help="a .jsonl, or a .csv or .xlsx that keeps the input's columns")
    parser.add_switch("overwrite", "replace an --output that holds other data")
    parser.add_reading("text_column", "encoding")
    parser.add_argument("--top_k", type=int, default=5, help="the length of the ranking (default: 5)")
    parser.add_argument("--now", help="what dates count from, such as 2022-03-15T09:00 (default: the present)")
    parser.add_argument("--timezone", help="a name such as Europe/Berlin (default: the model's)")
    parser.add_min_confidence()


def run(
    model: str, texts: list[str], source: str | None, output: str | None, overwrite: bool, top_k: int,
    min_confidence: list[tuple[str, float]], now: str | None, timezone: str | None, **reading: Any,
) -> None:  # fmt: skip
    if texts and (source or reading):
        raise InputError("Give texts, or --input with its options, but not both.")
    source = source or "-"
    inputs = ["/dev/stdin" if source == "-" else source]
    with rows_to(output or "-", inputs, overwrite=overwrite, is_ours=is_prediction) as write:
        folder = locate_model(model)
        predictor = intent_model.IntentPredictor.from_pretrained(folder, min_confidence=dict(min_confidence))
        answer = partial(predictor.stream, top_k=top_k, now=now, timezone=timezone)
        if texts:
            return write([prediction.to_dict() for prediction in answer(texts)])
        from tqdm import tqdm

        from intent_model.data.texts import stream_rows

        rows = stream_rows(source, **reading, trained_with=read_recipe(folder))
        rows, records = tee(rows) if is_table(output) else (rows, None)
        lines = (text for text, _ in rows)
        is_typed = source == "-" and sys.stdin.isatty()  # a person wants each answer at once
        predictions = (next(answer([line])) for line in lines) if is_typed else answer(lines)
        on_screen = output in (None, "-") and sys.stdout.isatty()
        answers = map(Prediction.to_dict, tqdm(predictions, unit=" texts", delay=1, smoothing=0, disable=on_screen))
        if records:
            return write(map(beside_prediction, (record for _, record in records), answers, strict=True))
        return write(answers)
