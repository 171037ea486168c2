import io
import json
import shutil
import subprocess
import sys
import weakref

import pytest

from intent_model import IntentPredictor
from intent_model.cli import main, parse
from intent_model.data.loading import load_corpus
from intent_model.improve import cross_validation
from intent_model.training.recipe.fields import OWN_FIELDS
from tests.models import TINY, home_commands, parcel_rows, read_json, train_tiny, write_jsonl


def test_flags_become_recipe_fields():
    words = ["--seed", "1", "r.yaml", "--bf16", "--output-dir=a=b", "--folds", "3", "--report_to", "a", "b"]
    fields = {"seed": "1", "bf16": True, "output_dir": "a=b", "report_to": ["a", "b"]}
    assert parse(["cross-validate", *words])[1] == {
        "recipe": "r.yaml",
        "folds": 3,
        **dict.fromkeys(("min_accuracy", "require", "min_recall")),
        **fields,
    }
    assert parse(["train", "--data", "nlu.yml", "--max-steps=-1"])[1] == {
        "recipe": None,
        "data": "nlu.yml",
        "max_steps": "-1",
    }


def test_help_lists_the_recipes_fields_without_importing_torch():
    code = "import sys; sys.modules['torch'] = None; from intent_model.cli import main; main(['train', '--help'])"
    shown = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert all(f"--{name} " in shown for name in OWN_FIELDS)


def test_a_command_ends_without_a_word_from_its_libraries(trained_model):
    words = [sys.executable, "-m", "intent_model", "predict", trained_model, "fly to denver"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["text"] == "fly to denver"
    assert done.stderr == ""


def test_a_mistyped_command_gets_a_suggestion(command):
    assert "maybe you meant 'train'" in command("trian")[2]


def test_from_a_spreadsheet_to_a_prediction(command, tmp_path):
    lines = ["Text;Intent", *(f"{row['text']};{row['intent']}" for row in parcel_rows())]
    (tmp_path / "mine.csv").write_text("\r\n".join(lines), "utf-16")
    assert json.loads(command("check", "mine.csv", "--json")[1])["intents"] == {"cancel": 8, "pay": 8, "track": 8}
    status, output, _ = command("train", "--data", "mine.csv", "--output_dir", "m", "--model_name_or_path", TINY)
    assert status == 0
    assert "intent-model evaluate m --data" in output
    assert json.loads(command("predict", "m", "where is my parcel")[1])["intent"] == "track"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "--data", "typo.csv"], "typo.csv"),
        (["train", "--data", "sample", "--ouput_dir", "m"], 'Did you mean "output_dir"'),
        (["train", "missing.yaml"], "missing.yaml"),
        (["train", "--data", "sample", "--model_name_or_path", "/no/such"], "Cannot load the encoder /no/such"),
        (["predict", "typo", "hello"], "no such model folder"),
        (["predict", "m", "hi", "--output", "out.docx"], "must end in .jsonl"),
        (["evaluate", "m", "--data", "sample", "--min_accuracy", "90"], "between 0 and 1"),
    ],
)
def test_mistakes_get_a_message(command, words, message):
    status, _, errors = command(*words)
    assert status == 2
    assert message in errors


def test_predict_keeps_the_order_of_a_file_and_of_standard_input(command, trained_model, tmp_path, monkeypatch):
    monkeypatch.setattr("intent_model.runtime.predictor.CHUNK_TEXTS", 7)
    texts = [" ".join(["é fly"] * (number * 7 % 5)) for number in range(30)]
    (tmp_path / "in.txt").write_text("\n".join(texts) + "\n", "utf-8")
    assert command("predict", trained_model, "--input", "in.txt", "--output", "out.jsonl")[0] == 0
    written = (tmp_path / "out.jsonl").read_text("utf-8")
    assert [json.loads(line)["text"] for line in written.splitlines()] == texts
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "in.txt").read_bytes()), "utf-8"))
    assert command("predict", trained_model)[1] == written
    assert command("predict", trained_model, "--input", "typo.txt", "--output", "out.jsonl")[0] == 2
    assert (tmp_path / "out.jsonl").read_text("utf-8") == written


def test_evaluate_compares_gates_and_keeps_out_of_the_model(command, trained_model, tmp_path):
    weak = train_tiny(tmp_path / "weak", data="sample", head="classic", max_steps=1)
    assert command("evaluate", trained_model, "--data", "sample", "--baseline", weak, "--min_accuracy", 0.5)[0] == 0
    report = read_json(tmp_path / "report/report.json")
    assert report["metrics"]["accuracy"] == read_json(trained_model / "test_results.json")["test_accuracy"]
    assert report["comparison"]["significant"]
    assert report["slots"]
    assert "below the minimum" in command("evaluate", weak, "--data", "sample", "--min_accuracy", 0.5)[0]
    assert "holds your texts" in command("evaluate", weak, "--data", "sample", "--output_dir", weak / "report")[2]


def test_cross_validation_scores_each_row_once(command, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", parcel_rows())
    assert (
        command("cross-validate", "--data", data, "--folds", 3, "--model_name_or_path", TINY, "--max_steps", 2)[0] == 0
    )
    report = read_json(tmp_path / "report/report.json")
    assert (report["metrics"]["examples"], len(report["folds"])) == (24, 3)


def test_cross_validation_holds_one_model_at_a_time(command, tmp_path, monkeypatch):
    fit, weights, held = cross_validation.train_model, weakref.WeakValueDictionary(), []

    def watched_fit(*arguments):
        held.append(len(weights))
        fitted = fit(*arguments)
        weights[len(held)] = fitted.model.head.weight
        return fitted

    monkeypatch.setattr(cross_validation, "train_model", watched_fit)
    data = write_jsonl(tmp_path / "d.jsonl", parcel_rows())
    command("cross-validate", "--data", data, "--folds", 3, "--model_name_or_path", TINY, "--max_steps", 2)
    assert held == [0, 0, 0]


def test_later_commands_read_as_training_did(command, tmp_path):
    def save(name, suffix):
        lines = [f"n/a,{row['text']} {suffix},none,{row['intent']}/order" for row in parcel_rows()]
        (tmp_path / name).write_text("\n".join(["text,said,label,why", *lines]))

    save("train.csv", "now"), save("test.csv", "today")
    reading = {"text_column": "said", "label_column": "why", "intent_separator": "/"}
    train_tiny(tmp_path / "m", data="train.csv", **reading)
    assert command("evaluate", "m", "--data", "test.csv", "--min_accuracy", 0.9)[0] == 0
    assert '"text": "where is my parcel 0 today"' in command("predict", "m", "--input", "test.csv")[1]
    assert (
        '"text": "where is' in command("predict", "m", "--input", write_jsonl(tmp_path / "a.jsonl", parcel_rows()))[1]
    )


def test_check_prints_any_label_as_text(tmp_path, monkeypatch):
    rows = [{"text": "hi \x1b[2J", "intent": "заказ\x1b[31m"}] * 2
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    main(["check", str(write_jsonl(tmp_path / "a.jsonl", rows))])
    assert rb"\u0437\x1b[31m" in output.buffer.getvalue()
    assert b"\x1b" not in output.buffer.getvalue()


def test_calibrate_reaches_a_precision_without_retraining(command, trained_model, tmp_path):
    folder = shutil.copytree(trained_model, tmp_path / "m")
    status, output, _ = command("calibrate", folder, "--data", "sample", "--precision", 0.95)
    assert status == 0
    assert (folder / "model.safetensors").read_bytes() == (trained_model / "model.safetensors").read_bytes()
    test = load_corpus("sample").test
    predictions = IntentPredictor.from_pretrained(folder)([example.text for example in test])
    acted = [(p.intent,) == example.intents for p, example in zip(predictions, test, strict=True) if not p.out_of_scope]
    assert sum(acted) / len(acted) >= 0.95
    assert f"{len(acted) / len(test):.2%}" in output
    assert read_json(folder / "config.json")["min_confidence"] > 0


@pytest.mark.parametrize(
    ("rows", "wrong", "suggested"),
    [
        (parcel_rows(), {"text": "where is my parcel now", "intent": "pay"}, "track"),
        (home_commands(), {"text": "play some jazz now", "intents": ["music", "heat"]}, "music"),
    ],
)
def test_the_wrong_label_is_ranked_first(command, tmp_path, rows, wrong, suggested):
    data = write_jsonl(tmp_path / "rows.jsonl", [*rows, wrong])
    first = json.loads(command("check", data, "--labels", "--json", "--model_name_or_path", TINY)[1])["label_issues"][0]
    assert (first["row"], first["suggested"]) == (len(rows) + 1, suggested)
    assert f"row {len(rows) + 1}" in command("check", data, "--labels", "--model_name_or_path", TINY)[1]


def test_intents_that_overlap_are_named(command, tmp_path):
    twins = [{"text": f"where is my parcel {n}", "intent": "locate"} for n in range(1, 24, 2)]
    data = write_jsonl(tmp_path / "rows.jsonl", parcel_rows(24)[::2] + twins)
    audit = json.loads(command("check", data, "--labels", "--json", "--model_name_or_path", TINY)[1])
    assert [pair["intents"] for pair in audit["overlapping_intents"]] == [["locate", "track"]]
