"""The work of `hiergnn evaluate`. This imports torch, so commands import it late."""

import argparse
import json
from contextlib import closing
from typing import Any

from hf_hiergnn.cli.arguments import (
    pipeline_options,
)
from hf_hiergnn.cli.running import group_size, open_pipeline, report, run_settings
from hf_hiergnn.errors import import_extra
from hf_hiergnn.evaluation.baselines import baseline
from hf_hiergnn.evaluation.copying import copy_statistics, fusion_statistics
from hf_hiergnn.evaluation.graph_statistics import graph_statistics, plot_graph_statistics
from hf_hiergnn.evaluation.report import (
    bertscore_by_row,
    read_predictions,
    score_report,
)
from hf_hiergnn.evaluation.rouge import means
from hf_hiergnn.jobs.processes import shared
from hf_hiergnn.jobs.results import RESULT_COLUMNS, ResultFile
from hf_hiergnn.jobs.run import fill, isolating_failures, with_progress
from hf_hiergnn.readers.document import Document
from hf_hiergnn.sentences.words import unicode_words

PREDICTIONS_NAME, SCORES_NAME = "predictions.jsonl", "scores.json"
_TOKENIZERS = {"english": None, "unicode": unicode_words}
_TEXT_ANALYSES = {"copying": copy_statistics, "fusion": fusion_statistics}


def evaluate(
    arguments: argparse.Namespace, data_name: str, examples: list[Document]
) -> tuple[int, dict[str, Any] | None]:
    """The exit status and, in the first process, the scores."""
    folder = arguments.output_dir
    baselines = {name: baseline(name) for name in arguments.baselines}
    others = {str(path): read_predictions(path, examples) for path in arguments.compare_to}
    _check_extras(arguments)
    settings: dict[str, Any] = {
        "data": data_name,
        "seed": arguments.seed,
        "rouge_tokenizer": arguments.rouge_tokenizer,
    }
    texts, references = [each.text for each in examples], [each.summary for each in examples]
    status, analyses = 0, {}

    if arguments.predictions is not None:
        predictions = read_predictions(arguments.predictions, examples)
        settings["predictions"] = str(arguments.predictions)
    else:
        ResultFile.check_path(folder / PREDICTIONS_NAME)
        pipeline = open_pipeline(arguments)
        with shared(isolating_failures(pipeline)) as work:
            if work is None:
                return 0, None
            decisive = run_settings(pipeline, arguments)
            with closing(ResultFile(folder / PREDICTIONS_NAME, RESULT_COLUMNS, decisive)) as output:
                documents = with_progress(examples, len(examples))
                status = report(fill(output, documents, work, group_size(pipeline, arguments)))
                predictions = [row.get("summary_text", "") for row in output.current_rows()]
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
    scores = score_report(
        predictions, references, others, _TOKENIZERS[arguments.rouge_tokenizer], arguments.seed
    )
    if arguments.bertscore:
        scores |= means(bertscore_by_row(predictions, references, arguments.bertscore))
        settings["bertscore"] = arguments.bertscore
    for name in _TEXT_ANALYSES.keys() & arguments.analyses:
        analyse = _TEXT_ANALYSES[name]
        analyses[name] = {
            "predictions": analyse(texts, predictions),
            "references": analyse(texts, references),
        }
    scores |= {"empty_summaries": predictions.count(""), "analyses": analyses, "settings": settings}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SCORES_NAME).write_text(
        json.dumps(scores, indent=2, default=str) + "\n", encoding="utf-8"
    )
    return status, scores


def _check_extras(arguments: argparse.Namespace) -> None:
    """A missing library should not surface after an hour of decoding."""
    if arguments.bertscore:
        import_extra("bert_score", "bertscore")
    if "graph" in arguments.analyses:
        import_extra("matplotlib", "plots")
        if arguments.predictions is not None:
            raise ValueError("The graph analysis needs a model, not --predictions.")
