"""YAML as people type it, for params files and site rules."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from corpuslab.errors import CorpusError
from corpuslab.language.normalize import composed

MAX_VALUES = 200_000
FENCE = re.compile(r"(?m)^```\w*[ \t]*\r?$")  # around a block pasted from the manual or a chat
TABS = re.compile(r"(?m)^[ \t]+|[ \t]+(?=#|\r?$)|(?<=[:-])\t+")
CURLY = re.compile("“[^“”]*”|‘[^‘’]*’")  # as a word processor quotes
NO_SPACE = re.compile(r"[ -]*\w+:(?!//|\\)\S|\s*-[^\s-]")


def parse_yaml(text: str, typed: Callable[[str, str | None], Any] = lambda word, key: word) -> Any:
    """Every value is text, unless it has no quotes and `typed(word, its key)` makes more of it."""
    text = composed(text).lstrip("\ufeff").replace("\xa0", " ")
    text = TABS.sub(lambda space: space[0].expandtabs(4), FENCE.sub("", text))
    count = 0

    def value(node: yaml.Node, key: str | None) -> Any:
        nonlocal count
        if (count := count + 1) > MAX_VALUES:
            raise CorpusError(f"it has more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [value(item, None) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            if node.style:
                return node.value
            return node.value[1:-1] if CURLY.fullmatch(node.value) else typed(node.value, key)
        mapping: dict[str, Any] = {}
        for name, item in node.value:
            if not isinstance(name.value, str):
                raise CorpusError(f"line {name.start_mark.line + 1}: a name is missing.")
            if name.value in mapping:
                raise CorpusError(f"line {name.start_mark.line + 1}: {name.value!r} is given twice.")
            mapping[name.value] = value(item, name.value)
        return mapping

    try:
        root = yaml.compose(text, yaml.SafeLoader)
        return None if root is None else value(root, "")
    except yaml.MarkedYAMLError as error:
        raise CorpusError(_explained(error, text.splitlines())) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise CorpusError(f"it is not valid YAML ({' '.join(str(error).split())[:200]}).") from None


def _explained(error: yaml.MarkedYAMLError, lines: list[str]) -> str:
    """YAML notices most slips a line late, and in its own terms."""

    def at(number: int, advice: str) -> str:
        line = "".join(lines[number : number + 1]).strip()[:300]
        shown = re.sub(r"(?<=://)\S+|[^\s:]+@\S+|\?\S+=\S+", "…", line)  # an address may hold a key
        return f"line {number + 1} ({shown[:80]}): {advice}"

    context, problem = error.context or "", error.problem or ""
    noticed = error.problem_mark.line if error.problem_mark else 0
    begun = error.context_mark.line if error.context_mark else noticed
    if "flow" in context or ("quoted" in context and "unexpected" in problem):
        return at(begun, "a bracket or quotation mark is not closed, or a value in it needs single quotes.")
    for number in range(max(noticed - 2, 0), min(noticed + 1, len(lines))):
        if NO_SPACE.match(lines[number]):
            return at(number, "put a space after the colon or the dash.")
    if "simple key" in context:
        return at(begun, "write it as `name: value`, or as `- value` in a list.")
    line = "".join(lines[noticed : noticed + 1])
    if re.fullmatch(r"\s*(?:-|[\w-]+:)(?: [^:'\"]*)?", line) and "token" not in problem:
        return at(noticed, "it is indented wrongly. Lines of one level must start in the same column.")
    return at(
        noticed,
        "a value that has a backslash, a colon or quotation marks of its own, or begins with a sign, "
        "goes in single quotes, as in '\"comune di {place}\"'.",
    )
