from argparse import Namespace

from intent_model.training.run import train


def run(options: Namespace) -> None:
    train(options.recipe, **options.fields)
