"""Taking keys, logins and local paths out of what is handed to someone else."""

import getpass
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from corpuslab.store.logins import HIDDEN, without_secrets

KEY_NAME = r"(?:token|secret|passw(?:or)?d|api_?key|_key)"
KEY_IN_CODE = re.compile(rf"""(?i)({KEY_NAME}["']?\]?\s*[=:]\s*["'])[^"'\s]{{6,}}""")
USUAL_ROOTS = ("home", "Users", "root", "tmp", "private", "var", "mnt", "media", "Volumes", "content")
STEP = r"[^\s\\/'\"<>,;:]+"


class Scrubber:
    """Call it with a text. Of a local path, the last name stays. `near` are paths on this computer."""

    def __init__(self, near: Iterable[Path] = ()) -> None:
        tops = {one.parts[1] for one in (*near, Path.home()) if one.is_absolute() and len(one.parts) > 1}
        roots = "|".join(map(re.escape, sorted({*tops, *USUAL_ROOTS})))
        root = rf"(?:file://)?(?:/(?:{roots})/|[A-Z]:[\\/]|\\\\\w[\w.-]+\\|~/)"
        # A folder's name may have spaces, if a separator follows it. A home folder's name is a login.
        folders = rf"(?:(?:{STEP}(?:(?<!\.\w{{3}}) {STEP}){{0,5}})?[\\/])*"
        login = rf"(?:(?:(?<=[\\/]home[\\/])|(?<=[\\/]Users[\\/])){STEP})?"
        self.folders = re.compile(rf"(?<![\w:/.\\]){root}{folders}{login}")
        keys = (value for name, value in os.environ.items() if re.search(f"(?i){KEY_NAME}$", name))
        self.keys = [key for key in keys if len(key) >= 8]

    def __call__(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, HIDDEN)
        if "/" not in text and "\\" not in text:
            return text
        return self.folders.sub("", re.sub(r"://[^\s'\"]+", lambda url: _bare(url[0]), text))

    def code(self, source: str) -> str:
        """The same for a notebook's cell, where a key may be assigned to a name."""
        return self(KEY_IN_CODE.sub(rf"\1{HIDDEN}", source))


def _bare(address: str) -> str:
    """Without any field that held a key, since the page may well be had without it."""
    if "@" not in address and "=" not in address:
        return address
    bare = without_secrets(address)
    return address if bare == address else re.sub(rf"[\w.-]+={HIDDEN}&?", "", bare).rstrip("?&")


def without_login(people: Iterable[str]) -> dict[str, str]:
    """A name for the user's login, if labels or codes were given under it.

    It takes the login's place in alphabetical order, so that tables of agreement stay as they are.
    """
    with suppress(KeyError, OSError):
        if (login := getpass.getuser()) in (names := sorted(set(people))):
            at = names.index(login)
            before, after = names[:at], names[at + 1 :]
            choices = ["author", "Author", "the author", "(author)", f"{''.join(before[-1:])}'s co-author"]
            fitting = (one for one in choices if max(before, default="") < one < min(after, default="\uffff"))
            return {login: next(fitting, "the recipe's author")}
    return {}
