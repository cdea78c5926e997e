"""The progress bar."""


class Progress:
    """Shows partitions finished and rows read on standard error."""

    def __init__(self, partitions: int) -> None:
        try:
            from tqdm.auto import tqdm
        except ImportError as error:
            raise ImportError("a progress bar needs: pip install 'flightgate[progress]'") from error
        self._bar = tqdm(total=partitions, unit="partition", miniters=0)
        self._rows = 0

    def advance(self, *, rows: int = 0, partitions: int = 0) -> None:
        self._rows += rows
        self._bar.set_postfix_str(f"{self._rows:,} rows", refresh=False)
        self._bar.update(partitions)

    def close(self) -> None:
        self._bar.close()
