"""`Seq2SeqTrainer` with the graph's own learning rate, losses and logs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Seq2SeqTrainer
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.checkpoints.card import write_card
from hf_hiergnn.checkpoints.record import read_record
from hf_hiergnn.models.graph_config import HierGNNConfig
from hf_hiergnn.models.graph_outputs import graph_fields, per_label
from hf_hiergnn.training.losses.base import Examples, Loss, Step
from hf_hiergnn.training.measures import graph_measures

_ADAGRAD_ACCUMULATOR = 0.1  # See et al., 2017


@dataclass
class _Collator:
    """Gives each loss its own columns to pad, and the rest to the model's collator."""

    for_model: Callable[[Examples], dict[str, Any]]
    losses: Sequence[Loss]

    def __call__(self, examples: Examples) -> dict[str, Any]:
        batch = dict(self.for_model([_without_columns(row, self.losses) for row in examples]))
        for loss in self.losses:
            if all(name in examples[0] for name in loss.columns):
                batch |= loss.collate(examples)
        return batch


def _without_columns(values: Any, losses: Sequence[Loss]) -> dict[str, Any]:
    owned = {name for loss in losses for name in loss.columns}
    return {name: value for name, value in values.items() if name not in owned}


class GraphTrainer(Seq2SeqTrainer):
    """`Seq2SeqTrainer` with more losses, a learning rate for the graph, and the graph in its log.

    Args:
        args: As for `Seq2SeqTrainer`, and so are the other keywords.
        losses: What to add to the model's own loss. Each takes its columns from the training set.
        graph_learning_rate: For the weights that are not the backbone's.
        root_steps: The first steps, which train only the losses that need no decoder. The batches
            must hold `encoder_outputs`.
        coverage_steps: The last steps, in which a pointer-generator trains with coverage.
    """

    def __init__(
        self,
        *args: Any,
        losses: Sequence[Loss] = (),
        graph_learning_rate: float | None = None,
        root_steps: int = 0,
        coverage_steps: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.losses, self.graph_learning_rate = list(losses), graph_learning_rate
        self.root_steps, self.coverage_steps = root_steps, coverage_steps
        deepspeed = getattr(self.args, "hf_deepspeed_config", None)
        if graph_learning_rate is not None and deepspeed and "optimizer" in deepspeed.config:
            raise ValueError(
                "DeepSpeed's own optimizer has one learning rate. For the graph's own, remove "
                "`optimizer` from the DeepSpeed config."
            )
        if self.losses:
            self.data_collator: Any = _Collator(self.data_collator, self.losses)
        self._measures: dict[str, list[Tensor]] = {}

    def _set_signature_columns_if_needed(self) -> None:
        """Keep the losses' columns, which the trainer would drop as unused."""
        super()._set_signature_columns_if_needed()
        owned = (name for loss in self.losses for name in loss.columns)
        self._signature_columns: list[str] = list(dict.fromkeys([*self._signature_columns, *owned]))

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.graph_learning_rate is not None:
            self._give_graph_its_own_groups(optimizer)
        return optimizer

    def _give_graph_its_own_groups(self, optimizer: torch.optim.Optimizer) -> None:
        named = self.model.named_parameters()
        graph = {id(each) for name, each in named if not self.model.is_backbone_weight(name)}
        groups = []
        for group in optimizer.param_groups:
            for in_graph, rate in ((False, group["lr"]), (True, self.graph_learning_rate)):
                if members := [each for each in group["params"] if (id(each) in graph) == in_graph]:
                    groups.append(group | {"params": members, "lr": rate})
        optimizer.param_groups = groups

    @staticmethod
    def get_optimizer_cls_and_kwargs(*args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        optimizer, settings = Seq2SeqTrainer.get_optimizer_cls_and_kwargs(*args, **kwargs)
        if optimizer is torch.optim.Adagrad:
            settings.setdefault("initial_accumulator_value", _ADAGRAD_ACCUMULATOR)
        return optimizer, settings

    def training_step(self, *args: Any, **kwargs: Any) -> Tensor:
        if steps := self.coverage_steps:
            self.model.config.coverage = self.state.global_step >= self.state.max_steps - steps
        return super().training_step(*args, **kwargs)

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Tensor | None = None,
    ) -> Any:
        losses = self._losses_for(inputs, model.training)
        batch, inputs = inputs, _without_columns(inputs, self.losses)
        inputs |= {flag: True for loss in losses for flag in loss.needs}
        config = self.model.config
        if model.training and isinstance(config, HierGNNConfig) and config.graph_layers:
            inputs["output_graph"] = True
            if isinstance(model, nn.DataParallel):
                inputs["graph_size"] = inputs["input_ids"].shape[1]
        if model.training and self.state.global_step < self.root_steps:
            losses = [loss for loss in losses if not loss.needs_decoder]
            total, outputs = torch.zeros(()), self._graph_alone(inputs)
        else:
            total, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)

        counts_all = self.args.average_tokens_across_devices and num_items_in_batch is not None
        if self.label_smoother is not None and counts_all and self.args.n_gpu > 1:
            total = (
                total.mean() / self.args.n_gpu
            )  # It was scaled as a shard's, and is the whole's.
        step = Step(self.model, model, inputs, outputs, batch, {})
        if losses:
            added = sum(loss(step) for loss in losses) * torch.ones((), device=self.args.device)
            scale = self.accelerator.num_processes if counts_all else 1
            total = total + scale * per_label(added, batch["labels"], num_items_in_batch).mean()
        if model.training:
            if inputs.get("output_graph"):
                step.measures.update(graph_measures(outputs, batch["labels"]))
            for name, value in step.measures.items():
                self._measures.setdefault(name, []).append(value.detach().float())
        return (total, outputs) if return_outputs else total

    def _losses_for(self, batch: dict[str, Any], training: bool) -> list[Loss]:
        losses = [loss for loss in self.losses if training or loss.in_evaluation]
        for loss in losses:
            if missing := [name for name in loss.columns if name not in batch]:
                raise ValueError(f"{type(loss).__name__} needs the column `{missing[0]}`.")
        return losses

    def prediction_step(
        self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        unused = [loss for loss in self.losses if not loss.in_evaluation]
        return super().prediction_step(model, _without_columns(inputs, unused), *args, **kwargs)

    def _graph_alone(self, inputs: dict[str, Tensor]) -> dict[str, Tensor | None]:
        """Run only the graph, which on cached encodings is far cheaper than the decoder."""
        tokens, encoder = BaseModelOutput(*inputs["encoder_outputs"]), self.model.get_encoder()
        source = ("input_ids", "attention_mask", "sentence_ids", "sentence_layout")
        return graph_fields(encoder.add_graph(tokens, *map(inputs.get, source)))

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            means = {name: torch.stack(seen).nanmean() for name, seen in self._measures.items()}
            logs |= {name: mean.item() for name, mean in means.items() if not mean.isnan()}
            self._measures.clear()
        super().log(logs, *args, **kwargs)

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        # The stock choice keeps the rows that were repeated to fill the processes' last batches.
        self.gather_function = self.accelerator.gather_for_metrics
        return super().evaluation_loop(*args, **kwargs)

    def _save_rng_state(self, output_dir: str) -> None:
        """Save this process's random state, and wait for the others.

        The trainer's state, saved next, then proves that every process has saved its part.
        """
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.is_world_process_zero():
            write_card(self.args.output_dir, self.model.config, read_record(self.args.output_dir))
