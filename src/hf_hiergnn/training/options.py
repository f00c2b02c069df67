"""The options of `hiergnn train`, beyond those of `Seq2SeqTrainingArguments`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.readers.rows import Reading


def _option(default: Any, text: str, *aliases: str) -> Any:
    return field(default=default, metadata={"help": text, "aliases": list(aliases)})


def _switch(text: str) -> Any:
    """Declare an on/off option whose default depends on the architecture."""
    return field(default=None, metadata={"help": text, "nargs": "?", "const": True})


@dataclass
class TrainOptions:
    """The options of `hiergnn train`, besides the trainer's own."""

    architecture: str = field(
        default="bart",
        init=False,
        metadata={
            "help": "bart, t5, pegasus, mbart, pointer, attn-gcn or stock. By default --model's."
        },
    )
    model: str | None = _option(
        None,
        "Where to start: a bundled name, a folder or a Hub id.",
        "--model_name_or_path",
        "--model-name-or-path",
    )
    model_revision: str | None = _option(None, "A branch, tag or commit of --model.")

    tokenizer_name: str | None = _option(None, "Where --model has no tokenizer.")
    token: str | None = _option(
        None, "For a private model or data set. By default that of `hf auth login`."
    )

    train_file: list[str] | None = _option(None, "Tables of texts and summaries.")
    validation_file: list[str] | None = _option(None, "Tables to evaluate on.")
    test_file: list[str] | None = _option(None, "Tables for --do-predict.")
    dataset_name: str | None = _option(None, "A Hub data set, used where no --train-file is given.")
    dataset_config_name: str | None = _option(None, "Its configuration.", "--dataset-config")
    text_column: str | None = _option(None, "By default article, document or text.")
    summary_column: str | None = _option(None, "By default summary, highlights or abstract.")
    label_column: str | None = _option(None, "attn-gcn: a list of 0 or 1 for each sentence.")
    facts: bool = _option(False, "attn-gcn: learn to rank first what states each row's `facts`.")
    sheet: str | None = _option(None, "The sheet of an Excel file.")
    encoding: str = _option("utf-8", "The encoding of text files.")
    max_train_samples: int | None = _option(None, "Use only the first rows.")
    max_eval_samples: int | None = _option(None, "Use only the first validation rows.")
    max_predict_samples: int | None = _option(None, "Use only the first test rows.")
    min_words: int | None = _option(None, "Skip shorter texts.")
    max_words: int | None = _option(None, "Skip longer texts.")
    min_sentences: int = _option(0, "Skip texts of fewer sentences.")
    min_summary_sentences: int = _option(0, "Skip rows whose summary has fewer sentences.")
    max_source_length: int | None = _option(None, "Cut texts here, in tokens.")
    max_target_length: int | None = _option(None, "Cut summaries here, in tokens.")
    val_max_target_length: int | None = _option(None, "The length of summaries in evaluation.")
    truncation: bool | None = _switch(
        "Train on the head of a long text, and not on its key sentences. The pipeline follows."
    )
    source_prefix: str | None = _option(None, "Put before each text, as T5 needs.")
    lang: str | None = _option(None, "mBART: the code of the texts' language, such as en_XX.")
    forced_bos_token: str | None = _option(None, "The first token of every summary.")
    attach_full_stops: bool = _option(False, "Remove the space before summaries' full stops.")
    preprocessing_num_workers: int | None = _option(None, "Processes that tokenize and label.")
    cache_dir: str | None = _option(None, "Where prepared data is kept.")
    overwrite_output_dir: bool = _option(
        False, "Start afresh. The folder's run is replaced once the new one has finished."
    )

    early_stopping_patience: int | None = _option(
        None, "Stop after this many validations with no gain, and keep the best checkpoint."
    )
    lora: bool = _option(False, "Train an adapter and the graph, and save only those.")
    lora_rank: int = _option(8, "Its rank.")
    global_batch_size: int | None = _option(None, "Rows in an update, whatever the processes.")
    freeze_backbone: bool | None = _switch("Train only the graph, or the extractive head.")
    cache_encodings: bool | None = _switch("Run a frozen encoder once, and keep it on disk.")
    cache_precision: Literal["float32", "bfloat16", "int8"] = _option(
        "float32", "Of that one run, and of writing candidates. int8 is for a CPU."
    )
    graph_learning_rate: float | None = _option(None, "For the graph, or the extractive head.")
    root_loss_weight: float = _option(0.0, "Of a loss that ties roots to oracle sentences.")
    edge_loss_weight: float = _option(0.0, "Of a loss on rows with `sentences` and `parents`.")
    alignment_loss_weight: float = _option(
        0.0, "Of a loss that draws the graph's attention to the sentence being copied."
    )
    ranking_loss_weight: float = _option(
        0.0, "Of a loss that teaches the model to prefer its own better summaries. Try 10."
    )
    ranking_candidates: int = _option(12, "How many summaries of each row it writes for that.")
    root_steps: int = _option(0, "The first steps, which train those losses with no decoder.")
    oracle: Literal["rouge2", "rouge1+rouge2"] = _option("rouge1+rouge2", "What labels maximise.")
    oracle_sentences: int = _option(3, "The most sentences that the oracle chooses.")
    coverage_steps: int = _option(0, "pointer: the last steps, which train with coverage.")

    def examples(self, split: str) -> Examples | None:
        """Local files replace the Hub data set as a whole, so that the two never mix."""
        files = getattr(self, f"{split}_file")
        if not files and (self.train_file or not self.dataset_name):
            return None
        reading = Reading(
            encoding=self.encoding,
            sheet=self.sheet,
            text_column=self.text_column,
            summary_column=self.summary_column,
            needs_summary=self.label_column is None,
            label_column=self.label_column,
            trees=self.edge_loss_weight > 0 and split == "train",
            facts=self.facts,
        )
        return Examples(
            tuple(files or ()),
            reading,
            split,
            self.dataset_name,
            self.dataset_config_name,
            self.token,
        )
