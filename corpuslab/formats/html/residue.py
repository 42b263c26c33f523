"""Code that a site has let slip into its text: escaped tags, shortcodes, templates, data and base64."""

import re
from itertools import islice

from corpuslab.formats.html.layout import Block, clean

_BASE64 = r"data:[\w/+.-]{3,40};base64,[\w+/=]*|(?<![\w+/])(?=[a-zA-Z+/]{0,60}[0-9])[A-Za-z0-9+/]{100,}={0,2}"
_ATTRIBUTE = r"\s[\w:-]{1,40}=[\"'”“″\w]"
_RESIDUE = re.compile(
    rf"""<(?P<code>script|style)\b[^<>]{{0,200}}>[^<]*+</(?P=code)>
      | <[a-z][a-z0-9]{{0,10}}(?={_ATTRIBUTE})[^<>]{{0,2000}}+>
      | <br\ ?/>
      | \[[a-z][\w-]{{1,40}}(?={_ATTRIBUTE})[^\[\]]{{0,2000}}+\]
      | \[/[a-z][\w-]{{0,40}}\] | \[(?:vc|et_pb|fusion)_\w{{1,40}}\]
      | \{{\{{[^{{}}]{{1,200}}+\}}\}}""",
    re.VERBOSE,
)
# A text may name a tag, but one that also closes it is marked up.
_BARE_TAG = re.compile(r"</?(?:p|div|span|a|b|i|u|em|strong|br|ul|ol|li|h[1-6]|font|iframe|blockquote)>")
_PROGRAM = re.compile(
    r'\[?\{ ?"[^"]{1,60}" ?:.*[}\]]$|\(?function ?\w*\(.*[;})]$|(?:var|let|const) \w+ ?=.*[;}]$'
    r"|window\.\w.*[;})]$|\(adsbygoogle.*|[.#@][\w-][^{]{0,100}\{ ?[a-z-]+ ?:.*\}$",
    re.DOTALL,
)
_ENCODED = re.compile(_BASE64)
_DIGIT = re.compile("[0-9]")
_SIGN = re.compile(r"[<\[{=]")


def without_base64(text: str) -> str:
    # These tests are far quicker than the search.
    is_possible = ";base64," in text or (len(text) >= 100 and _DIGIT.search(text))
    return _ENCODED.sub(" ", text) if is_possible and max(map(len, text.split())) > 40 else text


def without_residue(block: Block) -> Block:
    """The block with only its words, which may be none. Code that the page shows as code stays."""
    text = without_base64(block.text)
    if _SIGN.search(text):
        words = "" if _PROGRAM.match(text) else _RESIDUE.sub(" ", text)
        if "</" in text:
            words = _BARE_TAG.sub(" ", words)
        if words != text and not _shows_code(block):
            text = words
    if text == block.text:
        return block
    return Block("\n".join(filter(None, map(clean, text.split("\n")))), block.box, 0, 0)


def _shows_code(block: Block) -> bool:
    box = block.box
    if any(outer.tag == "pre" or "code" in outer.names for outer in islice(box.outward(), 4)):
        return True
    return box.end - box.start < 20 and box.node.css_first("code, tt, samp, kbd") is not None
