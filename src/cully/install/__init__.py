"""Setup, uninstall, doctor and the harness audit."""
