from argparse import Namespace

from intent_model.hub import push_to_hub


def run(options: Namespace) -> None:
    print(f"Pushed to {push_to_hub(options.model, options.repo_id, public=options.public)}")
