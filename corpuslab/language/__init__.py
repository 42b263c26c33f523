"""Tokens, normalisation, sentences and tags. What differs by language is in `data/<code>/`."""
