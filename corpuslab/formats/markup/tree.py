"""XML as people save it, parsed with no other file read and no entity swollen."""

import re
from html.entities import html5
from typing import Any

from lxml import etree

from corpuslab.errors import Refused
from corpuslab.formats.detect import text_of

Element = Any
BROKEN = "broken XML"
XML_ID = "{http://www.w3.org/XML/1998/namespace}id"

_DECLARATION = re.compile(r"<\?xml\s[^<>]{0,200}>")
_ENCODING = re.compile(rb"""\s*<\?xml[^<>]{0,100}encoding\s*=\s*["']([\w.-]+)""")
_DOCTYPE = re.compile(r"<!DOCTYPE\s[^<>\[]*+(?:\[.{0,500000}?\]\s*)?>", re.DOTALL)
_CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"
_AMPERSAND = re.compile(rf"{_CDATA}|&(?!#\d+;|#x[0-9a-fA-F]+;)(?:([\w.-]++);)?", re.DOTALL)
_COMMON = {"amp": "&#38;", "lt": "&#60;", "gt": "&#62;", "quot": "&#34;"}  # spared the look-up
_BARE_LESS = re.compile(rf"({_CDATA})|<(?![^\W\d]|[/!?])", re.DOTALL)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\ufffe\uffff]")


def decoded(data: bytes, language: str, encoding: str | None = None) -> str:
    """An editor that saves a file anew leaves its declaration as it was, so the bytes have the first word."""
    declared = _ENCODING.match(data)
    stated = [] if b"\0" in data[:100] else ["utf-8", declared and declared[1].decode()]
    for name in filter(None, [encoding, *stated]):
        try:
            if name.lower() != "utf-16" or not stated:
                return data.decode("cp1252" if name.lower() == "iso-8859-1" else name)
        except (ValueError, LookupError):
            continue
    return text_of(data, language)


def prologue_and_body(markup: str) -> tuple[str, str]:
    """The document type, if any, and what follows it, without XML declarations and control characters."""
    markup = _DECLARATION.sub("", _CONTROL.sub("", markup))
    start = markup.find("<!DOCTYPE", 0, 20_000)
    if start < 0 or "<![CDATA[" in markup[:start] or not (found := _DOCTYPE.match(markup, start)):
        return "", markup
    return re.sub(r"%[\w.-]++;", "", found[0]), markup[found.end() :]  # those would call for other files


def parse_xml(data: bytes, language: str, encoding: str | None = None) -> Element:
    return parse_markup(decoded(data, language, encoding))


def numbered_entities(body: str, doctype: str = "") -> str:
    """With HTML's entities and bare ampersands as numbers, which a parser reads even after an error."""
    own = set(re.findall(r"<!ENTITY\s++([\w.-]+)", doctype))

    def mended(found: re.Match[str]) -> str:
        name = found[1]
        if name in _COMMON:
            return _COMMON[name]
        if found[0][0] == "<" or name in own:
            return found[0]
        if f"{name};" in html5:
            return "".join(f"&#{ord(one)};" for one in html5[f"{name};"])
        # What only a DTD that is not at hand could explain is left out. With none, it was no entity.
        return "" if name and doctype else "&#38;" + found[0][1:]

    return _AMPERSAND.sub(mended, body) if "&" in body else body


def parse_markup(markup: str) -> Element:
    """The root, with no namespaces in the elements' names. Several roots come under one called "corpus"."""
    doctype, body = prologue_and_body(markup)
    body = numbered_entities(body, doctype)
    try:
        root = _parsed(doctype + body)
    except Refused as refusal:
        body = _BARE_LESS.sub(lambda found: found[1] or "&lt;", body)
        try:
            root = _parsed(f"{doctype}<corpus>{body}</corpus>")
        except Refused:
            raise refusal from None
        root = root[0] if len(root) == 1 and not has_own_text(root) else root
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
    return root


def _parsed(markup: str) -> Element:
    parser = etree.XMLParser(
        resolve_entities="internal", remove_comments=True, remove_pis=True, collect_ids=False
    )
    try:
        return etree.fromstring(markup.encode("utf-8", "replace"), parser)
    except etree.XMLSyntaxError as error:
        raise Refused(BROKEN, str(error)) from error


def has_own_text(element: Element) -> bool:
    return any(text and not text.isspace() for text in (element.text, *(child.tail for child in element)))


def size_of(element: Element) -> int:
    """How many characters it holds, apart from white space."""
    return len("".join(etree.tostring(element, method="text", encoding=str, with_tail=False).split()))


def words_of(element: Element | None) -> str:
    """All of its text, on one line."""
    return "" if element is None else " ".join("".join(element.itertext()).split())


def attributes_of(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items() if "XMLSchema" not in name}
