"""The work of `hiergnn evaluate`. This imports torch, so commands import it late."""

import argparse
import json
from dataclasses import replace
from functools import partial
from typing import Any, cast

from hf_hiergnn.cli.arguments import (
    pipeline_options,
)
from hf_hiergnn.cli.running import group_size, open_pipeline, report, run_settings
from hf_hiergnn.cross_encoders import cross_encoder
from hf_hiergnn.document.parser import with_sentences
from hf_hiergnn.document.words import unicode_words
from hf_hiergnn.errors import import_extra
from hf_hiergnn.evaluation.baselines import baseline
from hf_hiergnn.evaluation.bertscore import BertScorer
from hf_hiergnn.evaluation.copying import copy_statistics, fusion_statistics
from hf_hiergnn.evaluation.graph_statistics import graph_statistics, plot_graph_statistics
from hf_hiergnn.evaluation.labels import label_scores, sentences_in
from hf_hiergnn.evaluation.report import (
    read_predictions,
    score_report,
)
from hf_hiergnn.evaluation.rouge import means
from hf_hiergnn.evaluation.support import support_statistics
from hf_hiergnn.jobs.processes import shared
from hf_hiergnn.jobs.results import RESULT_COLUMNS, check_output, open_results
from hf_hiergnn.jobs.run import fill, with_progress
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.results import Scores
from hf_hiergnn.support.check import ENTAILMENT_MODEL

PREDICTIONS_NAME, SCORES_NAME = "predictions.jsonl", "scores.json"
_TOKENIZERS = {"english": None, "unicode": unicode_words}
_TEXT_ANALYSES = {
    "copying": copy_statistics,
    "fusion": fusion_statistics,
    "support": support_statistics,
}


def evaluate(
    arguments: argparse.Namespace, data_name: str, examples: list[Row]
) -> tuple[int, Scores | None]:
    """Summarize and score the rows. Return the exit status and, in the first process, scores."""
    folder = arguments.output_dir
    if has_labels := all(each.sentence_labels for each in examples):
        examples = [
            replace(each, text=with_sentences(each.text, each.sentences)) for each in examples
        ]
    baselines = {name: baseline(name) for name in arguments.baselines}
    others = {str(path): read_predictions(path, examples) for path in arguments.compare_to}
    _check_extras(arguments)
    bertscorer = BertScorer(arguments.bertscore) if arguments.bertscore else None
    settings: dict[str, Any] = {
        "data": data_name,
        "seed": arguments.seed,
        "rouge_tokenizer": arguments.rouge_tokenizer,
    }
    texts, references = [each.text for each in examples], [each.summary for each in examples]
    status, analyses = 0, dict[str, Any]()

    if arguments.predictions is not None:
        predictions = read_predictions(arguments.predictions, examples)
        settings["predictions"] = str(arguments.predictions)
    else:
        check_output(folder / PREDICTIONS_NAME)
        pipeline = open_pipeline(arguments)
        with shared(partial(pipeline, on_error="return")) as work:
            if work is None:
                return 0, None
            decisive = run_settings(pipeline, arguments)
            with open_results(folder / PREDICTIONS_NAME, RESULT_COLUMNS, decisive) as output:
                documents = with_progress(examples, len(examples))
                status = report(fill(output, documents, work, group_size(pipeline, arguments)))
                predictions = [
                    row.get("summary_text", "") for row in output.journal.rows(current_only=True)
                ]
        settings |= {
            "model": arguments.model,
            "model_fingerprint": decisive["model"],
            "device": str(pipeline.device),
        }
        settings |= pipeline_options(arguments)
        if pipeline.model.can_generate():
            settings["generation_config"] = pipeline.model.generation_config.to_diff_dict()
        if "graph" in arguments.analyses:
            analyses["graph"] = graph_statistics(
                pipeline.model, pipeline.processor or pipeline.tokenizer, texts
            )
            plot_graph_statistics(analyses["graph"], folder / "graph.png")

    others = {name: list(map(each, texts, references)) for name, each in baselines.items()} | others
    facts = [each.facts for each in examples]
    scores = score_report(
        predictions,
        references,
        others,
        _TOKENIZERS[arguments.rouge_tokenizer],
        arguments.seed,
        facts if all(facts) else None,
    )
    scores |= {"empty_summaries": predictions.count(""), "analyses": analyses, "settings": settings}
    if has_labels:
        selected = map(sentences_in, predictions, (each.sentences for each in examples))
        scores = {**scores, **label_scores(selected, (each.sentence_labels for each in examples))}
    try:
        if bertscorer is not None:
            scores |= cast(Scores, means(bertscorer(predictions, references)))
            settings["bertscore"] = arguments.bertscore
        for name in _TEXT_ANALYSES.keys() & arguments.analyses:
            systems = {"predictions": predictions, "references": references}
            analyses[name] = {
                key: _TEXT_ANALYSES[name](texts, each) for key, each in systems.items()
            }
    finally:  # ROUGE is kept, whatever becomes of the rest.
        folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(scores, indent=2, default=str)
        (folder / SCORES_NAME).write_text(text + "\n", encoding="utf-8")
    return status, scores


def _check_extras(arguments: argparse.Namespace) -> None:
    """Load the optional libraries and models now, so that none fails after an hour of decoding."""
    if "support" in arguments.analyses:
        cross_encoder(ENTAILMENT_MODEL)
    if "graph" in arguments.analyses:
        import_extra("matplotlib", "plots")
        if arguments.predictions is not None:
            raise ValueError("The graph analysis needs a model, not --predictions.")
