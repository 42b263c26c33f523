"""Lemmas, parts of speech and features. `data/<code>/tagger.toml` names a language's tagger and model."""

from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.language.resources import languages_with, settings
from corpuslab.models import fetch_package

# Raise it when a tagger's output changes: corpora are then annotated again.
VERSION = 1
ANALYSIS = pl.Schema(dict.fromkeys(["lemma", "upos", "xpos", "feats"], pl.String))

Analysis = tuple[str, str, str, str]
# A longer token is a URL or debris, and is its own lemma.
LONGEST_WORD = 48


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


def model_folder(language: str) -> Path:
    """Where the language's spaCy model is: installed, or else fetched into the cache."""
    name, release = (tagger_settings(language)[key] for key in ("model", "version"))
    installed = find_spec(name)
    if (
        installed
        and installed.origin
        and (folder := Path(installed.origin).with_name(f"{name}-{release}")).is_dir()
    ):
        return folder
    licence = tagger_settings(language)["licence"]
    package = fetch_package(f"spacy-model-{name}", release.removesuffix(".0"), licence=licence)
    return package / "site-packages" / name / f"{name}-{release}"


def fetch_model(language: str) -> None:
    if "version" in tagger_settings(language):  # any other model comes with corpuslab's dependencies
        model_folder(language)


@cache
def load_tagger(language: str) -> Any:
    """A tagger that has `analyse_types` if its settings say `by_type`, and otherwise `tag`."""
    return import_module(f"{__name__}.{tagger_settings(language)['tagger']}").Tagger(language)
