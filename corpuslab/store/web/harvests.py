"""Harvests: the sites' rules, what each day of an archive listed, and the day that each article is under."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from corpuslab.store import ledger
from corpuslab.store.folder import ANY, Folder
from corpuslab.store.ids import document_id
from corpuslab.store.versions import retire

if TYPE_CHECKING:
    import pandas as pd

NOT_REACHED = "not reached"
OUT_OF_RANGE = "outside the dates asked for"
NO_ARTICLE = "not an article"
UNLISTED = "no longer listed by the rule"


def rules(folder: Folder) -> list[tuple[str, str, str]]:
    """For each harvested site: its name, the way from the corpus to its rule's file, and the rule's copy."""
    return folder.rows("SELECT name, file, rule FROM sites ORDER BY name")


def keep_rule(folder: Folder, site: str, file: str, written: str) -> None:
    folder.rows("REPLACE INTO sites VALUES (?, ?, ?)", site, file, written)


def spans(folder: Folder) -> list[tuple[str, str | None, str | None]]:
    """Each site, with the first and last day of its articles."""
    return folder.rows("SELECT site, min(day), max(day) FROM ledger WHERE site IS NOT NULL GROUP BY 1")


def filed_under(folder: Folder, url: str) -> tuple[str | None, str | None]:
    """The site and the day of a harvested article."""
    rows = folder.rows("SELECT site, day FROM ledger WHERE input = ?", url)
    return rows[0] if rows else (None, None)


def other_days(folder: Folder, url: str) -> list[str]:
    """The days that list an article, beside the one that it is filed under."""
    return folder.column("SELECT day FROM relisted WHERE url = ?", url)


def gaps(folder: Folder) -> "pd.DataFrame":
    """`site, start, end, periods, reason, articles, url`, with one row for a run of days."""
    return folder.frame(
        """SELECT site, min(dated) AS start, max(dated) AS end, count(dated) AS periods,
            gap AS reason, sum(articles) AS articles, min(url) AS url
        FROM (
            SELECT *, iif(period = url, NULL, period) AS dated,
                CASE length(period) WHEN 10 THEN julianday(period)
                WHEN 7 THEN 12 * substr(period, 1, 4) + substr(period, 6) END
                - row_number() OVER (PARTITION BY site, gap ORDER BY period) AS run
            FROM archives WHERE gap IS NOT NULL
        ) GROUP BY site, gap, coalesce(run, period) ORDER BY site, start"""
    )


class Archive:
    """What is known of one site's archive. A period is a day or a month, as `2007-03-01` or `2007-03`."""

    def __init__(self, folder: Folder, site: str) -> None:
        self.folder, self.site = folder, site

    # Periods

    def plan(self, periods: Iterable[str]) -> None:
        """Each new period is a gap until it has been read."""
        with self.folder.transaction() as database:
            database.executemany(
                "INSERT OR IGNORE INTO archives (site, period, gap) VALUES (?, ?, ?)",
                ((self.site, period, NOT_REACHED) for period in periods),
            )

    def settled(self, version: str, *, with_gaps: bool) -> set[str]:
        """The periods that this version of the rule need not read again."""
        sql = "SELECT period FROM archives WHERE site = ? AND version = ? AND (? OR gap IS NULL)"
        return set(self.folder.column(sql, self.site, version, with_gaps))

    def settled_by(self, period: str) -> str | None:
        sql = "SELECT version FROM archives WHERE site = ? AND period = ?"
        return self.folder.value(sql, self.site, period)

    def note(self, period: str, articles: int, gap: str | None, url: str | None, version: str | None) -> None:
        """Keeps what a period listed, and any gap with the page at fault. A `version` settles it."""
        row = self.site, period, articles, gap, url, version
        self.folder.rows("REPLACE INTO archives VALUES (?, ?, ?, ?, ?, ?)", *row)

    def set_lost_pages(self, reasons: dict[str, str]) -> None:
        """A lost sitemap or list page may have held articles of any month, so its URL is its period."""
        with self.folder.transaction() as database:
            database.execute("DELETE FROM archives WHERE site = ? AND period = url", [self.site])
            for url, reason in reasons.items():
                self.note(url, 0, reason, url, None)

    # Articles that a date archive lists

    def file(self, urls: Sequence[str], period: str) -> list[str]:
        """Files these articles under a period, and returns those that another period had first."""
        with self.folder.transaction() as database:
            ledger.enlist(self.folder, urls, "download")
            rows = [(self.site, period, url) for url in urls]
            database.executemany("UPDATE ledger SET site = ?, day = ? WHERE input = ? AND site IS NULL", rows)
            database.executemany(
                """UPDATE ledger SET status = iif(response, 'done', 'pending'), reason = NULL
                WHERE input = ? AND reason IN (?, ?)""",
                ((url, UNLISTED, NO_ARTICLE) for url in urls),
            )
            chosen = f"SELECT input FROM ledger WHERE input {ANY} AND day != ?"
            others = self.folder.column(chosen, json.dumps(urls), period)
            for url in others:
                if database.execute("INSERT OR IGNORE INTO relisted VALUES (?, ?)", (url, period)).rowcount:
                    database.execute("UPDATE ledger SET converter = '' WHERE input = ?", [url])  # check anew
        return others

    def keep_only(self, urls: Sequence[str], period: str) -> None:
        """Sets aside what only an earlier version of the rule took for this period's articles."""
        folder = self.folder
        with folder.transaction() as database:
            filed = folder.column("SELECT input FROM ledger WHERE site = ? AND day = ?", self.site, period)
            for url in set(filed) - set(urls):
                if other := min(other_days(folder, url), default=None):
                    database.execute("DELETE FROM relisted WHERE url = ? AND day = ?", (url, other))
                    database.execute(
                        "UPDATE ledger SET day = ?, converter = '' WHERE input = ?", (other, url)
                    )
                    continue
                retire(folder, [document_id(url)])
                ledger.record(folder, [ledger.Entry(url, "download", "dropped", UNLISTED)])
                database.execute(
                    "UPDATE ledger SET site = NULL, day = NULL, document = NULL WHERE input = ?", [url]
                )
            database.execute(
                f"DELETE FROM relisted WHERE day = ? AND url NOT {ANY} "
                "AND (SELECT site FROM ledger WHERE input = url) = ?",
                (period, json.dumps(urls), self.site),
            )

    # Articles that must tell their own dates

    def claim(self, url: str) -> None:
        with self.folder.transaction() as database:
            ledger.enlist(self.folder, [url], "download")
            database.execute("UPDATE ledger SET site = ? WHERE input = ?", (self.site, url))

    def day_of(self, url: str) -> tuple[str | None, bool]:
        """An article's day, and whether it was set aside as outside the dates or as no article."""
        sql = "SELECT day, reason IN (?, ?) FROM ledger WHERE input = ?"
        return self.folder.rows(sql, OUT_OF_RANGE, NO_ARTICLE, url)[0]

    def set_day(self, url: str, day: str | None) -> None:
        self.folder.rows("UPDATE ledger SET day = ? WHERE input = ?", day, url)

    def articles_of(self, period: str) -> list[str]:
        """Those under a period or any day of it; for "", all that have one."""
        sql = "SELECT input FROM ledger WHERE site = ? AND day BETWEEN ? AND ?"
        return self.folder.column(sql, self.site, period, f"{period}~")

    def articles_by_month(self, first: str, last: str) -> Counter[str]:
        sql = (
            "SELECT substr(day, 1, 7) FROM ledger WHERE site = ? AND day BETWEEN ? AND ? AND reason IS NOT ?"
        )
        return Counter(self.folder.column(sql, self.site, first, f"{last}~", OUT_OF_RANGE))

    # Reports

    def totals(self, first: str, last: str) -> dict[str, int]:
        """The `gaps` from the first period to the last, and the articles that were `stored` and `lost`."""
        span = self.site, first, f"{last}~"  # the tilde sorts after any day of the last month
        gaps = "SELECT count(gap) FROM archives WHERE site = ? AND (period BETWEEN ? AND ? OR period = url)"
        [(stored, lost)] = self.folder.rows(
            """SELECT count(response), count(*) - count(response) FROM ledger
            WHERE site = ? AND (day BETWEEN ? AND ? OR day IS NULL) AND coalesce(reason, '') NOT IN (?, ?)""",
            *span,
            OUT_OF_RANGE,
            NO_ARTICLE,
        )
        return {"gaps": self.folder.value(gaps, *span), "stored": stored, "lost": lost}

    def periods(self) -> list[tuple[str, int, str | None, str | None]]:
        """`(period, articles, gap, the page at fault)`."""
        return self.folder.rows("SELECT period, articles, gap, url FROM archives WHERE site = ?", self.site)

    def articles_asked_for(self) -> list[tuple[str, str | None, str | None]]:
        """`(url, day, why it was lost)`."""
        sql = "SELECT input, day, reason FROM ledger WHERE site = ? AND status != 'pending' ORDER BY number"
        return self.folder.rows(sql, self.site)
