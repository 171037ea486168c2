"""The model. Its files ship inside each checkpoint, so they import only each other and installed libraries."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .configuration_intent import IntentConfig
from .modeling_intent import IntentModel

AutoConfig.register(IntentConfig.model_type, IntentConfig)
AutoModel.register(IntentConfig, IntentModel)
AutoModelForSequenceClassification.register(IntentConfig, IntentModel)
# These make `save_pretrained` copy the code into the folder.
IntentConfig.register_for_auto_class()
IntentModel.register_for_auto_class()
