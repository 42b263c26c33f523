"""A tree flattened, in one pass and without recursion, into boxes and the blocks of text they hold."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from selectolax.lexbor import LexborNode

from corpuslab.formats.html.roles import TAG_ROLES, Role, role_of
from corpuslab.language.spacing import unwrapped

HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
CELLS = frozenset(["td", "th"])
MENU_TAGS = frozenset(["nav", "ul"])
_BOXES = frozenset(
    "address article aside blockquote body caption center dd details dialog div dl dt "  # noqa: SIM905
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li "
    "main menu nav ol p pre section summary table td th tr ul".split()
)
_UNREAD = frozenset(
    "-comment audio button canvas datalist embed head iframe img input link map meta "  # noqa: SIM905
    "noembed noframes noscript object rp rt script select source style svg template "
    "textarea title video".split()
)
_NAMES = ("id", "itemprop", "role", "data-testid")  # beside the class
_NAMING = frozenset(_NAMES)
# The bits of the pen's state.
_IN_LINK, _IN_MARGIN, _IN_PRE, _IS_MUTE = 1, 2, 4, 8
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'»”“’)」]*$")
# Soft hyphens and zero-width spaces would cut words in two.
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff]")


@dataclass(slots=True, eq=False)
class Box:
    """An element that starts a new line. It holds `blocks[start:end]`."""

    node: LexborNode
    tag: str
    names: str
    role: Role
    parent: "Box | None"
    start: int
    end: int = 0

    def holds(self, number: int | None) -> bool:
        return number is not None and self.start <= number < self.end

    def outward(self) -> "Iterator[Box]":
        """The box itself, its parent, and so on."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


@dataclass(slots=True, eq=False)
class Block:
    """A paragraph, heading, list item or cell, with how many characters are in links and in details."""

    text: str
    box: Box
    linked: int
    marginal: int

    @property
    def is_link(self) -> bool:
        return self.linked >= 0.8 * len(self.text)

    @property
    def is_sentence(self) -> bool:
        return bool(_SENTENCE_END.search(self.text[-4:]))

    @property
    def length(self) -> int:
        """In Latin letters: a Chinese, Japanese or Korean character says about as much as three."""
        size = len(self.text)
        return size * 3 if "\u2e80" <= self.text[size // 2] <= "\ud7ff" else size


@dataclass(slots=True)
class Layout:
    """The boxes that hold any text, each after its parent, and the blocks, in reading order."""

    boxes: list[Box] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    language: str = "en"  # the one that the page is written in
    languages: tuple[str, ...] = ()  # those in which the page may label its parts

    def within(self, test: Callable[[Box], object]) -> set[Box]:
        """The boxes that pass the test, and all that they hold."""
        found: set[Box] = set()
        for box in self.boxes:
            if box.parent in found or test(box):
                found.add(box)
        return found


def paragraphs(node: LexborNode) -> list[str]:
    """All the visible text of a node, a string for each paragraph, heading, list item and table row."""
    layout = lay_out(node)
    hidden = layout.within(lambda box: box.role == Role.HIDDEN)
    return lines(block for block in layout.blocks if block.box not in hidden)


def lines(blocks: Iterable[Block]) -> list[str]:
    """The blocks as lines, the cells of a table row on one."""
    rows: list[list[str]] = []
    last_row = None
    for block in blocks:
        box = block.box
        row = box.parent if box.tag in CELLS and box.end - box.start == 1 and "\n" not in block.text else None
        if row and row is last_row:
            rows[-1].append(block.text)
        else:
            rows += ([line] for line in block.text.split("\n"))
        last_row = row
    return [" ".join(row) for row in rows]


def clean(text: str) -> str:
    """The text on one line, with single spaces and no invisible characters."""
    text = text.strip()
    if text.isprintable() and "  " not in text:  # as most is, and this test is quick
        return text
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", unwrapped(text))).split())


def lay_out(root: LexborNode, *, noscript: bool = False, menus: bool = True) -> Layout:
    """The layout of a node; if `noscript`, as shown with scripts off. The tree is left as it is.

    Menus are much of a page. Without `menus`, each is taken as one link, which is far quicker.
    """
    box = Box(root, root.tag or "", "", Role.NONE, None, 0)
    pen = _Pen(Layout([box]), box, _IN_PRE if box.tag == "pre" else 0)
    pieces = pen.pieces
    # For each open element: the node, whether it is a box, and the pen's state outside it.
    stack: list[tuple[LexborNode, bool, int]] = []
    node = root.first_child
    while node is not None or stack:
        if node is None:
            node, is_box, pen.state = stack.pop()
            if is_box:
                pen.close_box()
        elif (text := node.text_content) is not None:
            if not pen.state:  # as for most text
                if pieces or not text.isspace():
                    pieces.append(" " if text.isspace() else text)
            elif pen.state & _IN_PRE:
                pen.write_lines(text)
            elif not text.isspace():
                pen.write(text)
            elif pieces and not pen.state & _IS_MUTE:
                pieces.append(" ")
        elif (tag := node.tag) == "br":
            pen.break_line()
        elif tag and (tag not in _UNREAD or (noscript and tag == "noscript" and is_stand_in(node))):
            if (child := node.first_child) is not None:
                outside = pen.state
                stack.append((node, pen.enter(node, tag), outside))
                node = child
                if not menus and tag in MENU_TAGS and _is_menu(pen.box):
                    pen.write_menu()
                    node = None
                continue
            if tag in _BOXES:
                pen.end_block()
        node = node.next
    pen.close_box()
    return pen.layout


def is_stand_in(noscript: LexborNode) -> bool:
    """Whether a `noscript` element has text of its own, and not just a request to switch scripts on."""
    text = clean(noscript.text())
    return len(text) > (600 if "javascript" in text.lower() else 100)


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    style = attributes.get("style")
    if "hidden" in attributes:
        # React streams a page's parts hidden, under ids such as "S:1", and a script then shows them.
        return not (attributes.get("id") or "").startswith("S:")
    return bool(style and _HIDDEN_STYLE.search(style))


def _is_menu(box: Box) -> bool:
    is_named = box.tag == "nav" or "menu" in box.names or "nav" in box.names
    return (
        is_named and box.role == Role.ELSEWHERE and not box.node.css_first("h1, h2, p, time, script, style")
    )


def _is_page_anchor(node: LexborNode) -> bool:
    return node.tag == "a" and (node.attributes.get("href") or "").startswith("#")


def _wraps_a_box(node: LexborNode) -> bool:
    return not _BOXES.isdisjoint(map(attrgetter("tag"), node.iter()))


@dataclass(slots=True)
class _Pen:
    """Writes a layout as the walk goes."""

    layout: Layout
    box: Box
    state: int
    pieces: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    linked: int = 0
    marginal: int = 0

    def enter(self, node: LexborNode, tag: str) -> bool:
        """Opens an element, and tells whether it is a box."""
        attributes = node.attributes
        names = attributes.get("class") or ""
        if not _NAMING.isdisjoint(attributes):
            for key in _NAMES:
                if key in attributes:
                    names = f"{names} {attributes[key]}"
        if "-" in tag:
            names = f"{tag} {names}"
        if ("style" in attributes or "hidden" in attributes) and _is_hidden(attributes):
            role = Role.HIDDEN
        else:
            role = TAG_ROLES.get(tag) or role_of(names)
        if (
            role
            and role == Role.DETAIL
            and tag in ("tr", "td", "th")
            and "quote" not in names
            and "caption" not in names
        ):
            role = Role.NONE  # "date" or "author" names a column of data
        if tag == "a" and "href" in attributes:
            self.state |= _IN_LINK
        if tag in _BOXES or (role and _wraps_a_box(node)):
            if self.pieces or self.lines:
                self.end_block()
            self.box = Box(node, tag, names, role, self.box, len(self.layout.blocks))
            self.layout.boxes.append(self.box)
            self.state = self.state & (_IN_LINK | _IN_PRE) | (_IN_PRE if tag == "pre" else 0)
            return True
        if role and role >= Role.DETAIL:
            self.state |= _IN_MARGIN | (_IS_MUTE if role == Role.HIDDEN else 0)
        if tag == "sup" and any(map(_is_page_anchor, node.iter())):
            self.state |= _IS_MUTE  # a footnote's mark would become part of the word before it
        return False

    def write(self, text: str) -> None:
        state = self.state
        if state & _IS_MUTE:
            return
        self.pieces.append(text)
        if state & _IN_LINK:
            self.linked += len(clean(text))
        if state & _IN_MARGIN:
            self.marginal += len(clean(text))

    def write_menu(self) -> None:
        if text := clean(self.box.node.text(separator=" ")):
            self.layout.blocks.append(Block(text, self.box, len(text), 0))

    def write_lines(self, text: str) -> None:
        *whole_lines, rest = text.split("\n")
        for line in () if self.state & _IS_MUTE else whole_lines:
            self.pieces.append(line)
            self.break_line()
        if self.pieces or rest.strip():
            self.write(rest)

    def break_line(self) -> None:
        line = clean("".join(self.pieces))
        self.pieces.clear()
        if line:
            self.lines.append(line)
        else:
            self.end_block()  # an empty line parts paragraphs

    def end_block(self) -> None:
        if self.pieces:
            self.break_line()
        if self.lines:
            self.layout.blocks.append(Block("\n".join(self.lines), self.box, self.linked, self.marginal))
            self.lines.clear()
            self.linked = self.marginal = 0

    def close_box(self) -> None:
        if self.pieces or self.lines:
            self.end_block()
        box = self.box
        box.end = len(self.layout.blocks)
        if box.parent:
            self.box = box.parent
            if box.start == box.end:
                self.layout.boxes.pop()
