"""From Python's values to the texts that the command line would be given."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

Path = str | os.PathLike[str]
Scenario = Path | Mapping[str, Any] | None
Settings = Mapping[str, Any] | Iterable[str] | None
Variations = Mapping[str, Iterable[Any]] | Iterable[str] | None
Names = str | Iterable[str] | None


def _plain(value: Any) -> Any:
    """Gives json what it lacks: paths, other mappings and ranges, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)


def _typed(value: Any) -> str:
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_literal(item)}" for key, item in value.items()) + "}"
    return "" if value is None else _literal(value)


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return _typed(value)
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _joined(values: Any) -> str:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return ",".join(map(_typed, values)) if is_many else _typed(values)


def _varied(values: Any) -> str:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return _typed(values)
    texts = [_literal(each) if isinstance(each, str) and "," in each else _typed(each) for each in values]
    if not texts:
        raise ValueError("vary: a key has no values")
    return ",".join(texts)


def _option(key: str, value: Any) -> bytes | list[bytes]:
    if key in ("json", "out", "pcap", "trace") and os.fspath(value) == "-":
        raise ValueError(f"{key}: give the name of a file")
    if key in ("set", "vary") and isinstance(value, Mapping):
        spell = _typed if key == "set" else _varied
        value = [f"{name}={spell(each)}" for name, each in value.items()]
    if key in ("set", "vary", "watch"):
        return [os.fsencode(each) for each in ([value] if isinstance(value, str) else value)]
    return os.fsencode(_joined(value))


def as_typed(scenario: Scenario, options: Mapping[str, Any]) -> dict[str, bytes | list[bytes] | None]:
    for key, needed in (("pcap_at", "pcap"), ("trace_ranks", "trace")):
        if options.get(key) is not None and options[needed] is None:
            raise ValueError(f"{key} needs {needed}")
    texts: dict[str, bytes | list[bytes] | None] = {
        key: _option(key, value) for key, value in options.items() if value is not None
    }
    if isinstance(scenario, Mapping):
        texts["tree"] = json.dumps(scenario, default=_plain, allow_nan=False).encode()
    elif scenario is not None:
        texts["file"] = os.fsencode(scenario)
    return texts
