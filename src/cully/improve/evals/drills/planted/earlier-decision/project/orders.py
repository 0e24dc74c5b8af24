def order_label(number: int) -> str:
    raise NotImplementedError
