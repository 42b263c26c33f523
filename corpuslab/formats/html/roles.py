"""What an element's tag and names say that it is for."""

import re
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    """Of two roles that an element's names suggest, the later one here wins."""

    NONE = 0
    BODY = 1
    LEAD = 2  # the standfirst
    DETAIL = 3  # about the article but not its text: byline, caption, buttons
    ELSEWHERE = 4  # not about this article: menus, comments, other stories


TAG_ROLES = {
    **dict.fromkeys(["nav", "aside", "footer", "dialog", "menu"], Role.ELSEWHERE),
    **dict.fromkeys(["figcaption", "form", "label", "time", "amp-img"], Role.DETAIL),
}

# Parts of words; a name is cut into words at `-`, `_`, digits and capitals, and `\b` marks a word's edge.
_ELSEWHERE = re.compile(
    r"comment(?!ary|o\b)|disqus|related|recommend|\bside ?bar|\baside|footer|\bnav\b|navbar|navigation|menu"
    r"|cookie|consent|gdpr|modal|popup|\bdialog\b|newsletter|promo|outbrain|taboola|trending|popular|recirc"
    r"|\bmost (?:read|viewed)|\bmore (?:stories|news|from|on|articles|links)|read ?(?:more|also|next)|see also"
    r"|correlat|complementary|contentinfo|\brail\b|\bsimilar|\blatest|\bticker"
)
_DETAIL = re.compile(
    r"caption|credit|byline|author|\bbio\b|\bshar(?:e|ing)|social|\btags?\b|breadcrumb|\bmeta\b|metadata|\bdate\b"
    r"|timestamp|\bads?\b|advert|\badv\b|sponsor|banner|subscri|sign ?up|\bcta\b|gallery|slideshow|carousel"
    r"|copyright|disclaimer|disclosure|toolbar|\btools\b|button|\bbtn\b|pagination|\bpager\b|\bprint\b|player"
    r"|\bpull ?quote|\brating|\bpoll\b|\blogin|\bdonat|\btoc\b|edit ?section|nocontent|\bsearch\b|feedback"
)
_LEAD = re.compile(
    r"stand ?first|\blead(?:text)?\b|\blede\b|\bdek\b|\bintro\b|summary|sub ?title|sub ?head|excerpt|abstract"
    r"|description|perex|chapo|chapeau|sommario|sottotitolo|anons|announce"
)
_BODY = re.compile(r"(?:article|post|entry|story|news) ?(?:body|content|text)|\bbody ?(?:text|content|copy)")
# A name that tells the state or the subject of an element, not its job: "has-sidebar", "tag-social-media".
_STATE = re.compile(
    r"^(?:tag|category|topic|format|post_tag)-|(?:^|[-_])(?:has|with|no|not|without|is)[-_]|[:\[]"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HIDING = frozenset(
    ["sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "element-invisible"]
)


@lru_cache(maxsize=20_000)
def role_of(names: str) -> Role:
    """The role that an element's class, id, `itemprop` and `role` suggest."""
    return max(map(_role_of_name, names.split()), default=Role.NONE)


@lru_cache(maxsize=20_000)
def _role_of_name(name: str) -> Role:
    if name in _HIDING:
        return Role.DETAIL
    if _STATE.search(name):
        return Role.NONE
    words = " ".join(_WORD.findall(name.partition("--")[0])).lower()
    patterns = (Role.ELSEWHERE, _ELSEWHERE), (Role.DETAIL, _DETAIL), (Role.LEAD, _LEAD), (Role.BODY, _BODY)
    return next((role for role, pattern in patterns if pattern.search(words)), Role.NONE)
