"""The model card of a trained checkpoint."""

import re
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers import PreTrainedConfig

from hf_hiergnn.checkpoints.base.catalog import TRAINING_DATA
from hf_hiergnn.checkpoints.base.pretrained import WITHOUT_A_WHEEL
from hf_hiergnn.checkpoints.record import RunRecord
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from hf_hiergnn.results import ROUGE_TYPES, Scores

_FILE_ENDING = re.compile(r"\.([ct]sv|(nd)?jsonl?|gz|parquet|xls[xm])$", re.IGNORECASE)
_KINDS = {
    **{
        row.model_type: f"HierGNN (Qiu and Cohen, 2022) on {row.title}, an abstractive summarizer"
        for row in BACKBONES.values()
    },
    "hiergnn-pointer": "HierGNN (Qiu and Cohen, 2022) on a pointer-generator",
    "attn-gcn": "AttnGCN (Lin and Ma, 2021), an extractive summarizer",
}
_USE = """## Use

{install}

```python
import hf_hiergnn
from transformers import pipeline

summarize = pipeline("summarization", model={name!r})
print(summarize(text)[0]["summary_text"])
```"""
_GUM = "\n\nThe bundled graph was trained on GUM rows that exclude its non-commercial genres."
_LIMITS = """## Limits

- {risk}
- Quality on text unlike the training data is unknown.
- The rules for abbreviations and headings are for English.
- The licences of the base model and the training data apply to these weights."""


def _literal(text: str) -> str:
    """File names are the user's text, not Markdown."""
    return "`" + re.sub(r"[`|\s]", " ", text) + "`"


def _dataset_id(name: str) -> str:
    """Format a data set's name for the card's metadata, which the Hub validates as an id."""
    is_id = re.fullmatch(r"([\w-]+/)?[\w.-]+", name, re.ASCII) and not _FILE_ENDING.search(name)
    return name if is_id else "custom"


def write_card(
    folder: str | Path,
    config: PreTrainedConfig,
    record: RunRecord,
    scores: Scores | None = None,
    name: str | None = None,
    install: str = WITHOUT_A_WHEEL,
) -> None:
    """Write a model card from the record of `hiergnn train` and the scores of `evaluate`."""
    name = name or Path(folder).resolve().name
    test_data = scores.get("settings", {}).get("data", "unnamed") if scores else "unnamed"
    results = [
        EvalResult("summarization", _dataset_id(test_data), test_data, kind, round(scores[kind], 2))
        for kind in ROUGE_TYPES
        if scores
    ]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="summarization",
        tags=["hf-hiergnn", config.model_type],
        base_model=record.get("base_model"),
        datasets=_datasets(record) or None,
        model_name=name if results else None,
        eval_results=results or None,
    )
    risk = "A sentence taken from its context can mislead."
    if config.is_encoder_decoder:
        risk = (
            "A summary can state what its source does not. Check what matters against the source."
        )
    sections = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# {_literal(name)}",
        f"{_KINDS.get(config.model_type, 'A summarizer')}.",
        _USE.format(name=name, install=install),
        _training(record) + _GUM * ("gum" in TRAINING_DATA.get(_start(record), ())),
        _scores(scores, test_data),
        _LIMITS.format(risk=risk),
    ]
    ModelCard("\n\n".join(sections) + "\n").save(Path(folder, "README.md"))


def _datasets(record: RunRecord) -> list[str]:
    """List the data sets of this run, and of a bundled model that it started from."""
    own = record.get("dataset") or ("custom" if "data" in record else None)
    inherited = TRAINING_DATA.get(_start(record), ())
    return list(dict.fromkeys(filter(None, [*inherited, own])))


def _start(record: RunRecord) -> str:
    return record.get("bundle") or record.get("settings", {}).get("model") or ""


def _training(record: RunRecord) -> str:
    if "bundle" in record:
        return f"## Training\n\nThis is the bundled model `{record['bundle']}`."
    if "settings" not in record:
        return "## Training\n\nThe checkpoint holds no record of its training."
    start = (
        _literal(record["settings"]["model"]) if record["settings"]["model"] else "random weights"
    )
    data = f"{record['rows']:,} rows of {_literal(record['data'])}"
    return f"## Training\n\nTrained from {start} on {data}."


def _scores(scores: Scores | None, test_data: str) -> str:
    if not scores:
        return "## Scores\n\nThis model has not been scored."
    systems = {"this model": scores, **scores.get("comparisons", {})}
    rows = [
        f"| {_literal(Path(name).name)} | "
        + " | ".join(f"{values[kind]:.2f}" for kind in ROUGE_TYPES)
        + " |"
        for name, values in systems.items()
    ]
    title = f"## Scores\n\nStemmed F1 on {scores['rows']:,} rows of {_literal(test_data)}.\n"
    return "\n".join(
        [title, "| | ROUGE-1 | ROUGE-2 | ROUGE-L | ROUGE-Lsum |", "|---" * 5 + "|", *rows]
    )
