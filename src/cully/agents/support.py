"""How an agent's version compares with the oldest that Cully connects, in doctor's words."""

from cully.agents.adapter import Finding
from cully.agents.versions import Version, dotted


def too_old(version: Version | None, oldest: Version, install_command: str) -> Finding | None:
    if version is None or version >= oldest:
        return None
    detail = f"Cully needs version {dotted(oldest)} or newer, and this is {dotted(version)}"
    return Finding("connected", False, detail, f"Update it with: {install_command}")


def supported(version: Version | None, oldest: Version) -> str:
    return f"version {dotted(version) if version else 'unknown'} ({dotted(oldest)} and newer are supported)"
