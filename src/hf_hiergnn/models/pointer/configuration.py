"""The configuration of HierGNN-PGN."""

import math

from hf_hiergnn.models.graph_config import HierGNNConfig
from hf_hiergnn.models.validation import require, require_count

SPECIAL_TOKENS = ("<pad>", "<s>", "</s>", "<unk>")
PAD_ID, START_ID, END_ID, UNKNOWN_ID = range(len(SPECIAL_TOKENS))


class HierGNNPointerConfig(HierGNNConfig):
    """A pointer-generator (See et al., 2017) with the `graph_*` fields of `HierGNNBartConfig`.

    The defaults are the paper's. `graph_layers=0` is the plain pointer-generator.

    Args:
        vocab_size: Words, special tokens and copy slots together.
        copy_slots: The last ids of the vocabulary, which stand for a document's unknown words.
        embedding_dim: The width of a word's embedding.
        hidden_size: The width of the decoder, and of each direction of the encoder.
        sentence_filters: Feature maps for each window of the sentence encoder's CNN.
        coverage: Feed past attention back into attention, and add the coverage loss.
        coverage_weight: The weight of that loss.
        max_source_length: How many tokens the pipeline gives the decoder.
    """

    model_type = "hiergnn-pointer"
    auto_classes = {
        "AutoConfig": "HierGNNPointerConfig",
        "AutoModelForSeq2SeqLM": "HierGNNPointerForConditionalGeneration",
        "AutoProcessor": "HierGNNPointerProcessor",
    }

    vocab_size: int = 50_400
    copy_slots: int = 400
    embedding_dim: int = 128
    hidden_size: int = 256
    sentence_filters: int = 50
    coverage: bool = False
    coverage_weight: float = 1.0
    graph_layers: int = 3
    max_source_length: int | None = 400

    is_encoder_decoder: bool = True
    use_cache: bool = True
    tie_word_embeddings: bool = False
    pad_token_id: int = PAD_ID
    bos_token_id: int = START_ID
    eos_token_id: int = END_ID
    decoder_start_token_id: int = START_ID

    @property
    def backbone_width(self) -> int:
        return 2 * self.hidden_size

    @property
    def words(self) -> int:
        """The ids that the model can generate without copying."""
        return self.vocab_size - self.copy_slots

    @property
    def graph_heads(self) -> int:
        return math.gcd(self.graph_width, 8)

    def check_graph(self) -> None:
        super().check_graph()
        require_count(self, "copy_slots", 0)
        require(self, "vocab_size", self.words > UNKNOWN_ID, "larger than copy_slots, by 4 or more")
