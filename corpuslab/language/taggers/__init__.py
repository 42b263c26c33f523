"""Lemmas, parts of speech and features. `data/<code>/tagger.toml` names a language's tagger and model."""

from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Protocol

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.language.resources import languages_with, settings

# Raise it when a tagger's output changes: corpora are then annotated again.
VERSION = 1
ANALYSIS = pl.Schema(dict.fromkeys(["lemma", "upos", "xpos", "feats"], pl.String))


class Tagger(Protocol):
    def tag(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        """Some rows of `ANALYSIS`, and each token's row. `starts` are the sentences' first tokens."""


def tagger_settings(language: str) -> dict:
    if chosen := settings(language, "tagger"):
        return chosen
    raise CorpusError(
        f"There is no tagger for the language {language!r}, only for {', '.join(languages_with('tagger'))}. "
        "Tokens, sentences and word lists need none, and cl.ingest reads CoNLL-U that was tagged elsewhere."
    )


def model_name(language: str) -> str | None:
    """The model that tags a language, with its version."""
    chosen = settings(language, "tagger")
    return f"{chosen['model']}-{chosen.get('version') or version(chosen['model'])}" if chosen else None


@cache
def load_tagger(language: str) -> Tagger:
    return import_module(f"{__name__}.{tagger_settings(language)['tagger']}").Tagger(language)
