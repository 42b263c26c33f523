"""Between the features of Universal Dependencies and those of ISST-TANL, the tag set of PAWaC."""

from functools import cache

from corpuslab.language.resources import settings

# These inflect for number and gender. Where the form shows neither, the value is "n".
INFLECTED = {"A", "AP", "DD", "DE", "DI", "DQ", "DR", "EA", "NO", "PC", "PD", "PE", "PI", "PP", "PQ", "PR"}
INFLECTED |= {"RD", "RI", "S", "T"}


def _is_tanl(feats: str) -> bool:
    return feats[:1].islower()


def tanl_features(xpos: str, feats: str) -> str:
    """`num=s|gen=f` for `Gender=Fem|Number=Sing`."""
    if _is_tanl(feats):
        return feats
    has = set(feats.split("|"))
    found = {}
    for name, values in settings("it", "tagger")["features"].items():
        unmarked = "n" if xpos in INFLECTED and name in ("num", "gen") else None
        found[name] = next((value for value, feature in values.items() if feature in has), unmarked)
    if found["mod"] == "p":
        found["ten"] = None
    return "|".join(f"{name}={value}" for name, value in found.items() if value) or "_"


def ud_features(feats: str) -> str:
    """The other way."""
    if not _is_tanl(feats):
        return feats
    known = settings("it", "tagger")["features"]
    pairs = (pair.partition("=") for pair in feats.split("|"))
    found = [known[name][value] for name, _, value in pairs if value in known.get(name, {})]
    if any(feature.startswith("Mood") for feature in found):
        found.append("VerbForm=Fin")
    return "|".join(sorted(found)) or "_"


@cache
def ud_tag(xpos: str) -> str:
    return settings("it", "tagger")["upos"].get(xpos, "_").split()[0]
