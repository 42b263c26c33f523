"""Logins and keys that people type into addresses, and which must not be kept or shown."""

import re
from urllib.parse import unquote

import polars as pl

from corpuslab.store.ids import digest_of

HIDDEN = "…"
# A password may hold any character. What follows a colon is a port only if it is a number.
LOGIN = re.compile(
    r"(?:(?<=://)|^(?!mailto:|site:)(?=[^\s/:]+:[^\s/]))"
    r"(?:[^\s/:@\[]{1,200}:(?!\d+[/?#])\S{1,200}|[^\s/?#]{1,200})@",
    re.IGNORECASE,
)
KEY_NAMES = r"token|secret|passw(?:or)?d|pwd|api[_-]?key|signature|credential|auth|jwt"
# `key` and `sig` also name documents and sections, so only a long value of theirs counts.
KEY = re.compile(
    rf"(?:(?<=[?&;#])[\w.-]{{0,30}}(?:{KEY_NAMES})s?="
    r"|(?<=[?&;#])(?:\w{1,30}[_-])?(?:key|sig|pass)=(?=[^\s&;#]{16}))([^\s&;#]+)",
    re.IGNORECASE,
)
# What an address has that was copied from a browser after a search.
SEARCH_FIELD = re.compile(
    r"(?:q|format|pageno|language|categories|category_\w+|engines|time_range|safesearch|theme)(?:=|$)"
)
PLAIN_FOLDER = re.compile(r"[a-z_.~-]{0,15}\d{0,2}")


def without_secrets(address: str) -> str:
    return KEY.sub(lambda found: found[0].removesuffix(found[1]) + HIDDEN, LOGIN.sub("", address))


def keys_hidden(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """For an export. A key in an address gives way to a mark, so that two addresses remain two."""

    def mark(found: re.Match[str]) -> str:
        if found[1].startswith(("hidden-", HIDDEN)):
            return found[0]
        return f"{found[0].removesuffix(found[1])}hidden-{digest_of(found.string.encode())[:12]}"

    for name in set(columns) & set(rows.columns):
        cells = rows[name].cast(pl.String)
        likely = cells.filter(cells.str.contains(rf"(?i)(?:{KEY_NAMES}|key|sig|pass)s?="))
        if hidden := {cell: KEY.sub(mark, cell) for cell in likely}:
            rows = rows.with_columns(cells.replace(hidden))
    return rows


def has_hidden_key(addresses: pl.Series) -> pl.Series:
    return addresses.str.contains("=hidden-", literal=True)


def has_secret(text: str) -> bool:
    """Whether any web address in a text holds a login, or a field that is named like a key."""
    return any(without_secrets(word) != word for word in text.split() if re.search(r"://|\w\.\w+/", word))


def own_fields(endpoint: str) -> list[str]:
    """The `name=value` fields of a service's address that are no part of a search, and so may be keys."""
    fields = endpoint.partition("#")[0].partition("?")[2].split("&")
    return [field for field in fields if field and not SEARCH_FIELD.match(field)]


def service_secrets(endpoint: str) -> list[str]:
    """All that may be secret in a service's address, where a key may have any name or be a folder."""
    login = LOGIN.search(endpoint if "://" in endpoint else f"http://{endpoint}")
    rest, _, fragment = (endpoint.replace(login[0], "", 1) if login else endpoint).partition("#")
    folders = rest.partition("?")[0].rpartition("://")[2].split("/")[1:]
    found = [login[0][:-1].split(":", 1)[-1] if login else "", fragment]
    found += [folder for folder in folders if not PLAIN_FOLDER.fullmatch(folder)]
    found += [field.split("=", 1)[-1] for field in own_fields(rest)]
    return sorted({form for one in found if one for form in (one, unquote(one))}, key=len, reverse=True)
