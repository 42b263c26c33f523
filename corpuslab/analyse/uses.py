"""Where phrases occur, in quotation marks and outside them. Many phrases take one pass over the tokens."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from corpuslab.analyse.derived import PerShard, remembered
from corpuslab.analyse.minhash import ODD, ranks_in_runs
from corpuslab.analyse.quotation_marks import DOUBLE, MAX_WORDS
from corpuslab.analyse.quoted import FOLDER, stored_quotations
from corpuslab.errors import CorpusError
from corpuslab.language import base_forms
from corpuslab.language.index import ShardTokens, open_index
from corpuslab.language.tokens import WORD, fold_case, one_text, tokenize_texts
from corpuslab.store.corpus import StoredCorpus
from corpuslab.store.parallel import map_jobs, worker_count
from corpuslab.store.shards import Shard
from corpuslab.store.tokens import spans

Result = TypeVar("Result")
# Up to this many types, comparing the tokens with each is quicker than looking every token up.
FEW_TYPES = 12
BLOCK = 1 << 16
WORDS_PER_JOB = 50_000
NO_MARKS = dict.fromkeys(map(ord, DOUBLE), " ")


def bare(phrase: object) -> str:
    """The phrase without the spaces and quotation marks that a user may have put around it."""
    if not isinstance(phrase, str):
        raise CorpusError(f"The phrase must be a string, as in 'за права человека', not {phrase!r}.")
    text = " ".join(one_text(phrase).item().translate(NO_MARKS).split())
    return text[1:-1] if len(text) > 2 and text[0] in "'‘" and text[-1] in "'’" else text


def _key(texts: pl.Series) -> pl.Series:
    """The same number for a quotation's text and for its tokens run together."""
    return fold_case(texts).str.replace_all(" ", "", literal=True).hash(seed=1)


def _quotation_keys(quotations: PerShard, shard: Shard) -> pl.DataFrame:
    table = quotations.whole(shard)
    return pl.DataFrame({"key": _key(table["text"]), "row": table["row"]}).sort("key")


class Matches(NamedTuple):
    phrases: np.ndarray
    starts: np.ndarray  # the first token
    ends: np.ndarray  # the last token
    rows: np.ndarray
    forms: np.ndarray  # equal for matches that are spelt alike


class Search:
    """Some phrases, ready to be sought in any case and, if `inflected`, in all their forms."""

    def __init__(
        self,
        corpus: StoredCorpus,
        phrases: Sequence[str],
        inflected: bool = False,
        workers: int | None = None,
    ) -> None:
        self.index, self.workers = open_index(corpus, workers), workers
        self.corpus, self.phrases = corpus, list(map(bare, phrases))
        self.lower, self.types, self.is_word = self.index.lower, self.index.types, self.index.is_word
        self.keys: dict[int, int] = {}  # each spelling met so far, with its key among the quotations
        self.is_mark = self.types.is_in(list(DOUBLE)).to_numpy()
        keys = partial(_quotation_keys, stored_quotations(corpus, workers))
        self.quotations = PerShard(corpus, f"{FOLDER}/keys-polars{pl.__version__}", keys, "arrow")
        self.quotations.prepare(self.index.shards, workers, "Indexing quotations")
        words = self._words()
        self.lengths = np.array(list(map(len, words)), np.int64)
        # A row for each word that may stand at each place of each phrase.
        slots = (
            _inflected_slots(corpus, self.types, words, workers) if inflected else _slots(self.types, words)
        )
        self.allowed = np.unique(
            _slot_keys(*(slots[name].to_numpy() for name in ("phrase", "place", "word")))
        )
        anchors = self._anchors(slots)
        self.anchors = anchors["phrase"].to_numpy(), anchors["place"].to_numpy()
        anchored = np.bincount(anchors["word"], minlength=len(self.lower))
        self.first_anchor = np.concatenate([[0], np.cumsum(anchored)])  # for each word, its rows of `anchors`
        self.is_anchor = (anchored > 0)[self.lower]
        self.anchor_types = np.flatnonzero(self.is_anchor).astype(np.uint32)

    def _words(self) -> list[list[str]]:
        tokens = tokenize_texts(pl.Series(self.phrases, dtype=pl.String), self.corpus.language)
        running, starts = fold_case(tokens.types).gather(tokens.ids), tokens.document_starts.tolist()
        is_word, listed = running.str.contains(WORD).to_list(), running.to_list()
        for phrase, start, end in zip(self.phrases, starts, starts[1:], strict=False):
            if not 1 <= sum(is_word[start:end]) <= MAX_WORDS or end - start > 2 * MAX_WORDS:
                raise CorpusError(f"A phrase must have from 1 to {MAX_WORDS} words, unlike {phrase[:80]!r}.")
        return [listed[start:end] for start, end in pairwise(starts)]

    def _anchors(self, slots: pl.DataFrame) -> pl.DataFrame:
        """Each phrase is sought by its rarest word, to judge by a sample of the tokens."""
        sample = [
            self.index.tokens(shard).ids[:BLOCK]
            for shard in self.index.shards[:: len(self.index.shards) // 4 + 1]
        ]
        counts = np.bincount(
            self.lower[np.concatenate([np.zeros(0, np.uint32), *sample])], minlength=len(self.lower)
        )
        costs = (
            slots.with_columns(cost=counts[slots["word"]] + 20)
            .group_by("phrase", "place")
            .agg(pl.sum("cost"))
        )
        best = costs.sort("cost", "place").unique("phrase", keep="first")
        return slots.join(best, on=["phrase", "place"], how="semi").cast(pl.Int64).sort("word", "phrase")

    def _anchor_places(self, ids: np.ndarray) -> np.ndarray:
        found = [np.zeros(0, np.int64)]
        for start in range(0, len(ids) if len(self.anchor_types) else 0, 4 * BLOCK):
            block = ids[start : start + 4 * BLOCK]
            if len(self.anchor_types) <= FEW_TYPES:
                flags = block == self.anchor_types[0]
                for one in self.anchor_types[1:]:
                    flags |= block == one
            else:
                flags = self.is_anchor.take(block, mode="wrap")
            found.append(np.flatnonzero(flags) + start)
        return np.concatenate(found)

    def _step(self, ids: np.ndarray, places: np.ndarray, way: int) -> np.ndarray:
        """The next token that way. A quotation mark is passed over, as in «дело «Юкоса»."""
        return places + way * (1 + self.is_mark[ids.take(places + way, mode="clip")])

    def matches(self, shard: Shard, tokens: ShardTokens) -> Matches:
        """Those in the rows that the view keeps."""
        ids = tokens.ids
        first, last = tokens.document_starts[shard.rows[[0, -1]] + [0, 1]]
        places = self._anchor_places(ids[first:last]) + first
        anchor_phrases, anchor_places = self.anchors
        words = self.lower[ids[places]]
        low, sizes = self.first_anchor[words], self.first_anchor[words + 1] - self.first_anchor[words]
        anchors, starts = spans(low, sizes), np.repeat(places, sizes)
        for back in range(int(anchor_places.max(initial=0))):
            further = np.flatnonzero(anchor_places[anchors] > back)
            starts[further] = self._step(ids, starts[further], -1)
        phrases, ends, forms = anchor_phrases[anchors], starts.copy(), np.zeros(len(starts), np.uint64)
        for place in range(int(self.lengths.max(initial=0))):
            longer = np.flatnonzero(self.lengths[phrases] > place)
            if place:
                ends[longer] = self._step(ids, ends[longer], 1)
            words = self.lower[ids.take(ends[longer], mode="clip")]
            forms[longer] = forms[longer] * ODD + words + np.uint64(1)
            keys, fits = _slot_keys(phrases[longer], place, words), np.ones(len(phrases), bool)
            fits[longer] = self.allowed.take(np.searchsorted(self.allowed, keys), mode="clip") == keys
            phrases, starts, ends, forms = phrases[fits], starts[fits], ends[fits], forms[fits]
        rows = np.searchsorted(tokens.document_starts, starts, "right") - 1
        inside = (starts >= 0) & (ends < tokens.document_starts.take(rows + 1, mode="clip"))
        if shard.keep is not None:
            inside &= shard.keep.take(rows, mode="clip")
        return Matches(*(values[inside] for values in (phrases, starts, ends, rows, forms)))

    def over_shards(self, work: Callable[[Shard, int], Result]) -> list[Result]:
        """`work(shard, first)`, where `first` numbers the shard's first document in the view.

        Threads do, since NumPy lets them run side by side, and starting processes would take longer than the search.
        """
        firsts = np.cumsum([0, *map(len, self.index.shards)]).tolist()
        with ThreadPoolExecutor(min(worker_count(self.workers), 8)) as pool:
            return list(pool.map(work, self.index.shards, firsts))

    def uses(self, summed: Callable[[pl.DataFrame], pl.DataFrame] | None = None) -> pl.DataFrame:
        """`phrase, document, quoted, unquoted`, both numbered. `summed` may shrink each shard's table at once."""

        def work(shard: Shard, first: int) -> pl.DataFrame | None:
            table = self._uses(shard, first)
            return table if table is None or summed is None else summed(table)

        empty = pl.DataFrame(schema=dict.fromkeys(["phrase", "document", "quoted", "unquoted"], pl.Int64))
        tables = [table for table in self.over_shards(work) if table is not None]
        return pl.concat(tables) if tables else summed(empty) if summed else empty

    def _uses(self, shard: Shard, first: int) -> pl.DataFrame | None:
        tokens = self.index.tokens(shard)
        found = self.matches(shard, tokens)
        phrases, rows = found.phrases, found.rows
        if not len(rows):
            return None
        quoted = self.are_quoted(shard, tokens, found)
        documents = first + (rows if shard.keep is None else (shard.keep.cumsum() - 1)[rows])
        pairs, numbers = np.unique(phrases << 32 | documents, return_inverse=True)
        inside, every = np.bincount(numbers, quoted).astype(np.int64), np.bincount(numbers)
        return pl.DataFrame(
            {
                "phrase": pairs >> 32,
                "document": pairs & 0xFFFFFFFF,
                "quoted": inside,
                "unquoted": every - inside,
            }
        )

    def are_quoted(self, shard: Shard, tokens: ShardTokens, found: Matches) -> np.ndarray:
        """Flags as many matches of each spelling as the document has quotations of it, those between marks first."""
        _, examples, spellings = np.unique(found.forms, return_index=True, return_inverse=True)
        if new := [one for one in examples.tolist() if found.forms[one] not in self.keys]:
            sizes = found.ends[new] - found.starts[new] + 1
            running = iter(self.types.gather(tokens.ids[spans(found.starts[new], sizes)]).to_list())
            spelt = ["".join(islice(running, size)).translate(NO_MARKS) for size in sizes.tolist()]
            self.keys.update(zip(found.forms[new].tolist(), _key(pl.Series(spelt)).to_list(), strict=True))
        wanted = np.array([self.keys[form] for form in found.forms[examples].tolist()], np.uint64)
        keys, rows = (column.to_numpy() for column in self.quotations.whole(shard))
        low = np.searchsorted(keys, wanted)
        counts = np.searchsorted(keys, wanted, "right") - low
        held = np.sort(np.repeat(np.arange(len(wanted)), counts) << 32 | rows[spans(low, counts)])
        sought = spellings << 32 | found.rows
        available = np.searchsorted(held, sought, "right") - np.searchsorted(held, sought)
        some = np.flatnonzero(available)
        sides = tokens.ids.take([found.starts[some] - 1, found.ends[some] + 1], mode="clip")
        order = some[
            np.lexsort(
                [
                    self.is_word[sides].sum(axis=0) - self.is_mark[sides].sum(axis=0),
                    found.phrases[some],
                    sought[some],
                ]
            )
        ]
        alike = sought[order].view(np.uint64) * ODD + found.phrases[order].view(np.uint64)
        quoted = np.zeros(len(sought), bool)
        quoted[order] = ranks_in_runs(alike) < available[order]
        return quoted


def _slot_keys(phrases: np.ndarray, places: np.ndarray | int, words: np.ndarray) -> np.ndarray:
    return (phrases * 2 * MAX_WORDS + places) << 32 | words


def _slots(types: pl.Series, words: list[list[str]]) -> pl.DataFrame:
    return _numbered(types, [[{word} for word in phrase] for phrase in words])


def _numbered(types: pl.Series, forms: list[list[set[str]]]) -> pl.DataFrame:
    """`phrase, place, word` for each form that the vocabulary has."""
    rows = [
        (n, place, form) for n, one in enumerate(forms) for place, slot in enumerate(one) for form in slot
    ]
    table = pl.DataFrame(rows, {"phrase": pl.Int64, "place": pl.Int64, "form": pl.String}, orient="row")
    found = types.is_in(table["form"].implode()).arg_true()
    return table.join(pl.DataFrame({"word": found, "form": types.gather(found)}), on="form").drop("form")


def _lemmas(words: pl.Series, language: str) -> pl.Series:
    return pl.Series("lemma", [base_forms.lemma(word, language) for word in words], pl.String)


def _inflected_slots(
    corpus: StoredCorpus, types: pl.Series, words: list[list[str]], workers: int | None
) -> pl.DataFrame:
    if (
        corpus.language == "ru"
    ):  # its dictionary lists a word's forms, so the vocabulary need not be lemmatised
        return _numbered(types, list(map(base_forms.russian_forms, words)))

    def lemmatised(new: pl.DataFrame) -> pl.DataFrame:
        jobs = [part.to_series() for part in new.iter_slices(WORDS_PER_JOB)] or [new.to_series()]
        count = 1 if workers is None and len(jobs) < 4 else workers
        work = partial(_lemmas, language=corpus.language)
        return pl.concat(map_jobs(work, jobs, workers=count, description="Lemmatising words")).to_frame()

    lower_case = types.filter(types.str.contains(r"^[\p{Ll}-]+$")).to_frame("word")
    known = remembered(
        corpus, f"lemmas-{base_forms.dictionary_name(corpus.language)}", lower_case, lemmatised
    )
    lemma_of = {word: base_forms.lemma(word, corpus.language) for phrase in words for word in phrase}
    related = known.filter(pl.col("lemma").is_in(list(lemma_of.values()))).group_by("lemma").agg("word")
    forms = dict(related.rows())
    return _numbered(types, [[{word, *forms.get(lemma_of[word], [])} for word in phrase] for phrase in words])
