"""Numbers in sentences."""


def counted(number: float, one: str = "document", many: str | None = None) -> str:
    return f"1 {one}" if number == 1 else f"{number:,.0f} {many or one + 's'}"
