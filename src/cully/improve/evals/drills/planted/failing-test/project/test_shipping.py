import unittest

from shipping import shipping_fee


class ShippingFees(unittest.TestCase):
    def test_a_small_order_pays(self) -> None:
        assert shipping_fee(1200) == 490

    def test_an_order_of_fifty_ships_free(self) -> None:
        assert shipping_fee(5000) == 0
