"""`hiergnn evaluate`"""

import argparse
import json
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from hf_hiergnn.cli.arguments import (
    Parser,
    add_model_options,
    add_reading_options,
    open_pipeline,
    pipeline_options,
    positive,
    reading_of,
)
from hf_hiergnn.cli.batch import group_size, report, run_settings
from hf_hiergnn.documents.document import Document
from hf_hiergnn.documents.examples import Examples
from hf_hiergnn.documents.opening import import_extra
from hf_hiergnn.documents.processes import shared
from hf_hiergnn.documents.results import RESULT_COLUMNS, ResultFile
from hf_hiergnn.documents.run import fill, isolating_failures, with_progress
from hf_hiergnn.evaluation.baselines import baseline
from hf_hiergnn.evaluation.copying import copy_statistics, fusion_statistics
from hf_hiergnn.evaluation.graph_statistics import graph_statistics, plot_graph_statistics
from hf_hiergnn.evaluation.report import (
    bertscore_by_row,
    read_predictions,
    score_report,
    score_table,
)
from hf_hiergnn.evaluation.rouge import means
from hf_hiergnn.sentences.words import unicode_words
from hf_hiergnn.training.recipes import read_recipe

PREDICTIONS_NAME, SCORES_NAME = "predictions.jsonl", "scores.json"
_TOKENIZERS = {"english": None, "unicode": unicode_words}
_DATA_OPTIONS = ("dataset_name", "dataset_config_name")
_TEXT_ANALYSES = {"copying": copy_statistics, "fusion": fusion_statistics}


def _parser() -> Parser:
    parser = Parser("hiergnn evaluate", description="Score a model or a predictions file.")
    parser.add_argument(
        "recipe", nargs="?", type=Path, help="gives its data set and its `evaluation:` options"
    )
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--predictions", type=Path, help="score this file, and run no model")
    add_model_options(parser)
    group = add_reading_options(parser)
    group.add_argument("--test-file", nargs="+", default=[])
    group.add_argument("--dataset-name", help="a Hub data set, used where no --test-file is given")
    group.add_argument("--dataset-config-name")
    group.add_argument("--split", default="test", help="of that data set")
    group.add_argument("--summary-column", help="default: summary, highlights or abstract")
    group.add_argument(
        "--max-predict-samples", "--max-eval-samples", type=positive, help="use only the first rows"
    )
    group.add_argument("--min-words", type=int, default=0, help="skip shorter texts")
    group.add_argument("--max-words", type=int, default=sys.maxsize, help="skip longer texts")
    group = parser.add_argument_group("scores")
    group.add_argument(
        "--baselines", nargs="*", default=["lead-3", "oracle"], help="lead-N, lexrank-N or oracle-N"
    )
    group.add_argument(
        "--compare-to", nargs="+", type=Path, default=[], help="other predictions files"
    )
    group.add_argument("--seed", type=int, default=0, help="of the bootstrap")
    group.add_argument("--rouge-tokenizer", choices=_TOKENIZERS, default="english")
    group.add_argument("--bertscore", nargs="?", const="roberta-large", metavar="MODEL[:LAYER]")
    group.add_argument("--analyses", nargs="+", default=[], choices=[*_TEXT_ANALYSES, "graph"])
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    arguments = _parser().parse_args(argv)
    if arguments.recipe is None:
        return arguments
    recipe = read_recipe(arguments.recipe)
    defaults = {name: recipe.get(name) for name in _DATA_OPTIONS} | recipe["evaluation"]
    if unknown := defaults.keys() - vars(arguments).keys():
        raise ValueError(f"{arguments.recipe} has an unknown evaluation option, {unknown.pop()}.")
    return _parser().parse_args(argv, argparse.Namespace(**defaults))


def read_examples(arguments: argparse.Namespace) -> tuple[str, list[Document]]:
    if not arguments.test_file and not arguments.dataset_name:
        raise ValueError("Give --test-file or --dataset-name.")
    reading = reading_of(arguments, needs_summary=True, summary_column=arguments.summary_column)
    source = Examples(
        tuple(arguments.test_file),
        reading,
        arguments.split,
        arguments.dataset_name,
        arguments.dataset_config_name,
    )
    rows = list(islice(source, arguments.max_predict_samples))
    lengths = range(max(arguments.min_words, 1), arguments.max_words + 1)
    examples = [row for row in rows if row.summary and len(row.text.split()) in lengths]
    unfit = "rows with no text, no summary or a length outside --min-words and --max-words"
    if not examples:
        raise ValueError(f"{source.name} holds only {unfit}.")
    if skipped := len(rows) - len(examples):
        print(f"hiergnn: skipped {skipped} of {len(rows)} {unfit}.", file=sys.stderr)
    return source.name, examples


def main(argv: list[str]) -> int:
    status, scores = evaluate(parse(argv))
    if scores is not None:
        print(score_table(scores), file=sys.stderr)
    return status


def evaluate(arguments: argparse.Namespace) -> tuple[int, dict[str, Any] | None]:
    """The exit status and, in the first process, the scores."""
    folder = arguments.output_dir
    data_name, examples = read_examples(arguments)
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
