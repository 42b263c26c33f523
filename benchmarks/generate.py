"""Russian news in NewsRu's shape, of any size, from a seed: nonsense with a language's statistics.

python benchmarks/generate.py FILE.jsonl DOCUMENTS [SEED]     2,700,000 documents have half a billion words

Words are real inflected forms at their real frequencies (from wordfreq), with numbers and an endless tail of
made-up, declined names, so the vocabulary keeps growing. There are set phrases, words that recur within a
document, quotations, follow-up titles, empty items, and exact and near duplicates. Four sources begin in
different years and end with 2019. Every size spans the whole twenty years, oldest first.
"""

import datetime as dt
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import wordfreq

WORDS_PER_DOCUMENT = 185
BATCH = 10_000
FIRST_DAY, LAST_DAY = dt.date(1999, 8, 31), dt.date(2019, 12, 31)
# Each source's first day, and its weight from then on.
SOURCES = {
    "lenta.example": (FIRST_DAY, 1.0),
    "fontanka.example": (dt.date(2000, 6, 14), 0.5),
    "vesti.example": (dt.date(2002, 2, 18), 1.4),
    "interfax.example": (dt.date(2008, 2, 11), 0.9),
}
CATEGORIES = ["Россия", "Мир", "Экономика", "Спорт", "Происшествия", "Культура", "Наука", "Интернет"]
# Shares of the words,
NAMES, NUMBERS, RECURRING, PAIRED, SET_PHRASES, QUOTATIONS = 0.035, 0.025, 0.12, 0.2, 0.004, 0.008
# and of the documents.
EMPTY, COPIES, NEAR_COPIES, FOLLOW_UPS = 0.0175, 0.015, 0.02, 0.04

ADJECTIVES = """дорожн един северн красн нов кругл народн холодн чист бел свободн главн открыт зелён
    железн тёпл быстр звёздн полярн восточн"""
FEMININE = "карт зон волн систем звезд программ групп газет стен сил платформ школ трасс карет"
MASCULINE = "стол фронт мост проект курс союз остров закон щит город вопрос сезон код свет"
ENDINGS = {
    FEMININE: [("ая", "а"), ("ой", "ы"), ("ую", "у"), ("ой", "е")],
    MASCULINE: [("ый", ""), ("ого", "а"), ("ому", "у"), ("ом", "е")],
}
SYLLABLES = pl.Series([consonant + vowel for consonant in "бвгдзклмнпрстфхш" for vowel in "аеиоу"])
NAME_ENDINGS = pl.Series(["нов", "нова", "нову", "новым", "рск", "рска", "рске", "н"])
# What follows a word. Each also comes with a closing quotation mark before it, or an opening one after it.
GAPS = [" ", ", ", " — ", ": ", ". ", ".\n", ".", ""]
GAP_SHARES = [0.835, 0.095, 0.006, 0.004, 0.042, 0.018]
SPACE, STOP, LAST_STOP, NOTHING = 0, 4, 6, 7
MARKS = pl.Series([close + gap + opens for opens in ("", "«") for close in ("", "»") for gap in GAPS])


def capitalised(words):
    return words.str.head(1).str.to_uppercase() + words.str.slice(1)


class Lexicon:
    """Real words, then set phrases in four cases each, then numbers; then all these again with a capital."""

    def __init__(self):
        listed = wordfreq.get_frequency_dict("ru", "large")
        words = pl.DataFrame({"word": list(listed), "share": list(listed.values())})
        words = words.filter(pl.col("word").str.contains(r"^[а-яё]+(-[а-яё]+)?$"))
        self.words, self.limits = words.height, (words["share"].cum_sum() / words["share"].sum()).to_numpy()
        self.quantiles = np.searchsorted(self.limits, np.arange(1 << 20) / (1 << 20)).astype(np.int32)
        adjectives = ADJECTIVES.split()
        pairs = [
            (first + second, f"{adjective}{one} {noun}{other}", number)
            for nouns, endings in ENDINGS.items()
            for second, noun in enumerate(nouns.split())
            for first, adjective in enumerate(adjectives)
            for number, (one, other) in enumerate(endings)
        ]
        phrases = pl.Series([phrase for _, phrase, _ in sorted(pairs, key=lambda pair: pair[0])])
        self.phrases = len(phrases) // 4
        strings = pl.concat([words["word"], phrases, pl.Series(np.arange(100_000)).cast(pl.String)])
        self.size = len(strings)
        self.strings = pl.concat([strings, capitalised(strings), MARKS]).rechunk()
        self.strings = self.strings.to_arrow().cast(pa.large_string())

    def draw(self, chances):
        """The word at each quantile. A table settles the common ones, and only the rare are searched for."""
        words = self.quantiles[(chances * (1 << 20)).astype(np.int32)]
        rare = np.flatnonzero(words > 20_000)
        words[rare] = np.searchsorted(self.limits, chances[rare]).clip(max=self.words - 1)
        return words


lexicon = cache(Lexicon)


def some(random, count, share):
    """About this share of the places from 1 to `count`, in order."""
    places = np.cumsum(random.geometric(share, int(count * share * 1.1) + 20))
    return places[places < count]


def power_law(random, count, scale, exponent, limit):
    return (scale * random.pareto(exponent, count) % limit).astype(np.int64)


def made_up_names(ranks):
    stems, base = ranks // len(NAME_ENDINGS) + len(SYLLABLES), len(SYLLABLES)
    parts = [
        SYLLABLES.gather((stems // base**place + 7 * stems * bool(place)) % base).set(
            pl.Series(stems < base**place), ""
        )
        for place in range(4)
    ]
    return capitalised(parts[0] + parts[1] + parts[2] + parts[3] + NAME_ENDINGS.gather(ranks % 8))


def running_text(random, starts, ages):
    """For documents that begin at `starts`: each word, the mark after it, and the strings they stand for."""
    known, count = lexicon(), starts[-1]
    chances = random.random(count)
    words = known.draw(chances)
    paired = some(random, count, PAIRED)  # a word is often followed by one of its few companions
    companions = words[paired - 1] * 0.6180339887 + random.geometric(0.4, len(paired)) * 0.4142135623
    words[paired] = known.draw(companions % 1)
    numbers = some(random, count, NUMBERS)
    words[numbers] = known.words + 4 * known.phrases + power_law(random, len(numbers), 12, 0.5, 100_000)
    named = some(random, count, NAMES)
    in_the_news = (random.random(len(named)) < 0.2) * int(ages.mean() * 20) * 50_000
    ranks, which = np.unique(
        power_law(random, len(named), 3000, 0.33, 200_000_000) + in_the_news, return_inverse=True
    )
    words[named] = len(known.strings) + which
    again = some(random, count, RECURRING)
    first = starts[np.searchsorted(starts, again, "right") - 1]
    words[again] = words[first + (random.random(len(again)) ** 2 * (again - first)).astype(np.int64)]

    gaps = np.repeat(np.arange(6, dtype=np.int32), np.round(np.array(GAP_SHARES) * 1000).astype(int))
    gaps = gaps[random.integers(0, len(gaps), count, np.int16)]
    gaps[words < 8] = SPACE  # the commonest words are prepositions and conjunctions
    opens = some(random, count, QUOTATIONS)
    closes = np.minimum(opens + random.choice([0, 0, 1, 1, 2, 7, 12], len(opens)), count - 1)
    phrased = some(random, count, SET_PHRASES)
    phrases = power_law(random, len(phrased), 6, 0.8, known.phrases)
    words[phrased] = known.words + 4 * phrases + random.choice([0, 0, 0, 1, 1, 2, 3], len(phrased))
    # Every third set phrase, «дорожная карта» among them, loses its quotation marks over the years.
    age = ages[np.searchsorted(starts, phrased, "right") - 1]
    quoted = phrased[random.random(len(phrased)) < np.where(phrases % 3, 0.5, 0.95 - 0.85 * age)]
    opens, closes = np.concatenate([opens, quoted]), np.concatenate([closes, quoted])
    order = np.argsort(opens, kind="stable")
    opens, closes = opens[order], closes[order]
    apart = opens > np.concatenate([[0], np.maximum.accumulate(closes)[:-1]])
    inside = np.searchsorted(starts, opens - 1, "right") == np.searchsorted(starts, closes, "right")
    opens, closes = opens[apart & inside], closes[apart & inside]
    gaps[opens[closes > opens]] = SPACE
    gaps[starts[1:] - 1] = LAST_STOP
    capitals = np.concatenate([[True], gaps[:-1] >= STOP])
    gaps[closes] += len(GAPS)
    gaps[opens - 1] += 2 * len(GAPS)
    names = made_up_names(ranks).to_arrow().cast(pa.large_string())
    return words, capitals, gaps, pa.concat_arrays([known.strings, names])


def written(strings, words, capitals, gaps, starts):
    """The texts, cut out of one run of characters."""
    size = lexicon().size
    pieces = np.column_stack([words + size * (capitals & (words < size)), gaps + 2 * size]).ravel()
    _, offsets, characters = strings.take(pieces).buffers()
    limits = np.frombuffer(offsets, np.int64)[2 * starts]
    return pl.Series(pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(limits), characters))


def earlier(random, count, share, reach):
    """Some documents, and for each one that came shortly before it."""
    chosen = some(random, count, share)
    return chosen, np.maximum(chosen - random.integers(1, reach + 1, len(chosen)), 0)


def titles(random, strings, words, starts):
    count = len(starts) - 1
    chosen = words[starts[:-1, None] + (random.random((count, 12)) * np.diff(starts)[:, None]).astype(int)]
    sizes = random.integers(5, 13, count)
    follows, model = earlier(random, count, FOLLOW_UPS, 2)
    chosen[follows, :4], chosen[follows, 5:] = chosen[model, :4], chosen[model, 5:]
    sizes[follows] = sizes[model]
    places = np.broadcast_to(np.arange(12), chosen.shape)
    used, last = places < sizes[:, None], places == sizes[:, None] - 1
    gaps = np.where(last[used], NOTHING, SPACE)
    return written(strings, chosen[used], places[used] == 0, gaps, np.concatenate([[0], np.cumsum(sizes)]))


def calendar():
    """Each day, and each source's weight on it. The output grows over the years and dips at weekends."""
    days = pl.date_range(FIRST_DAY, LAST_DAY, eager=True)
    pace = np.linspace(0.5, 1.5, len(days)) * np.where(days.dt.weekday() > 5, 0.45, 1)
    weights = [(days >= first).to_numpy() * weight * pace for first, weight in SOURCES.values()]
    return days, np.column_stack(weights)


def batch(first, count, documents, seed):
    random = np.random.default_rng([seed, first])
    days, weights = calendar()
    limits = np.cumsum(weights.sum(axis=1)) / weights.sum()
    numbers = np.arange(first, first + count)
    day = np.searchsorted(limits, (numbers + 0.5) / documents).clip(max=len(days) - 1)
    shares = np.cumsum(weights[day], axis=1)
    source = (shares < random.random(count)[:, None] * shares[:, -1:]).sum(axis=1)
    sizes = (random.lognormal(np.log(WORDS_PER_DOCUMENT) - 0.18, 0.6, count)).astype(np.int64) + 4
    starts = np.concatenate([[0], np.cumsum(sizes)])
    words, capitals, gaps, strings = running_text(random, starts, day / len(days))
    texts = written(strings, words, capitals, gaps, starts)
    copies, models = earlier(random, count, COPIES, 200)
    texts.scatter(copies, texts.gather(models))
    copies, models = earlier(random, count, NEAR_COPIES, 200)
    texts.scatter(copies, texts.gather(models) + " " + texts.gather(copies).str.extract(r"^((?:\S+ ?){1,6})"))
    texts.scatter(some(random, count, EMPTY), "")
    minutes = (random.normal(14.5 * 60, 4.5 * 60, count) % (24 * 60)).astype(np.int64)
    category = pl.Series(CATEGORIES).gather(power_law(random, count, 6, 2, len(CATEGORIES)))
    table = pl.DataFrame(
        {
            "number": numbers,
            "source": pl.Series(list(SOURCES)).gather(source),
            "day": days.gather(day),
            "time": pl.Series(minutes * 60 * 10**9).cast(pl.Time).dt.strftime("%H:%M"),
            "category": category,
            "tag": pl.Series(strings.take(power_law(random, count, 100, 1, 2000) + 300)),
            "title": titles(random, strings, words, starts),
            "text": texts,
        }
    )
    metadata = pl.struct(
        url=pl.format("https://{}/news/{}/{}/", "source", pl.col("day").dt.strftime("%Y/%m/%d"), "number"),
        date=pl.col("day").cast(pl.String),
        time="time",
        category="category",
        subcategory=pl.lit(""),
        tags=pl.concat_list("tag", pl.col("category").str.to_lowercase()),
        author=pl.lit("No author"),
        title="title",
    )
    return table.select(metadata=metadata, text="text")


def batches(documents, seed=0):
    """Tables of `metadata, text`."""
    for first in range(0, documents, BATCH):
        yield batch(first, min(BATCH, documents - first), documents, seed)


def generate(path, documents, seed=0):
    """Writes the JSON Lines file and returns its path. The same size and seed give the same bytes."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for table in batches(documents, seed):
            table.write_ndjson(file)
    return path


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    made = generate(sys.argv[1], *map(int, sys.argv[2:4]))
    print(f"{made}: {made.stat().st_size / 1e6:,.0f} MB")
