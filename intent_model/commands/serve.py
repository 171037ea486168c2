import os
from argparse import Namespace

from intent_model.runtime.predictor import IntentPredictor
from intent_model.runtime.server.launch import serve


def run(options: Namespace) -> None:
    serve(
        lambda: IntentPredictor.from_pretrained(options.model),
        host=options.host,
        port=options.port,
        token=options.token or os.environ.get("INTENT_MODEL_TOKEN") or None,
        allow_unauthenticated=options.allow_unauthenticated,
        log_texts=options.log_texts,
    )
