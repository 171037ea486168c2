"""Training rows that the data implies but does not hold."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

from tokenizers import Tokenizer

from intent_model.schema import Example

MADE_UP = "made up"
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*")
_NO_INTENT_SHARE = 0.25


def name_examples(intents: Sequence[str]) -> list[Example]:
    """Each intent's name as one more utterance, less the words that all names share. Codes like `007` give none."""
    words = [[word.lower() for word in _NAME_WORD.findall(intent)] for intent in intents]
    common = set(words[0]).intersection(*words)
    texts = [" ".join(word for word in name if word not in common) for name in words]
    uses = Counter(texts)
    return [
        Example(text, (intent,), source=MADE_UP)
        for text, intent in zip(texts, intents, strict=True)
        if len(text) > 1 and uses[text] == 1
    ]


def rows_with_no_intent(examples: Sequence[Example], tokenizer: Tokenizer, seed: int) -> list[Example]:
    """Random words that the data never uses. If every row had an intent, one would become the answer to any text."""
    random = Random(seed)
    wanted = min(round(_NO_INTENT_SHARE * len(examples)), 64) - sum(not example.intents for example in examples)
    used = {
        token for encoding in tokenizer.encode_batch_fast([e.text for e in examples[:5000]]) for token in encoding.ids
    }
    common = range(tokenizer.get_vocab_size() // 4)  # vocabularies list their frequent words first
    words = [word for token in common if token not in used and (word := tokenizer.decode([token]).strip()).isalpha()]
    words = [word for word in words if len(word) > 1]
    count = max(wanted, 0) if words else 0
    return [Example(" ".join(random.choices(words, k=random.randint(2, 8))), (), source=MADE_UP) for _ in range(count)]
