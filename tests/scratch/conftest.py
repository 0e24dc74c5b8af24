import pytest

from tests.scratch.projects import python_project


@pytest.fixture(autouse=True)
def _own_temporary_folder(sandbox):
    (sandbox.folder / "tmp").mkdir()
    sandbox.env["TMPDIR"] = str(sandbox.folder / "tmp")


@pytest.fixture
def project(sandbox):
    return python_project(sandbox)
