"""From a bundled name, a folder or a Hub id to a model and what reads text for it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file, find_adapter_config_file

from hf_hiergnn.catalog import BUNDLES, bundle_name
from hf_hiergnn.checkpoints.bundled import load_bundled
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.models.sentence_aware import hub_options, load_tokenizer
from hf_hiergnn.sentences.vocabulary import Preprocessor

_PROCESSORS = {AttnGCNConfig: AttnGCNProcessor, HierGNNPointerConfig: HierGNNPointerProcessor}


@dataclass(frozen=True)
class Loaded:
    model: PreTrainedModel
    own_preprocessor: Preprocessor | None = None
    checkpoint: str | None = None  # the one file that holds the model's present weights

    def __getattr__(self, name: str) -> Any:
        """`pipeline()` takes this for the model, on its way to our constructor."""
        return getattr(self.model, name)

    def preprocessor(self, given: Preprocessor | str | None = None) -> Preprocessor:
        return preprocessor_for(self.model, self.own_preprocessor if given is None else given)


def load(name: str, **kwargs: Any) -> Loaded:
    """`name` is a bundled name, a folder or a Hub id. Other arguments go to `from_pretrained`."""
    kwargs.pop("code_revision", None)
    preprocessor = None
    if bundle := bundle_name(name):
        model, preprocessor = load_bundled(bundle, **kwargs)
        name, kwargs["revision"], _ = BUNDLES[bundle]
    else:
        model = _auto_class(name, kwargs).from_pretrained(name, **kwargs)
        with suppress(OSError, ValueError):  # The user may yet pass a tokenizer.
            preprocessor = load_tokenizer(name, **kwargs)
    return Loaded(model, preprocessor, _checkpoint_file(name, kwargs))


class SummarizerLoader:
    """The model class of the "summarization" task."""

    from_pretrained = staticmethod(load)


def _auto_class(name: str, kwargs: dict[str, Any]) -> type[AutoModel]:
    options = hub_options(kwargs)
    if find_adapter_config_file(name, **options):
        return AutoModelForSeq2SeqLM
    config = AutoConfig.from_pretrained(
        name, trust_remote_code=kwargs.get("trust_remote_code"), **options
    )
    if isinstance(config, AttnGCNConfig):
        return AutoModel
    if not config.is_encoder_decoder:
        raise ValueError(
            f"{name} is a {config.model_type} model, which cannot summarize untrained."
        )
    return AutoModelForSeq2SeqLM


def _checkpoint_file(name: str, kwargs: dict[str, Any]) -> str | None:
    """The one file that the model was read from, if nothing asked for another."""
    if kwargs.keys() & {"variant", "use_safetensors", "state_dict", "key_mapping", "gguf_file"}:
        return None
    try:
        return cached_file(
            name, SAFE_WEIGHTS_NAME, **hub_options(kwargs) | {"local_files_only": True}
        )
    except OSError:
        return None


def preprocessor_for(model: PreTrainedModel, given: Preprocessor | str | None) -> Preprocessor:
    """`given` is a tokenizer, a processor, the name of one, or None for the model's own."""
    if given is None and not model.name_or_path:
        raise ValueError("This model was built in memory, so pass its tokenizer or processor too.")
    if given is None:
        revision = dict(each[:2] for each in BUNDLES.values()).get(model.name_or_path)
        given = load_tokenizer(model.name_or_path, revision=revision)
    elif isinstance(given, str):
        given = load_tokenizer(given)
    for config_class, processor_class in _PROCESSORS.items():
        if isinstance(model.config, config_class) and not isinstance(given, processor_class):
            return processor_class(given)
    return given
