"""Texts with reference summaries, from local tables or from a data set on the Hub."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import describe
from hf_hiergnn.readers.rows import Reading, Row
from hf_hiergnn.readers.tables import documents_of, read_table


@dataclass(frozen=True)
class Examples:
    """`files` stand in for the `split` of the Hub's `dataset`."""

    files: tuple[str, ...]
    reading: Reading
    split: str = "train"
    dataset: str | None = None
    dataset_config: str | None = None
    token: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return ", ".join(Path(file).name for file in self.files) or str(self.dataset)

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows. A broken one raises, since scores and weights would depend on it."""
        for source in self.files or (str(self.dataset),):
            try:
                for row in self._rows(source):
                    if row.error is not None:
                        raise ValueError(row.error)
                    yield replace(row, id=f"{source}#{row.id}") if self.files[1:] else row
            except Exception as error:
                raise ValueError(f"{source}: {describe(error)}") from error

    def _rows(self, source: str) -> Iterator[Row]:
        if self.files:
            return read_table(Path(source), self.reading)
        return documents_of(self._hub_split(), self.reading)

    def _hub_split(self) -> Any:
        import datasets  # Slow, and `hiergnn summarize` never needs it.

        return datasets.load_dataset(
            self.dataset, self.dataset_config, split=self.split, token=self.token
        )

    def fingerprint(self) -> str:
        """Hash the data's contents, wherever its files lie."""
        digest = hashlib.sha256(repr(self.reading).encode())
        if not self.files:
            digest.update(self._hub_split()._fingerprint.encode())
        for file in self.files:
            with open(file, "rb") as contents:
                digest.update(hashlib.file_digest(contents, "sha256").digest())
        return digest.hexdigest()[:32]
