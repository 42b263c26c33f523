"""The search engines. To add one, write a subclass of `Engine` and list it here."""

from corpuslab.collect.engines.base import Engine
from corpuslab.collect.engines.indexes import CommonCrawl, Wayback
from corpuslab.collect.engines.words import SearXNG, Serper

ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (SearXNG, Serper, CommonCrawl, Wayback)}
