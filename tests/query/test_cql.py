"""The matcher against a naive one, on generated queries; and what the parser refuses."""

import random
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpuslab as cl
from corpuslab.query import hits as engine
from corpuslab.query import text as texts
from corpuslab.query import token_tests
from corpuslab.query.hits import Search
from corpuslab.query.parse import exactly
from corpuslab.query.pattern import may_be_empty, parts_of

QUERIES = 400
OPERATORS = [
    "[]",
    "<s>",
    "</s>",
    "<doc/>",
    " within ",
    " containing ",
    "(meet ",
    "a:",
    "::",
    "a.word",
    "@",
    ";",
]
VALUES = {
    "word": ["a", "a", "A", "b", "ab", "Ba", "я", ","],
    "lemma": ["x", "y", "Xy"],
    "upos": ["NOUN", "VERB", "ADJ"],
    "xpos": ["S", "SP", "V"],
}
EXPRESSIONS = {
    "word": ["a", "A", "b", "a.*", ".*a", "a|b", "[ab]+", "Я", ",", "..", "zz"],
    "lemma": ["x", "y", "x.?", "xy"],
    "upos": ["NOUN", "VERB|ADJ", ".*D.*"],
    "xpos": ["S", "S.*", "V"],
}


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """Three shards of random tokens, and each document as a list of tokens that know their sentence."""
    folder, chance = tmp_path_factory.mktemp("cql"), random.Random(1)
    corpus, documents = cl.Corpus(folder / "corpus", "en"), []
    for shard in range(3):
        lines = []
        for _ in range(7):
            lines.append(f"# newdoc id = d{len(documents)}")
            documents.append([])
            for sentence in range(chance.randint(1, 4)):
                size, own = chance.randint(1, 7), []
                for number in range(1, size + 1):
                    token = {name: chance.choice(values) for name, values in VALUES.items()}
                    head = chance.choice([one for one in range(size + 1) if one != number])
                    own.append(token | {"sentence": sentence, "to": head})
                    lines.append("\t".join([str(number), *token.values(), "_", str(head), "dep", "_", "_"]))
                for number, token in enumerate(own, 1):
                    token["head"] = [own[token["to"] - 1]] if token["to"] else []
                    token["child"] = [one for one in own if one["to"] == number]
                documents[-1] += own
                lines.append("")
        (folder / f"{shard}.conllu").write_text("\n".join(lines) + "\n", encoding="utf-8")
        cl.ingest(corpus, folder / f"{shard}.conllu", workers=1)
    assert len(corpus) == len(documents) and len(corpus.shards()) == 3
    ids = corpus.documents(["id"])["id"].to_list()
    kept = [number for number in range(len(ids)) if number % 3]
    return [(corpus, documents), (corpus.where(id=[ids[n] for n in kept]), [documents[n] for n in kept])]


# Each maker gives some CQL, and a function that does by brute force what that CQL says.
def condition(chance, depth=2):
    kind = chance.choice(["has", "has", "has", "!", "&", "|", "head", "child"]) if depth else "has"
    if kind == "has":
        name, equal, any_case = chance.choice(["word", *VALUES]), chance.random() < 0.8, chance.random() < 0.3
        expression = chance.choice(EXPRESSIONS[name])
        return (
            f'{name}{"=" if equal else "!="}"{expression}"{"%c" * any_case}',
            lambda token: (
                bool(re.fullmatch(expression, token[name], re.I * (any_case or name == "lemma"))) == equal
            ),
        )
    (a, one), (b, other) = condition(chance, depth - 1), condition(chance, depth - 1)
    if kind in ("head", "child"):
        text = f"{kind}.{a}" if re.fullmatch(r'[\w.]+!?="[^"]*"(%c)?', a) else f"{kind}({a})"
        return text, lambda token: any(map(one, token[kind]))
    return {
        "!": (f"!({a})", lambda token: not one(token)),
        "&": (f"{a} & {b}", lambda token: one(token) and other(token)),
        "|": (f"({a} | {b})", lambda token: one(token) or other(token)),
    }[kind]


def one_token(chance):
    text, passes = condition(chance) if chance.random() < 0.8 else ("", lambda token: True)
    return f"[{text}]", lambda tokens, places: {
        p + 1 for p in places if p < len(tokens) and passes(tokens[p])
    }


def in_turn(parts):
    def ends(tokens, places):
        for _, step in parts:
            places = step(tokens, places)
        return places

    return " ".join(text for text, _ in parts), ends


def either(a, b):
    return f"({a[0]} | {b[0]})", lambda tokens, places: a[1](tokens, places) | b[1](tokens, places)


COUNTS = {
    "?": (0, 1),
    "*": (0, 40),
    "+": (1, 40),
    "{2}": (2, 2),
    "{1,3}": (1, 3),
    "{0,5}": (0, 5),
    "{2,}": (2, 40),
}


def repeated(part, count):
    def ends(tokens, places):
        found = set()
        for times in range(COUNTS[count][1] + 1):
            if times >= COUNTS[count][0]:
                if places <= found:
                    break
                found |= places
            places = part[1](tokens, places)
        return found

    return f"({part[0]}){count}", ends


def part(chance, depth):
    kind = chance.choice(["token", "token", "repeat", "repeat", "choice"]) if depth else "token"
    if kind == "repeat":
        inside = one_token(chance) if chance.random() < 0.6 else pattern(chance, depth - 1)
        return repeated(inside, chance.choice(list(COUNTS)))
    return one_token(chance) if kind == "token" else either(*(pattern(chance, depth - 1) for _ in "ab"))


def pattern(chance, depth=2):
    return in_turn([part(chance, depth) for _ in range(chance.randint(1, 1 + depth))])


def naive(documents, ends, within_sentence):
    """Every stretch that matches, but for those inside another."""
    hits = []
    for number, tokens in enumerate(documents):
        spans = [
            (start, end)
            for start in range(len(tokens))
            for end in ends(tokens, {start})
            if not within_sentence or tokens[start]["sentence"] == tokens[end - 1]["sentence"]
        ]
        longest = dict(sorted(spans))
        hits += [
            (number, start, end)
            for start, end in longest.items()
            if not any(a < start and end <= b for a, b in longest.items())
        ]
    return hits


def found(search):
    hits = []
    for one in search.map(lambda hits: hits):
        opening = one.document_limits[0]
        hits += zip(one.documents.tolist(), one.starts - opening, one.ends - opening, strict=True)
    return hits


def vary_the_way(monkeypatch, seed):
    """Tokens are looked up or scanned for, in any blocks, and shards are searched together or apart."""
    chance = random.Random(seed)
    monkeypatch.setattr(token_tests, "FEW_PLACES", chance.choice([0, 40, 10_000, 10_000]))
    monkeypatch.setattr(engine, "LOOKED_AT", chance.choice([1, 100, 10**6, 10**6]))
    monkeypatch.setattr(texts, "BLOCK", chance.choice([13, 10**6]))


def test_cql_agrees_with_a_naive_matcher(tagged, monkeypatch):
    answered = 0
    for seed in range(QUERIES):
        vary_the_way(monkeypatch, seed)
        chance = random.Random(seed)
        (corpus, documents), (text, ends), within_sentence = tagged[seed % 2], pattern(chance), seed % 3 == 0
        text += " within s" * within_sentence
        if 0 in ends([], {0}):
            with pytest.raises(cl.CorpusError, match="optional"):
                Search(corpus, [text])
            continue
        search, expected = Search(corpus, [text]), naive(documents, ends, within_sentence)
        assert found(search) == expected, text
        parts = parts_of(search.queries[0].pattern)
        for anchor in range(len(parts)):  # wherever the search sets out from, the hits are the same
            if len(parts) > 1 and not may_be_empty(parts[anchor]):
                search._anchor = lambda _, anchor=anchor: anchor
                assert found(search) == expected, (text, anchor)
        answered += bool(expected)
    assert answered > QUERIES / 2


def test_a_pattern_of_collocates_agrees_with_the_naive_matcher(tagged):
    corpus, documents = tagged[0]
    for seed in range(60):
        chance, leftwards, expected = random.Random(seed), seed % 2, []
        text, ends = in_turn([pattern(chance, 1), one_token(chance)][:: -1 if leftwards else 1])
        for tokens in documents:
            nodes = {place for place, token in enumerate(tokens) if token["word"] == "b"}
            before = {start for start in range(len(tokens)) if ends(tokens, {start}) & nodes}
            after = {end - 1 for end in ends(tokens, {node + 1 for node in nodes})}
            expected += [tokens[place]["word"].lower() for place in (before if leftwards else after)]
        text = f"{text} _" if leftwards else f"_ {text}"
        table = cl.collocations(corpus, '"b"', pattern=text, min_frequency=1)
        counted = dict(zip(table["item"], table["frequency"], strict=True))
        assert counted == {word: expected.count(word) for word in set(expected) - {","}}, text
        assert [len(found(Search(corpus, [one]))) for one in table["query"]] == list(counted.values()), text


def required(chance, depth=1):
    while 0 in (made := pattern(chance, depth))[1]([], {0}):
        pass
    return made


def keeping(ends, fits):
    """The matches that `fits(tokens, start, end)` allows."""
    return lambda tokens, places: {
        end for start in places for end in ends(tokens, {start}) if fits(tokens, start, end)
    }


def own_hits(ends, tokens):
    return [hit[1:] for hit in naive([tokens], ends, False)]


def memo(ends):
    """The hits of a pattern in a document, worked out once."""
    known = {}
    return lambda tokens: (
        known[id(tokens)] if id(tokens) in known else known.setdefault(id(tokens), own_hits(ends, tokens))
    )


def at_edge(tokens, place):
    return place in (0, len(tokens)) or tokens[place - 1]["sentence"] != tokens[place]["sentence"]


def one_sentence(tokens, start, end):
    return tokens[start]["sentence"] == tokens[end - 1]["sentence"]


def with_clause(chance):
    (text, ends), (other, other_ends) = required(chance), required(chance)
    if chance.random() < 0.3:
        other = f"(<s/> containing {other})"
        inside = memo(other_ends)
        other_ends = keeping(
            lambda tokens, places: set(range(min(places) + 1, len(tokens) + 1)),
            lambda t, a, b: (
                at_edge(t, a)
                and at_edge(t, b)
                and one_sentence(t, a, b)
                and any(a <= c and d <= b for c, d in inside(t))
            ),
        )
    others, most = memo(other_ends), chance.randint(1, 4)
    clauses = {
        f"within {most}": lambda t, a, b: b - a <= most,
        "within <s/>": one_sentence,
        f"within {other}": lambda t, a, b: any(c <= a and b <= d for c, d in others(t)),
        f"!within {other}": lambda t, a, b: not any(c <= a and b <= d for c, d in others(t)),
        f"containing {other}": lambda t, a, b: any(a <= c and d <= b for c, d in others(t)),
        f"!containing {other}": lambda t, a, b: not any(a <= c and d <= b for c, d in others(t)),
    }
    chosen = sorted(chance.sample(list(clauses), chance.randint(1, 2)), key=lambda one: "<s/>" in one[:12])
    return " ".join([text, *chosen]), keeping(ends, lambda *span: all(clauses[one](*span) for one in chosen))


def with_edges(chance):
    text, ends = required(chance)
    return chance.choice(
        [
            (f"<s> {text}", keeping(ends, lambda t, a, b: at_edge(t, a))),
            (f"{text} </s>;", keeping(ends, lambda t, a, b: at_edge(t, b))),
            (f"<doc> {text}", keeping(ends, lambda t, a, b: a == 0)),
            (f"{text} </text>", keeping(ends, lambda t, a, b: b == len(t))),
            (
                f"<s> {text} </s>",
                keeping(ends, lambda t, a, b: at_edge(t, a) and at_edge(t, b) and one_sentence(t, a, b)),
            ),
        ]
    )


def with_meet(chance):
    (text, ends), (other, other_ends) = required(chance), required(chance)
    firsts, others, in_series = memo(ends), memo(other_ends), chance.random() < 0.5
    least, most = sorted(chance.sample(range(-4, 5), 2))

    def meets(tokens, a, b):
        away = [c - b + 1 if c >= b else d - a - 1 for c, d in others(tokens) if c >= b or d <= a]
        return (a, b) in firsts(tokens) and any(least <= one <= most for one in away)

    met = f"(meet ({text}) ({other}) {least} {most})", keeping(ends, meets)
    return in_turn([one_token(chance), met][:: chance.choice([1, -1])]) if in_series else met


def with_labels(chance):
    (first, opens), (middle, between), (last, closes) = (
        one_token(chance),
        pattern(chance, 1),
        one_token(chance),
    )
    name = chance.choice(list(VALUES))
    text, holds = chance.choice(
        [
            (f":: a.{name} = b.{name}", lambda a, b: a[name] == b[name]),
            (f"& a.{name} != b.{name}", lambda a, b: a[name] != b[name]),
            (":: a.word = b.word %c", lambda a, b: a["word"].lower() == b["word"].lower()),
            (':: a.upos = "ADJ" -> matchend.xpos = "V"', lambda a, b: a["upos"] != "ADJ" or b["xpos"] == "V"),
        ]
    )
    ends = in_turn([(first, opens), (middle, between), (last, closes)])[1]
    return f"a:{first} {middle} b:{last} {text}", keeping(ends, lambda t, a, b: holds(t[a], t[b - 1]))


@pytest.mark.parametrize("make", [with_clause, with_edges, with_meet, with_labels])
def test_the_operators_agree_with_the_naive_matcher(tagged, make, monkeypatch):
    answered = 0
    for seed in range(70):
        vary_the_way(monkeypatch, seed)
        (corpus, documents), (text, ends) = tagged[seed % 2], make(random.Random(seed))
        expected = naive(documents, ends, False)
        assert found(Search(corpus, [text])) == expected, text
        answered += bool(expected)
    assert answered > 20


def test_the_target_is_the_first_token_that_it_can_be(tagged):
    corpus, documents = tagged[1]
    for seed in range(25):
        chance = random.Random(seed)
        before, marked, after = pattern(chance, 1), one_token(chance), pattern(chance, 1)
        text, expected = f"{before[0]} @{marked[0]} {after[0]}", []
        for number, start, end in naive(documents, in_turn([before, marked, after])[1], False):
            tokens = documents[number]
            places = [
                p for p in before[1](tokens, {start}) if end in after[1](tokens, marked[1](tokens, {p}))
            ]
            expected.append(tokens[min(places)]["word"])
        assert cl.concordance(corpus, text)["target"].to_list() == expected, text


@pytest.mark.parametrize(
    ("typed", "same"),
    [
        ('[pos="NOUN|ADJ"];', '[upos="NOUN|ADJ"]'),
        ("'a' 'B'%c;", '"a" "b"'),
        ('[pos="S.*"]', '[xpos="S|SP"]'),
        ('[tag="V" & lc="a"]', '[xpos="V" & word="a|A"]'),
        ('[lempos="x.*-n"]', '[lemma="x|xy" & upos="NOUN"]'),
        ('[lemma_lc=="xy"]', '[lemma="Xy"]'),
        ('[word=="a." | word="."%l | word="b"%cl]', '"b"'),
        ('[word!=="a"]', '[word!="a"]'),
        ('"á.*"%c %d', '"a|A|ab"'),
        ('"[[:alpha:]]"', '"a|A|b|я"'),
        ('"[[:lower:]]"', '"a|b|я"'),
        ('"[^[:alnum:]]"', '","'),
        ('"[[:^punct:]]"', '"[^,]"'),
        ('"a" []* "b" within 4 words', '"a" []{0,2} "b"'),
        ('"a" []* "b" within text', '"a" []* "b"'),
        ('MU(meet "a" "b" 1 1)', '(meet "a" "b")'),
        ('(meet "a" "b" s)', '(meet "a" "b" -50 50) within s'),
        ('(union(meet "a" "b" -1 -1)(meet "a" "b" 1 1))', '(meet "a" "b" -1 1)'),
        ('< s/> containing "ab" containing "я"', '<s> []* ("ab" []* "я" | "я" []* "ab") []* </s>'),
        ('1:[] 2:[] & 1.tag = 2.tag & 1.word = "a"', 'a:"a" b:[] :: a.xpos = b.xpos'),
        ('"a" x:"b"? [] :: x', '"a" "b" []'),
        ('[head.head.lemma="x"]', '[head(head(lemma="x"))]'),
        ('phrase("a b") []', '"a"%c "b" [] containing ("a"%c "b" within s)'),
    ],
)
def test_what_the_manuals_write(tagged, typed, same):
    assert found(Search(tagged[0][0], [typed])) == found(Search(tagged[0][0], [same])) != []


def test_and_binds_tighter_than_or_and_a_series_tighter_than_a_choice(tagged):
    def hits(query):
        return found(Search(tagged[0][0], [query]))

    assert hits('[word="b" | word="a" & !upos="ADJ"]') == hits('[word="b" | (word="a" & upos!="ADJ")]')
    assert hits('"a" "b" | "b" "A"%c') == hits('("a" "b") | ([word="b"] [word="a|A"])') != []


@pytest.mark.parametrize(
    ("query", "marked", "says"),
    [
        ('[word="a"] [lema="b"]', "lema", "Did you mean 'lemma'"),
        ("[word=casa]", "casa", "quotation marks"),
        ("[word=“a”]", "“", "straight"),
        ('[word="a]', '"a]', "never closed"),
        ('[word="a"', "", "ends too soon"),
        ('[word="ab(c"]', "(c", "unclosed group"),
        ('[word="a)|(b"]', ")|", "unopened group"),
        (r'[word="(a)\1"]', r"\1", "backreferences"),
        ('[word="(?=a)b"]', "(?=", "look-around"),
        (r'[word="(\w{200}){200}"]', "(", "too large"),
        ('[word=""]', '""', "No token is empty"),
        ('[upos="noun"]', "noun", "NOUN"),
        ('"a b"', " b", "no spaces"),
        ('"a"%x', "%x", "The flags are"),
        ('"a" within p', "p", "structure <p> is not supported"),
        ('"a" within 2 s', "s", "number of tokens"),
        ('"a" within <s/> containing "b"', "containing", "Say which"),
        ('"a" within <doc prty="x"/>', "prty", "no column or period"),
        ('<doc source="x"> "a"', "<doc", "whole documents"),
        ('[tag="JJ"]', "JJ", "S SP V"),
        ("a:[] [pos = a.pos]", "a.pos", "label inside"),
        ("a:[] [] :: a.word = b.word", "b.word", "Labels: a"),
        ("a:[] [] :: a.wort = a.word", "a.wort", "Did you mean"),
        ('(@"a" | "b") []', "@", "inside a choice"),
        ('@"a" @"b"', '@"b', "two tokens"),
        ("a:[] b:[] :: distabs(a,b) >= 5", "distabs", r"distabs\(\) is not supported"),
        ('"a" :: match.text_id="x"', "match", "within <doc id"),
        ('[ws("a", "b", "c")]', "ws", r"ws\(\) is not supported"),
        ('[xpos contains "S"]', "contains", "contains is not supported"),
        ('"a" expand to s', "expand", "expand to is not supported"),
        ("[word=$week]", "$week", "Variables"),
        ('![word="a"]', "!", "complement"),
        ('(meet "a" "b" 2 -2)', "2 -2", "left to right"),
        ('"a" within "b"?', '"a"', "optional"),
        ('"a"{3,1}', "{3", "comes second"),
        ('"a"{1,99999}', "{1", "at most"),
        ('"a"{' + "9" * 5000 + "}", "{9", "is written"),
        ('"a"+?', "?", "come once"),
        ('_ "a" []', "_", "collocations"),
        ('"a"? []*', '"a"', "optional"),
        ("cas.*", ".*", "Regular expressions go in CQL"),
        ("a || b", "| b", "each side"),
        ('casa [upos="ADJ"]', "casa", "cannot be read"),
        ("(" * 300 + '"a"' + ")+" * 300, "(", "nested"),
    ],
)
def test_an_error_points_at_the_place(tagged, query, marked, says):
    with pytest.raises(cl.CorpusError, match=says) as raised:
        cl.concordance(tagged[0][0], query)
    *_, shown, mark = str(raised.value).splitlines()
    assert shown[mark.index("^") :].startswith(marked)
    assert marked or raised.value.place == len(query)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*"[]()\"'|&!=*+?{},12 \\.%c_<>\n\0я", "word", '"a"', "within s", *OPERATORS])
    ).map("".join)
)
def test_whatever_is_typed_gives_lines_or_a_plain_error(tagged, query):
    try:
        lines = cl.concordance(tagged[0][0], query, 3)
    except cl.CorpusError as error:
        assert str(error)
    else:
        assert len(lines) == min(3, lines.attrs["hits"])


@pytest.fixture(scope="module")
def monotonous(tmp_path_factory):
    corpus = cl.Corpus(tmp_path_factory.mktemp("long") / "corpus", "en")
    cl.ingest(
        corpus, pd.DataFrame({"text": ["a b " * 50_000 + "c " + "a" * 5000 + "! $5 (x) a\\b"]}), workers=1
    )
    return corpus


@pytest.mark.parametrize(
    ("query", "hits"),
    [
        ('[]* []* []* "c"', 1),
        ('([word="a|b"]*)* "c"', 1),
        ('"a" []{0,1000} "b"', 49_501),
        ('[word="(a+)+b"]', 0),
        ("*a*a*a*a*a*a*a*a*a*a*a*a*b", 0),
    ],
)
def test_queries_that_make_others_backtrack_are_answered(monotonous, query, hits):
    assert cl.concordance(monotonous, query, 1).attrs["hits"] == hits


def test_too_much_work_is_an_error(monotonous, monkeypatch):
    with pytest.raises(cl.CorpusError, match="too many ways"):
        cl.concordance(monotonous, '("a" "b")+', 1)
    monkeypatch.setattr(token_tests, "MAX_EXPRESSION_SECONDS", -1)
    with pytest.raises(cl.CorpusError, match="takes too long"):
        cl.concordance(monotonous, "a*", 1)


def test_any_token_can_be_asked_for_exactly(monotonous):
    for item, frequency in cl.frequencies(monotonous, "token")[["item", "frequency"]].to_numpy():
        assert cl.concordance(monotonous, exactly([item]), 0).attrs["hits"] == frequency
