"""The Experiments page: `setup.py` is its way in, `forms.py` edits the eval file, and `results.py` shows a run."""

from ctxtest.app.experiments import forms, results
from ctxtest.app.experiments.setup import blueprint

blueprint.register_blueprint(forms.blueprint)
blueprint.register_blueprint(results.blueprint)

__all__ = ["blueprint"]
