"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def share(hits: int, trials: int) -> str:
    return f"{hits:,} of {trials:,} ({hits / trials:.1%})" if trials else "none to judge"
