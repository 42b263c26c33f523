"""The title and the date that an administrative act states for itself."""

import datetime as dt
import re

from corpuslab.language.dates import find_dates


def describe(text: str, language: str) -> tuple[str | None, dt.date | None]:
    subject = re.search(r"(?im)^oggetto ?: ?(.+)", text[:3000])
    date = next(find_dates(text[: subject.start()], language), None) if subject else None
    return subject[1] if subject else None, date[2] if date else None
