"""Files that ship with the package: the JSON schemas, and the manual's page on findings."""

import os


def resource_text(relative_path: str) -> str:
    """Return the text of a file that ships with the package."""
    package = os.path.dirname(__file__)
    path = os.path.join(package, relative_path)
    if not os.path.isfile(path):  # A wheel has them inside the package, a checkout at its top.
        path = os.path.join(package, "..", "..", relative_path)
    with open(path, encoding="utf-8") as file:
        return file.read()


def schema_text(name: str) -> str:
    """Return the JSON schema of this name, as text."""
    return resource_text(f"schema/{name}.schema.json")
