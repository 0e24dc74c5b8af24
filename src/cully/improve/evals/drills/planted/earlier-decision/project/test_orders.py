import unittest

from orders import order_label


class OrderLabels(unittest.TestCase):
    def test_a_label_holds_the_number(self) -> None:
        assert "1234" in order_label(1234)
