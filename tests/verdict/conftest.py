import pytest


@pytest.fixture
def project(sandbox):
    """A committed project whose one real test passes."""
    sandbox.write("app.py", "def add(a, b):\n    return a + b\n")
    sandbox.write("test_app.py", "from app import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n")
    sandbox.write(".gitignore", "*.log\n")
    sandbox.commit()
    return sandbox
