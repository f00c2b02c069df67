"""The Hub's inference protocol, with parameters from a fixed list."""

from typing import Any, NamedTuple

from hf_hiergnn.document.limits import checked_text
from hf_hiergnn.results import Results
from hf_hiergnn.summarize.options import DECLARED, Declaration, Options

MOST_TEXTS = 64
_PARAMETERS = DECLARED | {
    "clean_up_tokenization_spaces": Declaration(bool, "as in transformers"),
    "do_sample": Declaration(bool, "draw tokens at random"),
    "temperature": Declaration(float, "with do_sample: above 1 evens the chances out", 0.01, 10),
    "top_k": Declaration(int, "with do_sample: the likeliest tokens to draw from", 0, 1000),
    "top_p": Declaration(float, "with do_sample: the share of the chances to draw from", 0.01, 1),
    "repetition_penalty": Declaration(float, "above 1 discourages repeated tokens", 0.1, 10),
    "num_return_sequences": Declaration(int, "summaries of each text", 1, 8),
}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_TRUNCATIONS = {"do_not_truncate": False} | dict.fromkeys(
    ("longest_first", "only_first", "only_second"), True
)


class Asked(NamedTuple):
    """A request's texts and options."""

    texts: list[str]
    options: dict[str, Any]
    is_list: bool

    def shaped(self, results: list[Results]) -> list[Any]:
        """Arrange each text's results as the pipeline does for the same input."""
        if self.is_list and any(own[1:] for own in results):
            return results
        return [each for own in results for each in own]


def read_request(body: object) -> Asked:
    """Return a request's texts and options, or raise a `ValueError` that names the fault."""
    if not isinstance(body, dict) or "inputs" not in body:
        raise ValueError('The body must be a JSON object, such as {"inputs": "A text."}.')
    inputs = body["inputs"] if isinstance(body["inputs"], list) else [body["inputs"]]
    if not 0 < len(inputs) <= MOST_TEXTS or not all(isinstance(each, str) for each in inputs):
        raise ValueError(f"inputs must be a string, or a list of 1 to {MOST_TEXTS} strings.")
    given = dict(_object(body, "parameters"))
    for nested in ("generate_parameters", "generate_kwargs"):
        given = _object(given, nested) | {name: given[name] for name in given if name != nested}
    if any([body.get("stream"), given.pop("stream", None)]):
        raise ValueError("stream is not supported: a summary is checked and cited as a whole.")
    if isinstance(strategy := given.get("truncation"), str):
        given["truncation"] = _TRUNCATIONS.get(strategy, strategy)
    options = {
        name: _checked(name, given[name]) for name in sorted(given) if given[name] is not None
    }
    Options.of(options)
    texts = [checked_text(text, f"Text {index}") for index, text in enumerate(inputs)]
    return Asked(texts, options, isinstance(body["inputs"], list))


def _object(holder: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value := holder.get(name), dict | None):
        raise ValueError(f"{name} must be a JSON object.")
    return value or {}


def _checked(name: str, value: Any) -> Any:
    if name not in _PARAMETERS:
        raise ValueError(f"Unknown parameter {name[:40]!r}. There are {', '.join(_PARAMETERS)}.")
    kind, _, least, most, *_ = _PARAMETERS[name]
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(f"{name} must be of type {_JSON_TYPES[kind]}.")
    if most is not None and not (least or 0) <= (len(value) if kind is str else value) <= most:
        unit = " characters" if kind is str else ""
        raise ValueError(f"{name} must be from {least or 0} to {most}{unit}.")
    return kind(value)  # transformers refuses a temperature that is an `int`.


def request_schema() -> dict[str, Any]:
    """Describe a request as JSON Schema, for the OpenAPI page."""
    parameters = {}
    for name, (kind, text, least, most, choices, *_) in _PARAMETERS.items():
        bounds = {
            "minimum": least,
            "maxLength" if kind is str else "maximum": most,
            "enum": choices,
        }
        stated = {key: value for key, value in bounds.items() if value is not None}
        parameters[name] = {"type": _JSON_TYPES[kind], "description": text} | stated
    text_type = {"type": "string"}
    return {
        "type": "object",
        "required": ["inputs"],
        "properties": {
            "inputs": {
                "anyOf": [text_type, {"type": "array", "items": text_type, "maxItems": MOST_TEXTS}]
            },
            "parameters": {"type": "object", "properties": parameters},
        },
    }
