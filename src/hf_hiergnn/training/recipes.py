"""YAML recipes: the options of `hiergnn train`, and under `evaluation:` those of `evaluate`."""

import json
from pathlib import Path
from typing import Any

import yaml


def read_recipe(path: Path, _within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Read a recipe, over the values of those that it names in `extends`."""
    if path.resolve() in _within:
        raise ValueError(f"The recipe {path} extends itself.")
    try:
        given = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
    except (yaml.YAMLError, UnicodeError) as error:
        raise ValueError(f"The recipe {path} is not valid YAML: {error}") from None
    if not isinstance(given, dict) or not isinstance(given.get("evaluation", {}), dict):
        raise ValueError(f"The recipe {path} must hold lines of the form `option: value`.")
    parents = given.pop("extends", [])
    recipe: dict[str, Any] = {"evaluation": {}}
    for parent in [parents] if isinstance(parents, str) else parents:
        recipe = _merged(recipe, read_recipe(path.parent / parent, (*_within, path.resolve())))
    return _merged(recipe, {str(name).replace("-", "_"): value for name, value in given.items()})


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | changes | {"evaluation": base["evaluation"] | changes.get("evaluation", {})}


def as_arguments(options: dict[str, Any]) -> list[str]:
    """Turn a recipe's options into flags, so that one parser checks both. Nulls are left out."""
    arguments = []
    for name, value in options.items():
        if isinstance(value, list):
            arguments += [f"--{name}", *map(str, value)]
        elif value is not None:
            arguments.append(f"--{name}={value if isinstance(value, str) else json.dumps(value)}")
    return arguments
