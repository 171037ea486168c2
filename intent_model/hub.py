"""Sharing a finished model on the Hugging Face Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HTTPError

from intent_model.card import MODEL_PLACEHOLDER
from intent_model.errors import InputError
from intent_model.runtime.model_folder import CARD_FILE, MODEL_FILES, locate_model, read_config


def push_to_hub(model: str | Path, repo_id: str, *, public: bool = False, token: str | None = None) -> str:
    """Upload the model's own files and nothing else, to a private repository unless `public`. Returns its URL."""
    folder = locate_model(Path(model))
    read_config(folder)
    repo_id, there = check_destination(repo_id, public=public, token=token)
    operations: list[CommitOperationAdd | CommitOperationDelete] = []
    for name in MODEL_FILES:
        path = folder / name
        if name == CARD_FILE and path.is_file():
            operations.append(
                CommitOperationAdd(name, path.read_bytes().replace(MODEL_PLACEHOLDER.encode(), repo_id.encode()))
            )
        elif path.is_file():
            operations.append(CommitOperationAdd(name, path))
        elif name in there:  # an earlier export or result would be mistaken for this model's
            operations.append(CommitOperationDelete(name))
    api = HfApi(token=token)
    with _explained(repo_id):
        api.create_commit(repo_id, operations, commit_message="Upload the intent model")
    return f"{api.endpoint}/{repo_id}"


def check_destination(repo_id: str, *, public: bool, token: str | None) -> tuple[str, list[str]]:
    """Create the repository if it is missing. Returns its full name and the files that it has."""
    api = HfApi(token=token)
    with _explained(repo_id):
        repo_id = api.create_repo(repo_id, private=not public, exist_ok=True).repo_id
        info = api.model_info(repo_id)
    if not info.private and not public:
        raise InputError(
            f"{repo_id} is public, so anyone could download the model. "
            "If that is what you want, pass --public (in a recipe, hub_private_repo: false)."
        )
    return repo_id, [file.rfilename for file in info.siblings or ()]


@contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    try:
        yield
    except (HTTPError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot push to {repo_id}: {str(error).strip()}\nCheck the name and the network, and run `hf auth login`."
        ) from error
