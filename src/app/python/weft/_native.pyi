from collections.abc import Callable

version: str

def answer(
    command: str,
    options: dict[str, bytes | list[bytes] | None],
    warn: Callable[[bytes], object],
    progress: Callable[[float], object],
    /,
) -> tuple[str, bytes, bytes, Callable[[], None]]: ...
