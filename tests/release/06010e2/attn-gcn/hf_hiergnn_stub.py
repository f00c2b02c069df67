"""Points transformers at the installed hf_hiergnn package, which holds the code."""

try:
    from hf_hiergnn import AttnGCNConfig, AttnGCNForExtractiveSummarization, AttnGCNProcessor
except ModuleNotFoundError as error:
    if error.name != "hf_hiergnn":
        raise
    raise ImportError('This model needs the hf_hiergnn package, which is not on PyPI. Ask its author for a copy from `hiergnn export`, which includes the package as a wheel, or clone the hf-hiergnn repository and run `pip install .` in it.') from error
