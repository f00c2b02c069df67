"""BERTScore, by the `bert-score` package."""

from pathlib import Path

import numpy as np

from hf_hiergnn.errors import describe, import_extra
from hf_hiergnn.evaluation.rouge import RowScores


class BertScorer:
    """`model` is a name that `bert-score` knows, or `NAME:LAYER`. A bad one fails here."""

    def __init__(self, model: str) -> None:
        library = import_extra("bert_score", "bertscore")
        name, _, layer = model.rpartition(":")
        name, layer = (name, layer) if layer.isdigit() else (model, "")
        # It knows the oldest models by their names without an owner.
        known = [
            each for each in (name, name.rpartition("/")[2]) if each in library.utils.model2layers
        ]
        if not (layer or known):
            raise ValueError(
                f"bert-score knows no layer for {name}. Give --bertscore {name}:LAYER."
            )
        try:
            self._scorer = scorer = library.BERTScorer(
                name, int(layer or library.utils.model2layers[known[0]]), lang="en"
            )
            if not layer:
                baseline = (
                    Path(str(library.__file__)).with_name("rescale_baseline") / f"en/{known[0]}.tsv"
                )
                scorer._rescale_with_baseline, scorer.baseline_path = (
                    baseline.exists(),
                    str(baseline),
                )
            positions = getattr(scorer._model.config, "max_position_embeddings", 514) - 2
            if scorer._tokenizer.model_max_length > positions + 2:
                scorer._tokenizer.model_max_length = positions
            self(["A trial."], ["A trial."])
        except Exception as error:
            raise ValueError(f"BERTScore cannot use {name}. {describe(error)}") from error

    def __call__(self, predictions: list[str], references: list[str]) -> RowScores:
        """F1 out of 100."""
        written = [index for index, prediction in enumerate(predictions) if prediction.strip()]
        scores = np.zeros(len(predictions))
        if written:
            pairs = ([texts[index] for index in written] for texts in (predictions, references))
            scores[written] = 100 * self._scorer.score(*pairs)[2].numpy()
        return {"bertscore": scores}
