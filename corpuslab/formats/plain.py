"""Text that has no structure beyond its lines: plain text, RTF and subtitles, with their markup taken out."""

import codecs
import html
import re
from contextlib import suppress

from corpuslab.errors import Refused
from corpuslab.formats.html import whole_text
from corpuslab.formats.html.residue import without_base64

_TAG = re.compile(r"</?[A-Za-z$#&?!][^<>\n@]{0,300}+>")
_ATTACHMENT = re.compile(r"^(?:(?=.*[0-9])[A-Za-z0-9+/]{60,76}\r?\n){3,}+(?:[A-Za-z0-9+/]*+=+\r?$)?", re.M)

_CLOCK = r"(?:\d++:)?\d\d?:\d\d?(?:[.,:]\d++)?"
_TIMING = re.compile(rf"\s*+{_CLOCK}\s*+-+>\s*+{_CLOCK}")
# Styles, positions, reading aids, and sounds as in "[door slams]".
_UNSPOKEN = re.compile(r"<rt>[^<]*+</rt>|</?[A-Za-z\d][^<>]{0,200}+>|\{[\\yY][^{}]*+\}|\[[^\[\]]*+\]|[♪♫]")
_SENTENCE_END = re.compile(r"[.!?…。！？؟][\"'»”’)]*$")

_FONT = re.compile(r"\\f(\d{1,9})[^;]{0,200}?\\fcharset(\d{1,3})")
# Escapes, braces, and the groups of a note, a text box, and a shape's second copy for older readers.
_RTF_GROUP = re.compile(
    r"\\[\\{}]|\}|\{(?:\s*+(?:\\\*\s*+)?\\(footnote|shptxt|shprslt|header|footer)[lrf]?\b)?"
)


def without_html(markup: str) -> str:
    """The text of a piece of HTML. Where it has no paragraphs of its own, each line is one."""
    if not re.search(r"<(?:p|br|div|li)\b", markup, re.IGNORECASE):
        markup = markup.replace("\n", "<br>")
    return whole_text(markup.encode("utf-8-sig", "replace"))


def plain_text(text: str) -> str:
    """As it is, but for base64, and for the tags of a transcript, where they open many of the lines."""
    if "<" in text:
        lines = [line for line in text.splitlines() if line.strip()]
        tagged = sum(bool(_TAG.match(line.lstrip())) for line in lines)
        opening = re.match(r"\s*+<(\w++)", text)
        if (tagged > 1 and 3 * tagged >= len(lines)) or (opening and f"</{opening[1]}>" in text):
            text = "\n".join(filter(None, (" ".join(_TAG.sub(" ", line).split()) for line in lines)))
    bare = text if max(map(len, text.split()), default=0) < 60 else _ATTACHMENT.sub("", text)
    return without_base64(bare)


def subtitle_text(text: str) -> str:
    """What is said in an SRT or WebVTT file. A sentence that runs over several cues is one line."""
    cues: list[list[str]] = []
    is_open, is_vtt = False, text.lstrip("\ufeff \r\n").startswith("WEBVTT")
    lines = text.replace("\r\r\n", "\n").splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _TIMING.match(line):
            cues.append([])
            is_open = True
        elif not line:
            is_open &= not is_vtt  # what follows there is a comment, a style or a cue's name
        elif is_open and not (line.strip("\ufeff ").isdigit() and _TIMING.match(following)):
            cues[-1].append(line)
    # Automatic captions scroll: each cue shows the last line of the one before again.
    scrolls = is_vtt and re.search(r"<\d\d:[\d:.]+><c", text)
    said: list[str] = []
    last, is_ended = "", True
    for cue in cues:
        for line in html.unescape(_UNSPOKEN.sub("", "\n".join(cue))).replace("\\N", "\n").split("\n"):
            line = " ".join(line.split())
            if (words := re.sub(r"^(?:[-–—]|>>) ?", "", line)) and not (scrolls and line == last):
                said += "\n" if is_ended or words != line else " ", words
                last, is_ended = line, bool(_SENTENCE_END.search(line[-5:]))
    return without_base64("".join(said[1:]))


def _rtf_escape(found: re.Match[str]) -> str:
    return f"{{\\uc0\\u{ord(found[0])} }}"


def _with_notes_last(markup: str) -> str:
    """striprtf passes over notes and text boxes, so they are added as paragraphs at the end."""
    if "\\footnote" not in markup and "\\shptxt" not in markup:
        return markup
    notes, depth = [], 0
    outer: tuple[int, re.Match[str]] | None = None
    for found in _RTF_GROUP.finditer(markup):
        if found[0][0] == "{":
            depth += 1
            outer = outer or ((depth, found) if found[1] else None)
        elif found[0] == "}":
            if outer and outer[0] == depth:
                if outer[1][1] in ("footnote", "shptxt"):
                    notes.append(f"{{\\par {markup[outer[1].end() : found.end()]}")
                outer = None
            depth -= 1
            if not depth:
                return markup[: found.start()] + "".join(notes) + "}"
    return markup + "".join(notes)


def rtf_text(data: bytes) -> str:
    """A paragraph or a table row a line, then the notes and text boxes. Headers and pictures are left out."""
    from striprtf.striprtf import charset_map, font_table_group, remove_pict_groups, rtf_to_text

    try:
        markup = _with_notes_last(remove_pict_groups(data.decode("latin-1")))
        # striprtf is slow on an odd font table, and lends one font's code page to another.
        table, fonts = font_table_group(markup), ""
        for number, charset in _FONT.findall(table):
            with suppress(LookupError):
                codecs.lookup(charset_map[int(charset)])
                fonts += f"{{\\f{number}\\fcharset{charset} font;}}\n"
        markup = markup.replace(table, f"{{\\fonttbl{fonts}}}", 1) if table else markup
        with suppress(UnicodeError):  # RTF knows no UTF-8, but scripts write it
            markup = re.sub("[^\0-\x7f]", _rtf_escape, markup.encode("latin-1").decode())
        markup = re.sub("[\x80-\xff]", lambda found: f"\\'{ord(found[0]):x}", markup)
        markup = re.sub(
            r"\\(?:\\|(?:nest)?cell\b ?)", lambda found: " " if "c" in found[0] else found[0], markup
        )
        # It would also write each link's address into the text.
        markup = re.sub(r"\\fldinst\b", r"\\fldinst ", markup)
        text = rtf_to_text(markup, errors="replace")
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise Refused("truncated or damaged file", f"RTF: {error}") from error
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\xad", "")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.replace("‑", "-").splitlines())))
