"""From a saved model to a small, fast ONNX file."""
