"""Lemmas, parts of speech and features: which tagger and model a language gets.

A language gets spaCy's pipeline if there is one, and else lemmas from a dictionary. It needs no file for
that. `data/<code>/tagger.toml` may name another `tagger` (a module here) or `model`, and under
`[models.NAME]` the same keys for what `model="NAME"` chooses.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.language.base_forms import dictionary_code
from corpuslab.language.resources import settings
from corpuslab.language.taggers import pipelines, slovnet

# Raise it when the taggers' output changes: corpora are then annotated again. Where only one language's
# changes, raise the `revision` in its tagger.toml.
VERSION = 1
ANALYSIS = pl.Schema(dict.fromkeys(["lemma", "upos", "xpos", "feats"], pl.String))

Analysis = tuple[str, str, str, str]
# A longer token is a URL or debris, and is its own lemma.
LONGEST_WORD = 48


@dataclass(frozen=True)
class Model:
    """What annotates a corpus. It is stored with its work, and can be sent to a worker."""

    language: str
    tagger: str  # the module here whose `Tagger` runs it
    name: str  # with its version. Work that was done under another name is never mixed with this one's.
    licence: str
    pipeline: str | None = None  # spaCy's name for it, or the full path of its folder
    by_type: bool = False  # it reads no context, so its work is stored once for each type
    has_tags: bool = True
    asked: str | None = None  # the `model=` that chose it

    @property
    def rules(self) -> int:
        """The version of our own part in its work."""
        return VERSION + settings(self.language, "tagger").get("revision", 0)


def usual_model(language: str) -> Model | None:
    """The model of a language unless another is asked for. Nothing is fetched or loaded."""
    own = settings(language, "tagger")
    if "model" in own:
        return _packaged(language, own)
    if pipeline := pipelines.pipeline_of(language):
        return _spacys(language, pipeline)
    if dictionary_code(language):
        name = f"simplemma-{version('simplemma')}"
        return Model(language, "dictionary", name, "MIT; word lists mostly ODbL", None, True, False)
    return None


def choose_model(language: str, asked: str | Path | None = None) -> Model:
    """The model that `model=` stands for."""
    if asked is None or asked == "usual":
        if usual := usual_model(language):
            return usual
        raise CorpusError(
            f"There is no tagger and no dictionary of lemmas for the language {language!r}. cl.languages() "
            "says which languages have them. Tokens, sentences and word lists need neither. model= takes a "
            "spaCy pipeline of your own, and cl.ingest reads CoNLL-U that was tagged elsewhere."
        )
    if not isinstance(asked, str | Path) or not asked:
        raise CorpusError(f"model must be the name or the folder of a spaCy pipeline, not {asked!r}.")
    named = settings(language, "tagger").get("models", {})
    if asked in named:
        return _packaged(language, named[asked], str(asked))
    if isinstance(asked, str) and pipelines.is_sibling(asked, language):
        return _spacys(language, asked, asked)
    folder = Path(asked).expanduser().resolve()
    found = folder if (folder / "config.cfg").is_file() else pipelines.installed_folder(str(asked))
    if not found or not (found / "meta.json").is_file():
        others = [name for name in (pipelines.pipeline_of(language), *named) if name]
        raise CorpusError(
            f"There is no model {str(asked)!r} for the language {language!r}. model= takes "
            f"{''.join(f'{name!r}, ' for name in others)}the name of an installed spaCy pipeline, or its "
            "folder, which holds config.cfg and meta.json. model='usual' is the language's usual model."
        )
    return _users(language, found, str(asked))


def _packaged(language: str, chosen: dict[str, Any], asked: str | None = None) -> Model:
    """A model that is a Python package: one of corpuslab's dependencies, or Natasha, which is fetched."""
    package = chosen["model"]
    name = f"{package}-{slovnet.RELEASE if package == slovnet.PACKAGE else version(package)}"
    return Model(
        language, chosen["tagger"], name, chosen["licence"], None, chosen.get("by_type", False), True, asked
    )


def _spacys(language: str, pipeline: str, asked: str | None = None) -> Model:
    tagger = settings(language, "tagger").get("tagger", "general")
    licence = pipelines.LICENCES[pipelines.pipeline_of(language) or ""]
    return Model(language, tagger, f"{pipeline}-{pipelines.RELEASE}", licence, pipeline, asked=asked)


def _users(language: str, folder: Path, asked: str) -> Model:
    about = pipelines.description(folder)
    if about["lang"] not in ("xx", language, (pipelines.pipeline_of(language) or "")[:2]):
        raise CorpusError(
            f"The model {asked!r} is for the language {about['lang']!r}, and this corpus is in {language!r}."
        )
    digest = hashlib.sha256()  # a pipeline that is trained again keeps its name and version
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        with file.open("rb") as opened:
            digest.update(hashlib.file_digest(opened, "sha256").digest())
    name = f"{about['lang']}_{about['name']}-{about['version']}-{digest.hexdigest()[:8]}"
    return Model(language, "own", name, about.get("license") or "not stated", str(folder), asked=asked)


def fetch_model(model: Model) -> None:
    if model.pipeline:
        pipelines.pipeline_folder(model.pipeline)
    elif model.name.startswith(slovnet.PACKAGE):
        slovnet.data_folder()


@lru_cache(maxsize=4)  # each takes a few hundred MB
def load_tagger(model: Model) -> Any:
    """A tagger that has `analyse_types` if the model is `by_type`, and otherwise `tag`."""
    return import_module(f"{__name__}.{model.tagger}").Tagger(model)
