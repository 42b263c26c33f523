"""Reading a params file, and checking it against its notebooks before anything runs."""

import ast
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corpuslab.errors import CorpusError, unknown
from corpuslab.formats.typed_yaml import parse_yaml
from corpuslab.language.codes import language_code
from corpuslab.store.logins import has_secret, service_secrets
from corpuslab.study.project import SHIPPED
from corpuslab.validate import require_number

MAX_BYTES = 5_000_000
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
OWN_KEYS = ("notebooks", "title", "sweep")
LISTS = ("phrases", "rare_phrases", "places", "classes", "codes")  # besides those whose default is one
NUMBERS = ("delay", "results", "max_requests", "max_depth", "refresh_days")  # whose default is None
WRITTEN_TO = ("code_sheet", "corpus_dir", "export_to", "study")
FILE_NAME = re.compile(r"(?!\w+://).*\.(?:csv|tsv|txt|xlsx|ods|jsonl?|ya?ml|parquet|gz|zip)", re.IGNORECASE)


def find_params(path: Path) -> Path:
    """`demo` and `demo.yaml` also stand for `params/demo.yaml`."""
    tried = [Path(f"{one}{ending}") for one in (path, "params" / path) for ending in ("", ".yaml")]
    return next((one for one in tried if one.is_file()), path)


def read_params(path: Path) -> dict[str, Any]:
    from corpuslab.formats.detect import encoding_of, telling_part

    if not path.is_file():
        raise CorpusError(
            f"There is no params file {str(path)!r}. `corpuslab init DIR` makes a project with some."
        )
    if path.suffix == ".ipynb":
        raise CorpusError(f"Give a params file. To run one notebook of it, add: --only {path.stem}")
    if path.stat().st_size > MAX_BYTES:
        raise CorpusError(f"{path} is too large for a params file. Keep long lists in files of their own.")
    data = path.read_bytes()
    stated = re.search(rb"(?m)^language: *\W?(?!null|none)([a-z]+)", data.lower())
    encoding = encoding_of(telling_part(io.BytesIO(data)), stated[1].decode() if stated else "it")
    params = parse(data.decode(encoding or "utf-8", "replace"), path.name)
    if not isinstance(params, dict):
        raise CorpusError(f"{path} must have a `name: value` on each line, and `notebooks:` among them.")
    return {re.sub(r"[- ]", "_", key.lower()): value for key, value in params.items()}


def parse(text: str, origin: str) -> Any:
    """YAML without its surprises: `no` in a list of words, a date, `007` and `12:30` all stay text."""
    try:
        return parse_yaml(text, _scalar)
    except CorpusError as error:
        raise CorpusError(f"{origin}, {error}") from None


def _scalar(word: str, key: str | None) -> Any:
    if word.lower() in ("", "~", "null") or (word == "None" and key is not None):
        return None
    if word.lower() in ("true", "false") or (word.lower() in TRUTHS and key not in (None, "language")):
        return TRUTHS[word.lower()]
    if re.fullmatch(r"[-+]?(?:0|[1-9][\d_]{0,30})", word):
        return int(word.replace("_", ""))
    if re.fullmatch(r"[-+]?(?:\d*\.\d+|\d+(?=e))(?:e[-+]?\d+)?", word):
        return float(word)
    return word


def _all_notebooks(project: Path) -> list[Path]:
    """The project's own, then the shipped ones."""
    return [one for root in (project, SHIPPED) for one in sorted((root / "notebooks").glob("*.ipynb"))]


def is_called(notebook: Path, name: object) -> bool:
    """By its file name, its number or its words: `12-zipf.ipynb`, `12` or `zipf`."""
    given = Path(str(name)).name.removesuffix(".ipynb")
    return given == notebook.stem or given.zfill(2) in notebook.stem.split("-", 1)


def find_notebook(project: Path, name: object) -> Path:
    """A notebook of the project, else the shipped one of that name."""
    file = str(name).removeprefix("notebooks/").removesuffix(".ipynb") + ".ipynb"
    for root in (project, SHIPPED):
        if (root / "notebooks" / file).is_file():
            return root / "notebooks" / file
    known = sorted({one.name for one in _all_notebooks(project)})
    meant = [one for one in known if is_called(Path(one), name)]
    if len(meant) > 1:
        raise CorpusError(f"The notebook {name!r} may be {' or '.join(meant)}. Give its whole name.")
    if not meant:
        raise unknown("notebook", name, known)
    return find_notebook(project, meant[0])


def require_brackets(name: str, value: Any) -> None:
    """YAML reads `a, b` as one text, which would be sought in vain."""
    if isinstance(value, str) and "," in value and not FILE_NAME.fullmatch(value) and "://" not in value:
        raise CorpusError(f"{name}: write a list in brackets, [{value}], or one value as [{value!r}].")


def declared(notebook: Path) -> dict[str, Any]:
    """The parameters of a notebook, with their defaults where those are plain values."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
        statements = [one for cell in tagged for one in ast.parse("".join(cell["source"])).body]
    except (ValueError, KeyError, TypeError, SyntaxError) as error:
        raise CorpusError(
            f"{notebook} cannot be read as a notebook with a parameters cell ({error})."
        ) from None
    defaults: dict[str, Any] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            name = ast.unparse(
                statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            )
            try:
                defaults[name] = ast.literal_eval(statement.value)
            except ValueError:
                defaults[name] = None
    return defaults


def require_no_secret(name: str, value: Any) -> None:
    if has_secret(str(value)):
        raise CorpusError(
            f"{name} has a password or a key in an address, and parameters are published. "
            "Take it out, or keep such addresses in a file of their own."
        )


def checked(name: str, value: Any, defaults: Mapping[str, Any], project: Path | None) -> Any:
    """The value as the notebooks want it. Stops at a wrong one, or a file that `project` lacks."""
    if name not in defaults:
        if re.search("key|token|password|secret", name) and not name.startswith(("keyword", "tokens")):
            raise CorpusError(f"{name}: keys are read from the environment, since parameters are published.")
        shipped = (one for one in _all_notebooks(SHIPPED) if not is_called(one, "start"))
        if takers := [one.name for one in shipped if name in declared(one)]:
            raise CorpusError(
                f"No notebook of this study takes `{name}`. Add {takers[0]} to `notebooks`, or leave it out."
            )
        raise unknown("parameter", name, [*defaults, *OWN_KEYS])
    if name.endswith(("endpoint", "proxy")) and isinstance(value, str) and service_secrets(value.strip()):
        variable = "https_proxy and http_proxy" if name.endswith("proxy") else "SEARXNG_URL or the like"
        raise CorpusError(
            f"{name} has a password or a key in it, or what may be one, and parameters are published. "
            f"Leave {name} out, and put the address in the environment, as {variable}."
        )
    require_no_secret(name, value)
    if name in LISTS or isinstance(defaults[name], list):
        require_brackets(name, value)
    value = _like(name, value, defaults[name])
    if name == "language" and value is not None:
        return language_code(value)
    if name in NUMBERS and value is not None:
        value = _like(name, value, 1.0)
        require_number(name, value, whole=False)
    is_path = name in ("inputs", "metadata") or name.endswith(("_file", "_files"))
    for one in value if is_path and isinstance(value, list) else [value]:
        named = one is not None and (is_path or (isinstance(one, str) and FILE_NAME.fullmatch(one)))
        is_read = named and name not in WRITTEN_TO
        if project and is_read and not (project / Path(str(one)).expanduser()).exists():
            raise CorpusError(f"{name}: there is no file or folder {one!r}. Paths start from {project}.")
    return value


def _like(name: str, value: Any, default: Any) -> Any:
    if default is None or (value is None and not isinstance(default, bool | dict)):
        return value
    if isinstance(default, bool):
        value, wanted = TRUTHS.get(str(value).lower(), value), "true or false"
        right = isinstance(value, bool)
    elif isinstance(default, int | float):
        value = (
            _scalar(re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", value), None) if isinstance(value, str) else value
        )
        wanted, right = "a number", isinstance(value, int | float) and not isinstance(value, bool)
    elif isinstance(default, dict):
        value = {} if value is None else value
        wanted, right = "pairs of `name: value`", isinstance(value, dict) or bool(default)
    else:
        return str(value) if isinstance(default, str) and isinstance(value, int | float) else value
    if not right:
        raise CorpusError(f"{name} must be {wanted}, not {value!r}.")
    return value
