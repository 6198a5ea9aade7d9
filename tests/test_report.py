import base64
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from records import make_record, make_scored_record, write_records

from dnt_core.report import display, plots, tables
from dnt_core.report.readme import README_PATH, update_findings
from dnt_core.study.experiments import Cell


@pytest.fixture
def outputs(monkeypatch):
    """The HTML of everything that is displayed."""
    displayed = []
    monkeypatch.setattr(
        "dnt_core.report.display.display", lambda data, raw: displayed.append(data["text/html"])
    )
    yield displayed
    plt.close("all")


def decode_download(markup):
    return base64.b64decode(re.search(r'download="[^"]+" href="[^,]+,([^"]+)"', markup)[1]).decode()


def test_import_changes_no_matplotlib_setting():
    code = (
        "import matplotlib as m; m.use('agg'); before = m.rcParams.copy();"
        "from dnt_core.report import display, page, plots, tables; assert m.rcParams == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_table_escapes_text_in_html_and_csv(outputs):
    table = pd.DataFrame({"<i>": ["<b>\na & b", "=1+1"], "x": [0.123, -2]})
    display.display_table(table, "name", summary=['"><u>'])
    assert all(text in outputs[0] for text in ("&lt;i&gt;", "&lt;b&gt;", "a &amp; b", "−2.0"))
    assert not re.search("<[ibu]>", outputs[0])
    assert decode_download(outputs[0]) == '<i>,x\n"<b>\na & b",0.123\n\'=1+1,-2.0\n'


def test_displayed_figure_can_be_saved_with_pyplot(outputs, tmp_path):
    frame = pd.DataFrame({"name": ["$a_$", "b"], "score": [1, 3], "low": [0, 2], "high": [2, 5]})
    axes = plots.plot_estimates(frame, x="score", y="name")
    assert axes.lines[0].get_xydata().tolist() == [[1, 0], [3, 1]]
    display.display_figure(axes.figure, "name", "Two estimates.")
    plt.savefig(tmp_path / "figure.png")
    assert np.asarray(Image.open(tmp_path / "figure.png").convert("L")).min() < 128
    assert "<svg" in decode_download(outputs[0])


def test_confusion_plot_holds_counts_and_literal_labels(outputs):
    record = make_record([0, 0, 1], predictions=[0, 1, 1], classes=["$x_$", "b"])
    axes = plots.plot_confusion(record)
    axes.figure.canvas.draw()  # raises if the label is parsed as mathematics
    assert axes.images[0].get_array().tolist() == [[1, 1], [0, 1]]


def test_paper_comparison_includes_and_labels_near_duplicates(tmp_path):
    cell = Cell("table3", "indian-food", "densenet121")
    rows = write_records(tmp_path, make_scored_record(60, cell, duplicates=list(range(20))))
    (row,) = tables.compare_with_paper(rows, "dnt-table3").dropna(subset="score").iloc
    assert (row.score, row.difference) == pytest.approx((60, 60 - 78.18))
    assert "with near-duplicates; 50.0 without" in row.text
    assert tables.format_scores(rows).ours.item().startswith("50.0\n")


def test_readme_findings_are_those_of_the_records():
    text = README_PATH.read_text(encoding="utf-8")
    assert update_findings(text) == text, "Run make readme"
    assert update_findings(text.replace("| DNT beats", "| Edited")) == text
