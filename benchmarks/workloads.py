"""The data that the suites run on."""

import json
import string
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from intent_model.data.loading import load_corpus
from intent_model.data.splitting import sample_per_intent
from intent_model.schema import Example


@dataclass(frozen=True)
class Bench:
    """Where a suite finds its data and encoder, and leaves its models."""

    data_dir: Path | None
    work_dir: Path
    encoder: str
    seed: int = 42

    def data(self, name: str) -> str:
        return str(self.data_dir / name) if self.data_dir else name

    def splits(self, name: str, **splits: Iterable[Example]) -> Path:
        """A folder with a JSON Lines file for each split."""
        folder = self.work_dir / "data" / name
        folder.mkdir(parents=True, exist_ok=True)
        for split, examples in splits.items():
            with (folder / f"{split}.jsonl").open("w") as file:
                for example in examples:
                    row = {"text": example.text, "intents": example.intents, "out_of_scope": example.out_of_scope}
                    file.write(json.dumps(row) + "\n")
        return folder

    def few_shot(self, name: str, count: int = 10) -> Path:
        corpus = load_corpus(self.data(name))
        train = sample_per_intent([example for example in corpus.train if not example.out_of_scope], count, seed=0)
        return self.splits(f"{name}-{count}", train=train, test=corpus.test)

    def generated(self, rows: int, intents: int) -> Path:
        """Each intent has three key words of its own, among common ones."""
        random = Random(0)
        words = sorted(
            {word for example in load_corpus("sample").train for word in example.text.split() if word.isalpha()}
        )
        keys = [random.sample(words, 3) for _ in range(intents)]
        examples = (
            Example(" ".join(random.sample(keys[row % intents] + random.sample(words, 5), 8)), (f"i{row % intents}",))
            for row in range(rows)
        )
        return self.splits(f"generated-{rows}-{intents}", train=examples) / "train.jsonl"


def with_typos(text: str, random: Random) -> str:
    """One random edit in a tenth of the words of four letters or more, and in at least one.

    Written apart from training's own perturbation, so that it does not test the model on what it practised.
    """
    words = text.split()
    long = [index for index, word in enumerate(words) if len(word) >= 4]
    for index in {*random.sample(long, min(len(long), 1)), *(index for index in long if random.random() < 0.1)}:
        word, at, letter = words[index], random.randrange(len(words[index]) - 1), random.choice(string.ascii_lowercase)
        middles = word[at + 1], letter + word[at + 1], word[at + 1] + word[at], letter + word[at : at + 2]
        words[index] = word[:at] + random.choice(middles) + word[at + 2 :]
    return " ".join(words)
