from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from intent_model.commands.data_options import named_examples
from intent_model.commands.reporting import deliver, report_folder
from intent_model.evaluation.comparison import compare
from intent_model.evaluation.report import build_report
from intent_model.runtime.model_folder import locate_model
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Prediction


def run(options: Namespace) -> None:
    folder = report_folder(options.output_dir)
    model = locate_model(options.model)
    baseline = locate_model(options.baseline) if options.baseline else None
    examples = named_examples(options, model)

    def predict(predictor: IntentPredictor) -> list[Prediction]:
        predictions = predictor.stream((example.text for example in examples), top_k=1)
        return list(tqdm(predictions, total=len(examples), unit=" texts", delay=5, smoothing=0))

    predictor = IntentPredictor.from_pretrained(model, min_confidence=dict(options.min_confidence))
    predictions = predict(predictor)
    report = build_report(
        examples,
        predictions,
        multi_intent=predictor.multi_intent,
        with_slots=bool(predictor.slot_kinds),
        title=f"{Path(options.model).name} on {Path(options.data).name}",
    )
    if baseline:
        before = predict(IntentPredictor.from_pretrained(baseline))
        report["comparison"] = compare(examples, before, predictions, multi_intent=predictor.multi_intent)
    deliver(report, folder, options.min_accuracy)
