"""Small models and data for the tests."""

import json
from itertools import product

import intent_model

TINY = "google/bert_uncased_L-2_H-128_A-2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def train_tiny(folder, **fields):
    intent_model.train(**{"model_name_or_path": TINY, "output_dir": folder, "disable_tqdm": True, **fields})
    return folder


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def parcel_rows(count=8):
    patterns = {"track": "where is my parcel {}", "cancel": "cancel order number {}", "pay": "i want to pay bill {}"}
    return [{"text": text.format(n), "intent": intent} for n in range(count) for intent, text in patterns.items()]


def home_commands():
    """Three intents alone, and only one of their pairs."""
    phrases = {
        "lights": [
            "dim the lamp",
            "switch the lights on",
            "lights off",
            "make the lamp brighter",
            "turn off the light",
        ],
        "music": ["play some jazz", "put on a song", "play my playlist", "turn up the music", "start some rock music"],
        "heat": ["turn up the heat", "make it warmer", "heating on", "set the thermostat", "raise the temperature"],
    }
    rows = [
        {"text": pattern.format(text), "intents": [intent]}
        for intent, texts in phrases.items()
        for text, pattern in product(texts, ["{}", "please {}", "{} in the kitchen"])
    ]
    pairs = product(phrases["lights"], phrases["music"][:3])
    return rows + [{"text": f"{first} and {second}", "intents": ["lights", "music"]} for first, second in pairs]
