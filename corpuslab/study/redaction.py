"""What a shared study leaves out of its tables and outputs: text, excluded documents, logins and paths."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import polars as pl

from corpuslab.formats.private import Scrubber, without_login
from corpuslab.store import codes, corrections, labels, ledger, shards
from corpuslab.store.views import StoredCorpus
from corpuslab.study.differences import all_left_out, cleaned, left_out

QUOTATION = 8  # a cell that has so many words in a row of any text is left out
LONGEST = 80  # words; a longer cell is left out whatever it says
WHOLE_TEXT = 2  # and so is a cell that is a whole text of at least so many
LINE_COLUMNS = ("left", "right")  # lines that overlap would give the text back
TOKEN_COLUMNS = ("word", "lemma", "form")  # so would a row for each token
PEOPLE_COLUMNS = ("labeller", "coder", "first", "second")
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def _words(texts: pl.Series) -> pl.Series:
    """Each text as its words, with a space before and after each."""
    spaced = " " + texts.str.to_lowercase().str.replace_all(UNSPACED, " $0 ") + " "
    return spaced.str.replace_all(r"\W+", " ")


def is_of_tokens(table: pl.DataFrame) -> bool:
    return "word" in table.columns and bool({"sentence", "position", "head"} & set(table.columns))


class Redaction:
    """`pieces` are all the cells and outputs that it will be asked about, so that the texts are read once."""

    def __init__(self, corpora: Sequence[StoredCorpus], pieces: Iterable[str], scrub: Scrubber) -> None:
        self.scrub = scrub
        self.quoting, self.short_texts = _quoting(corpora, pl.Series(list(set(pieces)), dtype=pl.String))
        people = (
            name
            for one in corpora
            for name in (*labels.every_label(one.folder)["labeller"], *codes.coders(one.folder))
        )
        self.alias = without_login(people)
        self.excluded = {name for corpus in corpora for name in _names_of_excluded(corpus)}
        names = "|".join(map(re.escape, self.excluded)) or "$."
        self.naming = re.compile(rf"(?<![\w.-])(?:{names})(?!/?[\w%=~-]|\.\w)")

    def names_excluded(self, text: str) -> bool:
        return bool(self.excluded and self.naming.search(text))

    def hides(self, text: str) -> bool:
        return text in self.quoting or self.names_excluded(text)

    def _holds_texts(self, column: pl.Series) -> bool:
        return not (self.quoting.isdisjoint(column) and self.short_texts.isdisjoint(_words(column)))

    def table(self, table: pl.DataFrame) -> pl.DataFrame:
        if self.excluded and table.width:
            named = [
                one.fill_null("").is_in(list(filter(self.names_excluded, one.drop_nulls().unique())))
                for one in table
            ]
            table = table.filter(~pl.any_horizontal(named))
        hidden = (*LINE_COLUMNS, *TOKEN_COLUMNS * is_of_tokens(table))

        def shared(column: pl.Series) -> pl.Series:
            if column.name in hidden or (column.name == "text" and self._holds_texts(column)):
                return all_left_out(column)
            if column.name in PEOPLE_COLUMNS:
                column = column.replace(self.alias)
            column = cleaned(
                column, lambda cell: left_out(cell) if cell in self.quoting else self.scrub(cell)
            )
            return column.alias(self.alias.get(column.name, column.name))

        return pl.DataFrame(list(map(shared, table)))


def _quoting(corpora: Sequence[StoredCorpus], pieces: pl.Series) -> tuple[set[str], set[str]]:
    """The pieces that quote any text, even an excluded one; and the short texts and runs that were found."""
    words = _words(pieces)
    is_long = words.str.count_matches(" ") > WHOLE_TEXT
    split = {
        piece: said.split() for piece, said in zip(pieces.filter(is_long), words.filter(is_long), strict=True)
    }
    runs = {
        piece: {f" {' '.join(own[at : at + QUOTATION])} " for at in range(max(len(own) - QUOTATION, 0) + 1)}
        for piece, own in split.items()
        if len(own) <= LONGEST
    }
    sought = [run for run in set().union(*runs.values()) if run.count(" ") > QUOTATION]
    found: set[str] = set()
    for shard in (one for corpus in corpora for one in shards.every_shard(corpus.folder).values()):
        texts = _words(shard.read(["text"])["text"])
        found.update(texts.filter(texts.str.count_matches(" ") <= QUOTATION))
        if sought:
            found.update(
                texts.str.extract_many(sought, overlapping=True).explode(empty_as_null=False).unique()
            )
    return {piece for piece in split if piece not in runs or runs[piece] & found}, found


def _names_of_excluded(corpus: StoredCorpus) -> set[str]:
    """Their ids, addresses, titles and files' names, but for those that a document of the corpus has too."""
    ids = corrections.exclusions(corpus.folder).keys()
    if not ids:
        return set()
    rows = [
        row
        for shard in corpus.snapshot().shards
        for row in corpus.read(shard, ["id", "url", "name", "title"], range(shard.size))
        .filter(pl.col("id").is_in(list(ids)))
        .rows()
    ]
    inputs = [input for id, input in ledger.inputs(corpus.folder) if id in ids]
    urls = {url for url in (*(row[1] for row in rows), *inputs) if url and "://" in url}
    # A site's home page must not take all its other pages with it.
    names = {bare for url in urls if "/" in (bare := url.partition("://")[2].rstrip("/"))}
    names |= {PurePath(one).name for one in inputs if "://" not in one}
    names |= {name for _, url, name, _ in rows if not url} | {
        row[3] for row in rows if (row[3] or "").count(" ") > 1
    }
    others = corpus.table(["name", "title"])
    return {*ids, *filter(None, names)} - {*others["name"], *others["title"]}
