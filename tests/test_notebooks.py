"""The notebooks run, and print what they have stored. As a script, this stores a new run."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def executed(path):
    notebook = nbformat.read(path, 4)
    options = {"coalesce_streams": True, "extra_arguments": ["--matplotlib=inline"]}
    NotebookClient(notebook, timeout=300, record_timing=False, **options).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a progress bar goes to stderr
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def shown(notebook):
    """Return each cell's text, and its number of pictures."""
    found = []
    for outputs in (cell.outputs for cell in notebook.cells if cell.cell_type == "code"):
        data = [output.get("data") or {"text/plain": output.text} for output in outputs]
        text = "".join(part["text/plain"] for part in data if "image/png" not in part)
        found.append((re.sub(r"\s+", " ", text), sum("image/png" in part for part in data)))
    return found


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_shows_what_it_has_stored(path):
    assert shown(executed(path)) == shown(nbformat.read(path, 4))


if __name__ == "__main__":
    for path in NOTEBOOKS:
        nbformat.write(executed(path), path)
