"""Points transformers at the installed hf_hiergnn package, which holds the code."""

try:
    from hf_hiergnn import HierGNNBartConfig, HierGNNBartForConditionalGeneration
except ModuleNotFoundError as error:
    if error.name != "hf_hiergnn":
        raise
    raise ImportError(
        "This checkpoint needs the hf_hiergnn package. It is not on PyPI: clone the hf-hiergnn "
        "repository and run `pip install .` in it."
    ) from error
