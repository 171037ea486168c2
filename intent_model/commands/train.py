from argparse import Namespace

from intent_model.text.language import load_in_background


def run(options: Namespace) -> None:
    load_in_background()
    from torch import distributed

    from intent_model.training.run import train

    train(options.recipe, **options.fields)
    if distributed.is_initialized():
        distributed.destroy_process_group()
