"""Reports from Windows, with their paths spelled as Git Bash does: `D:\\shop\\app.py` is `/d/shop/app.py`."""

import re

from cully.agents.reports import FileCall, Report, ShellCall, ToolCall

# A reader may have joined an absolute path to a folder, or taken it from a URL.
_DRIVE = re.compile(r"(?:.*/)?([A-Za-z]):(?:/|$)")
_IN_A_LINE = re.compile(
    r"""(?<=")[A-Za-z]:[\\/][^"\n]*+|(?<=')[A-Za-z]:[\\/][^'\n]*+|(?<![^\s=])[A-Za-z]:[\\/][^\s"';&|<>)]*+"""
)


def is_from_windows(folder: str) -> bool:
    return folder[1:3] in (":\\", ":/") or folder.startswith("\\\\")


def as_posix(path: str) -> str:
    path = path.replace("\\", "/")
    if drive := _DRIVE.match(path):
        return f"/{drive[1].lower()}/{path[drive.end() :]}"
    return path[1:] if path.startswith("//") else path


def respell(report: Report, folder: str) -> None:
    """`folder` is where the conversation began. Windows takes it in any letter case."""
    root = as_posix(folder).rstrip("/")

    def spelled(path: str) -> str:
        path = as_posix(path)
        return root + path[len(root) :] if f"{path}/".lower().startswith(f"{root}/".lower()) else path

    if isinstance(report, ToolCall):
        report.cwd = report.cwd and spelled(report.cwd)
    if isinstance(report, FileCall):
        report.path, report.to = spelled(report.path), report.to and spelled(report.to)
    elif isinstance(report, ShellCall):
        report.command = _IN_A_LINE.sub(lambda path: spelled(path[0]), report.command)
