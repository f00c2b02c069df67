"""The `candidates` column of the ranking loss, written a shard at a time and kept on disk."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import datasets
from torch import distributed
from tqdm.auto import tqdm
from transformers import PreTrainedModel

from hf_hiergnn.models.vocabulary import Preprocessor, vocabulary_of
from hf_hiergnn.training.candidates.quality import Judge
from hf_hiergnn.training.candidates.writing import CandidateWriter, Tokens
from hf_hiergnn.training.processes import patient_group

_ROWS_IN_A_SHARD = 16


def ranked_candidates(
    model: PreTrainedModel,
    tokenizer: Preprocessor,
    input_ids: Sequence[Tokens],
    texts: Sequence[str],
    references: Sequence[str],
    count: int = 12,
    precision: str = "float32",
    cache_dir: str | os.PathLike[str] | None = None,
) -> list[list[Tokens]]:
    """Have a model write diverse summaries of each row, and order them for `RankingLoss`.

    The order is by ROUGE against the reference, less a cost for what the text does not support.
    The best and worst quarters are kept: those between are nearly tied, and teach little.

    What was written is cached, so a stopped call resumes. Several processes share the work, and
    all of them must call this.

    Args:
        model: A model that generates, on the device to write on.
        tokenizer: Its tokenizer or processor.
        input_ids: What the model reads of each row.
        texts: The rows' texts.
        references: Their summaries.
        count: How many candidates to write for each row, 2 or more.
        precision: Of the writing: `"float32"`, `"bfloat16"` or `"int8"`.
        cache_dir: By default, that of `datasets`.

    Returns:
        For each row, its candidates' token ids in the form of labels, the best first.
    """
    if count < 2:
        raise ValueError(f"Ranking needs 2 candidates or more, not {count}.")
    if not len(input_ids) == len(texts) == len(references):
        raise ValueError("Give as many texts and references as there are rows of input_ids.")
    folder = Path(cache_dir or datasets.config.HF_DATASETS_CACHE, "hiergnn-candidates")
    writer, decode = CandidateWriter(model, count, precision), vocabulary_of(tokenizer).decode
    fingerprint, quarter = writer.fingerprint(), -(-count // 4)

    ranked = {}
    shards = _my_shards(len(texts))
    with tqdm(desc="Writing candidates", total=sum(map(len, shards)), disable=_rank() > 0) as bar:
        for rows in shards:
            sources = [list(map(int, input_ids[row])) for row in rows]
            name = hashlib.sha256(json.dumps([fingerprint, sources]).encode()).hexdigest()[:32]
            written = _cached(folder / f"{name}.json", partial(writer, sources))
            for row, candidates in zip(rows, written, strict=True):
                judge, text = Judge(texts[row], references[row]), texts[row]
                qualities = [judge.quality(decode(ids, text)) for ids in candidates]
                order = sorted(range(len(candidates)), key=qualities.__getitem__, reverse=True)
                del order[quarter:-quarter]
                ranked[row] = [candidates[index] for index in order]
            bar.update(len(rows))
    ranked = {row: found for share in _of_all_processes(ranked) for row, found in share.items()}
    return [ranked[row] for row in range(len(texts))]


def _cached(file: Path, write: Callable[[], list[list[Tokens]]]) -> list[list[Tokens]]:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(f".{uuid.uuid4().hex}")
        unfinished.write_text(json.dumps(write()))
        unfinished.replace(file)
    return json.loads(file.read_text())


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _my_shards(rows: int) -> list[range]:
    """Deal the rows to the processes, in shards that do not depend on how many those are."""
    shards = [range(rows)[first:][:_ROWS_IN_A_SHARD] for first in range(0, rows, _ROWS_IN_A_SHARD)]
    return shards[_rank() :: distributed.get_world_size() if distributed.is_initialized() else 1]


def _of_all_processes(share: Any) -> list[Any]:
    if not distributed.is_initialized():
        return [share]
    shares = [None] * distributed.get_world_size()
    distributed.all_gather_object(shares, share, patient_group())
    return shares
