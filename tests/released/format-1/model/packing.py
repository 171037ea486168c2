"""The fast path: several utterances share each row that the encoder sees, so no work is spent on padding.

A block-diagonal mask keeps them apart and their positions restart, so the encoder's own layers give the same
result as for padded rows.
"""

import torch
from torch import Tensor
from transformers import PreTrainedModel

# Encoders checked to take a ready mask and position ids, each with the position of its first token.
FIRST_POSITION = {"albert": 0, "bert": 0, "distilbert": 0, "electra": 0, "mpnet": 2, "roberta": 2, "xlm-roberta": 2}


def encode_packed(
    encoder: PreTrainedModel, input_ids: Tensor, token_type_ids: Tensor | None, packing: Tensor
) -> Tensor:
    """Hidden states in the padded shape of `input_ids`, zero on padding.

    `packing` is (packed rows, width). It holds indices into the flattened `input_ids`, and -1 where a row has room.
    """
    utterances, length = input_ids.shape
    source = packing.clamp(min=0)
    owner = packing.div(length, rounding_mode="floor")  # the spare places have owner -1, and attend to each other
    strangers = owner[:, None, :, None] != owner[:, None, None, :]
    inputs = {
        "input_ids": input_ids.flatten()[source],
        "position_ids": source % length + FIRST_POSITION[encoder.config.model_type],
        "attention_mask": strangers * -1e4,  # fits every floating-point type, and still underflows in a softmax
    }
    if token_type_ids is not None:
        inputs["token_type_ids"] = token_type_ids.flatten()[source]
    packed = encoder(**inputs, return_dict=True).last_hidden_state.flatten(0, 1)
    places = utterances * length
    target = torch.where(packing < 0, places, packing).flatten()  # one spare place past the end takes the leftovers
    padded = packed.new_zeros(places + 1, packed.shape[-1]).index_copy_(0, target, packed)
    return padded[:places].view(utterances, length, -1)
