"""How good the models are, beside the peers. Test splits are only scored here; no setting is chosen on them."""

import json
from dataclasses import replace
from random import Random
from typing import Any

from benchmarks.whole_commands import Rows, measure, pick, run_peer, run_training
from benchmarks.workloads import Bench, with_typos
from intent_model import IntentPredictor
from intent_model.data.loading import load_corpus
from intent_model.evaluation.metrics import headline_metrics

_SCOPE = ("test_in_scope_kept", "test_out_of_scope_caught", "test_scope_auroc", "test_caught_at_95_kept")
_SLOTS = ("test_accuracy", "test_slot_f1", "test_sentence_accuracy", "seconds")
# From the README of github.com/monologg/JointBERT, with BERT-base.
_JOINTBERT_ACCURACY = {"atis": 0.9787, "snips": 0.9914}


def full_data(bench: Bench) -> Rows:
    """No settings, on whole data sets, beside TF-IDF; and the same models on test texts with typos."""
    # CLINC150's scope figures are for a model that never saw an out-of-scope row.
    for name, fields in ("banking77", {}), ("clinc150", {"use_out_of_scope": False}), ("snips", {"train_slots": False}):
        folder, data = bench.work_dir / name, bench.data(name)
        run = run_training(folder, data, None, model_name_or_path=bench.encoder, **fields)
        random, test = Random(0), [example for example in load_corpus(data).test if not example.out_of_scope]
        predictions = IntentPredictor.from_pretrained(folder)([with_typos(example.text, random) for example in test])
        typos = headline_metrics(test, predictions, multi_intent=False, with_slots=False)
        yield {
            "data": name,
            **pick(run, "test_accuracy", "test_calibration_error", *_SCOPE, "seconds", "train_runtime"),
            "calibration_runtime": run["calibration_runtime"],
            "typo_accuracy": typos["accuracy"],
            "typo_kept": typos["in_scope_kept"],
        }
        yield {"data": name, "system": "TF-IDF", **pick(run_peer("tfidf", data), "test_accuracy", "seconds")}


def few_shot(bench: Bench) -> Rows:
    """One seeded sample of 10 examples an intent, as whole commands. Needs `pip install setfit`."""
    for name in "banking77", "clinc150":
        data = bench.few_shot(name)
        ours = run_training(bench.work_dir / data.name, data, model_name_or_path=bench.encoder)
        yield {"data": data.name, **pick(ours, "test_accuracy", "test_calibration_error", "seconds")}
        for system, peer in (
            ("TF-IDF", run_peer("tfidf", data)),
            ("SetFit", run_peer("setfit", data, encoder=bench.encoder)),
        ):
            figures = pick(peer, "test_accuracy", "seconds")
            yield {"data": data.name, "system": system, **figures, "our_ratio": peer["seconds"] / ours["seconds"]}


def slots(bench: Bench) -> Rows:
    """Intents and slots, beside JointBERT's set-up: BERT-base, 10 epochs, padded to 50, scaled up from 8 steps."""
    setup = {"encoder": "google-bert/bert-base-uncased", "tuned": False, "padded_to": 50, "max_steps": 8}
    rate = run_peer("stock", bench.data("atis"), **setup)["train_samples_per_second"]
    for name, published in _JOINTBERT_ACCURACY.items():
        run = run_training(bench.work_dir / f"{name}-slots", bench.data(name), f"{name}/slots.yaml", seed=bench.seed)
        yield {"data": name, "system": "intent-model, with slots", **pick(run, *_SLOTS)}
        seconds = 10 * run["train_examples"] / rate
        figures = {"test_accuracy": published, "seconds": seconds, "our_ratio": seconds / run["seconds"]}
        yield {"data": name, "system": "JointBERT, as published; time estimated", **figures}


def records(bench: Bench) -> Rows:
    """Each best.yaml."""
    for name in "atis", "banking77", "clinc150":
        yield _record(bench, name, bench.data(name), f"{name}/best.yaml")


def few_shot_records(bench: Bench) -> Rows:
    """`quality: best` on the samples of `few_shot`."""
    for name in "banking77", "clinc150":
        data = bench.few_shot(name)
        yield _record(bench, data.name, data, quality="best")


def _record(bench: Bench, title: str, data: object, recipe: str | None = None, **fields: Any) -> dict[str, Any]:
    run = run_training(bench.work_dir / f"{title}-best", data, recipe, seed=bench.seed, **fields)
    figures = pick(run, "eval_accuracy", "test_accuracy", "test_calibration_error", *_SCOPE, "seconds", "peak_mb")
    return {"data": title, "system": "intent-model, best", **figures}


def several_intents(bench: Bench) -> Rows:
    """NLU++ banking, with folds 0 and 1 as the test part. Needs --data_dir."""
    folds = [load_corpus(bench.data(f"nlupp_banking/fold{fold}.json")).train for fold in range(20)]
    for count in 18, 2:
        train = [example for fold in folds[2 : 2 + count] for example in fold]
        data = bench.splits(f"nlupp-{count}", train=train, test=folds[0] + folds[1])
        ours = run_training(bench.work_dir / f"nlupp-{count}", data, model_name_or_path=bench.encoder)
        figures = pick(ours, "test_micro_f1", "test_macro_f1", "test_exact_match", "seconds")
        yield {"folds": count, **figures, "svm_micro_f1": run_peer("svm", data)["test_micro_f1"]}


def wrong_labels(bench: Bench) -> Rows:
    """5% of BANKING77's training labels flipped at random, and how many `check --labels` puts in its top 10%."""
    random, examples = Random(0), load_corpus(bench.data("banking77")).train
    labels = sorted({example.intents for example in examples})
    flipped = set(random.sample(range(len(examples)), len(examples) // 20))
    for row in sorted(flipped):
        examples[row] = replace(examples[row], intents=random.choice([x for x in labels if x != examples[row].intents]))
    data = bench.splits("flipped", train=examples)
    cost, output = measure("-m", "intent_model", "check", data, "--labels", "--json")
    top = {issue["row"] - 1 for issue in json.loads(output)["label_issues"][: len(examples) // 10]}
    yield {"flipped": len(flipped), "found_in_top_tenth": len(top & flipped) / len(flipped), **cost}
