from argparse import Namespace

from intent_model.commands.reporting import deliver, report_folder
from intent_model.training.cross_validation import cross_validate
from intent_model.training.recipe import load_recipe


def run(options: Namespace) -> None:
    folder = report_folder(str(options.fields.pop("output_dir", "report")))
    deliver(cross_validate(load_recipe(options.recipe, options.fields), options.folds), folder, options.min_accuracy)
