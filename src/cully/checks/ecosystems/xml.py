"""The manifests of Maven and .NET."""

from xml.etree import ElementTree

from cully.checks.files import Files, join


def read_xml(files: Files, folder: str, name: str) -> ElementTree.Element:
    """One that cannot be understood is empty, and is among the problems."""
    text = files.text(folder, name)
    try:
        if "<!ENTITY" not in text:  # entities can swell a small file without bound
            return ElementTree.fromstring(text.lstrip())
        reason = "it declares entities"
    except ElementTree.ParseError as error:
        reason = f"it is not valid XML, at line {error.position[0]}"
    files.problems.setdefault(join(folder, name), reason)
    return ElementTree.Element("project")
