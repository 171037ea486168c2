"""The parser of a command, with the flags that several commands share."""

import dataclasses
import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from contextlib import suppress
from typing import Any

from intent_model.training.recipe.fields import Recipe

_FIELDS = {field.name: field for field in dataclasses.fields(Recipe) if field.init}


class CommandParser(ArgumentParser):
    takes_trainer_fields = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, suggest_on_error=True, **options)

    def options_in(self, words: list[str]) -> dict[str, Any]:
        if self.takes_trainer_fields:  # listing them would import torch, so the recipe checks their names
            unknown = self.parse_known_intermixed_args(words)[1]
            names = (word[2:].partition("=")[0].replace("-", "_") for word in unknown if word.startswith("--"))
            for name in dict.fromkeys(filter(None, names)):
                self._add_field(name, SUPPRESS)
        options = vars(self.parse_intermixed_args(words))
        if isinstance(options.get("data"), list) and len(options["data"]) == 1:
            options["data"] = options["data"][0]
        return options

    def add_model(self) -> None:
        self.add_argument("model", metavar="MODEL", help="a model folder, an export or a Hub id")

    def add_recipe(self, output_help: str) -> None:
        self.takes_trainer_fields, self.allow_abbrev = True, False
        self.usage = "%(prog)s [RECIPE.yaml] [--field value ...]"
        self.epilog = "Flags override the recipe. The fields of transformers' TrainingArguments are flags too."
        self.add_argument("recipe", nargs="?", metavar="RECIPE.yaml")
        self._add_field("output_dir", output_help)
        for name, field in _FIELDS.items():
            default = "" if field.default is None else f" (default: {str(field.default).lower()})"
            self._add_field(name, field.metadata["help"] + default)

    def add_reading(self, *names: str) -> None:
        for name in names or ("text_column", "label_column", "intent_separator", "out_of_scope_label", "encoding"):
            self.add_argument(f"--{name}", default=SUPPRESS, help=_FIELDS[name].metadata["help"])

    def add_labelled_data(self, split_order: str) -> None:
        self.add_argument("--data", required=True, nargs="+", help="labelled data, in one file or several")
        self.add_argument("--split", choices=split_order.split(", "), help=f"default: the first of {split_order}")
        self.add_reading()

    def add_logs(self, output_default: str | None = None) -> None:
        self.add_argument("--input", required=True, metavar="LOGS", help="anything that `predict --input` reads")
        self.add_reading("text_column", "encoding")
        self.add_argument("--output", default=output_default, metavar="FILE", help="a .csv, .xlsx or .jsonl")
        self.add_switch("overwrite", "replace an --output that may hold your work")

    def add_address(self, port: int) -> None:
        self.add_argument("--host", default="127.0.0.1")
        self.add_argument("--port", type=int, default=port)
        token = os.environ.get("INTENT_MODEL_TOKEN")
        self.add_argument("--token", default=token, help="required of every request (default: $INTENT_MODEL_TOKEN)")

    def add_min_confidence(self) -> None:
        meaning = "below this confidence, that intent is unsure; may be repeated"
        self.add_argument(
            "--min_confidence", type=_intent_minimum, action="append", default=[], metavar="INTENT=0.95", help=meaning
        )

    def add_switch(self, name: str, meaning: str | None = None) -> None:
        self.add_argument(f"--{name}", action="store_true", help=meaning)

    def _add_field(self, name: str, meaning: str) -> None:
        """With no value, a field is true."""
        count: dict[str, Any] = (
            {"nargs": "+"} if name in ("data", "report_to", "builtin_entities") else {"nargs": "?", "const": True}
        )
        for spelling, shown in {name.replace("_", "-"): SUPPRESS, name: meaning}.items():
            self.add_argument(f"--{spelling}", dest=name, default=SUPPRESS, metavar="X", help=shown, **count)


def fraction(word: str) -> float:
    with suppress(ValueError):
        if 0 <= float(word) <= 1:
            return float(word)
    raise ArgumentTypeError(f"{word} is not a fraction between 0 and 1, such as 0.95")


def _intent_minimum(word: str) -> tuple[str, float]:
    intent, _, minimum = word.rpartition("=")
    if not intent:
        raise ArgumentTypeError(f"{word} names no intent; write it as transfer_money=0.95")
    return intent, fraction(minimum)
