"""`Seq2SeqTrainer` with the graph's own learning rate, losses and logs."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import Seq2SeqTrainer
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.checkpoints.card import write_card
from hf_hiergnn.checkpoints.record import read_record
from hf_hiergnn.models.graph_outputs import graph_fields, per_label
from hf_hiergnn.training.losses.step import Loss, Step
from hf_hiergnn.training.options import TrainOptions

_ADAGRAD_ACCUMULATOR = 0.1  # See et al., 2017


class GraphTrainer(Seq2SeqTrainer):
    """`Seq2SeqTrainer` with the graph's extra losses and its own learning rate."""

    def __init__(
        self, *args: Any, options: TrainOptions, losses: list[Loss], **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.options, self.losses = options, losses
        self._measures: dict[str, list[Tensor]] = {}

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.options.graph_learning_rate is not None:
            self._give_graph_its_own_groups(optimizer)
        return optimizer

    def _give_graph_its_own_groups(self, optimizer: torch.optim.Optimizer) -> None:
        named = self.model.named_parameters()
        graph = {id(each) for name, each in named if not self.model.is_backbone_weight(name)}
        groups = []
        for group in optimizer.param_groups:
            for in_graph, rate in ((False, group["lr"]), (True, self.options.graph_learning_rate)):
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
        if steps := self.options.coverage_steps:
            self.model.config.coverage = self.state.global_step >= self.state.max_steps - steps
        return super().training_step(*args, **kwargs)

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Tensor | None = None,
    ) -> Any:
        targets = {each.target for each in self.losses}
        losses = [each for each in self.losses if each.target is None or each.target in inputs]
        batch, inputs = inputs, {name: inputs[name] for name in inputs.keys() - targets}
        inputs |= {each.needs: True for each in losses}
        if model.training and getattr(self.model.config, "has_tree", False):
            inputs["output_graph"] = True
            if isinstance(model, nn.DataParallel):
                inputs["graph_size"] = inputs["input_ids"].shape[1]
        if model.training and self.state.global_step < self.options.root_steps:
            loss, outputs = torch.zeros(()), self._graph_alone(inputs)
        else:
            loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)

        counts_all = self.args.average_tokens_across_devices and num_items_in_batch is not None
        if self.label_smoother is not None and counts_all and self.args.n_gpu > 1:
            loss = loss.mean() / self.args.n_gpu  # It was scaled as a shard's, and is the whole's.
        step = Step(self.model, outputs, batch, {})
        if losses:
            total = sum(each(step) for each in losses) * torch.ones((), device=self.args.device)
            scale = self.accelerator.num_processes if counts_all else 1
            loss = loss + scale * per_label(total, batch["labels"], num_items_in_batch).mean()
        if (sparsity := outputs.get("graph_sparsity")) is not None:
            edges, roots = sparsity.view(-1, 2).mean(0)
            step.measures.update(edge_sparsity=edges, root_sparsity=roots)
        for name, value in step.measures.items():
            self._measures.setdefault(name, []).append(value.detach())
        return (loss, outputs) if return_outputs else loss

    def _graph_alone(self, inputs: dict[str, Tensor]) -> dict[str, Tensor | None]:
        """Run only the graph, which on cached encodings is far cheaper than the decoder."""
        tokens, encoder = BaseModelOutput(*inputs["encoder_outputs"]), self.model.get_encoder()
        return graph_fields(
            encoder.add_graph(
                tokens, *map(inputs.get, ("input_ids", "attention_mask", "sentence_ids"))
            )
        )

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            logs |= {name: torch.stack(each).mean().item() for name, each in self._measures.items()}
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
