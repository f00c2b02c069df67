"""ROUGE by Google's `rouge-score`, as an `evaluate` metric that needs no network."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress
from types import SimpleNamespace
from typing import Any, cast

import datasets
import evaluate
import numpy as np
from numpy.typing import NDArray
from rouge_score.rouge_scorer import RougeScorer
from transformers import EvalPrediction

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.document.words import rouge_words
from hf_hiergnn.evaluation.labels import label_scores
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.results import ROUGE_TYPES
from hf_hiergnn.selection.sets import choose

ComputeMetrics = Callable[[EvalPrediction], dict[str, float]]
Tokenize = Callable[[str], list[str]]
References = str | Sequence[str]  # of one row
RowScores = dict[str, NDArray[np.float64]]

_LETTER = re.compile(r"[^\W\d_]")
_ASCII_LETTER = re.compile(r"[A-Za-z]")
# Pegasus and PreSumm write these between sentences.
_SENTENCE_MARK = re.compile(r"<[nq]>")


def _one_sentence_a_line(text: str) -> str:
    return "\n".join(sentence for line in text.splitlines() for sentence in split_sentences(line))


def _warn_of_dropped_letters(texts: Sequence[str]) -> None:
    if any(2 * len(_ASCII_LETTER.findall(text)) < len(_LETTER.findall(text)) for text in texts):
        warnings.warn(
            "ROUGE's default tokenizer keeps only a-z and 0-9, and so drops most letters of these "
            "texts. Pass tokenizer=, such as str.split or list, or use --rouge-tokenizer unicode.",
            stacklevel=3,
        )


def _as_list(references: References) -> list[str]:
    texts = [references] if isinstance(references, str) else references
    if texts is None or not len(texts) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"Each row needs a reference or a list of them, not {references!r}.")
    return list(texts)


def rouge_by_row(
    predictions: Sequence[str],
    references: Sequence[References],
    tokenizer: Tokenize | None = None,
    use_stemmer: bool = True,
) -> RowScores:
    """Return each row's F1s, out of 100. Of several references, each measure takes the best."""
    predictions = [_SENTENCE_MARK.sub("\n", text) for text in predictions]
    targets = [[_SENTENCE_MARK.sub("\n", text) for text in _as_list(row)] for row in references]
    if tokenizer is None:
        _warn_of_dropped_letters([*predictions, *chain.from_iterable(targets)])
    tokenize = tokenizer or partial(rouge_words, stem=use_stemmer)
    scorer = RougeScorer(ROUGE_TYPES[:3], tokenizer=SimpleNamespace(tokenize=tokenize))
    by_sentence = RougeScorer(ROUGE_TYPES[3:], tokenizer=SimpleNamespace(tokenize=tokenize))
    rows = [
        scorer.score_multi(texts, prediction)
        | by_sentence.score_multi(
            list(map(_one_sentence_a_line, texts)), _one_sentence_a_line(prediction)
        )
        for texts, prediction in zip(targets, predictions, strict=True)
    ]
    return {name: 100 * np.array([row[name].fmeasure for row in rows]) for name in ROUGE_TYPES}


def means(scores: RowScores) -> dict[str, float]:
    """Average each measure over the rows."""
    return {name: float(values.mean()) for name, values in scores.items()}


class Rouge(evaluate.Metric):
    """`Rouge().compute(predictions=..., references=...)` gives the mean F1s, out of 100.

    Words are stemmed, and `rougeLsum`, which papers call ROUGE-L, compares sentence by sentence.
    `tokenizer` is a function from a text to its words, for languages other than English.
    A row may have a list of references, and each measure then takes the best.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"keep_in_memory": True, **kwargs})

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add rows for the next `compute`. A bare string is one prediction, or one reference."""
        if isinstance(predictions, str):
            predictions, references = [predictions], [references]
        elif isinstance(references, str):
            references = [references]
        if predictions is None or references is None or len(predictions) != len(references):
            raise ValueError("Give a reference, or a list of them, for each prediction.")
        rows = list(map(_as_list, references))
        super().add_batch(predictions=predictions, references=rows, **kwargs)

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one row for the next `compute`."""
        self.add_batch(
            predictions=[kwargs.get("predictions", prediction)],
            references=[kwargs.get("references", reference)],
        )

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="ROUGE-1, 2, L and Lsum",
            citation="Lin, 2004",
            features=datasets.Features({"predictions": text, "references": datasets.List(text)}),
        )

    def _compute(
        self,
        predictions: Sequence[str],
        references: Sequence[References],
        tokenizer: Tokenize | None = None,
        use_stemmer: bool = True,
    ) -> dict[str, float]:
        """Return the mean F1 of each measure, out of 100."""
        return means(rouge_by_row(list(predictions), list(references), tokenizer, use_stemmer))


def extractive_rouge(
    sentences: list[list[str]],
    references: Sequence[str] | None,
    prediction: EvalPrediction,
    own_labels: Sequence[Sequence[int]] | None = None,
    **options: Any,
) -> dict[str, float]:
    """Score each row's three best sentences, against its reference or its labelled sentences.

    With a user's `own_labels`, the scores include precision, recall and F1.
    """
    logits, labels = (
        each[0] if isinstance(each, tuple) else each
        for each in (prediction.predictions, prediction.label_ids)
    )
    summaries, labelled, selected = [], [], []
    for own, scores, marks in zip(sentences, logits, labels, strict=False):
        own = own[: (marks >= 0).sum()]
        selected.append(choose(own, scores.tolist(), 3))
        summaries.append("\n".join(own[at] for at in selected[-1]))
        labelled.append("\n".join(compress(own, marks > 0)))
    rouge = means(rouge_by_row(summaries, references or labelled, **options))
    if own_labels is None:
        return rouge
    return rouge | cast(dict[str, float], label_scores(selected, own_labels))


def rouge_metrics(
    tokenizer: Preprocessor,
    rows: int | None = None,
    sources: Sequence[str] | None = None,
    references: Sequence[str] | None = None,
    words: Tokenize | None = None,
    **options: Any,
) -> ComputeMetrics:
    """Make a `compute_metrics` for `Seq2SeqTrainer` with `predict_with_generate`, or for AttnGCN.

    Args:
        tokenizer: The model's tokenizer or processor.
        rows: The length of the evaluation set. With several processes, the trainer repeats rows
            to fill its last batch, and those are dropped.
        sources: The texts of the evaluation set, for AttnGCN and the pointer-generator.
        references: Its summaries. By default the labels, which may have been cut.
        words: What `Rouge.compute` takes as `tokenizer`, for languages other than English.
        options: As for `Rouge.compute`.
    """
    options["tokenizer"] = words
    if isinstance(tokenizer, AttnGCNProcessor):
        if not sources:
            raise ValueError(
                "AttnGCN scores sentences, so give rouge_metrics the texts as sources=."
            )
        sentences = [list(map(each.text_of, each.body)) for each in map(parse, sources)]
        return partial(extractive_rouge, sentences, references, **options)

    def decode(batch: NDArray) -> list[str]:
        ids = [row[row >= 0].tolist() for row in batch[: len(sources) if sources else rows]]
        copied = {"sources": sources} if sources else {}
        return tokenizer.batch_decode(ids, skip_special_tokens=True, **copied)

    def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
        generated = prediction.predictions
        if isinstance(generated, tuple) or generated.ndim != 2:
            raise ValueError("ROUGE needs generated summaries. Set predict_with_generate=True.")
        wanted = references or decode(prediction.label_ids)
        return means(rouge_by_row(decode(generated)[: len(wanted)], wanted, **options))

    return compute_metrics
