"""Grammatical relations, as small trees of tests that are both followed from word to word and written as CQL.

The labels are those of Universal Dependencies and of the English (ClearNLP), German (TIGER) and Chinese
models. A shape whose labels a corpus lacks is left out, so only Spanish and Catalan need rules of their own.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np
import polars as pl

from corpuslab.arrays import encode, spans
from corpuslab.index.attributes import Attribute, attribute, head_positions
from corpuslab.query import pattern as p
from corpuslab.query.cql import parse_cql
from corpuslab.query.hits import Search
from corpuslab.query.text import Text
from corpuslab.query.view_index import folded_attribute, once_for_each, view_index
from corpuslab.store.views import StoredCorpus


@dataclass(frozen=True)
class Node:
    head: str = ""  # the name of the node that it depends on
    labels: str = ""  # any of these is its deprel
    test: str = ""  # more CQL
    without: str = ""  # a test that none of its children passes


# The two related words are "upper" and "lower". A "preposition" is shown with the collocate.
Shape = dict[str, Node]
CONTENT = 'upos="NOUN|PROPN|VERB|ADJ|ADV"'
VERB, ADJ, ADP, NOUN = 'upos="VERB"', 'upos="ADJ"', 'upos="ADP"', 'upos="NOUN|PROPN"'
WERDEN, PARTICIPLE = 'lemma="werden"', 'xpos="VVPP"'


def _direct(labels: str, lower: str = "", upper: str = "") -> Shape:
    return {"upper": Node(test=upper), "lower": Node("upper", labels, lower)}


def _through(labels: str, lower: str, name: str = "between", test: str = "") -> Shape:
    return {"upper": Node(), name: Node("upper", labels, test), "lower": Node(name, lower)}


def _beside(subject: str, labels: str, upper: str, auxiliary: str = 'upos="AUX"') -> Shape:
    """Outside Universal Dependencies, a subject may depend on the auxiliary, as the predicate does."""
    return {"top": Node(test=auxiliary), "upper": Node("top", labels, upper), "lower": Node("top", subject)}


# What the lower word is to the upper, what the upper is to the lower, and the shapes that say so.
RELATIONS: list[tuple[str, str, list[Shape]]] = [
    (
        "modifier",
        "modifies",
        [
            _direct("amod advmod compound compound:nn"),
            _direct("nk", ADJ, NOUN),
            _direct("mo", 'upos="ADV|ADJ"'),
        ],
    ),
    (
        "subject",
        "subject of",
        [
            _direct("nsubj sb", upper=VERB),
            _beside("sb", "oc", VERB, f'upos="AUX" & !{WERDEN}'),
            _beside("sb", "oc", f"{VERB} & !{PARTICIPLE}", WERDEN),
        ],
    ),
    (
        "object",
        "object of",
        [  # the subject of a passive is what is acted on
            _direct("obj dobj oa nsubj:pass nsubjpass", upper=VERB),
            _beside("sb", "oc", PARTICIPLE, WERDEN),
            _beside("sb", "oc", PARTICIPLE)
            | {"werden": Node("top", "oc", WERDEN), "upper": Node("werden", "oc", PARTICIPLE)},
        ],
    ),
    (
        "said of",
        "described as",
        [
            _direct("nsubj", upper=ADJ),
            _beside("nsubj", "acomp", ADJ),
            _beside("sb", "pd", 'upos="ADJ|ADV"'),
        ],
    ),
    (
        "genitive",
        "genitive of",
        [
            _direct("poss nmod:poss nmod:assmod ag", upper=NOUN),
            {"upper": Node(test=NOUN), "lower": Node("upper", "nmod", without=f'deprel="case" & {ADP}')},
        ],
    ),
    ("and/or", "and/or", [_direct("conj cj"), _through("cd", "cj")]),
    (
        "prepositional phrase",
        "in phrase after",
        [
            _direct("nmod obl obl:arg obl:mod obl:agent nmod:prep")
            | {"preposition": Node("lower", "case", ADP)},
            _through("prep agent dative", "pobj", "preposition", ADP),
            _through("mo mnr op pg sbp cvc", "nk", "preposition", ADP)
            | {"lower": Node("preposition", "nk", 'upos="NOUN|PROPN|PRON"')},
        ],
    ),
]
# The Spanish and Catalan models follow the AnCora treebanks. There a passive's subject is a plain `nsubj`,
# and a verb's prepositional complement, even a passive's agent, is often `obj`. A personal object has "a".
PASSIVE = '(deprel="aux" & lemma="ser") | deprel="expl:pass"'
GOVERNED = f'deprel="case" & {ADP} & lemma!="a|al|a el"'
ANCORA: dict[str, list[Shape]] = {
    "subject": [{"upper": Node(test=VERB, without=PASSIVE), "lower": Node("upper", "nsubj")}],
    "object": [
        {"upper": Node(test=VERB), "lower": Node("upper", "obj nsubj:pass", without=GOVERNED)},
        _direct("nsubj", upper=VERB) | {"sign": Node("upper", "aux expl:pass", f"({PASSIVE})")},
    ],
    "prepositional phrase": [
        _direct("nmod obl obl:arg obl:agent") | {"preposition": Node("lower", "case", ADP)},
        _direct("obj") | {"preposition": Node("lower", "case", GOVERNED)},
    ],
}
# A word's own preposition is below it in Universal Dependencies, and above it elsewhere.
PREPOSITION = [(_direct("case", ADP), "upper"), (_direct("pobj nk", upper=ADP), "lower")]
NAMES = [*dict.fromkeys(name for *names, _ in RELATIONS for name in names), "preposition"]  # type: ignore[misc]
# A context is one number, made of the relation's, the preposition's (or 0) and the collocate's.
BITS = 28


@dataclass(frozen=True)
class Way:
    """A shape as it is followed from one of its words."""

    relation: int
    shape: Shape
    word: str
    item: str

    def steps(self, name: str, came_from: str = "") -> Iterator[tuple[str, str]]:
        """`head` or `child`, and the node that lies that way."""
        if self.shape[name].head not in ("", came_from):
            yield "head", self.shape[name].head
        below = (other for other, node in self.shape.items() if node.head == name and other != came_from)
        yield from (("child", other) for other in below)

    def own_tests(self, name: str) -> list[str]:
        node = self.shape[name]
        is_open = name == self.item and not node.test.startswith(("upos", "xpos"))
        labels = f'deprel="{node.labels.replace(" ", "|")}"' if node.labels else ""
        return [test for test in (labels, node.test, CONTENT * is_open) if test]

    def cql(self, name: str, came_from: str = "") -> str:
        """With `{item}` and `{preposition}` where their lemmas are tested."""
        lemma = ["{item}"] * (name == self.item) + ["{preposition}"] * (name == "preposition")
        further = [f"{step}({self.cql(other, name)})" for step, other in self.steps(name, came_from)]
        if without := self.shape[name].without:
            further.append(f"!child({without})")
        return " & ".join([*lemma, *self.own_tests(name), *further])


def _ways(labels: set[str], language: str) -> Iterator[Way]:
    if "pobj" in labels:  # ClearNLP's nmod is no genitive
        labels = labels - {"nmod"}
    asked = [("preposition", shape, word) for shape, word in PREPOSITION]
    for down, up, usual in RELATIONS:
        shapes = ANCORA.get(down, usual) if language in ("es", "ca") else usual
        asked += [(name, shape, word) for shape in shapes for name, word in ((down, "upper"), (up, "lower"))]
    for relation, shape, word in asked:
        known = {
            name: replace(node, labels=" ".join(one for one in node.labels.split() if one in labels))
            for name, node in shape.items()
        }
        if all(node.labels for node in known.values() if node.head):
            yield Way(NAMES.index(relation), known, word, "lower" if word == "upper" else "upper")


@once_for_each
def _first_words(lemmas: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """A preposition with an article in it, whose lemma is "di il", counts as the preposition."""
    return encode(lemmas.str.replace(r"(.) .*", "$1"))


class _Trees:
    """The trees of the sentences around some places. Their tokens are numbered from 0."""

    def __init__(self, text: Text, heads: Attribute, places: np.ndarray) -> None:
        firsts, pasts = text.sentences_with(places)
        self.places = spans(firsts, sizes := pasts - firsts)
        around, position = (
            np.arange(len(self.places)),
            head_positions(heads).take(text.ids(heads, self.places)),
        )
        is_inside = (position > 0) & (
            position <= np.repeat(sizes, sizes)
        )  # a head beyond its sentence is none
        self.heads = above = np.where(
            is_inside, np.repeat(np.cumsum(sizes) - sizes - 1, sizes) + position, -1
        )
        self._text = text
        self.ids = cache(lambda name: text.ids(text.tests.attribute(name), self.places))
        self._first, self._count = np.zeros((2, len(around)), np.int32)
        pairs = np.sort(above << 32 | around)[np.count_nonzero(above < 0) :]
        self._by_head, above = pairs & 0xFFFFFFFF, pairs >> 32
        firsts = np.flatnonzero(np.diff(above, prepend=-1))
        self._first[above[firsts]], self._count[above[firsts]] = firsts, np.diff(firsts, append=len(above))

    def passes(self, test: p.Test, tokens: np.ndarray) -> np.ndarray:
        return self._text.passes(test, self.places[tokens], lambda name: self.ids(name)[tokens])

    def children(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each child, the number of its head among these places, and its own place."""
        counts = self._count[places]
        return np.repeat(np.arange(len(places)), counts), self._by_head[spans(self._first[places], counts)]


class Relations:
    """Finds the contexts that the hits of a one-token query stand in."""

    def __init__(self, corpus: StoredCorpus, query: str) -> None:
        index = view_index(corpus).index
        self.heads, labels = (attribute(index, name, may_lack=True) for name in ("head", "deprel"))
        if min(len(self.heads.strings), len(labels.strings)) < 2:  # says that there is no syntax
            attribute(index, "head"), attribute(index, "deprel")
        self.search, self.lemmas = Search(corpus, [query]), folded_attribute(index, "lemma")
        self.stamp = self.heads.stamp, labels.stamp, self.lemmas.stamp, attribute(index, "upos").stamp
        self.ways = list(_ways(set(labels.strings), corpus.language))
        self._tests: dict[str, p.Test] = {}
        nodes = [(way, name) for way in self.ways for name in way.shape]
        tests = {test for way, name in nodes for test in (*way.own_tests(name), way.shape[name].without)}
        for test in filter(None, tests):
            self.search.prepare(corpus, parsed := parse_cql(f"[{test}]"))
            self._tests[test] = cast(p.Test, parsed.pattern)
        self.prepositions, self._bare = _first_words(self.lemmas.strings)

    def contexts(self, text: Text, places: np.ndarray) -> pl.DataFrame:
        """A row for each `place` and each distinct `context` of it."""
        tree = _Trees(text, self.heads, places)
        lemmas, words = text.ids(self.lemmas, tree.places), np.searchsorted(tree.places, places)
        found: dict[int, list[np.ndarray]] = {}
        for way in self.ways:
            nodes = self._followed(tree, way, {way.word: words}, way.word)
            item = lemmas[nodes[way.item]].astype(np.int64)
            if NAMES[way.relation] == "preposition":
                item = (self._bare[item].astype(np.int64) + 1) << BITS
            elif "preposition" in nodes:
                preposition = self._bare[lemmas[nodes["preposition"]]]
                item |= (preposition.astype(np.int64) + 1) << BITS
            found.setdefault(way.relation, []).append(
                np.array([nodes[way.word], item | way.relation << 2 * BITS])
            )
        once, doubtful = [np.zeros((2, 0), np.int64)], [np.zeros((2, 0), np.int64)]
        for pairs in map(
            np.hstack, found.values()
        ):  # only a word that is twice in a relation can repeat a context
            is_twice = np.bincount(pairs[0]).take(pairs[0]) > 1
            once.append(pairs.compress(~is_twice, axis=1))
            doubtful.append(pairs.compress(is_twice, axis=1))
        others = pl.DataFrame(dict(zip(("place", "context"), np.hstack(doubtful), strict=True))).unique()
        place, context = np.hstack([*once, others.to_numpy().T])
        return pl.DataFrame({"place": tree.places[place], "context": context})

    def _followed(
        self,
        tree: _Trees,
        way: Way,
        nodes: dict[str, np.ndarray],
        name: str,
        came_from: str = "",
    ) -> dict[str, np.ndarray]:
        """Of these matches so far, those in which this node passes, with the nodes beyond it."""

        def only(chosen: np.ndarray) -> dict[str, np.ndarray]:
            return {one: places[chosen] for one, places in nodes.items()}

        for test in way.own_tests(name):
            nodes = only(tree.passes(self._tests[test], nodes[name]))
        if without := way.shape[name].without:
            matches, places = tree.children(nodes[name])
            barred = matches[tree.passes(self._tests[without], places)]
            nodes = only(np.bincount(barred, minlength=len(nodes[name])) == 0)
        for step, other in way.steps(name, came_from):
            if step == "head":
                nodes = only(tree.heads[nodes[name]] >= 0)
                nodes[other] = tree.heads[nodes[name]]
            else:
                matches, places = tree.children(nodes[name])
                nodes = only(matches) | {other: places}
            nodes = self._followed(tree, way, nodes, other, name)
        return nodes

    def described(self, contexts: np.ndarray) -> pl.DataFrame:
        """Each context's `relation` and `item`, and the numbers of its `lemma` and `preposition` (or -1)."""
        relation, lemma = contexts >> 2 * BITS, contexts % (1 << BITS)
        preposition = (contexts >> BITS) % (1 << BITS) - 1
        table = pl.DataFrame({"lemma": lemma, "preposition": preposition})
        table = table.with_columns(
            relation=pl.Series(NAMES).gather(relation),
            word=self.lemmas.strings.gather(lemma),
            link=self.prepositions.gather(preposition.clip(min=0)),
        )
        name = pl.col("relation")
        item = (
            pl.when(name == "preposition")
            .then("link")
            .when(name == "prepositional phrase")
            .then(pl.format("{} {}", "link", "word"))
            .when(name == "in phrase after")
            .then(pl.format("{} {}", "word", "link"))
            .otherwise("word")
        )
        return table.select("relation", item.alias("item"), "lemma", "preposition", "word")

    def frequencies(self, described: pl.DataFrame) -> np.ndarray:
        """How often the collocate of each context is in the view."""
        counts = self.search.view.frequencies("lemma")
        of_preposition = np.bincount(self._bare, counts).astype(np.int64)[described["preposition"]]
        return np.where(described["relation"] == "preposition", of_preposition, counts[described["lemma"]])

    def conditions(self, described: pl.DataFrame) -> pl.Series:
        """For each context, the CQL test of a token in it. They must come a relation at a time."""
        patterns = {}
        for number, name in enumerate(NAMES):
            options = [way.cql(way.word) for way in self.ways if way.relation == number]
            patterns[name] = f"({' | '.join(options)})" if len(options) > 1 else "".join(options)
        patterns["preposition"] = patterns["preposition"].replace("{item}", "{preposition}")
        spellings: dict[int, list[str]] = {}
        for lemma in np.flatnonzero(np.isin(self._bare, described["preposition"].unique())).tolist():
            spellings.setdefault(int(self._bare[lemma]), []).append(lemma_test(self.lemmas.strings[lemma]))
        tests = {
            n: f"({' | '.join(sorted(all))})" if len(all) > 1 else all[0] for n, all in spellings.items()
        }
        slots = {
            "{item}": pl.format('lemma="{}"', pl.col("word").str.replace_all(p.SIGN, r"\$0")),
            "{preposition}": pl.col("preposition").replace_strict(tests, default="", return_dtype=pl.String),
        }
        made = [pl.Series(dtype=pl.String)]
        for (relation,), rows in described.group_by("relation", maintain_order=True):
            parts = re.split("({item}|{preposition})", patterns[str(relation)])
            made.append(rows.select(pl.concat_str(slots.get(one, pl.lit(one)) for one in parts)).to_series())
        return pl.concat(made)


def lemma_test(lemma: str) -> str:
    return f'lemma="{p.escaped(lemma)}"'


def context_name(relation: str, item: str) -> str:
    """A row of a sketch in few words. With a preposition it is the phrase itself, with `_` for the word."""
    phrases = {
        "prepositional phrase": f"_ {item}",
        "in phrase after": f"{item} _",
        "preposition": f"{item} _",
    }
    return phrases.get(relation, f"{relation}: {item}")
