"""Keeping the logits of graphs that were stored before their config had today's fields."""

import functools
import json
from pathlib import Path
from typing import Any

# What such a graph computed with. A new one has both on.
OLDER_GRAPH_FIELDS = {"graph_centering": False, "graph_root_prior": False}


def match_stored_graph(config: Any, config_file: Path | None) -> None:
    """Make a model that is about to take a stored graph's weights compute as that graph did."""
    stored = json.loads(config_file.read_text(encoding="utf-8")) if config_file else {}
    for name, older in OLDER_GRAPH_FIELDS.items():
        if hasattr(config, name):
            setattr(config, name, stored.get(name, older))


def match_resumed_graph(trainer_class: Any) -> None:
    """Wrap a trainer's loading of a checkpoint, which reads its weights and not its config."""
    load = trainer_class._load_from_checkpoint

    @functools.wraps(load)
    def _load_from_checkpoint(self: Any, checkpoint: str, *args: Any, **kwargs: Any) -> Any:
        if (config_file := Path(checkpoint, "config.json")).is_file():
            match_stored_graph(getattr(self.model, "config", None), config_file)
        return load(self, checkpoint, *args, **kwargs)

    trainer_class._load_from_checkpoint = _load_from_checkpoint
