from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from intent_model.commands.data_options import named_corpus
from intent_model.data.texts import stream_texts
from intent_model.errors import InputError
from intent_model.export.run import export_model, format_export, require_exportable
from intent_model.output_folder import claim_folder
from intent_model.runtime.model_folder import locate_model


def run(options: Namespace) -> None:
    model, folder = locate_model(options.model), Path(options.output_dir)
    require_exportable(model, folder)
    if options.distill and not options.data:
        raise InputError("--distill needs the training data. Add --data.")
    if not options.distill and (options.layers or options.unlabelled):
        raise InputError("--layers and --unlabelled are for --distill.")
    corpus = named_corpus(options, model) if options.data else None
    claim_folder(folder, overwrite=options.overwrite_output_dir)

    with TemporaryDirectory() as student:
        if corpus and options.distill:
            from intent_model.export.distillation import distill

            unlabelled = list(stream_texts(options.unlabelled)) if options.unlabelled else []
            cost = distill(model, corpus, Path(student), layers=options.layers, unlabelled=unlabelled)
            print(
                f"Accuracy on {cost.rows}, which neither trained on: teacher {cost.teacher:.2%}, "
                f"student {cost.student:.2%} ({100 * (cost.student - cost.teacher):+.2f} points)."
            )
            model = Path(student)
        examples = (corpus.validation or corpus.train or corpus.test) if corpus else None
        print(format_export(export_model(model, folder, examples=examples)))
