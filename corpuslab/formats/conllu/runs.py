"""A corpus's tokens as the exports need them. Tokens that are written alike are one kind, and one row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from corpuslab.formats.conllu.read import LINE_END, TAB
from corpuslab.index import imported
from corpuslab.index.annotation import Annotation, given_rows
from corpuslab.index.attributes import ANNOTATED, attribute
from corpuslab.index.build import open_index
from corpuslab.index.imported import NONE, VERBATIM
from corpuslab.index.open_attributes import NAME_LABELS, OpenAttribute, present_attributes
from corpuslab.index.token_table import document_runs
from corpuslab.language import taggers
from corpuslab.store.logins import keys_hidden
from corpuslab.store.views import StoredCorpus

# Of a kind of token: it ends a sentence; it ends a paragraph too; no space follows it.
CLOSES, ENDS_PARAGRAPH, IS_GLUED = pl.col("#closes"), pl.col("#ends_paragraph"), pl.col("#is_glued")
NO_GAP, SPACE, LINE_BREAK = range(3)
PREFIXES = {"first": "B-", "whole": "B-", "middle": "I-", "last": "I-"}
WITH_HEAD = f"(?:^|{LINE_END})[0-9]+(?:{TAB}[^{TAB}]*){{5}}{TAB}[0-9]"


class Run(NamedTuple):
    """Some documents that follow each other."""

    documents: pl.DataFrame
    document_starts: np.ndarray  # among the tokens; one more than there are documents
    sentences: pl.DataFrame  # `start, document, opens_paragraph`, and its `number` in the document
    kinds: pl.DataFrame  # the fields, the flags above, and `#is_given`: it came with its annotation
    tokens: np.ndarray  # each one's kind


def runs(corpus: StoredCorpus, fields: Sequence[str]) -> Iterator[Run]:
    """Where the language has no tagger, the tags are "_"."""
    index = open_index(corpus)
    annotation, usual = Annotation(index), taggers.usual_model(corpus.language)
    is_bare = not (usual and usual.has_tags) and not annotation.record and annotation.missing()
    known = ["word"] if is_bare else ["word", "lemma"] if annotation.lacks_tags() else fields
    further = present_attributes(index)
    tags = [name for name in known if name in ANNOTATED or name == "word"]
    attributes = {name: attribute(index, name, may_lack=True) for name in (*tags, *further)}
    blanks = {name: pl.lit(NONE) for name in fields if name not in attributes}
    has_names = "entity" in further and "NER" in fields
    for shard, rows in document_runs(index):
        documents, stored, is_given = (
            corpus.read(shard, None, rows),
            index.tokens(shard),
            given_rows(shard)[rows],
        )
        places, sizes = stored.places(rows), stored.sizes(rows)
        starts = np.concatenate([[0], np.cumsum(sizes)])
        ids = {name: one.ids(shard, places) for name, one in attributes.items()}
        gaps = _gaps(documents["text"], index.types, ids["word"], starts, is_given)
        sentences = _sentences(np.flatnonzero(stored.opens_sentence()[places]), starts, gaps)
        flags = _endings(sentences, len(gaps)) | {
            "#is_glued": gaps == NO_GAP,
            "#is_given": np.repeat(is_given, sizes),
        }
        if has_names:
            flags["#has_names"] = np.repeat(
                OpenAttribute(annotation, "entity").rows_with_own(shard)[rows], sizes
            )
        has_lines = VERBATIM in fields and flags["#is_given"].any()
        own_lines = [np.cumsum(flags["#is_given"]) * flags["#is_given"]] if has_lines else []
        tokens, models = _kinds([*ids.values(), *flags.values(), *own_lines])
        kinds = pl.DataFrame(
            {name: one.strings.gather(ids[name][models]) for name, one in attributes.items()}
            | {name: flag[models] for name, flag in flags.items()}
        ).with_columns(**blanks)
        if has_names:
            label = pl.col("entity_part").replace_strict(PREFIXES, default=None) + pl.col("entity")
            is_own = pl.col("#has_names") & any(name in further for name in NAME_LABELS[:-1])
            kinds = kinds.with_columns(NER=pl.when(is_own).then("NER").otherwise(label).fill_null(NONE))
        if has_lines:
            lines = imported.given_tokens(shard.read([imported.COLUMN], rows).to_series(), [VERBATIM])
            given = pl.lit(pl.concat([pl.Series([NONE]), lines["value"]]).gather(own_lines[0][models]))
            # Those lines have no place for the trees that a model has added.
            is_parsed = (
                (pl.col("head") != NONE) & ~given.str.contains(WITH_HEAD) if "head" in further else False
            )
            kinds = kinds.with_columns(pl.when(is_parsed).then(VERBATIM).otherwise(given).alias(VERBATIM))
        yield Run(keys_hidden(documents, "url"), starts, sentences, kinds, tokens)


def plain(strings: pl.Series) -> pa.Array:
    """With all their characters in one stretch of memory."""
    return strings.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def strung(strings: pa.Array, chosen: np.ndarray, starts: np.ndarray) -> pa.Array:
    """The chosen strings, joined from each of the `starts` up to the next."""
    _, offsets, characters = strings.take(chosen).buffers()
    limits = np.frombuffer(offsets, np.int64, len(chosen) + 1)[starts]
    return pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(limits), characters)


def _kinds(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row, the same for equal rows; and one row for each number."""

    def numbered(keys: np.ndarray) -> tuple[np.ndarray, int]:
        encoded = pc.dictionary_encode(keys)
        return encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)

    keys, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if count * (values := int(column.max(initial=0)) + 1) >= 1 << 63:
            keys, count = numbered(keys)
        keys *= values
        keys += column
        count *= values
    keys, count = numbered(keys)
    models = np.empty(count, np.int64)
    models[keys] = np.arange(len(keys))
    return keys, models


def _sentences(starts: np.ndarray, document_starts: np.ndarray, gaps: np.ndarray) -> pl.DataFrame:
    document = np.searchsorted(document_starts, starts, "right") - 1
    number = np.arange(len(starts)) - np.searchsorted(starts, document_starts)[document] + 1
    opens = (gaps[starts - 1] == LINE_BREAK) | (number == 1)
    return pl.DataFrame({"start": starts, "document": document, "opens_paragraph": opens, "number": number})


def _endings(sentences: pl.DataFrame, count: int) -> dict[str, np.ndarray]:
    """Flags for the tokens. The one before the first sentence is the last."""
    closes, ends_paragraph = np.zeros((2, count), bool)
    lasts = sentences["start"].to_numpy() - 1
    closes[lasts], ends_paragraph[lasts] = True, sentences["opens_paragraph"].to_numpy()
    return {"#closes": closes, "#ends_paragraph": ends_paragraph}


def _gaps(
    texts: pl.Series, types: pl.Series, ids: np.ndarray, starts: np.ndarray, is_given: np.ndarray
) -> np.ndarray:
    """What follows each token in its text. Most texts are just tokens and spaces, so lengths tell that."""
    spaced = texts.str.replace_all("\xa0", " ", literal=True)
    _, offsets, data = plain(spaced).buffers()
    limits = np.frombuffer(offsets, np.int64, len(texts) + 1)
    characters = np.frombuffer(data, np.uint8, limits[-1])
    spaces = np.flatnonzero(characters <= ord(" "))
    # From here on, places are counted without the spaces.
    limits, places = limits - np.searchsorted(spaces, limits), spaces - np.arange(len(spaces))
    found = np.zeros(limits[-1] + 1, np.uint8)
    found[places] = SPACE
    found[places[characters[spaces] == ord("\n")]] = LINE_BREAK
    words, sizes = types.gather(ids), np.diff(starts)
    ends = np.concatenate([[0], np.cumsum(words.str.len_bytes().to_numpy(), dtype=np.int64)])
    gaps = found.take(ends[1:] + np.repeat((limits - ends[starts])[:-1], sizes), mode="clip")
    is_other = is_given | (np.diff(ends[starts]) != np.diff(limits))
    if (
        spaced.str.len_bytes() != texts.str.len_bytes()
    ).any():  # a token such as "10 000" may hold that space
        is_other[
            np.searchsorted(starts, words.str.contains("\xa0", literal=True).arg_true(), "right") - 1
        ] = True
    for row in np.flatnonzero(is_other & (sizes > 0)).tolist():
        first, last = starts[row : row + 2]
        gaps[first : last - 1] = list(_sought_gaps(texts[row], words[first:last].to_list()))[1:]
    gaps[starts[1:][sizes > 0] - 1] = LINE_BREAK
    return gaps


def _sought_gaps(text: str, words: list[str]) -> Iterator[int]:
    """What stands before each word."""
    end = 0
    for word in words:
        start = max(text.find(word, end), end)
        yield NO_GAP if start == end else LINE_BREAK if text.find("\n", end, start) >= 0 else SPACE
        end = start + len(word)
