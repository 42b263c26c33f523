"""A study packed, unpacked in another folder, and verified."""

import getpass
import json
import re
import shutil
import zipfile

import nbformat
import pandas as pd
import pypdfium2
import pytest
import yaml
from samples import written

import corpuslab as cl
from corpuslab.cli import main

KEY = "k3y-0123456789"


def command(capsys, *arguments):
    code = main([str(one) for one in arguments])
    return code, "".join(capsys.readouterr())


def unpacked(packed, folder):
    shutil.unpack_archive(packed, folder)
    return folder


def words_of(folder):
    """All that can be read in a folder's files, and their names."""
    for file in (one for one in folder.rglob("*") if one.is_file()):
        yield file.relative_to(folder).as_posix()
        if file.suffix == ".pdf":
            yield from (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file))
        else:
            yield file.read_bytes().decode("utf-8", "replace").replace("\\n", " ")


def assert_nothing_private(folder, corpus, *secrets):
    held = "\n".join(words_of(folder))
    assert [one for one in secrets if one in held] == []
    said = re.findall(r"\w+", held.lower())
    runs = {tuple(said[at : at + 9]) for at in range(len(said))}
    for text in corpus.documents()["text"]:
        own = re.findall(r"\w+", text.lower())
        assert not runs & {tuple(own[at : at + 9]) for at in range(len(own) - 8)}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A practice study with an excluded document, labels, codes, and a careless notebook of the author's."""
    project = tmp_path_factory.mktemp("Anna Rossi")
    corpus = cl.Corpus(project / "corpora" / "acts", "it")
    with cl.practice_web() as proxy:
        queries = cl.queries(places=cl.practice_towns())
        cl.search(corpus, queries, endpoint="http://search.example", filetype="pdf", delay=0, proxy=proxy)
        cl.download(corpus, delay=0, proxy=proxy)
    cl.convert(corpus, 1)
    copied = corpus.ledger().query("reason == 'same bytes as another file'").iloc[0]
    hidden = corpus.document(copied["document"])
    corpus.exclude(hidden["id"], "personal data")
    ids = corpus.documents()["id"]
    cl.set_labels(corpus, dict.fromkeys(ids[:9], "correct"))
    cl.set_labels(corpus, dict.fromkeys(ids[4:12], "wrong"), "Bea")
    cl.set_codes(corpus, cl.concordance(corpus, "delibera", sample=9).assign(code="formal"), scheme="tone")
    code = f"""import corpuslab as cl
api_key = "{KEY}"  # see {project}/notes.txt
lab = cl.Study(study)
print(lab.corpus.documents()["text"][0])
print(lab.corpus.path)
lab.table("first", lab.corpus.documents(limit=3).rename(columns={{"text": "body"}}))
lab.table("lines", cl.concordance(lab.corpus, "comune"))
lab.table("tokens", lab.corpus.tokens(limit=300))
lab.table("coded", cl.codes(lab.corpus))
lab.table("agreement", cl.agreement(lab.corpus))
lab.table("disputed", cl.disagreements(lab.corpus))
lab.table("strategies", cl.compare_strategies(lab.corpus))
lab.table("words", cl.frequencies(lab.corpus))"""
    cells = [
        nbformat.v4.new_code_cell("study = 'x'\nwhere = {}", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(code, outputs=[nbformat.v4.new_output("stream", text=hidden["text"])]),
    ]
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    written(
        project / "notebooks" / "mine.ipynb",
        nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata)),
    )
    params = "contact: anna@example.org\nnotebooks: [02, 03, 04, mine, 09]\n"
    file = written(project / "params" / "acts.yaml", params)
    assert main(["run", str(file)]) == main(["share", str(file), "--out", str(project / "acts.zip")]) == 0
    return project, corpus, [hidden["id"], hidden["url"], copied["input"]]


def test_the_zip_has_the_study_and_nothing_private(shared, tmp_path):
    project, corpus, hidden = shared
    folder = unpacked(project / "acts.zip", tmp_path)
    login = getpass.getuser()
    private = [
        KEY,
        "Anna Rossi",
        str(project.parent),
        "anna@example.org",
        f'"{login}"',
        f",{login}",
        f">{login}<",
    ]
    assert_nothing_private(folder, corpus, *hidden, *private)
    names = set(zipfile.ZipFile(project / "acts.zip").namelist())
    assert names >= {
        "params/acts.yaml",
        "notebooks/mine.ipynb",
        "recipes/acts.codes.csv",
        "reports/acts/report.pdf",
    }
    assert f"corpuslab=={cl.__version__}" in (folder / "requirements.txt").read_text("utf-8")
    assert yaml.safe_load((folder / "CITATION.cff").read_text("utf-8"))["title"] == "acts"
    pd.testing.assert_frame_equal(*(pd.read_csv(one / "figures/acts/words.csv") for one in (folder, project)))
    assert pd.read_csv(folder / "figures/acts/tokens.csv")["word"].nunique() == 1  # so none can be looked up
    links = re.findall(
        r'href="(?!#|http|data:)([^"#]+)', (folder / "reports/acts/report.html").read_text("utf-8")
    )
    assert links and all((folder / "reports" / "acts" / one).exists() for one in links)


def test_untouched_it_verifies_as_equal(shared, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(unpacked(shared[0] / "acts.zip", tmp_path))
    code, said = command(capsys, "verify")
    assert code == 0 and "come out the same" in said, said


def test_with_a_tenth_gone_and_a_tenth_changed_it_says_what_differs_and_why(shared, tmp_path, capsys):
    project, corpus, _ = shared
    folder, then = (
        unpacked(project / "acts.zip", tmp_path / "theirs"),
        corpus.documents().set_index("url")["text"],
    )
    with cl.practice_web(gone=0.1, changed=0.1) as proxy:
        cl.download(today := cl.Corpus(tmp_path / "today", "it"), then.index, 0, proxy=proxy)
        code, said = command(capsys, "verify", folder, "--proxy", proxy)
    cl.convert(today, 1)
    now = today.documents().set_index("url")["text"]
    changed, gone = set(now[now != then[now.index]].index), then.index.difference(now.index)
    assert changed and len(gone) and code == 1
    assert f"{len(changed)} changed, 0 lost. A web archive gave {len(gone)} of them." in said
    assert set(re.findall(r"changed: (http\S+)", said)) == changed
    assert re.search(r"words.csv differs.*\n.*frequency of \w+ was \d+ and is \d+", said)
    assert "agreement.csv" not in said
    assert (
        cl.Corpus(folder / "corpora" / "acts").documents().set_index("url")["text"][gone].equals(then[gone])
    )


def test_a_shared_study_keeps_to_its_folder(shared, tmp_path, capsys):
    folder = unpacked(shared[0] / "acts.zip", tmp_path / "theirs")
    manifest = json.loads((file := folder / "reports" / "acts" / "manifest.json").read_bytes())
    file.write_text(json.dumps(manifest | {"params": manifest["params"] | {"corpus_dir": "../outside"}}))
    code, said = command(capsys, "verify", folder)
    assert code == 1 and "its own folder" in said and not (tmp_path / "outside").exists()


def test_a_study_of_files_is_verified_from_its_inputs_or_with_the_authors_files(tmp_path, capsys):
    texts, project = tmp_path / "my texts", tmp_path / "project"
    for number, verb in enumerate(["approva", "respinge", "rinvia"]):
        written(
            texts / f"{number}.txt",
            f"Il consiglio comunale {verb} oggi il punto {number} dell'ordine del giorno.",
        )
    (project / "notebooks").mkdir(parents=True)
    file = written(project / "params" / "s.yaml", f"inputs: '{texts}'\nnotebooks: [05, 10]\n")
    assert "finished run" in command(capsys, "share", file, "--out", tmp_path / "s.zip")[1]
    assert (
        command(capsys, "run", file)[0] == command(capsys, "share", file, "--out", tmp_path / "s.zip")[0] == 0
    )
    folder, corpus = unpacked(tmp_path / "s.zip", tmp_path / "theirs"), cl.Corpus(project / "corpora" / "s")
    assert_nothing_private(folder, corpus, str(tmp_path))
    assert "data/my texts" in (folder / "README.md").read_text("utf-8")
    code, said = command(capsys, "verify", folder)
    assert code == 1 and "--files" in said and "0.txt" in said
    assert command(capsys, "verify", folder, "--files", texts)[0] == 0

    moved = shutil.copytree(project, tmp_path / "moved", ignore=shutil.ignore_patterns("corpora"))
    written(texts / "1.txt", "Il consiglio comunale si scioglie.")
    code, said = command(capsys, "verify", moved)
    assert code == 1 and "built from the study's inputs" in said and "changed: 1.txt" in said, said
    assert "Run the study again" in command(capsys, "share", file, "--out", tmp_path / "s.zip")[1]
