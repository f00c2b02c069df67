"""The plan that `hiergnn train` follows. This imports torch, so commands import it late."""

import argparse
import sys
from contextlib import redirect_stdout
from dataclasses import MISSING, fields
from typing import Any

import datasets
import torch
import yaml
from transformers import HfArgumentParser, PreTrainedConfig, Seq2SeqTrainingArguments

from hf_hiergnn.checkpoints.base.catalog import bundle_folder, is_bundled
from hf_hiergnn.cli.arguments import Parser, dashed
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from hf_hiergnn.summarize.options import DECODING
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.recipes import as_arguments
from hf_hiergnn.training.run import FAMILIES, Plan, train

_DEFAULTS = {"save_total_limit": 2, "logging_steps": 50, "remove_unused_columns": False}

# Flags of transformers' run_summarization.py that change nothing here.
_WITHOUT_EFFECT = (
    "ignore_pad_token_for_loss",
    "overwrite_cache",
    "pad_to_max_length",
    "use_fast_tokenizer",
)


class _TrainParser(HfArgumentParser):
    error = Parser.error


def _parser() -> _TrainParser:
    kinds = TrainOptions, Seq2SeqTrainingArguments
    parser = _TrainParser(kinds, prog="hiergnn train", usage=argparse.SUPPRESS, allow_abbrev=False)
    parser.add_argument("--help-all", action="help", help="Show this list.")
    parser.add_argument("--architecture", choices=FAMILIES, help="By default that of --model.")
    for name in _WITHOUT_EFFECT:
        parser.add_argument(dashed(f"--{name}"), nargs="?", help=argparse.SUPPRESS)
    for name, kind in DECODING.items():
        parser.add_argument(dashed(f"--{name}"), type=kind, help="Saved as the model's default.")
    return parser


def plan_of(given: list[str]) -> Plan:
    """Parse the arguments of `hiergnn train`, once any recipe in them is expanded."""
    chosen, of_config = _parser().parse_known_args(given)
    asks_for_graph = any(option.startswith("--graph") for option in of_config)
    architecture = chosen.architecture or _architecture_of(chosen, asks_for_graph)
    defaults = _DEFAULTS | FAMILIES[architecture].defaults | {"architecture": architecture}
    defaults |= {
        "dataloader_pin_memory": torch.cuda.is_available(),
        "use_cpu": not torch.accelerator.is_available(),
    }
    if chosen.early_stopping_patience:
        defaults |= _for_early_stopping(chosen)
    parsed, rest = _parser().parse_known_args(
        [dashed(each) for each in as_arguments(defaults)] + given
    )
    overrides = _config_overrides(rest, architecture)
    options, arguments = (
        _filled(kind, parsed) for kind in (TrainOptions, Seq2SeqTrainingArguments)
    )
    options.architecture = architecture
    decoding = {name: value for name in DECODING if (value := getattr(parsed, name)) is not None}
    plan = Plan(options, arguments, overrides, decoding)
    _check(plan, chosen)
    return plan


def _for_early_stopping(chosen: argparse.Namespace) -> dict[str, Any]:
    """Return the trainer's options that validate, save at each validation, and keep the best."""
    strategy = chosen.eval_strategy
    if strategy == "no":
        strategy = "steps" if chosen.eval_steps else "epoch"
    return {
        "eval_strategy": strategy,
        "save_strategy": strategy,
        "save_steps": chosen.eval_steps,
        "load_best_model_at_end": True,
        "restore_callback_states_from_checkpoint": True,
    }


def _filled(kind: Any, parsed: argparse.Namespace) -> Any:
    return kind(**{field.name: getattr(parsed, field.name) for field in fields(kind) if field.init})


def _architecture_of(chosen: argparse.Namespace, asks_for_graph: bool) -> str:
    """Name the family of `--model`. Any backbone but BART gets a graph only if one is asked for."""
    if chosen.model is None:
        return "bart"
    place = bundle_folder(chosen.model) if is_bundled(chosen.model) else chosen.model
    hub = {"revision": chosen.model_revision, "token": chosen.token}
    kind = PreTrainedConfig.get_config_dict(place, **hub)[0].get("model_type", "bart")
    types = {name: family.model_types for name, family in FAMILIES.items()}
    if asks_for_graph:
        types |= {name: row.model_types for name, row in BACKBONES.items()}
    architecture = next((name for name in types if kind in types[name]), "stock")
    if architecture == "stock" and asks_for_graph:
        titles = ", ".join(row.title for row in BACKBONES.values())
        raise ValueError(f"A {kind} model cannot take a graph. These can: {titles}.")
    return architecture


def _config_overrides(arguments: list[str], architecture: str) -> dict[str, Any]:
    config_class = FAMILIES[architecture].config_class()
    known = {
        field.name: field.default for field in fields(config_class) if field.default is not MISSING
    }
    words = [part for each in arguments for part in each.split("=", 1)]
    overrides: dict[str, Any] = {}
    while words:
        option = words.pop(0)
        name = option.removeprefix("--").replace("-", "_")
        if not option.startswith("--") or name not in known:
            raise ValueError(
                f"Unknown option {name}: it is not for training or a {architecture} config."
            )
        text = words.pop(0) if words and not words[0].startswith("--") else "true"
        try:
            overrides[name] = (
                float(text) if isinstance(known[name], float) else yaml.safe_load(text)
            )
        except (ValueError, yaml.YAMLError):
            raise ValueError(f"{text!r} is not a value for {name}.") from None
    # A field that depends on the checkpoint, such as `graph_layer`, is checked again on loading.
    try:
        config_class(**{name: value for name, value in overrides.items() if name != "graph_layer"})
    except Exception as error:  # transformers' own validation has its own error types.
        raise ValueError(str(error)) from None
    return overrides


def _check(plan: Plan, asked: argparse.Namespace) -> None:
    options, arguments = plan.options, plan.arguments
    extractive = options.architecture == "attn-gcn"
    one_device = arguments.world_size == 1 and arguments.n_gpu <= 1
    if options.lora and not asked.freeze_backbone:
        options.freeze_backbone = False
    arguments.generation_max_length = (
        arguments.generation_max_length or options.val_max_target_length
    )
    if not options.freeze_backbone and not asked.cache_encodings:
        options.cache_encodings = False
    graph_losses = options.root_loss_weight or options.edge_loss_weight
    weights = [value for name, value in vars(options).items() if name.endswith("_loss_weight")]
    problems = {
        "--lora adapts a trained --model, and takes no --freeze-backbone.": options.lora
        and (options.freeze_backbone or not options.model),
        "This model has no graph to train alone or at its own rate.": options.architecture
        == "stock"
        and (options.freeze_backbone or options.graph_learning_rate),
        f"A {options.architecture} graph needs a backbone. Give --model.": (
            options.architecture in BACKBONES and not options.model
        ),
        "--cache-encodings needs --freeze-backbone.": options.cache_encodings
        and not options.freeze_backbone,
        "A pointer-generator has no encodings to cache.": options.cache_encodings
        and options.architecture == "pointer",
        "--coverage-steps is for the pointer-generator.": options.coverage_steps
        and options.architecture != "pointer",
        "--root-steps needs a root or edge loss, --cache-encodings and one device.": (
            options.root_steps and not (graph_losses and options.cache_encodings and one_device)
        ),
        "--early-stopping-patience must be at least 1.": options.early_stopping_patience is not None
        and options.early_stopping_patience < 1,
        "A loss's weight must not be negative.": min(weights) < 0,
        "--ranking-candidates must be at least 2.": options.ranking_candidates < 2,
        "--ranking-loss-weight ranks what a trained model writes. Give --model.": (
            options.ranking_loss_weight and not options.model
        ),
        "--label-column is for attn-gcn.": options.label_column and not extractive,
        "attn-gcn takes no label smoothing, added loss or decoding options.": extractive
        and (
            arguments.label_smoothing_factor
            or arguments.predict_with_generate
            or any(weights)
            or plan.decoding
        ),
    }
    for problem, holds in problems.items():
        if holds:
            raise ValueError(problem)


def follow(plan: Plan) -> None:
    """Train as the plan says."""
    if plan.arguments.disable_tqdm:
        datasets.disable_progress_bars()
    with redirect_stdout(sys.stderr):
        train(plan)
