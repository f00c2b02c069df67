"""A checkpoint made ready to share."""

import filecmp
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import HfApi, get_token
from transformers import PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_hiergnn.checkpoints.base.adapters import find_adapter
from hf_hiergnn.checkpoints.base.catalog import BUNDLES, is_bundled
from hf_hiergnn.checkpoints.base.pretrained import CheckpointConfig, write_stub
from hf_hiergnn.checkpoints.card import write_card
from hf_hiergnn.checkpoints.endpoint import write_endpoint_files
from hf_hiergnn.checkpoints.identity import model_fingerprint
from hf_hiergnn.checkpoints.loading import base_of, load
from hf_hiergnn.checkpoints.onnx import check_exportable, write_onnx
from hf_hiergnn.checkpoints.record import RunRecord, read_record
from hf_hiergnn.checkpoints.soundness import refuse_diverged
from hf_hiergnn.errors import describe, import_extra
from hf_hiergnn.models.hiergnn.backbones import backbone_of


def export(
    checkpoint: str,
    output_dir: Path | None,
    repo_id: str | None,
    scores_file: Path | None = None,
    private: bool | None = None,
    onnx: bool = False,
) -> None:
    """Write a checkpoint as a model to share, without optimizer states or other pickles."""
    if repo_id is not None and get_token() is None:
        raise ValueError(
            "Pushing needs a Hugging Face token. Run `hf auth login`, or set HF_TOKEN."
        )
    if output_dir is not None and output_dir.resolve() == Path(checkpoint).resolve():
        raise ValueError("--output-dir must not be the checkpoint itself.")
    if repo_id is not None and private:
        refuse_public_repo(repo_id)
    scores = json.loads(scores_file.read_text(encoding="utf-8")) if scores_file else None
    loaded = load(checkpoint)
    model, preprocessor = loaded.model, loaded.preprocessor()
    if onnx:
        check_exportable(model)
    fingerprint = model_fingerprint(model)
    if getattr(model, "peft_config", None):  # on a stock model
        model = _merged(model, checkpoint)
    refuse_diverged(model, checkpoint, thorough=True)
    if scores is not None and scores.get("settings", {}).get("model_fingerprint") != fingerprint:
        raise ValueError(f"{scores_file} does not hold the scores of this model.")
    record: RunRecord = (
        {"base_model": BUNDLES[checkpoint].backbone, "bundle": checkpoint}
        if is_bundled(checkpoint)
        else read_record(checkpoint)
    )

    with TemporaryDirectory() as draft:
        saved = _as_stock(model)
        saved.save_pretrained(draft)
        preprocessor.save_pretrained(draft)
        install = _how_to_install(write_endpoint_files(Path(draft)), repo_id)
        if isinstance(saved.config, CheckpointConfig) and "auto_map" in vars(saved.config):
            write_stub(Path(draft), saved.config, install)
        name = repo_id or (output_dir or Path()).resolve().name
        write_card(draft, saved.config, record, scores, name, install)
        if onnx:
            write_onnx(model, Path(draft, "onnx"))
        if output_dir is not None:
            _refuse_occupied(output_dir, Path(draft))
            # `copytree` would also copy the temporary folder's private mode.
            for file in filter(Path.is_file, Path(draft).rglob("*")):
                (copy := output_dir / file.relative_to(draft)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(file, copy)
        if repo_id is not None:
            _push(draft, repo_id, private)


def _as_stock(model: PreTrainedModel) -> PreTrainedModel:
    """Return a HierGNN that has no graph as the stock model that it is, and others as given."""
    backbone = backbone_of(model.config.model_type)
    if not backbone or not isinstance(model, backbone.with_graph) or model.config.graph_layers:
        return model
    ours = ("graph_", "hiergnn_", "auto_map", "architectures", "model_type")
    fields = {
        name: each for name, each in model.config.to_dict().items() if not name.startswith(ours)
    }
    weights = {
        name: each for name, each in model.state_dict().items() if model.is_backbone_weight(name)
    }
    return backbone.stock.from_pretrained(
        None,
        config=backbone.stock.config_class(**fields),
        state_dict=weights,
        generation_config=model.generation_config,
    )


def _how_to_install(wheel: str, repo_id: str | None) -> str:
    """Give the commands that install the wheel which lies beside an exported model."""
    needs = "This model's code is in the hf_hiergnn package, which comes with it as a wheel."
    if repo_id is None:
        return (
            f"{needs} In the model's folder, run `pip install ./{wheel}`. If the model is on the "
            "Hub, first download that file from its repository."
        )
    return f"{needs} Run `hf download {repo_id} {wheel} --local-dir . && pip install ./{wheel}`."


def _merged(model: PreTrainedModel, checkpoint: str) -> PreTrainedModel:
    """Return a stock model with its adapter merged in, and the settings that it was loaded with."""
    adapter = find_adapter(checkpoint)
    assert adapter is not None
    peft, base = import_extra("peft", "lora"), base_of(checkpoint, adapter)
    merged = peft.PeftModel.from_pretrained(base, checkpoint).merge_and_unload()
    merged.config = model.config
    return merged


def refuse_public_repo(repo_id: str, token: str | None = None) -> None:
    """Creating a repository as private leaves one that already exists as it is."""
    api = HfApi(token=token)
    try:
        full_id = repo_id if "/" in repo_id else f"{api.whoami()['name']}/{repo_id}"
        is_public = api.repo_exists(full_id) and not api.model_info(full_id).private
    except Exception as error:  # The client raises its HTTP library's errors too.
        raise OSError(f"Cannot tell whether {repo_id} is private. {describe(error)}") from error
    if is_public:
        raise ValueError(
            f"{full_id} exists and is public, so nothing was uploaded. Make it private in its "
            "settings, or name another repository."
        )


def _refuse_occupied(folder: Path, draft: Path) -> None:
    """Exporting the same weights again is allowed, so that a failed upload can be retried."""
    same = filecmp.cmpfiles(folder, draft, [SAFE_WEIGHTS_NAME], shallow=False)[0]
    if folder.exists() and any(folder.iterdir()) and not same:
        raise ValueError(f"{folder} is not empty. Name a new --output-dir.")


def _push(folder: str, repo_id: str, private: bool | None) -> None:
    api = HfApi()
    try:
        full_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        api.upload_folder(repo_id=full_id, folder_path=folder)
    except Exception as error:  # The client raises its HTTP library's errors too.
        raise OSError(
            f"The upload to {repo_id} failed. Your checkpoint is unchanged. {describe(error)}"
        ) from error
