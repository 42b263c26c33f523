"""Running text from tokens or lines whose spaces are not known."""

import re

_UNSPACED = "[\u3001-\u30ff\u4e00-\u9fff\uff01-\uff1f]"  # Chinese and Japanese
_NO_SPACE = re.compile(
    r" (?=[,.;:!?)\]»”%](?:\s|$))|(?<=[(\[«“]) |(?<=[b-df-hj-np-tv-zB-DF-HJ-NP-TV-Z]['’]) "
    f"|(?<={_UNSPACED}) (?={_UNSPACED})"
)
_SEAM = re.compile(f"{_UNSPACED}{{2}}")
_WRAP = re.compile(rf"\n(?<={_UNSPACED}\n)[ \t\n]*+(?={_UNSPACED})")


def without_odd_spaces(text: str) -> str:
    """Takes out of tokens joined by spaces those that nobody would write, as before a comma."""
    return _NO_SPACE.sub("", text)


def needs_no_space(before: str, after: str) -> bool:
    """Whether two lines meet in Chinese or Japanese, where a line may end in the middle of a word."""
    return after > "\u3000" and bool(_SEAM.fullmatch(before[-1:] + after[:1]))


def unwrapped(source: str) -> str:
    """The text of markup without the line ends that would become spaces inside Chinese or Japanese."""
    return _WRAP.sub("", source)
