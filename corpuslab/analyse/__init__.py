"""Corpus in, DataFrame out."""
