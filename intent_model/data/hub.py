"""Data sets on the Hugging Face Hub."""

from pathlib import Path

from intent_model.data.readers.files import READERS
from intent_model.errors import InputError

HUB_PREFIX = "hf://"


def download_hub_dataset(address: str) -> Path:
    """Fetch the data files, for our own readers: the `datasets` loaders would turn the label 007 into 7."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    match address.removeprefix(HUB_PREFIX).strip("/").split("/"):
        case ["datasets", owner, name_and_revision, *inner] if ".." not in inner:
            name, _, revision = name_and_revision.partition("@")
        case _:
            raise InputError(f"{address}: write a Hub data set as hf://datasets/owner/name.")
    patterns = ["/".join([*inner, f"*{suffix}"]) for suffix in (*READERS, "seq.out", "label")] + ["/".join(inner)]
    try:
        folder = snapshot_download(
            f"{owner}/{name}",
            repo_type="dataset",
            revision=revision or None,
            allow_patterns=list(filter(None, patterns)),
        )
    except (HfHubHTTPError, HFValidationError, OSError) as error:
        raise InputError(
            f"{address}: cannot be downloaded. Check the name and the network, and for a private data set run "
            f"`hf auth login`. ({str(error).splitlines()[0]})"
        ) from error
    if not (path := Path(folder, *inner)).exists():
        raise InputError(f"{address}: the data set has no data files there.")
    return path
