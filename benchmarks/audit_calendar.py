"""What the audit can see

Fifty four-year sources are made at each rate: level, growing, with no weekends, trebling overnight, or
bursty. Each is audited as it is, and again with one March filed as April, 60% of one year's texts empty, and
five days lost. The last four columns count the sources in which that fault was named.
"""

import datetime as dt
from collections import Counter

import numpy as np
import polars as pl
from results import show

from corpuslab.analyse.quality.gaps import gaps
from corpuslab.analyse.quality.surges import surges
from corpuslab.store.conditions import PRECISION, date_spans

DAYS, REPEATS = 1461, 10
PLANTED = {
    "missing month": "2007-03",
    "doubled month": "2007-04",
    "empty texts": "2008",
    "missing days": "2006-02",
}


def sources(rate, random):
    dates = np.datetime64("2006-01-01") + np.arange(DAYS)
    weekend = ~np.is_busday(dates)
    growing = np.linspace(0.3, 2, DAYS) * np.where(weekend, 0.35, 1)
    bursts = random.gamma(8, 1 / 8, DAYS) * np.repeat(random.gamma(60, 1 / 60, DAYS), 30)[:DAYS]
    for pace in (np.ones(DAYS), growing, ~weekend, np.where(np.arange(DAYS) > 800, 3, 1), growing * bursts):
        days = np.repeat(dates, random.poisson(rate * pace))
        lengths = random.lognormal(7, 0.7, len(days)) * (random.random(len(days)) > 0.03)
        columns = {
            "date": days,
            "characters": lengths.astype(int),
            "duplicate": random.random(len(days)) < 0.04,
        }
        yield pl.DataFrame(columns).with_columns(id=pl.int_range(pl.len()).cast(pl.String), url=pl.lit("x"))


def spoilt(source, random):
    date = pl.col("date")
    emptied = (date.dt.year() == 2008) & pl.Series(random.random(source.height) < 0.6)
    return source.with_columns(
        date=pl.when(date.dt.strftime("%Y-%m") == "2007-03").then(date.dt.offset_by("1mo")).otherwise(date),
        characters=pl.when(emptied).then(0).otherwise("characters"),
    ).filter(~date.is_between(dt.date(2006, 2, 6), dt.date(2006, 2, 10)))


def findings(source):
    source = source.with_columns(
        pl.lit(None, pl.String).alias(PRECISION), last_day=date_spans(source)["last"]
    )
    return [*gaps(source, "ru"), *surges(source)]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    rows = []
    for rate in (0.5, 1, 3, 10, 60):
        made = [source for _ in range(REPEATS) for source in sources(rate, random)]
        named = Counter()
        for source in made:
            found = findings(spoilt(source, random))
            named.update({one.check for one in found if PLANTED.get(one.check, "none") in one.period})
        alarms = sum(bool(findings(source)) for source in made)
        row = {"documents a day": rate, "sound sources with a finding": f"{alarms} of {len(made)}"}
        rows.append(row | {check: named[check] for check in PLANTED})
    show(rows)
