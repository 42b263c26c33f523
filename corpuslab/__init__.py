"""corpuslab."""
