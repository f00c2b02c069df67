"""Store a trained checkpoint's own weights in the package: write_bundle.py NAME CHECKPOINT"""

import json
import sys

from safetensors.torch import save

from hf_hiergnn.checkpoints.base.catalog import WEIGHTS_NAME, bundle_folder
from hf_hiergnn.checkpoints.base.pretrained import own_weights
from hf_hiergnn.checkpoints.loading import load


def write_bundle(name: str, checkpoint: str) -> None:
    model = load(checkpoint).model
    folder = bundle_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        key: (value.half() if value.is_floating_point() else value).contiguous()
        for key, value in own_weights(model).items()
    }
    (folder / WEIGHTS_NAME).write_bytes(save(weights))
    config = json.loads(model.config.to_json_string())
    # The trainer turns the cache off. The backbone's generation config already forces <s>.
    for name in ("auto_map", "use_cache", "force_bos_token_to_be_generated"):
        config.pop(name, None)
    if model.can_generate():
        tasks = config["task_specific_params"] = config.get("task_specific_params") or {}
        tasks.setdefault("summarization", {}).update(ranker="attngcn-documents")
        # Its stories were short, so it learnt nothing of reading a long text's head.
        tasks["summarization"].pop("long_texts", None)
    config.get("backbone_config", {}).pop("_name_or_path", None)
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_bundle(*sys.argv[1:])
