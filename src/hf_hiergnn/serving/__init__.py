"""A model behind HTTP."""

from hf_hiergnn.serving.endpoint import EndpointHandler

__all__ = ["EndpointHandler"]
