"""What several GPUs do to a batch or to a model, done on the CPU."""

import pytest
import torch
from safetensors.torch import load_file
from support import tiny
from support.processes import run, two_processes
from support.stories import stories
from torch import nn
from torch.testing import assert_close
from transformers import TrainingArguments

FSDP = """
import os, sys, torch, yaml
sys.path.insert(0, "tests")
from support import tiny
from support.stories import stories
from types import SimpleNamespace
from accelerate import FullyShardedDataParallelPlugin, PartialState
from accelerate.utils.fsdp_utils import fsdp2_prepare_model
from torch.distributed import init_device_mesh, init_process_group

init_process_group("gloo")
PartialState(cpu=True)
config = yaml.safe_load(open("training/accelerate/fsdp.yaml"))["fsdp_config"]
os.environ.update({name.upper(): str(value).lower() for name, value in config.items()})
os.environ["FSDP_AUTO_WRAP_POLICY"] = config["fsdp_auto_wrap_policy"]
os.environ["FSDP_STATE_DICT_TYPE"] = config["fsdp_state_dict_type"]
for name in ("bart", *tiny.OTHER_BACKBONES):
    (whole, tokenizer), (sharded, _) = tiny.MODELS[name](), tiny.MODELS[name]()
    # On CPUs, an `Accelerator` would fall back on DDP.
    accelerator = SimpleNamespace(
        state=SimpleNamespace(fsdp_plugin=FullyShardedDataParallelPlugin()),
        torch_device_mesh=init_device_mesh("cpu", (2,), mesh_dim_names=("shard",)),
        parallelism_config=SimpleNamespace(fsdp_dim_names=["shard"]),
        mixed_precision="no",
        device="cpu",
        is_main_process=True,
    )
    sharded = fsdp2_prepare_model(accelerator, sharded)
    assert hasattr(sharded.get_decoder().layers[0], "reshard")
    for model in (whole, sharded):
        model.train()(**tiny.batch_of(tokenizer, stories(2))).loss.backward()
    for one, other in zip(whole.parameters(), sharded.parameters(), strict=True):
        if one.requires_grad:
            torch.testing.assert_close(other.grad.full_tensor(), one.grad, atol=1e-4, rtol=1e-4)
torch.distributed.barrier()
os._exit(0)  # A native thread, probably gloo's, can abort Python as it shuts down.
"""


def share(value, half):
    if isinstance(value, tuple):
        return tuple(share(each, half) for each in value)
    return value.chunk(2)[half] if isinstance(value, torch.Tensor) else value


def join(parts):
    if isinstance(parts[0], tuple):
        return tuple(map(join, zip(*parts, strict=True)))
    return torch.cat(list(map(torch.atleast_1d, parts)))


def replica(module):
    """As `replicate` leaves it: with its weights as plain attributes."""
    twin = module._replicate_for_data_parallel()
    for name, child in module._modules.items():
        twin._modules[name] = child if child is None else replica(child)
    for name, weight in module._parameters.items():
        setattr(twin, name, weight if weight is None else weight.view_as(weight))
    return twin


class TwoShards(nn.DataParallel):
    def forward(self, **inputs):
        halves = [{name: share(each, half) for name, each in inputs.items()} for half in (0, 1)]
        outputs = [replica(self.module)(**each) for each in halves]
        joined = {name: join([each[name] for each in outputs]) for name in outputs[0]}
        return type(outputs[0])(**joined)


@torch.no_grad()
@pytest.mark.parametrize("labelled", [True, False])
def test_shards_with_different_sentence_counts_can_be_joined(family, labelled):
    model, preprocessor = tiny.FAMILIES[family]()
    batch = tiny.batch_of(preprocessor, stories(4))
    if family == "attn-gcn":
        batch = batch if labelled else {name: batch[name] for name in ("input_ids", "sentence_ids")}
    else:
        batch["output_graph"] = not labelled
    whole = model(**batch).logits
    assert_close(TwoShards(model)(**batch).logits[:, : whole.shape[1]], whole, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_command_on_two_cards_reaches_the_weights_of_one(
    hiergnn, folders, family, data, tmp_path, monkeypatch, smoothing
):
    command = [
        "train",
        "--model",
        folders[family],
        "--train-file",
        data["train"],
        "--validation-file",
        data["train"],
    ]
    command += (
        []
        if family == "attn-gcn"
        else ["--root-loss-weight", 0.5, "--label-smoothing-factor", smoothing]
    )
    command += "--max-steps 2 --global-batch-size 4 --optim sgd --learning-rate 0.02".split()
    command += ["--max-grad-norm", 0, "--output-dir"]
    hiergnn(*command, tmp_path / "one")
    monkeypatch.setattr(TrainingArguments, "n_gpu", 2)
    monkeypatch.setattr(nn, "DataParallel", TwoShards)
    monkeypatch.setattr(
        TwoShards,
        "__init__",
        lambda self, model: (nn.Module.__init__(self), setattr(self, "module", model))[0],
    )
    hiergnn(*command, tmp_path / "two")
    assert_close(
        *(load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")),
        atol=1e-4,
        rtol=1e-4,
    )


def test_accelerates_fsdp_wrapping_gives_the_whole_models_gradients(tmp_path):
    (tmp_path / "fsdp.py").write_text(FSDP)
    run(*two_processes(), tmp_path / "fsdp.py")
