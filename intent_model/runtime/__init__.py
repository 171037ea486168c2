"""From a saved model to predictions. Imports without torch."""
