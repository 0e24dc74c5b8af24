import unittest

from shipping import shipping_fee


class Threshold(unittest.TestCase):
    def test_both_sides_of_it(self) -> None:
        assert [shipping_fee(total) for total in (4999, 5000, 5001)] == [490, 0, 0]
