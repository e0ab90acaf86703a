"""examples/notebook.ipynb, in a real kernel."""

import html
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"


@pytest.mark.usefixtures("fxbench")
def test_it_goes_from_a_model_to_a_cause(tmp_path, monkeypatch):
    for name in ("ipykernel", "pandas", "transformers"):
        pytest.importorskip(name)
    nbclient, nbformat = map(pytest.importorskip, ("nbclient", "nbformat"))
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    page, table = [output.data["text/html"] for output in outputs if "data" in output]
    assert "mismatch" in html.unescape(page) and "<td>mismatch</td>" in table
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert "cause: your pass cheap_tanh" in printed and "tried: True" in printed
    assert '"post_grad_custom_post_pass": None' in printed
