"""Installing with no compiler. These tests download packages, and two Pythons from conda-forge."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import rattler

ROOT = Path(__file__).parents[1]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
SYSTEMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
COLAB = [
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "ipywidgets==7.7.1",
    "jupyter-client==7.4.9",
    "pandas==2.2.2",
    "requests==2.32.3",
    "traitlets==5.7.1",
]


def run(*command, folder=ROOT, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | settings
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stdout


def uv(*arguments, **settings):
    return run(sys.executable, "-m", "uv", *arguments, **settings)


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_dependency_has_a_wheel(system, python):
    wanted = ["pyproject.toml", "--extra=dask", "--extra=japanese", "--extra=segmenter"]
    target = [f"--python-platform={system}", f"--python-version={python}", "--only-binary=:all:"]
    chosen = uv(
        "pip", "compile", "--python", sys.executable, *wanted, *target, MACOSX_DEPLOYMENT_TARGET="14.0"
    )
    assert ("tesserocr==" in chosen) == ("apple" not in system)


def practice_study(folder, version, *wanted):
    """Installs a new Python, and corpuslab into it. Returns the tables of the study that it then runs."""

    async def install_python():
        records = await rattler.solve(["conda-forge"], [f"python ={version}"], virtual_packages=machine)
        await rattler.install(records, folder / "python", show_progress=False)

    machine = rattler.VirtualPackage.detect()
    asyncio.run(install_python())
    uv("venv", "--python", folder / "python", environment := folder / "Niccolò")
    uv("pip", "install", "--python", environment, "--only-binary=:all:", *wanted)
    corpuslab = environment / ("Scripts" if sys.platform == "win32" else "bin") / "corpuslab"
    run(corpuslab, "init", project := folder / "project", folder=folder)
    run(corpuslab, "run", "demo", folder=project)
    assert (project / "reports" / "demo" / "report.pdf").is_file()
    return {file.stem: pd.read_csv(file) for file in (project / "figures" / "demo").glob("*.csv")}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_the_oldest_and_the_newest_versions_give_the_same_study(tmp_path):
    """The wheel gets the lowest bounds and Google Colab's pins. The git URL gives the last commit."""
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    lowest = ["--resolution=lowest-direct", "-r", "pyproject.toml", *COLAB]
    old = practice_study(tmp_path / "old", PYTHONS[0], *lowest, *tmp_path.glob("*.whl"))
    commit = run("git", "rev-parse", "HEAD").strip()
    from_git = ["--no-binary=corpuslab", f"corpuslab @ git+{ROOT.as_uri()}@{commit}"]
    new = practice_study(tmp_path / "new", PYTHONS[-1], *from_git)
    assert old.keys() == new.keys() >= {"funnel", "zipf", "yearly_counts", "title_similarity"}
    for name in old:
        pd.testing.assert_frame_equal(old[name], new[name], obj=name)
