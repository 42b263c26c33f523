"""How often the audit names planted faults, and how often it finds one in a sound source.

python benchmarks/audit_calendar.py

Each source runs for four years: level, growing, with no weekends, trebling overnight, or bursty. In its
faulty twin one March is filed as April, 60% of one year's texts are empty, and five days are lost.
"""

import datetime as dt
from collections import Counter

import numpy as np
import polars as pl

from corpuslab.analyse.checks.gaps import gaps
from corpuslab.analyse.checks.surges import surges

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
    return [*gaps(source, "ru"), *surges(source)]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print(f"| documents a day | sound sources with a finding | {' | '.join(PLANTED)} |\n{'| --- ' * 6}|")
    for rate in (0.5, 1, 3, 10, 60):
        made = [source for _ in range(REPEATS) for source in sources(rate, random)]
        named = Counter()
        for source in made:
            found = findings(spoilt(source, random))
            named.update({one.check for one in found if PLANTED.get(one.check, "none") in one.period})
        alarms = sum(bool(findings(source)) for source in made)
        print(f"| {rate} | {alarms} of {len(made)} | {' | '.join(str(named[check]) for check in PLANTED)} |")
