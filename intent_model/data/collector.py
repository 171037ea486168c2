"""The one place where a row of any format becomes an `Example`."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from intent_model.data.decoding import Decoder
from intent_model.data.limits import MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS, require_within
from intent_model.entities.patterns import compile_pattern
from intent_model.errors import InputError
from intent_model.schema import Corpus, EntityRule, Example, Slot

OUT_OF_SCOPE_LABELS = frozenset({"oos", "outofscope", "nlufallback"})
SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
)
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
PLACES_IN_A_NOTE = 10
_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    text_column: str | None = None
    label_column: str | None = None
    intent_separator: str | None = None
    out_of_scope_label: str | None = None
    encoding: str | None = None
    # False for texts to predict on, where every row counts.
    need_label: bool = True
    # The columns that a model was trained with, which come before the usual names.
    trained_text_column: str | None = None
    trained_label_column: str | None = None

    def remembering(self, recipe: Mapping[str, Any] | None) -> ReadOptions:
        """Data is read as it was for the model of this recipe, unless these options say otherwise."""
        recipe = recipe or {}
        return replace(
            self,
            intent_separator=self.intent_separator or recipe.get("intent_separator"),
            out_of_scope_label=self.out_of_scope_label or recipe.get("out_of_scope_label"),
            trained_text_column=recipe.get("text_column"),
            trained_label_column=recipe.get("label_column"),
        )


class Span(NamedTuple):
    """A slot as a file states it, not yet checked. `surface` is what the file says that the span covers."""

    name: str
    start: int
    end: int
    role: str | None = None
    normalized: Any = None
    surface: str | None = None


class Collector:
    """Gathers examples and notes from the readers. `split` takes the rows that name no split of their own."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.split = "train"
        self.split_names = SPLIT_NAMES
        self.decoder = Decoder(options.encoding, self.note)
        self.corpus = Corpus(train=[], multi_intent=bool(options.intent_separator))
        self._notes: dict[str, dict[str, None]] = {}
        self._synonyms = EntityRule(None, extracts=False)
        # Rows with equal labels share one tuple, which keeps a million rows small.
        self._intents: dict[tuple[str, ...], tuple[tuple[str, ...], bool]] = {}

    def add(
        self,
        text: str,
        labels: tuple[str, ...] | None,
        source: str,
        row: int,
        *,
        spans: Sequence[Span] = (),
        out_of_scope: bool = False,
        split: str | None = None,
    ) -> None:
        """Take one row. `labels` is None where nobody labelled it, and empty where it has no intent on purpose."""
        trimmed = text.strip()
        if not self.options.need_label:
            self.corpus.train.append(Example(text, (), source=source, row=row))
            return
        if not trimmed or (labels is None and not out_of_scope):
            self.note(f"Rows with no {'label' if trimmed else 'text'} are left out", f"{source}, row {row}")
            return
        if trimmed in SPREADSHEET_ERRORS or (labels and labels[0] in SPREADSHEET_ERRORS):
            self.note("Rows with a spreadsheet's error, such as #N/A, are left out", f"{source}, row {row}")
            return
        if len(trimmed) > MAX_TEXT_CHARACTERS or not trimmed.isascii():
            _require_usable(trimmed, MAX_TEXT_CHARACTERS, "text", f"{source}, row {row}")
        labels = () if out_of_scope or labels is None else labels
        if labels not in self._intents:
            self._intents[labels] = self._parse_labels(labels, f"{source}, row {row}")
        intents, labelled_out_of_scope = self._intents[labels]
        out_of_scope = out_of_scope or labelled_out_of_scope
        if len(intents) != 1 and not out_of_scope:
            if labels and not intents:  # such as a lone separator
                self.note("Rows with no label are left out", f"{source}, row {row}")
                return
            self.corpus.multi_intent = True
        slots = self._align(text, spans, f"{source}, row {row}") if spans else ()
        getattr(self.corpus, split or self.split).append(Example(trimmed, intents, slots, out_of_scope, source, row))

    def note(self, remark: str, place: object) -> None:
        """Record something for the user. Equal remarks become one sentence that lists their first places."""
        self._notes.setdefault(remark, {})[str(place)] = None

    def add_synonyms(self, table: Mapping[str, str]) -> None:
        """For every slot, as in Rasa."""
        self._synonyms.values |= table

    def add_rule(self, rule: EntityRule, place: object) -> None:
        for pattern in rule.patterns:
            compile_pattern(pattern, place)
        if rule.values or rule.patterns or rule.builtin:
            self.corpus.entity_rules.append(rule)

    def declare_language(self, code: object) -> None:
        """Whatever is no language code, such as Rasa's null, declares nothing."""
        if isinstance(code, str) and _LANGUAGE_CODE.fullmatch(code):
            self.corpus.languages.add(code)

    def finish(self) -> Corpus:
        for remark, places in self._notes.items():
            listed = self.corpus.noted_places[remark] = list(places)
            spare = len(listed) - PLACES_IN_A_NOTE
            more = f"; and {spare:,} more, which `intent-model check --json` lists" if spare > 0 else ""
            self.corpus.notes.append(f"{remark}: {'; '.join(listed[:PLACES_IN_A_NOTE])}{more}.")
        self.add_rule(self._synonyms, "synonyms")
        return self.corpus

    def _parse_labels(self, labels: Sequence[str], place: str) -> tuple[tuple[str, ...], bool]:
        """A row's intents, and whether its labels say only that it is out of scope."""
        if separator := self.options.intent_separator:
            for label in (label for label in labels if separator in label):
                self.corpus.bot.joined[label] = list(filter(None, map(clean_label, label.split(separator))))
            labels = [part for label in labels for part in label.split(separator)]
        names = list(dict.fromkeys(filter(None, map(clean_label, labels))))
        for name in names:
            _require_usable(name, MAX_LABEL_CHARACTERS, "label", place)
        own_label = clean_label(self.options.out_of_scope_label or "")
        intents = tuple(name for name in names if name != own_label and not says_out_of_scope(name))
        if intents and len(intents) < len(names):
            self.note("An out-of-scope label beside an intent is ignored, first seen at", place)
        return intents, bool(names) and not intents

    def _align(self, text: str, spans: Iterable[Span], place: str) -> tuple[Slot, ...]:
        """Slots in the order of the text, with offsets into the trimmed text. Of two that overlap, the shorter wins."""
        indent = len(text) - len(text.lstrip())
        taken = bytearray(len(text))
        slots = []
        for span in sorted(spans, key=lambda span: span.end - span.start):
            covered = text[span.start : span.end] if 0 <= span.start < span.end <= len(text) else ""
            name, value = span.name.strip(), covered.strip()
            if not name or not value or (span.surface is not None and span.surface.strip() != value):
                self.note("Slots that have no name, or whose span does not fit their text, are left out", place)
                continue
            start = span.start + len(covered) - len(covered.lstrip())
            end = start + len(value)
            if any(taken[start:end]):
                self.note("Slots that overlap a shorter or earlier one are left out", place)
                continue
            taken[start:end] = b"\1" * len(value)
            normalized = str(span.normalized).strip() if isinstance(span.normalized, str | int | float) else ""
            normal_form = normalized if normalized not in ("", value) else None
            slots.append(Slot(sys.intern(name), value, start - indent, end - indent, span.role or None, normal_form))
        return tuple(sorted(slots, key=lambda slot: slot.start))


def plain_name(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def says_out_of_scope(label: str) -> bool:
    """In any spelling, and as a Rasa retrieval intent such as out_of_scope/other."""
    return plain_name(label.partition("/")[0]) in OUT_OF_SCOPE_LABELS


def clean_label(label: str) -> str:
    """Labels that look the same are the same: pasted ones bring odd spaces, and macOS splits accents off."""
    return " ".join(unicodedata.normalize("NFC", label).replace("\u200b", "").replace("\ufeff", "").split())


def _require_usable(value: str, limit: int, kind: str, place: str) -> None:
    require_within(len(value), limit, f"characters in a {kind}", place)
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{place}: the {kind} holds half of a character, often a cut emoji. Remove it.") from error
