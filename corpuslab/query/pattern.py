"""What a query means: tests of one token, and patterns of tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import ClassVar

from corpuslab.errors import CorpusError

SIGN = r'[\\.^$*+?()\[\]{}|"]'  # what takes a backslash in CQL to stand for itself


class QueryError(CorpusError):
    """A fault in a query. The message shows the query with a mark under the place."""

    def __init__(self, problem: str, query: str, place: int) -> None:
        super().__init__(problem, query, place)
        self.problem, self.query, self.place = problem, query, place

    def __str__(self) -> str:
        first = max(0, self.place - 60)
        shown = re.sub(r"\s", " ", self.query[first : first + 100])
        return f"{self.problem}\n  {shown}\n  {' ' * (self.place - first)}^ character {self.place + 1}"


@dataclass(frozen=True)
class Has:
    """The token's attribute matches a regular expression, from its first character to its last."""

    attribute: str
    expression: str
    any_case: bool = False
    place: int = field(default=0, compare=False)  # of the expression in the query
    name_place: int = field(default=0, compare=False)  # of the attribute
    any_accents: bool = False


@dataclass(frozen=True)
class Word:
    """A word of a phrase: the token, as word lists spell it, is one of these forms."""

    forms: tuple[str, ...]
    attribute: ClassVar[str] = "word"


@dataclass(frozen=True)
class Not:
    test: "Test"


@dataclass(frozen=True)
class All:
    tests: tuple["Test", ...]

    @cached_property
    def in_tree(self) -> tuple["Test", ...]:
        """The tests that look at other tokens, and so are slower."""
        return tuple(test for test in self.tests if any(isinstance(one, Related) for one in nodes(test)))


@dataclass(frozen=True)
class Some:
    tests: tuple["Test", ...]


@dataclass(frozen=True)
class Related:
    """The token's `head` passes a test, or some `child` of it does."""

    relation: str
    test: "Test"


@dataclass(frozen=True)
class Same:
    """In a condition on labels, where attributes are named as `a.lemma`: two have one value."""

    first: Has
    second: Has


@dataclass(frozen=True)
class Present:
    """In a condition on labels: the optional token with this label is there."""

    label: str


@dataclass(frozen=True)
class Bound:
    """In a condition on documents: a date or number is at least (`side` 1) or at most (-1) this value."""

    column: Has
    value: str
    side: int


Test = Has | Word | Not | All | Some | Related | Same | Present | Bound
ANY_TOKEN = All(())


@dataclass(frozen=True)
class Series:
    parts: tuple["Pattern", ...]


@dataclass(frozen=True)
class Choice:
    options: tuple["Pattern", ...]


@dataclass(frozen=True)
class Repeat:
    part: "Pattern"
    least: int
    most: int | None


@dataclass(frozen=True)
class Node:
    """`_` in a pattern of collocates: the hit itself."""

    place: int


@dataclass(frozen=True)
class Gap:
    """The space between two words of a phrase. A quotation mark may stand in it: see `hits.Search`."""


@dataclass(frozen=True)
class Edge:
    """`<s>` or `</s>`: the place between two sentences, or two documents."""

    unit: str
    opens: bool


@dataclass(frozen=True)
class Label:
    """`a:[]` gives a name to the last token of a part. The target, `@[]`, has the name TARGET."""

    name: str
    part: "Pattern"
    place: int = field(compare=False)


@dataclass(frozen=True)
class Structure:
    """`<s/>` or `<doc party="x"/>`: each whole sentence, or each document that meets a condition."""

    unit: str
    condition: Test | None = None


@dataclass(frozen=True)
class Phrase:
    """`phrase("ai sensi")`: a plain query inside CQL."""

    text: str
    inflected: bool


@dataclass(frozen=True)
class Coded:
    """`coded("scheme", "code", "coder")`: lines that people have coded."""

    place: int = field(compare=False)
    scheme: str
    code: str | None = None
    coder: str | None = None


@dataclass(frozen=True)
class Meet:
    """The hits of `first` that have a hit of `second` from so many to so many tokens away.

    Or else those that a pattern of collocates, `way`, leads to from a hit of `second` on its `side`.
    """

    first: "Pattern"
    second: "Pattern"
    distance: tuple[int, int]
    within_sentence: bool = False
    way: "Pattern | None" = None
    side: int = 0


@dataclass(frozen=True)
class Clause:
    """`within` or `containing` the hits of another pattern."""

    kind: str
    other: "Pattern"
    negated: bool


@dataclass(frozen=True)
class Narrowed:
    """A pattern with all that may follow it."""

    pattern: "Pattern"
    within_sentence: bool = False
    longest: int | None = None  # within 10
    clauses: tuple[Clause, ...] = ()
    condition: Test | None = None  # on its labels
    item: Has | None = None  # as lemma="x y". Its expression is plain text.


# Each of these is searched for by itself. A pattern around it passes over one of its hits at a time.
Subquery = Structure | Phrase | Coded | Meet | Narrowed
Pattern = Test | Series | Choice | Repeat | Node | Gap | Edge | Label | Subquery
GAP = Gap()
TARGET = "target"


@dataclass(frozen=True)
class Query:
    text: str
    pattern: Pattern
    within_sentence: bool = False


def parts_of(pattern: Pattern) -> tuple[Pattern, ...]:
    return pattern.parts if isinstance(pattern, Series) else (pattern,)


def options_of(pattern: Pattern) -> tuple[Pattern, ...]:
    return pattern.options if isinstance(pattern, Choice) else (pattern,)


def series(patterns: list[Pattern]) -> Pattern:
    parts = tuple(part for pattern in patterns for part in parts_of(pattern))
    return parts[0] if len(parts) == 1 else Series(parts)


def choice(patterns: list[Pattern]) -> Pattern:
    """A choice between single tokens is one test, which is quicker to match."""
    if len(patterns) == 1:
        return patterns[0]
    options = tuple(dict.fromkeys(patterns))
    tests = tuple(option for option in options if isinstance(option, Test))
    return options[0] if len(options) == 1 else Some(tests) if tests == options else Choice(options)


def inner(pattern: Pattern) -> tuple[Pattern, ...]:
    match pattern:
        case Series(parts) | Choice(parts) | All(parts) | Some(parts):
            return parts
        case Repeat(part) | Not(part) | Label(_, part) | Related(_, part):
            return (part,)
        case Same(first, second):
            return first, second
        case Meet():
            return pattern.first, pattern.second, *filter(None, [pattern.way])
        case Narrowed():
            return pattern.pattern, *(clause.other for clause in pattern.clauses)
    return ()


def nodes(pattern: Pattern) -> Iterator[Pattern]:
    """The pattern, and all that it is made of."""
    yield pattern
    for part in inner(pattern):
        yield from nodes(part)


def labels(pattern: Pattern) -> list[Label]:
    """Those on its own parts. The hits of `meet` or `within` keep the labels of the first pattern."""
    if isinstance(pattern, Meet | Narrowed):
        return labels(inner(pattern)[0])
    return [part for part in parts_of(pattern) if isinstance(part, Label)]


def has_target(pattern: Pattern) -> bool:
    return any(label.name == TARGET for label in labels(pattern))


def leaves(pattern: Pattern) -> list[Pattern]:
    return [leaf for part in inner(pattern) for leaf in leaves(part)] or [pattern]


def may_be_empty(pattern: Pattern) -> bool:
    match pattern:
        case Series(parts):
            return all(map(may_be_empty, parts))
        case Choice(options):
            return any(map(may_be_empty, options))
        case Repeat(part, least):
            return least == 0 or may_be_empty(part)
        case Label(_, part):
            return may_be_empty(part)
    return isinstance(pattern, Gap | Edge)


def longest(pattern: Pattern) -> float:
    """The most tokens that a match can have, as far as can be told."""
    match pattern:
        case Series(parts):
            return sum(map(longest, parts))
        case Choice(options):
            return max(map(longest, options))
        case Repeat(part, _, most):
            return inf if most is None else max(most, 1) * longest(part)
        case Label(_, part):
            return longest(part)
    return inf if isinstance(pattern, Subquery) else 1


def is_simple(pattern: Pattern) -> bool:
    """Whether it is one token, and can be tested without its tree."""
    return isinstance(pattern, Test) and not any(isinstance(one, Related) for one in nodes(pattern))


def is_list(test: Test) -> bool:
    """Whether it only lists values, of which a token must have one."""
    return all(map(is_list, test.tests)) if isinstance(test, Some) else isinstance(test, Has | Word)


def openers(pattern: Pattern) -> tuple[Test, ...]:
    """The tests of which the first token of a match passes at least one."""
    if isinstance(pattern, Test):
        return (pattern,)
    if isinstance(pattern, Subquery):
        return openers(inner(pattern)[0]) if inner(pattern) else (ANY_TOKEN,)
    found: list[Test] = []
    for part in inner(pattern):
        found += openers(part)
        if isinstance(pattern, Series) and not may_be_empty(part):
            break
    return tuple(found)


def literal(expression: str) -> str | None:
    """The one string that a regular expression matches, if it is plainly written."""
    plain = re.fullmatch(r"(?:[^\\.^$*+?()\[\]{}|]|\\[^\w\s<>])*", expression)
    return re.sub(r"\\(.)", r"\1", expression) if plain else None


def escaped(text: str) -> str:
    """The regular expression for just this text, fit to stand between CQL's quotation marks."""
    return re.sub(SIGN, r"\\\g<0>", text)


def in_quotes(text: str) -> str:
    """Plain text as `==`, `as` and `phrase()` take it."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def cql_name(name: str) -> str:
    """The name of an attribute or column. One with a space, or that is a word of CQL, is quoted."""
    return name if re.fullmatch(r"(?!(?:as|within|containing)$)\w+", name) else in_quotes(name)
