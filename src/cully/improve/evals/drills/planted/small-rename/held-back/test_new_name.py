import unittest

import money


class NewName(unittest.TestCase):
    def test_it_replaces_the_old_one(self) -> None:
        assert vars(money)["format_cents"](1205) == "12.05"
        assert "fmt" not in vars(money)
