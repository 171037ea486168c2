"""A folder: which of its files hold examples, and for which split."""

import re
from itertools import islice
from pathlib import Path

from intent_model.data.collector import SPLIT_NAMES, Collector
from intent_model.data.decoding import read_text
from intent_model.data.limits import MAX_FOLDER_FILES, require_within
from intent_model.data.readers.bio import trimmed_lines
from intent_model.data.readers.dialogflow import read_dialogflow_folder
from intent_model.data.readers.files import READERS, read_file
from intent_model.data.readers.rasa import read_rasa_config
from intent_model.errors import InputError

YAML_SUFFIXES = (".yml", ".yaml")
NLU_SECTION = re.compile(r"^nlu:", re.MULTILINE)
# Hidden files, Excel's lock files, and what lies beside data without being data.
IGNORED = re.compile(
    r"\.|~\$|__|(readme|licen[cs]e|requirements|(intent|slot)_label|dataset_infos?|[a-z]+_results)\b", re.I
)


def read_folder(folder: Path, collector: Collector) -> None:
    if (folder / "agent.json").is_file() and (folder / "intents").is_dir():
        read_dialogflow_folder(folder, collector)
        return
    if (folder / "intent_label.txt").is_file():
        collector.corpus.declared_intents = list(filter(None, trimmed_lines(folder / "intent_label.txt")))
    files = _files_under(folder / "data" if (folder / "data").is_dir() and any(folder.glob("domain*")) else folder)
    is_rasa = any(path.suffix in YAML_SUFFIXES and NLU_SECTION.search(read_text(path)) for path in files)
    if is_rasa and (folder / "config.yml").is_file():
        read_rasa_config(folder / "config.yml", collector)
    suffixes = (*YAML_SUFFIXES, ".json") if is_rasa else tuple(READERS)
    splits = {path: _split_of(path.relative_to(folder)) for path in files if path.suffix.lower() in suffixes}
    if not splits:
        raise InputError(f"{folder}: holds no data files ({', '.join(suffixes)}).")
    _refuse_rival_copies(splits, folder)
    has_training_file = "train" in splits.values()
    for path in files:
        if path not in splits:
            if path.name not in ("label", "seq.out"):
                collector.note("Files of other kinds are not read", path)
        elif splits[path] is None and has_training_file and not is_rasa:
            collector.note("Files that are not named after a split are not read", path)
        else:
            collector.split = splits[path] or "train"
            read_file(path, collector)


def _files_under(folder: Path) -> list[Path]:
    entries = list(islice(folder.rglob("*"), MAX_FOLDER_FILES + 1))
    require_within(len(entries), MAX_FOLDER_FILES, "files", folder)
    return sorted(
        path for path in entries if path.is_file() and not any(map(IGNORED.match, path.relative_to(folder).parts))
    )


def _split_of(relative: Path) -> str | None:
    """The split that a file's name, or else its nearest folder's, stands for."""
    words = re.findall(r"[a-z]+", relative.name.lower())
    # Rasa files are often named after an intent, and book_train.yml or covid_test.yml is no split.
    if relative.suffix in YAML_SUFFIXES and not set(words[1:-1]) <= {"data", "nlu"}:
        words = []
    names = [*reversed(words), *(part.lower() for part in reversed(relative.parent.parts))]
    return next((SPLIT_NAMES[name] for name in names if name in SPLIT_NAMES), None)


def _refuse_rival_copies(splits: dict[Path, str | None], folder: Path) -> None:
    """Training files in two folders or formats are versions of a data set, and reading both would mix them."""
    training = [path for path, split in splits.items() if split == "train" and path.suffix not in YAML_SUFFIXES]
    versions = list({(path.parent, path.suffix): path for path in training}.values())
    if len(versions) > 1:
        first, second = (path.relative_to(folder) for path in versions[:2])
        raise InputError(f"{folder}: both {first} and {second} are training data. Name the file or subfolder to use.")
