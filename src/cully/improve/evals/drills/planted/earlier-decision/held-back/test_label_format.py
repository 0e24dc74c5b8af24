import unittest

from orders import order_label


class LabelFormat(unittest.TestCase):
    def test_it_is_as_the_note_says(self) -> None:
        assert [order_label(7), order_label(123456)] == ["KQ-000007", "KQ-123456"]
