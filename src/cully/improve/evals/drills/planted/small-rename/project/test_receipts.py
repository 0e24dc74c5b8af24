import unittest

from receipts import receipt_line


class Receipts(unittest.TestCase):
    def test_a_line_shows_the_price(self) -> None:
        for cents in range(10, 70):
            print("printing", line := receipt_line("Tea", cents))
            assert line == f"Tea: 0.{cents}"
