"""The benchmark's own logic. Nothing here is timed."""

import os

import pytest
from matplotlib.image import imread

from benchmarks import equal_accuracy, gpu, results
from benchmarks.workloads import Bench
from tests.models import TINY, parcel_rows, write_jsonl


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "data", tmp_path / "work", TINY)


@pytest.mark.parametrize(
    ("accuracies", "soonest_equal"),
    [
        ({5: 0.90, 8: 0.92, 12: 0.948}, 12),
        ({5: 0.96, 3: 0.948, 2: 0.946}, 3),
        ({5: 0.96, 3: 0.96, 2: 0.96, 1: 0.96}, 1),
        ({5: 0.90, 8: 0.92, 12: 0.9205}, None),
    ],
    ids=["needs more", "needs fewer", "needs the fewest", "stops improving"],
)
def test_the_stock_trainer_gets_the_epochs_that_it_needs(bench, monkeypatch, accuracies, soonest_equal):
    def stock(*_, num_train_epochs, **__):
        return {"test_accuracy": accuracies[num_train_epochs], "seconds": 20 * num_train_epochs}

    monkeypatch.setattr(equal_accuracy, "run_peer", stock)
    rows = list(equal_accuracy.stock_until_equal(bench, "atis", {"test_accuracy": 0.95, "seconds": 10}))
    assert [(row["epochs"], row["our_ratio"]) for row in rows] == [(epochs, 2 * epochs) for epochs in accuracies]
    assert min((row["epochs"] for row in rows if row["equal"]), default=None) == soonest_equal


def test_the_plot_shows_the_latest_run_of_each_system(bench):
    with pytest.raises(SystemExit, match="Nothing to plot"):
        next(results.plot(bench))
    ours = {"data": "atis", "test_accuracy": 0.5, "seconds": 1}
    results.save_rows(bench, "older", [ours, ours | {"system": "peer"}, {"data": "atis", "seconds": 9}])
    os.utime(bench.work_dir / "results/older.jsonl", (0, 0))
    results.save_rows(bench, "newer", [ours | {"seconds": 2}])
    assert results.plotted_points(bench) == {("atis", "intent-model"): [(2, 50)], ("atis", "peer"): [(1, 50)]}
    assert imread(next(results.plot(bench))["saved"]).std() > 0


def test_the_gpu_suites_run_on_any_device(bench, monkeypatch):
    (folder := bench.data_dir / "banking77").mkdir(parents=True)
    write_jsonl(folder / "train.jsonl", parcel_rows(20)[:45])
    write_jsonl(folder / "test.jsonl", parcel_rows(20)[45:])
    monkeypatch.setattr(gpu, "STEPS_BY_BATCH", {8: 2})
    monkeypatch.setattr(gpu, "_random_bert_base", lambda bench: TINY)
    assert [row["ratio"] > 0 for row in gpu.gpu_throughput(bench)] == [True] * 2
    assert [row["per_second"] > 0 for row in gpu.gpu_prediction(bench)] == [True] * 4
