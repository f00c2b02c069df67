"""The base of our processors: a tokenizer and no settings, so that a saved tokenizer is enough."""

from typing import Any

from transformers import PreTrainedTokenizerBase, ProcessorMixin

from hf_hiergnn.checkpoints.base.pretrained import load_tokenizer


class TextProcessor(ProcessorMixin):
    """The base of our processors, which wrap one tokenizer."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> Any:
        return cls(load_tokenizer(str(pretrained_model_name_or_path), **kwargs))

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: registered classes get a frozen copy of their source saved with them."""

    def to_dict(self) -> dict[str, Any]:
        return {"processor_class": type(self).__name__}
