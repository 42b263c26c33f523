from .collect.download import download as download
from .corpus import Corpus as Corpus
from .errors import CorpusError as CorpusError

__version__: str
