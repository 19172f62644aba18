import pytest

from ctxtest.runs.html import render_html
from ctxtest.runs.summary.report import summarize
from tests.support.run_folders import run_data


@pytest.fixture
def render(tmp_path):
    def rendered(*arguments, **metadata):
        run = run_data(tmp_path / "run", *arguments, **metadata)
        return render_html(summarize(run), run)

    return rendered
