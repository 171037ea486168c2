"""Files and named data sets become checked examples. Nothing here imports torch."""
