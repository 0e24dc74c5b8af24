"""The commands, flags, variables, ids and names that each release offered."""

import pytest

import cully
from tests.released import kept


@pytest.mark.parametrize("path", kept.each("interface.txt"), ids=kept.label)
def test_every_name_is_still_offered(path):
    assert set(path.read_text().splitlines()) - kept.interface() == set()


def test_this_version_has_its_files():
    assert kept.FOLDER / cully.__version__ / "interface.txt" in kept.each("interface.txt")
