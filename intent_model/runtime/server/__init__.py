"""The HTTP server. It imports neither torch nor transformers."""
