"""From a bundled name, a folder or a Hub id to a model and what reads text for it."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file, find_adapter_config_file

from hf_hiergnn.inference.bundled import BACKBONES, bundle_name, load_bundled
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.models.sentence_aware import hub_options, load_tokenizer

_PROCESSORS = {AttnGCNConfig: AttnGCNProcessor, HierGNNPointerConfig: HierGNNPointerProcessor}


class FreshLoad(NamedTuple):
    preprocessor: Any = None  # or the error that says why there is none
    checkpoint: str | None = None


# `pipeline()` passes on only the model. The rest waits here for the pipeline's constructor.
_fresh_loads: WeakKeyDictionary[PreTrainedModel, FreshLoad] = WeakKeyDictionary()


def claim_fresh_load(model: PreTrainedModel) -> FreshLoad:
    return _fresh_loads.pop(model, FreshLoad())


class SummarizerLoader:
    """The model class of the "summarization" task."""

    @staticmethod
    def from_pretrained(name: str, **kwargs: Any) -> PreTrainedModel:
        kwargs.pop("code_revision", None)
        if bundle := bundle_name(name):
            model, preprocessor = load_bundled(bundle, **kwargs)
            name, kwargs["revision"] = BACKBONES[bundle]
        else:
            model = _auto_class(name, kwargs).from_pretrained(name, **kwargs)
            try:
                preprocessor = load_tokenizer(name, **kwargs)
            except (OSError, ValueError) as error:
                preprocessor = error  # The user may yet pass a tokenizer.
        _fresh_loads[model] = FreshLoad(preprocessor, _checkpoint_file(name, kwargs))
        return model


def _auto_class(name: str, kwargs: dict[str, Any]) -> Any:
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


def load_preprocessor(model: PreTrainedModel, given: Any = None) -> Any:
    """`given` is a tokenizer, a processor, the name of one, or None for the model's own."""
    if isinstance(given, Exception):
        raise given
    if given is None and not model.name_or_path:
        raise ValueError("This model was built in memory, so pass its tokenizer or processor too.")
    if given is None:
        revision = dict(BACKBONES.values()).get(model.name_or_path)
        given = load_tokenizer(model.name_or_path, revision=revision)
    elif isinstance(given, str):
        given = load_tokenizer(given)
    for config_class, processor_class in _PROCESSORS.items():
        if isinstance(model.config, config_class) and not isinstance(given, processor_class):
            return processor_class(given)
    return given


def load_model(name: str, **kwargs: Any) -> tuple[PreTrainedModel, Any]:
    model = SummarizerLoader.from_pretrained(name, **kwargs)
    return model, load_preprocessor(model, claim_fresh_load(model).preprocessor)
