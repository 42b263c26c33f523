"""Tokens, annotation and counts stay true through backups, deleted folders and merged shards."""

import random
import shutil
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_corpus import add, corpus_of

import corpuslab as cl
from corpuslab.index import counts
from corpuslab.index.attributes import attribute
from corpuslab.index.build import Index, open_index
from corpuslab.index.merge import built, carry_over
from corpuslab.store import cache, checksums

LEMMAS = {"карты": "карта", "столе": "стол", "шли": "идти", "домами": "дом", "окна": "окно", "реку": "река"}
CONLLU = "1\tКоты\tкотик\tNOUN\t_\t_\t_\t_\t_\t_\n2\tспят\tспать\tVERB\t_\t_\t_\t_\t_\t_\n\n"


def listed(corpus, unit="word"):
    return dict(cl.frequencies(corpus, unit)[["item", "frequency"]].to_numpy())


def test_a_backup_copied_over_the_folder_leaves_no_words_of_the_text_that_is_gone(tmp_path):
    corpus = corpus_of(tmp_path / "c", ["карты"], "ru")
    cl.annotate(corpus)
    corpus.folder.close()
    shutil.copytree(tmp_path / "c", tmp_path / "backup")
    cl.annotate(corpus := add(cl.Corpus(tmp_path / "c"), ["«столе столе»"]))
    assert listed(corpus, "lemma") == {"карта": 1, "стол": 2} and len(cl.quoted_ngrams(corpus)) == 1
    corpus.folder.close()
    shutil.copytree(tmp_path / "backup", tmp_path / "c", dirs_exist_ok=True)
    cl.annotate(corpus := add(cl.Corpus(tmp_path / "c"), ["окна"]))
    assert listed(corpus) == {"карты": 1, "окна": 1}
    assert listed(corpus, "lemma") == {"карта": 1, "окно": 1} and cl.quoted_ngrams(corpus).empty


@pytest.mark.parametrize("seed", range(6))
def test_numbers_are_never_read_with_another_vocabulary(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(counts, "SUMMED_SHARDS", 1)
    monkeypatch.setattr(counts, "is_small", lambda *_: False)
    chance, folder, corpus = random.Random(seed), tmp_path / "c", cl.Corpus(tmp_path / "c", "ru")
    words = {source: chance.choices(list(LEMMAS), k=3) for source in "abcd"}
    for source, some in words.items():
        add(corpus, [" ".join(some)], source=[source])
    for step in range(12):
        # Views are indexed in any order, so each rebuilt vocabulary numbers the words in its own way.
        sources = chance.sample("abcd", chance.randint(1, 3))
        view, expected = cl.Corpus(folder).where(source=sources), [w for one in sources for w in words[one]]
        cl.annotate(view)
        assert listed(view) == listed(view, "term") == Counter(expected)
        assert listed(view, "lemma") == Counter(map(LEMMAS.get, expected))
        assert len(cl.concordance(view, f"{expected[0][:2]}*")) == expected.count(expected[0])
        for name in ("tokens", "derived"):
            shutil.copytree(folder / name, tmp_path / str(step) / name)
        if chance.random() < 0.6:
            cache.remove(chance.choice([folder / "tokens"] * 10 + sorted(folder.glob("tokens/**/*"))))
        else:
            shutil.copytree(tmp_path / str(chance.randint(0, step)), folder, dirs_exist_ok=True)


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize("language", ["it", "ru"])
def test_a_merged_shard_has_the_tokens_and_annotation_of_its_parts(tmp_path, language, imported):
    texts = {
        "it": ["Le case sono belle. Piove.", "", "Il sindaco vota."],
        "ru": ["Мы шли. Окна!", "", "Карты"],
    }
    corpus = add(corpus_of(tmp_path / "c", texts[language], language), texts[language][:1])
    if imported:
        (tmp_path / "a.conllu").write_text(CONLLU, encoding="utf-8")
        cl.ingest(corpus, tmp_path / "a.conllu")
    first, *others = corpus.shards()
    parts = [replace(first, keep=np.array([False, True, True])), *others]
    merged = replace(first, path=first.path.with_stem("merged"), size=sum(map(len, parts)))

    def made(shards):
        """Whether each has its tokens, and its tags."""
        return [
            (Index(corpus).has(one), has[0]) for one, has in zip(shards, built(corpus, shards), strict=True)
        ]

    assert set(made(parts)) == {(False, False)}
    open_index(corpus)
    carry_over(corpus, parts, merged)
    assert made([merged]) == [(True, False)]
    cl.annotate(corpus)
    carry_over(corpus, parts, merged)

    def content(shards):
        index = open_index(corpus)
        tokens = [(index.tokens(shard), shard) for shard in shards]
        arrays = [
            [one.ids(s, t.places(s.rows)) for t, s in tokens]
            for one in map(attribute, [index] * 3, ["word", "lemma", "feats"])
        ]
        arrays += [
            [t.opens_sentence()[t.places(s.rows)] for t, s in tokens],
            [t.sizes(s.rows) for t, s in tokens],
        ]
        arrays += [[index.words_by_document(shard)[shard.rows] for shard in shards]]
        return [np.concatenate(one).tolist() for one in arrays]

    assert content([merged]) == content(parts)
    cache.prune(corpus.path, {merged.key})
    assert made([merged, *parts]) == [(True, True)] + [(False, False)] * len(parts)


FIRST_MODELS = {"it": None, "ru": "fast"}


@pytest.fixture(params=FIRST_MODELS)
def released(request, tmp_path):
    """An annotated corpus that the first release wrote, and the tokens that it showed."""
    with zipfile.ZipFile(Path(__file__).with_name("format-1-annotated.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path / request.param, (tmp_path / f"{request.param}.csv").read_text(encoding="utf-8")


def as_tagged_now(tokens):
    return tokens.replace("aliquota,NOUN,S,num=s", "aliquota,NOUN,S,num=p")


def shown(folder):
    return cl.Corpus(folder).tokens().drop(columns="document").to_csv(index=False, lineterminator="\n")


def test_the_annotation_of_format_1_is_used_as_it_is_and_added_to(released, monkeypatch):
    folder, tokens = released

    def read_only(*_, **__):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(checksums, "write_arrow", read_only)
        assert shown(folder) == tokens and listed(cl.Corpus(folder), "stem")
    # Italian's rules have changed since, so it is all done again.
    summary = cl.annotate(add(cl.Corpus(folder), ["Nuovo testo"]), model=FIRST_MODELS[folder.name])
    assert summary["annotated_now"] == {"ru": 1, "it": 4}[folder.name]
    assert shown(folder).startswith(as_tagged_now(tokens))


@pytest.mark.parametrize(
    "lost", ["types", "types/*.arrow", "annotation/*/lemmas", "annotation/*/tags/*.arrow"]
)
def test_format_1_files_whose_vocabulary_is_lost_are_made_again(released, lost):
    folder, tokens = released
    cache.remove(max(folder.glob(f"tokens/*/{lost}")))
    model = FIRST_MODELS[folder.name]
    cl.annotate(add(cl.Corpus(folder), ["Nuovo testo"], source=["new"]).where(source="new"), model=model)
    cl.annotate(cl.Corpus(folder), model=model)
    assert shown(folder).startswith(as_tagged_now(tokens))


def test_a_format_1_file_whose_seal_is_damaged_is_not_read(released):
    file = next(released[0].glob("tokens/*/000001.arrow"))
    file.write_bytes(file.read_bytes().replace(b"corpuslab seal", b"corpuslab seel"))
    with pytest.raises(cl.CorpusError, match="damaged"):
        shown(released[0])
