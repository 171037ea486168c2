"""Model-written flight-desk utterances for demonstrations. They are no benchmark."""
