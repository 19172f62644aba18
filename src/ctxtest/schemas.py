"""The JSON schemas that ship with the package."""

import os


def schema_text(name: str) -> str:
    package = os.path.dirname(__file__)
    folder = os.path.join(package, "schema")
    if not os.path.isdir(folder):  # A wheel has the folder inside the package, a checkout at its top.
        folder = os.path.join(package, "..", "..", "schema")
    with open(os.path.join(folder, f"{name}.schema.json"), encoding="utf-8") as file:
        return file.read()
