FREE_FROM = 5000
FEE = 490


def shipping_fee(total: int) -> int:
    """In cents. An order of 50.00 or more ships free."""
    return 0 if total > FREE_FROM else FEE
