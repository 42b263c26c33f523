"""Annotated text written out, a token a line: PAWaC's CoNLL, CoNLL-U, and the vertical form of CWB."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from corpuslab.formats.conllu.read import LINE_END, TAB
from corpuslab.formats.conllu.runs import CLOSES, ENDS_PARAGRAPH, IS_GLUED, Run, plain, runs, strung
from corpuslab.formats.conllu.vertical import HEADING
from corpuslab.formats.doc_file import opening_tags
from corpuslab.formats.documents import with_written_dates
from corpuslab.formats.outputs import Batches, open_output
from corpuslab.index.attributes import has_coarse_tags
from corpuslab.index.build import open_index
from corpuslab.index.imported import NONE, VERBATIM
from corpuslab.index.open_attributes import present_attributes
from corpuslab.language.resources import settings
from corpuslab.language.taggers.structure import LAYERS
from corpuslab.parallel import progress
from corpuslab.store.views import StoredCorpus

PIECES = 20_000  # so many are written at a time, while they are in the processor's cache
TREE = ("head", "deprel", "deps")


class Written(NamedTuple):
    """The pieces in which a `Run` is written."""

    heads: pl.Series  # for each document
    openings: pl.Series  # for each sentence
    lines: pl.Series  # for each kind of token,
    are_numbered: pl.Series | bool  # and whether its place in the sentence goes before that
    tail: str = "</doc>\n"


def write_pawac_conll(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    coarse = "cpos" if has_coarse_tags(corpus.language) else "upos"
    fields = ["word", "lemma", coarse, "xpos", "feats"]
    line = pl.concat_str(_escaped(fields), _when(CLOSES, "</s>\n"))

    def written(run: Run) -> Written:
        heads = opening_tags(run.documents.select("url", "name")) + "\n"
        openings = pl.repeat("<s>\n", run.sentences.height, eager=True)
        return Written(heads, openings, run.kinds.select(line).to_series(), True)

    _write(corpus, path, fields, written)


def write_vertical(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    fields = ["word", "lemma", "upos", "xpos", "feats", *(further := _further(corpus))]
    opening = _when(pl.col("opens_paragraph"), "<p>\n") + "<s>\n"
    line = pl.concat_str(
        _escaped(fields),
        _when(CLOSES, "</s>\n"),
        _when(IS_GLUED, "<g/>\n"),  # Sketch Engine's sign that no space follows
        _when(ENDS_PARAGRAPH, "</p>\n"),
    )

    def written(run: Run) -> Written:
        heads = opening_tags(_metadata(run.documents)) + "\n"
        return Written(
            heads, run.sentences.select(opening).to_series(), run.kinds.select(line).to_series(), False
        )

    _write(corpus, path, fields, written, f"{HEADING} {' '.join(fields)} -->\n" if further else "")


def write_conllu(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    further = _further(corpus)
    fields = ["word", "lemma", "upos", "xpos", "ud_feats", *further, VERBATIM]
    tree = [pl.col(name) if name in further else pl.lit(NONE) for name in TREE]
    pairs = {name: _pair(name) for name in further if name not in TREE}
    pairs["SpaceAfter"] = pl.when(IS_GLUED).then(pl.lit("SpaceAfter=No"))
    misc = pl.concat_str(map(pairs.get, sorted(pairs, key=str.lower)), separator="|", ignore_nulls=True)
    made = pl.concat_str(*fields[:5], *tree, misc.replace("", NONE), separator="\t")
    as_given = pl.col(VERBATIM).str.replace_many([TAB, LINE_END], ["\t", "\n"])
    if "NER" in further:  # a model's names join the token's first line
        label = pl.when(~as_given.str.contains("NER=")).then(_pair("NER"))
        added = as_given.str.replace(r"(?m)^[0-9-]+\t.*$", "${0}|" + label).str.replace(r"\t_\|", "\t")
        as_given = pl.coalesce(pl.when(label.is_not_null()).then(added), as_given)
    row = pl.when(pl.col(VERBATIM) == NONE).then(made).otherwise(as_given)
    line = pl.concat_str(row, pl.lit("\n"), _when(CLOSES, "\n"))

    def written(run: Run) -> Written:
        lines = _with_permitted_features(run.kinds, corpus.language).select(line).to_series()
        return Written(
            _document_comments(run), _sentence_comments(run), lines, run.kinds[VERBATIM] == NONE, ""
        )

    _write(corpus, path, fields, written)


def _further(corpus: StoredCorpus) -> list[str]:
    """The open attributes that are written. Names go in `NER`, as `B-PER` and `I-PER`."""
    names = ("NER" if name in LAYERS["entities"] else name for name in present_attributes(open_index(corpus)))
    return list(dict.fromkeys(names))


def _pair(name: str) -> pl.Expr:
    value = pl.col(name) if name == "misc" else f"{name}=" + pl.col(name).str.replace_all(r"\|", r"\p")
    return pl.when(pl.col(name) != NONE).then(value)


def _with_permitted_features(tokens: pl.DataFrame, language: str) -> pl.DataFrame:
    """UD would split "dei" in two. As one token it may not have an article's features."""
    if not (permitted := settings(language, "conllu").get("features")):
        return tokens

    def is_permitted(upos: str, feature: str) -> bool:
        name, _, values = feature.partition("=")
        known = (one.split(",") for one, tags in permitted.get(name, {}).items() if upos in tags.split())
        return set(values.split(",")) <= set(next(known, ()))

    tag = pl.concat_str("upos", "ud_feats", separator="|")
    tags = (one.split("|") for one in tokens.select(tag.unique()).to_series())
    kept = {"|".join(one): "|".join(filter(partial(is_permitted, one[0]), one[1:])) or NONE for one in tags}
    return tokens.with_columns(ud_feats=pl.when("#is_given").then("ud_feats").otherwise(tag.replace(kept)))


def _document_comments(run: Run) -> pl.Series:
    """The format has no place for a document without a sentence."""
    about = _metadata(run.documents).select(
        pl.all().str.replace_all(r"[\s\x1c-\x1f]+", " ").str.strip_chars()
    )
    comments = (
        pl.lit("# newdoc id = " if one.name == "id" else f"# meta::{one.name} = ")
        + one.replace("", None)
        + "\n"
        for one in sorted(about, key=lambda column: column.name != "id")
    )
    has_tokens = pl.Series(np.diff(run.document_starts) > 0)
    return pl.select(_when(has_tokens, pl.concat_str(comments, ignore_nulls=True))).to_series()


def _sentence_comments(run: Run) -> pl.Series:
    spaced = run.kinds.select(pl.col("word") + _when(~IS_GLUED & ~CLOSES, " ")).to_series()
    texts = strung(plain(spaced), run.tokens, np.append(run.sentences["start"], len(run.tokens)))
    ids = run.documents["id"].gather(run.sentences["document"])
    paragraph = _when(pl.col("opens_paragraph"), "# newpar\n")
    comments = pl.format("{}# sent_id = {}-{}\n# text = {}\n", paragraph, ids, "number", pl.Series(texts))
    return run.sentences.select(comments).to_series()


def _when(condition: pl.Expr | pl.Series, text: str | pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.lit(text) if isinstance(text, str) else text).otherwise(pl.lit(""))


def _escaped(fields: Sequence[str]) -> pl.Expr:
    """A line of these fields."""
    line = pl.format("\t".join(["{}"] * len(fields)) + "\n", *fields)
    return line.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])


def _metadata(documents: pl.DataFrame) -> pl.DataFrame:
    """The documents' columns as text, under names that XML allows."""

    def as_text(cell: object) -> str | None:
        return "; ".join(map(str, cell)) if isinstance(cell, list) else None if cell is None else str(cell)

    about: dict[str, pl.Series] = {}
    for column in with_written_dates(documents).drop("text", "characters"):
        name = re.sub(r"\W|^(?=\d)", "_", column.name)
        while name in about:
            name += "_"
        is_text = column.dtype == pl.String
        about[name] = column if is_text else pl.Series(list(map(as_text, column.to_list())), dtype=pl.String)
    return pl.DataFrame(about)


def _write(
    corpus: StoredCorpus,
    path: Path,
    fields: Sequence[str],
    written: Callable[[Run], Written],
    heading: str = "",
) -> None:
    with open_output(path) as file, progress("Exporting", len(corpus), "documents") as bar:
        file.write(heading.encode())
        for run in runs(corpus, fields):
            file.writelines(_in_order(run, written(run)))
            bar.update(run.documents.height)


def _in_order(run: Run, written: Written) -> Iterator[memoryview]:
    """Each piece is made once, and copied to all its places."""
    starts = run.sentences["start"].to_numpy()
    sizes = np.diff(starts, append=len(run.tokens))
    numbers = pl.Series(["", *(f"{number}\t" for number in range(1, sizes.max(initial=0) + 1))])
    parts = [numbers, written.lines, written.openings, written.heads, pl.Series([written.tail])]
    lines, openings, heads, tail, _ = np.cumsum(list(map(len, parts)))
    pieces, width = run.tokens + lines, 1
    if np.any(are_numbered := np.broadcast_to(written.are_numbered, len(written.lines))):
        places = np.arange(1, len(pieces) + 1) - np.repeat(starts, sizes)
        pieces, width = np.column_stack([places * are_numbered[run.tokens], pieces]).ravel(), 2
    # At one place, this order is kept: a document's tail, the next one's head, a sentence's opening.
    places = np.concatenate([np.repeat(run.document_starts, 2)[1:-1], starts])
    around = np.column_stack([np.arange(heads, tail), np.full(tail - heads, tail)]).ravel()
    pieces = np.insert(pieces, width * places, np.concatenate([around, np.arange(openings, heads)]))
    strings = plain(pl.concat(parts))
    for some in np.array_split(pieces, len(pieces) // PIECES + 1):
        yield memoryview(strung(strings, some, np.array([0, len(some)]))[0].as_buffer())
