"""Loading any summarizer by its name, with its tokenizer or processor."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import (
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    BartForConditionalGeneration,
    PreTrainedModel,
)
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from hf_hiergnn.checkpoints.base.adapters import Adapter, attach, find_adapter
from hf_hiergnn.checkpoints.base.catalog import (
    BUNDLES,
    BundledName,
    bundle_folder,
    is_bundled,
    pinned_revision,
)
from hf_hiergnn.checkpoints.base.pretrained import (
    CheckpointConfig,
    CheckpointModel,
    hub_options,
    load_tokenizer,
)
from hf_hiergnn.checkpoints.base.settings import (
    apply_recorded_reading,
    load_base_settings,
    recorded_options,
    set_summarization_settings,
)
from hf_hiergnn.checkpoints.soundness import refuse_diverged
from hf_hiergnn.errors import import_extra
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.hiergnn.backbones import backbone_of
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.models.vocabulary import Preprocessor

_PROCESSORS = {AttnGCNConfig: AttnGCNProcessor, HierGNNPointerConfig: HierGNNPointerProcessor}


@dataclass(frozen=True)
class Loaded:
    """A model, with where it was loaded from."""

    model: PreTrainedModel
    own_preprocessor: Preprocessor | None = None
    checkpoint: str | None = None  # the one file that holds the model's present weights

    def __getattr__(self, name: str) -> Any:
        """Forward to the model, because `pipeline()` treats this object as one."""
        return getattr(self.model, name)

    def preprocessor(self, given: Preprocessor | str | None = None) -> Preprocessor:
        return preprocessor_for(self.model, self.own_preprocessor if given is None else given)


def load(name: str, **kwargs: Any) -> Loaded:
    """Load a bundled name, a folder or a Hub id. An adapter on one of our models is merged in."""
    kwargs.pop("code_revision", None)
    options = hub_options(kwargs)
    adapter = None if is_bundled(name) else find_adapter(name, **options)
    checkpoint, preprocessor = None, None
    if adapter is None:
        model = _model_class(name, None, kwargs).from_pretrained(name, **kwargs)
        checkpoint = _checkpoint_file(name, kwargs)
    elif isinstance(model := base_of(name, adapter, **kwargs), CheckpointModel):
        adapted = import_extra("peft", "lora").PeftModel.from_pretrained(model, name, **options)
        model = adapted.merge_and_unload().requires_grad_(True)
    else:
        attach(model, name, options)
    refuse_diverged(model, name)
    if not is_bundled(name) and model.can_generate():
        apply_recorded_reading(model.config, recorded_options(name))
    with suppress(OSError, ValueError):  # The user may yet pass a tokenizer.
        preprocessor = load_tokenizer(name, **kwargs)
    return Loaded(model, preprocessor, checkpoint)


def base_of(name: str, adapter: Adapter, **kwargs: Any) -> PreTrainedModel:
    """Load the model under the adapter at `name`, with the settings that it had in training."""
    kind = _model_class(name, adapter, kwargs)
    if issubclass(kind, CheckpointModel):
        return kind.without_adapter(name, adapter, **kwargs)[0]
    # `pipeline` passes the config of the base's latest revision.
    options = {
        key: value for key, value in kwargs.items() if key not in ("config", "adapter_kwargs")
    }
    model = kind.from_pretrained(adapter.base, **adapter.base_options(options))
    if adapter.base_settings is not None:
        load_base_settings(model, adapter.base_settings)
    elif (prefix := recorded_options(name).get("source_prefix")) is not None:
        set_summarization_settings(model.config, prefix=prefix)  # Earlier releases kept only this.
    return model


class SummarizerLoader:
    """The model class of the "summarization" task."""

    from_pretrained = staticmethod(load)


def _model_class(
    name: str, adapter: Adapter | None, kwargs: dict[str, Any]
) -> type[PreTrainedModel]:
    options, trust = hub_options(kwargs), kwargs.get("trust_remote_code")
    place: str | Path | None = bundle_folder(name) if is_bundled(name) else name
    if adapter is not None and adapter.base_weights is None:
        place, options = adapter.base, adapter.base_options(options)
    config = AutoConfig.from_pretrained(place, trust_remote_code=trust, **options)
    if adapter is not None and adapter.holds_a_graph and not isinstance(config, CheckpointConfig):
        backbone = backbone_of(config.model_type)
        return backbone.with_graph if backbone else AttnGCNForExtractiveSummarization
    if isinstance(config, CheckpointConfig):
        return (
            MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING if config.is_encoder_decoder else MODEL_MAPPING
        )[type(config)]
    if not config.is_encoder_decoder:
        raise ValueError(
            f"{name} is a {config.model_type} model, which cannot summarize untrained."
        )
    return AutoModelForSeq2SeqLM


def _checkpoint_file(name: str, kwargs: dict[str, Any]) -> str | None:
    """Return the one file that the model was read from, unless the options ask for another."""
    if kwargs.keys() & {"variant", "use_safetensors", "state_dict", "key_mapping", "gguf_file"}:
        return None
    if is_bundled(name):
        name, kwargs = BUNDLES[name].backbone, kwargs | {"revision": BUNDLES[name].revision}
    try:
        return cached_file(
            name, SAFE_WEIGHTS_NAME, **hub_options(kwargs) | {"local_files_only": True}
        )
    except OSError:
        return None


def preprocessor_for(model: PreTrainedModel, given: Preprocessor | str | None) -> Preprocessor:
    """Return a model's tokenizer or processor. `given` is one, its name, or None for its own."""
    if given is None and not model.name_or_path:
        raise ValueError("This model was built in memory, so pass its tokenizer or processor too.")
    if given is None:
        revision = pinned_revision(model.name_or_path)
        given = load_tokenizer(model.name_or_path, revision=revision)
    elif isinstance(given, str):
        given = load_tokenizer(given)
    for config_class, processor_class in _PROCESSORS.items():
        if isinstance(model.config, config_class) and not isinstance(given, processor_class):
            return processor_class(given)
    return given


def load_bundled(name: str, **kwargs: Any) -> tuple[PreTrainedModel, Preprocessor]:
    """Load a model that ships with the package. Its backbone is downloaded once.

    Args:
        name: `"hiergnn-bart-cnn"`, `"attngcn-news"` or `"attngcn-documents"`. The name of a
            backbone gives it without our weights, at the same commit.
        **kwargs: Passed to `from_pretrained`.

    Returns:
        The model, and its tokenizer or processor.
    """
    if revision := pinned_revision(name):
        plain = BartForConditionalGeneration if "bart" in name else AutoModel
        kwargs["revision"] = revision
        return plain.from_pretrained(name, **kwargs), load_tokenizer(name, **kwargs)
    if name not in BUNDLES:
        raise ValueError(f"No bundled model is named {name!r}. There are {', '.join(BUNDLES)}.")
    loaded = load(BundledName(name), **kwargs)
    return loaded.model, loaded.preprocessor()
