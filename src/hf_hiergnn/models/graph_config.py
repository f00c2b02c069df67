"""The `graph_*` fields that both HierGNN families have."""

from typing import Any

from hf_hiergnn.checkpoints.base.older_graphs import OLDER_GRAPH_FIELDS
from hf_hiergnn.checkpoints.base.pretrained import CheckpointConfig
from hf_hiergnn.models.validation import (
    refuse_unknown_graph_fields,
    require,
    require_choice,
    require_count,
)


class HierGNNConfig(CheckpointConfig):
    """The graph's fields, which both HierGNN families share."""

    graph_layers: int = 2
    graph_reasoning: str = "independent"
    graph_structure: str = "tree"
    graph_sparse: bool = True
    graph_fusion: bool = True
    graph_attention: bool = True
    graph_dim: int | None = None
    graph_dropout: float = 0.3
    graph_layout: bool = False
    graph_centering: bool = True
    graph_root_prior: bool = True
    max_source_length: int | None = None

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if config_dict.get("graph_layers") and "hiergnn_format" in config_dict:
            config_dict = OLDER_GRAPH_FIELDS | config_dict
        return super().from_dict(config_dict, **kwargs)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check_graph()

    @property
    def backbone_width(self) -> int:
        raise NotImplementedError

    @property
    def graph_width(self) -> int:
        return self.graph_dim or self.backbone_width

    @property
    def has_tree(self) -> bool:
        return self.graph_layers > 0 and self.graph_structure != "transformer"

    def check_graph(self) -> None:
        """Validate the graph's fields.

        Models call this too, since `from_pretrained` sets overrides after construction.
        """
        refuse_unknown_graph_fields(self)
        require_count(self, "graph_layers", 0)
        require_choice(self, "graph_reasoning", "independent", "shared")
        require_choice(self, "graph_structure", "tree", "attention", "transformer")
        for switch in ("sparse", "fusion", "attention", "layout", "centering", "root_prior"):
            require_choice(self, f"graph_{switch}", True, False)
        require(self, "graph_dropout", 0 <= self.graph_dropout < 1, "at least 0 and below 1")
        if self.graph_dim is None:
            self.graph_dim = self.backbone_width
        require_count(self, "graph_dim", 1)
