"""The model. These files ship inside each checkpoint, so they import only each other and installed libraries."""
