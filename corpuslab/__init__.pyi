from .analyse.frequencies import frequencies as frequencies
from .analyse.laws import heaps as heaps
from .analyse.laws import luhn as luhn
from .analyse.laws import stop_words as stop_words
from .analyse.laws import zipf as zipf
from .collect.download import download as download
from .collect.hits import hits as hits
from .collect.hits import search_yield as search_yield
from .collect.hits import searches as searches
from .collect.places import places as places
from .collect.queries import queries as queries
from .collect.queries import random_tuples as random_tuples
from .collect.search import search as search
from .collect.search import search_plan as search_plan
from .collect.urls import clean_urls as clean_urls
from .corpus import Corpus as Corpus
from .errors import CorpusError as CorpusError
from .formats.convert import convert as convert
from .formats.export import export as export
from .formats.ingest import ingest as ingest
from .language.terms import terms as terms
from .language.tokens import sentences as sentences
from .language.tokens import tokenize as tokenize
from .practice.web import practice_towns as practice_towns
from .practice.web import practice_web as practice_web

__version__: str
