"""What users would otherwise run, each as a whole command: python -m benchmarks.peers PEER DATA [OPTIONS_JSON]

The last line printed is the result, as JSON. Every peer reads the same rows through our loader.
"""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from intent_model.data.loading import load_corpus
from intent_model.schema import Corpus, Example


def stock_trainer(
    corpus: Corpus, encoder: str, tuned: bool = True, padded_to: int | None = None, **arguments: Any
) -> dict[str, float]:
    """AutoModelForSequenceClassification with dynamic padding. Tuned adds native bf16 and grouping by length."""
    from datasets import Dataset
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

    from intent_model.hardware import best_device, has_native_bf16

    started = time.perf_counter()
    set_seed(42)
    (texts, labels), (test_texts, test_labels) = _columns(corpus.train), _columns(corpus.test)
    intents = {intent: index for index, intent in enumerate(sorted(set(labels)))}
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(intents), dtype="float32")
    padding = {"padding": "max_length"} if padded_to else {}

    def tokenized(**columns: list) -> Any:
        return Dataset.from_dict(columns).map(
            lambda rows: tokenizer(rows["text"], truncation=True, max_length=padded_to or 128, **padding), batched=True
        )

    settings = {"per_device_train_batch_size": 32, "per_device_eval_batch_size": 64, "optim": "adamw_torch_fused"}
    if tuned:
        settings |= {"learning_rate": 2e-4, "warmup_steps": 0.1, "train_sampling_strategy": "group_by_length"}
        settings |= {"bf16": has_native_bf16(best_device()), "use_cpu": best_device().type == "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        args = TrainingArguments(folder, save_strategy="no", report_to="none", **settings | arguments)
        train = tokenized(text=texts, label=[intents[label] for label in labels])
        trainer = Trainer(model, args, train_dataset=train, processing_class=tokenizer)
        result = {"train_samples_per_second": trainer.train().metrics["train_samples_per_second"]}
        if "max_steps" not in arguments:
            args.train_sampling_strategy = "random"  # grouping would shuffle the predictions
            guesses = np.array(list(intents))[trainer.predict(tokenized(text=test_texts)).predictions.argmax(-1)]
            result["test_accuracy"] = _accuracy(guesses, test_labels)
            trainer.save_model()
    return result | {"work_seconds": time.perf_counter() - started}


def setfit(corpus: Corpus, encoder: str) -> dict[str, float]:
    """SetFit's defaults, with 20 pairs an example: each iteration makes a positive and a negative one."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    (texts, labels), (test_texts, test_labels) = _columns(corpus.train), _columns(corpus.test)
    model = SetFitModel.from_pretrained(encoder)
    with tempfile.TemporaryDirectory() as folder:
        args = TrainingArguments(folder, num_iterations=10, save_strategy="no", report_to="none")
        Trainer(model, args, train_dataset=Dataset.from_dict({"text": texts, "label": labels})).train()
        model.save_pretrained(folder)
    return {"test_accuracy": _accuracy(model.predict(test_texts), test_labels)}


def tfidf(corpus: Corpus) -> dict[str, float]:
    """Logistic regression on word and character n-grams."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    features = make_union(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), _character_ngrams())
    model = make_pipeline(features, LogisticRegression(alpha=0.05, max_iter=300)).fit(*_columns(corpus.train))
    test_texts, test_labels = _columns(corpus.test)
    return {"test_accuracy": _accuracy(model.predict(test_texts), test_labels)}


def svm(corpus: Corpus) -> dict[str, float]:
    """For several intents: one-against-rest linear SVMs on character n-grams, with balanced classes."""
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    targets = MultiLabelBinarizer().fit_transform([example.intents for example in corpus.train + corpus.test])
    model = make_pipeline(_character_ngrams(), OneVsRestClassifier(LinearSVC(class_weight="balanced")))
    model.fit([example.text for example in corpus.train], targets[: len(corpus.train)])
    guesses = model.predict([example.text for example in corpus.test])
    return {"test_micro_f1": f1_score(targets[len(corpus.train) :], guesses, average="micro")}


def ours(data: str, **fields: Any) -> dict[str, float]:
    """Through Python, for a time that leaves the imports out, as `stock_trainer`'s `work_seconds` does."""
    from intent_model import train

    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        return train(data=data, output_dir=folder, keep_trained_rows=True, **fields) | {
            "work_seconds": time.perf_counter() - started
        }


def _character_ngrams() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)


def _columns(examples: Sequence[Example]) -> tuple[list[str], list[str]]:
    in_scope = [example for example in examples if not example.out_of_scope]
    return [example.text for example in in_scope], [example.intents[0] for example in in_scope]


def _accuracy(guesses: Any, labels: list[str]) -> float:
    return float(np.mean(np.asarray(guesses) == np.array(labels)))


if __name__ == "__main__":
    name, data, options = sys.argv[1], sys.argv[2], json.loads("".join(sys.argv[3:]) or "{}")
    peers: dict[str, Any] = {"stock": stock_trainer, "setfit": setfit, "tfidf": tfidf, "svm": svm}
    print("\n" + json.dumps(ours(data, **options) if name == "ours" else peers[name](load_corpus(data), **options)))
