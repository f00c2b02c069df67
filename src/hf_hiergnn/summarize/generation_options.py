"""One request's generation settings: the caller's, then the model's, then the task's."""

import copy
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from transformers import GenerationConfig, PreTrainedModel

from hf_hiergnn.checkpoints.base.settings import summarization_settings, without_trainers_defaults

_DEFAULT_MAX_LENGTH = 257  # 256 new tokens, as in the pipeline of transformers 4


class Settings(NamedTuple):
    """What to pass to `generate`, and which of the lengths the caller set."""

    config: GenerationConfig
    arguments: dict[str, Any]  # keywords that are no part of a config
    minimum_asked: bool
    maximum_asked: bool


def task_settings(model: PreTrainedModel) -> dict[str, Any]:
    """Return the config's settings for summarization, where T5 keeps its prefix."""
    return summarization_settings(model.config)


def generation_settings(model: PreTrainedModel, given: Mapping[str, Any]) -> Settings:
    """Fill in what the caller left out, from the model's settings and then from its task's."""
    options = dict(given)
    config = copy.deepcopy(options.pop("generation_config", None) or GenerationConfig())
    arguments = {name: value for name, value in options.items() if not hasattr(config, name)}
    # `update` would validate now, before the model's settings have filled the gaps.
    vars(config).update({name: options[name] for name in options.keys() - arguments.keys()})
    # The decoder's start token counts towards a length, but is not a new token.
    _count_start_token(config)
    minimum_asked, maximum_asked = config.min_length is not None, config.max_length is not None

    own = without_trainers_defaults(model.generation_config)
    _count_start_token(own)
    fallback = {"min_length": 0, "max_length": _DEFAULT_MAX_LENGTH, "num_beams": 1}
    fallback |= {"num_return_sequences": 1} | task_settings(model)
    for name, value in [*vars(own).items(), *fallback.items()]:
        if getattr(config, name, ...) is None:
            setattr(config, name, value)
    _reconcile(config, model, minimum_asked, maximum_asked)
    config.validate()
    return Settings(config, arguments, minimum_asked, maximum_asked)


def usual_max_length(model: PreTrainedModel) -> int:
    """Return the `max_length` that the model has when the caller gives none."""
    return generation_settings(model, {}).config.max_length


def most_positions(model: PreTrainedModel) -> int:
    """Return how many tokens the decoder has positions for."""
    limits = ("max_decoder_position_embeddings", "max_position_embeddings")
    return next(filter(None, (getattr(model.config, name, None) for name in limits)), sys.maxsize)


def _count_start_token(config: GenerationConfig) -> None:
    for new, total in (("min_new_tokens", "min_length"), ("max_new_tokens", "max_length")):
        if getattr(config, new) is not None:
            setattr(config, total, getattr(config, new) + 1)
            setattr(config, new, None)


def _reconcile(
    config: GenerationConfig, model: PreTrainedModel, minimum_asked: bool, maximum_asked: bool
) -> None:
    """Move a default length that conflicts with a given one, and check both."""
    positions = most_positions(model)
    if not maximum_asked:
        if config.min_length >= config.max_length:
            config.max_length = config.min_length * 3 // 2
        config.max_length = min(config.max_length, positions)
    elif not minimum_asked and config.min_length >= config.max_length:
        config.min_length = config.max_length // 2
    if not 2 <= config.max_length <= positions:
        allowed = "at least 2" if positions == sys.maxsize else f"from 2 to {positions}"
        raise ValueError(f"max_length must be {allowed}, not {config.max_length}.")
    if not 0 <= config.min_length <= config.max_length:
        raise ValueError(
            f"min_length must be from 0 to max_length, {config.max_length}, "
            f"not {config.min_length}."
        )
