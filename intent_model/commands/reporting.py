"""What `evaluate` and `cross-validate` do with a report."""

from pathlib import Path
from typing import Any

from intent_model.errors import InputError
from intent_model.evaluation.report import format_summary, write_report
from intent_model.runtime.model_folder import CONFIG_FILE, TOKENIZER_FILE


def report_folder(name: str) -> Path:
    for folder in (Path(name).resolve(), *Path(name).resolve().parents):
        if (folder / CONFIG_FILE).exists() and (folder / TOKENIZER_FILE).exists():
            raise InputError(
                f"{name} is inside a model's folder, which may be shared, and the report holds your texts. "
                "Choose another --output_dir."
            )
    return Path(name)


def deliver(report: dict[str, Any], folder: Path, min_accuracy: float | None) -> None:
    write_report(report, folder)
    print(f"{format_summary(report)}\n\nReport: {folder / 'report.html'}")
    accuracy = report["metrics"].get("accuracy", 0.0)
    if min_accuracy is not None and accuracy < min_accuracy:
        raise SystemExit(f"The accuracy, {accuracy:.2%}, is below the minimum of {min_accuracy:.2%}.")
