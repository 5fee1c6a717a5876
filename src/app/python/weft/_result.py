"""What a call returns."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


class Result(dict[str, Any]):
    """The command's JSON. `text` holds the tables that the command prints."""

    text: str = ""
    _rows: str | None = None

    def to_pandas(self, key: str | None = None) -> "pandas.DataFrame":
        """Makes a table of the list under `key`, with nested keys as columns such as `fct_us.p99`.

        By default a run has a row for each job, a comparison or a search one for each run, and a plan one row.
        """
        import pandas

        key = key or self._rows
        if key and not isinstance(self[key], (list, dict)):
            raise KeyError(f"{key} is a single value, and makes no table")
        return pandas.json_normalize(self[key] if key else dict(self))
