"""`Seq2SeqTrainer` with the graph's own learning rate, losses and logs."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import Seq2SeqTrainer
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.hub.card import write_card
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL, graph_fields, per_label
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.record import read_record

_ADAGRAD_ACCUMULATOR = 0.1  # See et al., 2017


def root_loss(roots: Tensor, oracle: Tensor) -> Tensor:
    """For each document, the cross-entropy from its oracle sentences to its root probabilities."""
    targets = oracle / oracle.sum(1, keepdim=True).clamp(min=1)
    return -(targets * (roots.mean(1) + 1e-4).log()).sum(1)


class GraphTrainer(Seq2SeqTrainer):
    def __init__(self, *args: Any, options: TrainOptions, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.options = options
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
        if model.training and self.state.global_step < self.options.root_steps:
            return self._root_loss_alone(inputs, num_items_in_batch)
        inputs = dict(inputs)
        labels, oracle = inputs["labels"], inputs.pop("oracle", None)
        if watches_graph := model.training and getattr(self.model.config, "has_tree", False):
            inputs["output_graph"] = True
        # Label smoothing takes the labels from the model, and with them its coverage loss.
        adds_coverage = self.label_smoother is not None and getattr(
            self.model.config, "coverage", False
        )
        if adds_coverage:
            inputs["output_attentions"] = True
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)

        extra: Any = 0.0
        if adds_coverage:
            extra = self.model.coverage_loss(outputs.cross_attentions[0][:, 0], labels)
        if watches_graph:
            edges, roots = outputs.graph_sparsity.view(-1, 2).mean(0)
            self._measure(edge_sparsity=edges, root_sparsity=roots)
        if oracle is not None:
            extra = extra + self._summed_root_loss(outputs.root_marginals, oracle, labels)
        if isinstance(extra, Tensor):
            counts_all = self.args.average_tokens_across_devices and num_items_in_batch is not None
            scale = self.accelerator.num_processes if counts_all else 1
            loss = loss + scale * per_label(extra, labels, num_items_in_batch).mean()
        return (loss, outputs) if return_outputs else loss

    def _root_loss_alone(self, inputs: dict[str, Any], labels_in_update: Tensor | None) -> Tensor:
        """On cached encodings this costs far less than a step through the decoder."""
        encoded = self.model.get_encoder().add_graph(
            BaseModelOutput(*inputs["encoder_outputs"]),
            inputs["input_ids"],
            inputs["attention_mask"],
        )
        roots, labels = graph_fields(encoded)["root_marginals"], inputs["labels"]
        total = self._summed_root_loss(roots, inputs["oracle"], labels)
        return per_label(total, labels, labels_in_update)

    def _summed_root_loss(self, roots: Tensor, oracle: Tensor, labels: Tensor) -> Tensor:
        by_document = root_loss(roots, oracle)
        self._measure(root_loss=by_document.mean())
        # Weighted by its labels, a document counts the same however batches are divided.
        return (
            self.options.root_loss_weight * ((labels != IGNORED_LABEL).sum(1) * by_document).sum()
        )

    def _measure(self, **values: Tensor) -> None:
        for name, value in values.items():
            self._measures.setdefault(name, []).append(value.detach())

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
        """The trainer's state, saved next, then proves that every process has saved its part."""
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.is_world_process_zero():
            write_card(self.args.output_dir, self.model.config, read_record(self.args.output_dir))
