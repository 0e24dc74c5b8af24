"""The checks that were found, as the text of a `.cully.toml`."""

import json

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.checks import ProjectChecks
from cully.config.project import FILE_NAME, MAX_BYTES

_HEAD = """\
# For each family that is named here, these are the only checks: add a new package's yourself.
# Only tests are required, unless you say: require = ["test", "lint"]
"""


def as_toml(found: ProjectChecks) -> str:
    tables = [_HEAD]
    for check in found.checks:
        values = {
            "name": check.name,
            "command": check.command,
            "family": check.family,
            "folder": check.folder,
        }
        if not check.folder.isprintable():
            raise CullyError(f"The folder {printable(check.folder)} cannot be named in {FILE_NAME}.")
        lines = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items() if value
        )
        tables.append("[[checks]]\n" + "".join(lines))
    text = "\n".join(tables)
    if len(text.encode()) > MAX_BYTES:
        raise CullyError(
            f"These checks would not fit in {FILE_NAME}, which holds {MAX_BYTES // 1024} KiB.",
            "Cully finds them without it.",
        )
    return text
