"""The sentences that sum up a study's results. Each is worked out from one saved table."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from corpuslab.analyse.groups import UNDATED
from corpuslab.errors import counted, listed, shortened
from corpuslab.show.report.results import Result, Row

Said = str | tuple[str, Row] | None  # the row's count leads to its lines or documents
Rule = Callable[[Result], Said]
RULES: list[tuple[str, set[str], Rule]] = []
NAMED = 3
SIGNIFICANT, ALIKE = 0.05, 0.8


def finding(name: str, columns: str) -> Callable[[Rule], Rule]:
    """The function speaks of a table whose name fits this pattern, if that has rows and these columns."""

    def register(rule: Rule) -> Rule:
        RULES.append((name, set(columns.split()), rule))
        return rule

    return register


def said_of(result: Result) -> Iterator[tuple[str, Row]]:
    for name, columns, rule in RULES:
        fits = re.fullmatch(name, result.name) and len(result.table) and columns <= set(result.table.columns)
        # A notebook of the user's own may put other things in such columns. Its report still gets written.
        with suppress(TypeError, ValueError, KeyError, pl.exceptions.PolarsError):
            if fits and (said := rule(result)):
                yield (said, {}) if isinstance(said, str) else said


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def some(names: list[str], most: int = NAMED) -> str:
    return listed(names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"])


def _quoted(text: object) -> str:
    return f"“{shortened(text, 70)}”"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _estimate(row: Row, column: str = "estimate", form: str = ".2f", level: float = 0.95) -> str:
    """A figure with its interval, if it has one."""
    if form == ".2f" and row.get("low") and row.get("high") and row["high"] - row["low"] < 0.03:
        form = ".3f"
    written = percent if form == "%" else f"{{:{form}}}".format
    if row.get("low") is None or row.get("high") is None:
        return written(row[column])
    return (
        f"{written(row[column])} ({100 * level:g}% interval {written(row['low'])} to {written(row['high'])})"
    )


def _leaders(kind: str, rows: Iterable[Row], about: Callable[[Row], str]) -> Said:
    """As in: The top words are “a” (…), “b” (…) and “c” (…). `kind` has "{s}" where its plural ends."""
    if not (top := list(rows)[:NAMED]):
        return None
    named = listed([f"{_quoted(row.get('item', row.get('phrase')))} ({about(row)})" for row in top])
    is_one = len(top) == 1
    return f"The {kind.replace('{s}', '' if is_one else 's', 1)} {'is' if is_one else 'are'} {named}.", top[0]


def _frequency(row: Row) -> str:
    return _times(row["frequency"])


def _in_documents(row: Row) -> str:
    return _frequency(row) + f" in {counted(row['documents'])}" * (row["frequency"] > 1)


def _figures(result: Result) -> dict[str, Row]:
    return {row["figure"]: row for row in result.rows()}


def _of_query(result: Result, word: str = "of") -> str:
    return f" {word} {_quoted(result.notes['query'])}" if "query" in result.notes else ""


@finding("search_yield", "queries without_hits unanswered hits")
def _search(result: Result) -> Said:
    queries, empty, failed, hits = result.table["queries", "without_hits", "unanswered", "hits"].sum().row(0)
    unanswered = f", and {failed:,} went unanswered" if failed else ""
    return (
        f"The search got {counted(hits, 'hit')} from {counted(queries, 'query', 'queries')}, of which "
        f"{empty:,} found nothing{unanswered}."
    )


@finding("crawl_policies", "policy fetched found")
def _policies(result: Result) -> Said:
    if not (goal := -(-result.table.select(pl.max("found")).item() // 2)):
        return "No crawl found a relevant page."
    needed = result.table.group_by("policy", maintain_order=True).agg(
        pl.col("fetched").filter(pl.col("found") >= goal).min()
    )
    each = [
        f"{_quoted(policy)} {'did not get so far' if pages is None else 'fetched ' + counted(pages, 'page')}"
        for policy, pages in needed.sort("fetched", nulls_last=True, maintain_order=True).rows()
    ]
    return (
        f"To find {counted(goal, 'relevant page')}, half of the most that any policy found, {listed(each)}."
    )


@finding("bootcat", "round documents new_documents seed_share")
def _growth(result: Result) -> Said:
    first, last = result.rows()[0], result.rows()[-1]
    if first == last:
        return f"One round of queries gave {counted(first['documents'])}."
    seeded = (
        f", {percent(last['seed_share'])} of them with one of the first seeds"
        if last["new_documents"]
        else ""
    )
    return (
        f"The corpus grew from {counted(first['documents'])} after round 1 to {last['documents']:,} after "
        f"round {last['round']}. That round added {last['new_documents']:,}{seeded}."
    )


@finding("strategies", "strategy n precision low high basis")
def _strategies(result: Result) -> Said:
    from corpuslab.show.plot.strategies import BASES

    ranked = result.table.drop_nulls("precision").sort("precision", descending=True, maintain_order=True)
    if ranked.is_empty():
        return None
    kind = " or ".join(result.notes.get("wanted", {}).get("precision", ["correct"]))
    level = result.notes.get("confidence", 0.95)
    each = [
        f"{_estimate(row, 'precision', '%', level)} for {_quoted(row['strategy'])}"
        for row in ranked.to_dicts()
    ]
    tied = [
        f"{row['disputed']:,} for {_quoted(row['strategy'])}" for row in result.rows() if row.get("disputed")
    ]
    disputes = f" Documents that labellers are tied on are not counted: {some(tied)}." if tied else ""
    return f"The share of {kind} documents, {BASES[ranked['basis'][0]]}, is {some(each)}.{disputes}"


@finding("strategy_tests", "measure first second p_adjusted differ")
def _tests(result: Result) -> Said:
    if not (tests := result.table.filter(measure="precision").to_dicts()):
        return None

    def verdict(row: Row) -> str:
        stands = "is clearly above" if row["differ"] == "true" else "cannot be told from"
        p = "< 0.001" if row["p_adjusted"] < 0.001 else f"= {row['p_adjusted']:.2g}"
        return f"{stands} {_quoted(row['second'])} (adjusted p {p})"

    best = tests[0]["first"]
    return f"In that share, {_quoted(best)} {some([verdict(row) for row in tests if row['first'] == best])}."


@finding("classes", "label by")
def _classes(result: Result) -> Said:
    counts = (
        result.table["label"].drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    )
    each = [f"{_quoted(label)} ({count:,})" for label, count in counts.rows()]
    by_people = result.table.filter(by="person").height
    whose = f"People gave {by_people:,} of them" if by_people else "All are the classifier's"
    return f"The labels of the {counted(len(result.table))} are {some(each)}. {whose}." if each else None


@finding("classifier_score", "labels accuracy low high used")
def _classifier(result: Result) -> Said:
    for row in result.table.filter(used="true").to_dicts():
        share, labels = _estimate(row, "accuracy", "%"), counted(row["labels"], "label")
        return f"The classifier agrees with {share} of the {labels} that people gave."
    return None


@finding("(coder_)?agreement", "first second n kappa low high")
def _agreement(result: Result) -> Said:
    each = [
        f"{_estimate(row, 'kappa')} for {row['first']} and {row['second']}, who both judged {row['n']:,}"
        for row in result.table.drop_nulls("kappa").to_dicts()
    ]
    return f"Agreement by Cohen's κ is {some(each, 2)}." if each else None


@finding("perplexity_summary", "text perplexity")
def _perplexity(result: Result) -> Said:
    scores = result.table.drop_nulls("perplexity").filter(~pl.col("text").is_in(["train", "dev"]))
    each = [f"{row['perplexity']:,.1f} on {_quoted(row['text'])}" for row in scores.to_dicts()]
    return f"The n-gram model's perplexity is {some(each)}; lower is better." if each else None


@finding("content_words", "item frequency documents")
def _words(result: Result) -> Said:
    unit = result.notes.get("unit", "word")
    return _leaders(f"most frequent {unit}{{s}}, stop words apart,", result.rows(NAMED), _in_documents)


@finding("zipf_figures", "figure estimate")
def _zipf(result: Result) -> Said:
    slope = _figures(result).get("slope")
    return f"Frequency falls with rank at a slope of {_estimate(slope)}; Zipf's law has 1." if slope else None


@finding("heaps_figures", "figure estimate")
def _heaps(result: Result) -> Said:
    if not {"beta", "types", "forecast", "forecast_words"} <= set(fit := _figures(result)):
        return None
    return (
        f"The vocabulary of {fit['types']['estimate']:,.0f} types grows with an exponent of "
        f"{_estimate(fit['beta'])}. At {fit['forecast_words']['estimate']:,.0f} words, "
        f"it would be {_estimate(fit['forecast'], form=',.0f')}."
    )


@finding("luhn_figures", "figure estimate")
def _luhn(result: Result) -> Said:
    fit = {name: row["estimate"] for name, row in _figures(result).items()}
    if not {"significant", "lower", "upper", "significant_share"} <= set(fit):
        return None
    return (
        f"Between Luhn's cut-offs, the frequencies {fit['lower']:,.0f} and {fit['upper']:,.0f}, lies "
        f"{percent(fit['significant_share'])} of the text, in {counted(fit['significant'], 'type')}."
    )


@finding("yearly_counts", "period documents")
def _busiest(result: Result) -> Said:
    dated = result.table.filter(pl.col("period") != UNDATED)
    sums = (
        dated.group_by("period", maintain_order=True).agg(pl.sum("documents")).filter(pl.col("documents") > 0)
    )
    if len(sums) < 2 or result.notes.get("groups_overlap"):  # a sum of tags would count documents twice
        return None
    top = sums.filter(pl.col("documents") == pl.max("documents"))
    unit = result.notes.get("by", "period").replace("_", " ")
    names, count = some(top["period"].to_list()), f"{top['documents'][0]:,}" + " each" * (len(top) > 1)
    return (
        f"No {unit} has more documents than {names}, with {count}.",
        top.row(0, named=True),
    )


@finding("title_similarity", "similarity")
def _titles(result: Result) -> Said:
    alike, pairs = int((result.table["similarity"] >= ALIKE).sum()), len(result.table)
    return (
        f"Titles are at least {ALIKE:.0%} alike in {alike:,} of {counted(pairs, 'pair')} of consecutive "
        f"documents ({percent(alike / pairs)})."
    )


@finding("duplicates", "similarity duplicate_of")
def _duplicates(result: Result) -> Said:
    copies = counted(len(result.table), "document repeats", "documents repeat")
    exact = int((result.table["similarity"] == 1).sum())
    how = {0: "nearly", len(result.table): "word for word"}.get(exact, f"{exact:,} of them word for word")
    return f"{copies} an earlier one, {how}."


@finding(r"quoted_\dgrams", "phrase frequency documents")
def _quotations(result: Result) -> Said:
    return _leaders(f"most quoted {result.name[7]}-word phrase{{s}}", result.rows(2), _in_documents)


@finding("fixed_phrases", "phrase documents periods")
def _fixed(result: Result) -> Said:
    def about(row: Row) -> str:
        return f"{counted(row['documents'])} in {counted(row['periods'], 'period')}"

    return _leaders("most regularly quoted phrase{s}", result.rows(2), about)


@finding("fading_quotes", "phrase early_share late_share")
def _fading(result: Result) -> Said:
    top, some_lose = result.rows(1)[0], counted(len(result.table), "phrase loses its", "phrases lose their")
    early, late = percent(top["early_share"]), percent(top["late_share"])
    return (
        f"{some_lose} quotation marks. The quoted share of {_quoted(top['phrase'])} falls from {early} in "
        f"the earlier half of its documents to {late} in the later."
    )


@finding(r"chronology_\d+", "period quoted unquoted")
def _chronology(result: Result) -> Said:
    if "phrase" not in result.notes or result.notes.get("groups_overlap"):
        return None
    quoted, unquoted = result.table.select("quoted", "unquoted").sum().row(0)
    phrase = _quoted(result.notes["phrase"])
    said = f"{phrase} stands {_times(quoted)} in quotation marks, and {_times(unquoted)} without."
    return said, {"quoted": quoted}


def _overused(result: Result) -> pl.DataFrame:
    return result.table.filter(pl.col("log_ratio") > 0)


@finding("keywords", "item frequency log_ratio")
def _keywords(result: Result) -> Said:
    against = result.notes.get("reference", "the reference")
    return _leaders(
        f"strongest keyword{{s}} against {against}",
        _overused(result).head(NAMED).to_dicts(),
        lambda row: f"{_frequency(row)}, log ratio {row['log_ratio']:.1f}",
    )


@finding("group_keywords", "item frequency log_ratio")
def _group_keywords(result: Result) -> Said:
    group = result.table.columns[0]
    firsts = _overused(result).unique(group, keep="first", maintain_order=True).to_dicts()
    each = [f"{_quoted(row['item'])} for {row[group]} ({_frequency(row)})" for row in firsts]
    return (f"Against the other groups, the strongest keyword is {some(each)}.", firsts[0]) if each else None


@finding("concordance", "match")
def _hits(result: Result) -> Said:
    if not {"query", "hits", "documents"} <= set(notes := result.notes):
        return None
    said = f"{_quoted(notes['query'])} occurs {_times(notes['hits'])}, in {counted(notes['documents'])}."
    return said, {"hits": notes["hits"]}


@finding("hits_by_(group|source)", "hits words per_million")
def _rates(result: Result) -> Said:
    rows = result.table.filter(pl.col("words") > 0).sort("per_million", descending=True, maintain_order=True)
    if len(rows) < 2 or not rows["hits"][0]:
        return None
    top, bottom = rows.row(0, named=True), rows.row(-1, named=True)
    high, low = (
        f"{row['per_million']:,.0f} for {row[rows.columns[0]]} ({counted(row['hits'], 'hit')})"
        for row in (top, bottom)
    )
    return f"The hits{_of_query(result, 'for')} per million words range from {low} to {high}.", top


@finding("collocations", "item frequency log_dice")
def _collocates(result: Result) -> Said:
    return _leaders(f"strongest collocate{{s}}{_of_query(result)}", result.rows(NAMED), _with_dice)


def _with_dice(row: Row) -> str:
    return f"{_frequency(row)}, logDice {row['log_dice']:.1f}"


@finding("word_sketch", "relation item frequency log_dice")
def _sketch(result: Result) -> Said:
    rows = result.table.filter(pl.col("frequency") > 1).sort("log_dice", descending=True, maintain_order=True)
    kind = f"most typical recurring partner{{s}}{_of_query(result)}"
    return _leaders(kind, rows.head(NAMED).to_dicts(), lambda row: f"{row['relation']}; {_with_dice(row)}")


@finding("similar_words", "item similarity")
def _similar(result: Result) -> Said:
    kind = f"closest word{{s}} in use{_of_query(result, 'to')}"
    return _leaders(kind, result.rows(NAMED), lambda row: f"similarity {row['similarity']:.2f}")


@finding("contrast_of_(words|groups)", "item frequency_first frequency_second p_adjusted")
def _contrast(result: Result) -> Said:
    sides = " from ".join(map(_quoted, result.notes.get("names", ["the first", "the second"])))
    if not (sure := result.table.filter(pl.col("p_adjusted") <= SIGNIFICANT).to_dicts()):
        return f"No collocate sets apart {sides} more than chance would."

    def counts(row: Row) -> str:  # a list that was cut short may lack one
        both = (row["frequency_first"], row["frequency_second"])
        return " against ".join("too few to list" if count is None else f"{count:,}" for count in both)

    return _leaders(f"surest collocate{{s}} to tell {sides}", sure, counts)


@finding("entities", "item frequency documents")
def _names(result: Result) -> Said:
    return _leaders("most frequent name{s}", result.rows(NAMED), _in_documents)


@finding("rose|fell", "item change p_adjusted")
def _trends(result: Result) -> Said:
    unit, tested = result.notes.get("by", "period").replace("_", " "), result.notes.get("tested")
    among = f", of {len(result.table):,}" + (f" among {tested:,} items tested," if tested else ",")
    kind = f"surest {'rise' if result.name == 'rose' else 'fall'}{{s}}{among}"
    return _leaders(kind, result.rows(2), lambda row: f"{row['change']:+.1%} of its mean rate per {unit}")


@finding("trend", "period query hits per_million low high")
def _peak(result: Result) -> Said:
    rows = result.table.filter(
        pl.col("query") == pl.first("query"), pl.col("period") != UNDATED, pl.col("hits") > 0
    )
    if rows.is_empty():
        return None
    top: dict[str, Any] = rows.sort("per_million", descending=True, maintain_order=True).row(0, named=True)
    if top["high"] is None:  # it rests on one document
        return None
    group = f" for {top[name]}" if (name := result.notes.get("group")) in top else ""
    rate = _estimate(top, "per_million", ",.0f")
    return (
        f"The rate of {_quoted(top['query'])} is highest in {top['period']}{group}: {rate} per million "
        f"words, from {counted(top['hits'], 'hit')}.",
        top,
    )


@finding("bundles", "item frequency documents")
def _formulas(result: Result) -> Said:
    return _leaders(f"most frequent formula{{s}}, of {len(result.table):,},", result.rows(2), _in_documents)


@finding("readability", "score formula")
def _readability(result: Result) -> Said:
    if (scores := result.table["score"].drop_nulls()).is_empty():
        return None
    low, median, high = (scores.quantile(share, "linear") for share in (0.25, 0.5, 0.75))
    way = {True: ", where higher is easier", False: ", where higher is harder"}.get(
        result.notes.get("higher_is_easier", ""), ""
    )
    return (
        f"The median document scores {median:.1f} on {result.table['formula'][0]}{way}; "
        f"the middle half scores {low:.1f} to {high:.1f}."
    )


@finding("codes", "code lines share low high")
def _codes(result: Result) -> Said:
    rows = result.table.sort("share", descending=True, maintain_order=True).to_dicts()
    level = result.notes.get("confidence", 0.95)
    each = [f"{_quoted(row['code'])} has {_estimate(row, 'share', '%', level)}" for row in rows]
    return f"Of {counted(rows[0]['lines'], 'coded line')}, {some(each)}.", rows[0]
