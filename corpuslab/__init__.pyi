from .collect.download import download as download
from .collect.urls import clean_urls as clean_urls
from .corpus import Corpus as Corpus
from .errors import CorpusError as CorpusError

__version__: str
