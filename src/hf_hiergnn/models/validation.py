"""Checks on a configuration's fields."""

from dataclasses import fields

from transformers import PreTrainedConfig


def require(config: PreTrainedConfig, name: str, holds: bool, expected: str) -> None:
    """Raise a `ValueError` that names the field and what is `expected`, unless it `holds`."""
    if not holds:
        raise ValueError(f"{name} must be {expected}, not {getattr(config, name)!r}.")


def require_choice(config: PreTrainedConfig, name: str, *choices: object) -> None:
    """Check that a config's field is one of the choices."""
    require(config, name, getattr(config, name) in choices, " or ".join(map(repr, choices)))


def require_count(config: PreTrainedConfig, name: str, least: int) -> None:
    """Check that a config's field is a whole number of at least `least`."""
    value = getattr(config, name)
    require(config, name, type(value) is int and value >= least, f"a whole number from {least}")


def refuse_unknown_graph_fields(config: PreTrainedConfig) -> None:
    """Raise for a misspelt graph field, which transformers would keep and ignore."""
    known = sorted(field.name for field in fields(config) if field.name.startswith("graph_"))
    for name in vars(config):
        if name.startswith("graph_") and name not in known:
            raise ValueError(f"Unknown field {name}. The graph's fields are {', '.join(known)}.")
