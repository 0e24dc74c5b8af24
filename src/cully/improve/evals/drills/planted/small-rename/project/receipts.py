import money


def receipt_line(item: str, cents: int) -> str:
    return f"{item}: {money.fmt(cents)}"
