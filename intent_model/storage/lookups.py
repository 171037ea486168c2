"""The file of a model's literal values: its lists and patterns, and its out-of-scope examples as vectors."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from intent_model.errors import InputError
from intent_model.model.files import LOOKUPS_FILE
from intent_model.schema import EntityRule


@dataclass(frozen=True, slots=True)
class Lookups:
    rules: list[EntityRule] = field(default_factory=list)
    # For each out-of-scope intent of a Rasa bot, unit vectors of its examples.
    out_of_scope: dict[str, list[list[float]]] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Lookups:
        if not (path := folder / LOOKUPS_FILE).exists():
            return cls()
        try:
            content = json.loads(path.read_bytes())
            return cls([EntityRule(**rule) for rule in content["rules"]], dict(content["out_of_scope"]))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path} is damaged ({error}). Restore it, or train the model again.") from error

    def save(self, folder: Path) -> None:
        if self.rules or self.out_of_scope:
            (folder / LOOKUPS_FILE).write_text(json.dumps(asdict(self)) + "\n")
