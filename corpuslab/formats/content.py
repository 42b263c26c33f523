"""What a converter gives back."""

import datetime as dt
from dataclasses import dataclass, field


@dataclass
class Content:
    """The text of one file or page, a paragraph a line, and what the file says of itself."""

    text: str
    title: str | None = None
    date: dt.date | None = None
    time: dt.time | None = None
    author: str | None = None
    category: str | None = None
    subcategory: str | None = None
    tags: list[str] = field(default_factory=list)
    # Further columns of the document, such as `pages` and `ocr_pages`.
    extra: dict[str, str | int | float | bool] = field(default_factory=dict)
