"""What an element's tag and names say that it is for."""

import re
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    """From `DETAIL` on, an element is no part of the main text."""

    NONE = 0
    LEAD = 1  # the standfirst
    BODY = 2
    DETAIL = 3  # about the article but not its text: byline, caption, buttons
    HIDDEN = 4
    ELSEWHERE = 5  # not about this article: menus, other stories
    COMMENTS = 6


TAG_ROLES = {
    **dict.fromkeys(["nav", "aside", "footer", "dialog", "menu"], Role.ELSEWHERE),
    **dict.fromkeys(["figcaption", "form", "label", "time"], Role.DETAIL),
}

# A name is cut into lower-case words at `-`, `_`, digits and capitals; the first pattern found decides.
# Each word has a space on either side, since a search for a space is several times as quick as one for `\b`.
_PATTERNS = {
    Role.COMMENTS: "comment(?!ary|able|o )|disqus|komentar|kommentare | reviews $",
    Role.ELSEWHERE: (
        "related|recommend| side ?bar| aside|footer| nav |navbar|navigation|menu|cookie|consent|gdpr"
        "|modal|popup| dialog |newsletter|promo(?!ted)|outbrain|taboola|trending|popular|recirc"
        "| most (?:read|viewed)| more (?:stories|news|from|on|articles|links)|read ?(?:more|also|next)"
        "|see also|correlat|complementary|contentinfo|rail (?<=^ rail )|right rail|left rail| similar| latest"
        "| ticker| prev(?:ious)? | next (?:post|article)"
    ),
    Role.DETAIL: (
        "caption|credit|byline|author| writer| bio | shar(?:e|ing)|social(?!.*embed)| tags? "
        "|breadcrumb| meta |metadata| date |timestamp| ads? |advert| adv |sponsor|banner"
        "|subscri(?:be |ption)|sign ?up| cta |gallery|slideshow|carousel|copyright|disclaimer"
        "|disclosure|affiliate|toolbar| tools |button| btn |pagination| pager "
        "| print (?:$|link|icon|only|head|friendly)"
        "|video ?player|audio ?player|media ?player|jw ?player|player(?<=^ player)"
        "| pull ?quote| rating| poll | login| donat| toc "
        "|edit ?section|nocontent| search |feedback|didascalia|condividi| autore? |reklam"
    ),
    Role.LEAD: (
        "stand ?first| lead(?:text)? | lede | dec?k | intro |summary|sub ?title|sub ?head"
        "|excerpt|abstract|description|preamble|ingress|perex|chapo|chapeau|sommario|sottotitolo|anons"
        "|announce"
    ),
    Role.BODY: "(?:article|post|entry|story|news) ?(?:body|content|text) $| body ?(?:text|content|copy) $",
}
CONSENT_NAME = re.compile(r"cookie|consent|gdpr|privacy|\bcmp|onetrust|didomi", re.IGNORECASE)
_ROLE_WORDS = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}
# A name that tells the state or the subject of an element, not its job: "has-sidebar", "tag-social-media".
_STATE = re.compile(
    r"(?:tag|category|topic|format|post_tag)-|comments?[-_](?:open|closed|enabled|disabled|allowed|on|off)$"
    r"|(?:[^-_]*+[-_])*?(?:has|with|no|not|without|is)[-_A-Z]|[^:\[]*+[:\[]"
)
# "sidebar-grid__content" is what lies beside a sidebar.
_COLUMNS = re.compile(r"^\S*(?:sidebar|rail)\S*__")
# In "e7109ad", made by a machine, "ad" is no word.
_HASH = re.compile(r"[0-9][a-z]{1,3}(?![a-z])")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSEEN = re.compile(
    r"headerlink|tooltip-?(?:text|content)|sr-only|visually-?hidden|screen-reader-text|element-invisible"
)
_SHOWN_AT_SOME_WIDTH = re.compile(r":(?:block|flex|grid|inline)|visible-|\bd-\w\w-")


@lru_cache(maxsize=20_000)
def role_of(names: str) -> Role:
    """The role that an element's class, id, `itemprop` and `role` suggest."""
    split = names.split()
    if ("hidden" in split or "d-none" in split) and not _SHOWN_AT_SOME_WIDTH.search(names):
        return Role.HIDDEN
    if "status-publish" in split:
        return Role.NONE  # WordPress names a post after its author and each of its subjects
    roles = {Role.NONE, *map(_role_of_name, split)}
    if Role.BODY in roles and not roles & {Role.COMMENTS, Role.HIDDEN}:
        return Role.BODY
    return max(roles)


@lru_cache(maxsize=20_000)
def _role_of_name(name: str) -> Role:
    if _UNSEEN.fullmatch(name):
        return Role.HIDDEN
    if len(name) > 120 or _STATE.match(name):
        return Role.NONE
    if "__" in name:
        name = _COLUMNS.sub("", name)
    return _role_of_words(" ".join(_WORD.findall(_HASH.sub("0", name.partition("--")[0]))).lower())


@lru_cache(maxsize=20_000)
def _role_of_words(words: str) -> Role:
    spaced = f" {words} "
    for role, pattern in _ROLE_WORDS.items():
        if pattern.search(spaced):
            return role
    return Role.NONE
