from argparse import Namespace

from torch import distributed

from intent_model.training.run import train


def run(options: Namespace) -> None:
    train(options.recipe, **options.fields)
    if distributed.is_initialized():
        distributed.destroy_process_group()
