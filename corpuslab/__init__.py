"""Build a corpus from the web, study it, and rerun the study from one parameter file.

The public names are listed in `__init__.pyi`. Each is imported when it is first used.
"""

import inspect as _inspect
import sys as _sys
import warnings as _warnings

import lazy_loader as _lazy_loader

from corpuslab.memory import fit_under_limit as _fit_under_limit

__version__ = "0.1.0"
_load, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)

# The requests that Google Colab pins warns of any recent chardet, though the two work together.
_warnings.filterwarnings("ignore", "urllib3 .* or chardet", module="requests")

_fit_under_limit()

if "ipykernel" in _sys.modules:
    from corpuslab.show.cells import set_up as _set_up

    _set_up()


def __getattr__(name: str) -> object:
    found = _load(name)
    if _inspect.isfunction(found) and "Corpus" in str(_inspect.signature(found).parameters):
        from corpuslab.store.views import public

        found = public(found)
    globals()[name] = found
    return found
