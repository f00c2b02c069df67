"""Calling a pipeline's step, whichever signature a subclass gave it."""

import inspect
from collections.abc import Callable
from typing import Any


def call_step(step: Callable[..., Any], value: Any, options: Any, keywords: dict[str, Any]) -> Any:
    """Ours takes the options second. A stock one takes what `_sanitize_parameters` gave it."""
    parameters = list(inspect.signature(step).parameters.values())
    positional = [each for each in parameters if each.kind <= each.VAR_POSITIONAL]
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
    named = {each.name for each in parameters}
    keywords = {name: each for name, each in keywords.items() if takes_all or name in named}
    second = positional[1] if positional[1:] else None
    if second is not None and second.name not in keywords:
        required = second.default is second.empty
        if required or second.name == "options":
            return step(value, options, **keywords)
    return step(value, **keywords)
