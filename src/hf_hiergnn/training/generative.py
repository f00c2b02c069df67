"""Training data for any model that writes its summaries."""

import logging
from functools import cached_property, partial
from typing import Any

import datasets
from transformers import DataCollatorForSeq2Seq, PreTrainedModel

from hf_hiergnn.checkpoints.base.settings import HEAD, WINDOW, set_summarization_settings
from hf_hiergnn.document.oracle import greedy_oracle
from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import attach_full_stops
from hf_hiergnn.document.words import any_script_words
from hf_hiergnn.evaluation.rouge import ComputeMetrics, rouge_metrics
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.models.vocabulary import (
    Preprocessor,
    Vocabulary,
    cut,
    global_attention,
    vocabulary_of,
)
from hf_hiergnn.summarize.excerpts import Excerpts, Reader, sentence_numbers
from hf_hiergnn.summarize.generation_options import task_settings
from hf_hiergnn.summarize.sentence_inputs import batch_of, sentence_inputs, takes_document_sentences
from hf_hiergnn.training.candidates.quality import cleaned_reference
from hf_hiergnn.training.candidates.ranked import ranked_candidates
from hf_hiergnn.training.data import Row, cached_map, side_by_side
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.languages import set_language
from hf_hiergnn.training.losses.alignment import AlignmentLoss
from hf_hiergnn.training.losses.base import Loss
from hf_hiergnn.training.losses.edges import EdgeLoss
from hf_hiergnn.training.losses.ranking import RankingLoss
from hf_hiergnn.training.losses.root import RootLoss

LONGEST_SUMMARY = 1024  # tokens
_WINDOWS_OF_A_TREE = 4
_COUNTS = ["text_tokens", "tokens_read", "summary_tokens"]

logger = logging.getLogger(__name__)


class GenerativeFamily(Family):
    """What the encoder-decoder families share in training."""

    _summary_lengths: list[int] | None = None

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        model, tokenizer = super().build(overrides, rows)
        set_language(model, tokenizer, self.options.lang, self.options.forced_bos_token)
        return model, tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.preprocessor)

    def tokenize(self, text: str, summary: str, limit: int) -> Row:
        # A reference's line breaks only mark its sentences. The model should not learn them.
        labels = self.vocabulary.encode(summary.replace("\n", " ")).ids
        return {
            "input_ids": cut(self.vocabulary.encode(text).ids, limit),
            "labels": cut(labels, self.options.max_target_length),
        }

    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset:
        options, flags = self.options, self.model.get_encoder().state_dict().get("sentences.flags")
        for_graph = for_training and bool(options.root_loss_weight or options.edge_loss_weight)
        if for_graph and not getattr(self.model.config, "has_tree", False):
            raise ValueError("The root and edge losses need a model with a tree.")
        if for_graph and options.edge_loss_weight and not any(rows["parents"]):
            raise ValueError("--edge-loss-weight needs rows with `sentences` and `parents`.")
        config = self.model.config
        attends = getattr(config, "graph_layers", 0) and config.graph_attention
        if options.alignment_loss_weight and not attends:
            raise ValueError("--alignment-loss-weight needs a model that attends to a graph.")
        excerpts, served_on = self._excerpts, self._excerpts.long_texts
        if for_training or options.truncation:
            excerpts.long_texts = HEAD if options.truncation else WINDOW
        self._tokens = [rows._fingerprint, self.vocabulary.fingerprint, options.max_source_length]
        self._tokens += [
            excerpts.long_texts == HEAD or excerpts.fingerprint,
            excerpts.reader.prefix,
        ]
        settings = [*self._tokens, options.max_target_length, options.attach_full_stops]
        if takes_document_sentences(self.model):
            settings.append("the document's sentences")
        if for_graph:
            settings += [options.oracle, options.oracle_sentences, int(flags.sum())]
        for_ranking = for_training and bool(options.ranking_loss_weight)
        if for_ranking:
            settings.append("cleaned references")
        example = partial(self._example, for_graph, for_ranking)
        workers = options.preprocessing_num_workers
        examples = cached_map(rows, example, settings, "Tokenizing texts", workers)
        if for_training:
            counts = examples.select_columns(_COUNTS).to_dict()
            self._summary_lengths = [count for count in counts["summary_tokens"] if count]
            if (
                self._log_reading(counts["text_tokens"], counts["tokens_read"])
                or options.truncation
            ):
                set_summarization_settings(self.model.config, long_texts=excerpts.long_texts)
            else:  # It learns nothing of long texts, so it reads them as it did before.
                excerpts.long_texts = served_on
        return examples.remove_columns(_COUNTS)

    def with_candidates(
        self, examples: datasets.Dataset, rows: datasets.Dataset
    ) -> datasets.Dataset:
        options = self.options
        if not options.ranking_loss_weight:
            return examples
        # A row with an annotated tree is there for its tree, and may have no summary.
        chosen = [index for index, parents in enumerate(rows["parents"]) if not parents]
        ranked = ranked_candidates(
            self.model.to(self.arguments.device),
            self.preprocessor,
            examples.select(chosen)["input_ids"],
            rows.select(chosen)["text"],
            rows.select(chosen)["summary"],
            options.ranking_candidates,
            options.cache_precision,
            options.cache_dir,
        )
        by_row = dict(zip(chosen, ranked, strict=True))
        column = [by_row.get(index, []) for index in range(len(rows))]
        return side_by_side(examples, datasets.Dataset.from_dict({"candidates": column}))

    def summary_lengths(self) -> list[int]:
        return self._summary_lengths or []

    def _log_reading(self, text_tokens: list[int], tokens_read: list[int]) -> bool:
        """Log how much of the training texts the model reads. Return whether any is too long."""
        limit = self._excerpts.reader.limit
        pairs = zip(text_tokens, tokens_read, strict=True)
        long = [(whole, read) for whole, read in pairs if whole > max(read, limit)]
        if long:
            whole, read = map(sum, zip(*long, strict=True))
            part = "head" if self._excerpts.long_texts == HEAD else "key sentences"
            logger.warning(
                f"{len(long):,} of {len(text_tokens):,} training texts are over {limit:,} tokens. "
                f"The model reads the {part} of each: {read // len(long):,} tokens on average, "
                f"{read / whole:.0%} of those texts."
            )
        return bool(long)

    @cached_property
    def _excerpts(self) -> Excerpts:
        """Set up reading, and store its settings in the config, where the pipeline finds them."""
        config, options = self.model.config, self.options
        if options.source_prefix is not None:
            set_summarization_settings(config, prefix=options.source_prefix)
        reader = Reader(config, self.preprocessor, task_settings(self.model).get("prefix", ""))
        if options.max_source_length and options.max_source_length != reader.limit:
            config.max_source_length = reader.limit = options.max_source_length
        return Excerpts(reader, self.model)

    def _example(self, for_graph: bool, for_ranking: bool, row: Row) -> Row:
        options, summary = self.options, row["summary"]
        if for_ranking:
            summary = cleaned_reference(row["text"], summary)
        if options.attach_full_stops:
            summary = attach_full_stops(summary)
        text, limit = (
            self._excerpts.reader.prefix + row["text"],
            int(options.max_source_length or 0),
        )
        text_tokens = len(self.vocabulary.encode(text).ids)
        if row["parents"]:
            limit *= _WINDOWS_OF_A_TREE  # An explanation reads past the limit too.
        elif text_tokens > limit and self._excerpts.long_texts != HEAD:
            text = self._excerpts.of(parse(row["text"])).text
        example = self.tokenize(text, summary, limit)
        length = len(example["input_ids"])
        if takes_document_sentences(self.model):
            starts = row["starts"] if row["parents"] else ()
            example |= sentence_inputs(self._excerpts.reader, text, length, starts)
        if for_graph:
            example |= self._graph_targets(example, text, row)
        summary_tokens = (
            0 if row["parents"] else len(example["labels"])
        )  # Such a row may have none.
        counts = dict(zip(_COUNTS, (text_tokens, length, summary_tokens), strict=True))
        return example | counts | {"length": length}

    def _graph_targets(self, example: Row, text: str, row: Row) -> Row:
        """Annotated sentences and their parents, or else the model's own and the oracle's."""
        ids, numbers = example["input_ids"], example.get("sentence_ids")
        if row["parents"]:
            places = cut(self._excerpts.reader.whole(row["text"]).places, len(ids))
            numbers = numbers or sentence_numbers(places, row["starts"])
            count = numbers[-1] + 1
            parents = [each if each < count else IGNORED_LABEL for each in row["parents"][:count]]
            return {"sentence_ids": numbers, "parents": parents, "oracle": [0] * count}
        finder = self.model.get_encoder().sentences
        numbers = numbers or finder(finder.flags.new_tensor([ids]).long())[0].tolist()
        by_sentence: list[list[int]] = [[] for _ in range(numbers[-1] + 1)]
        for token, number in zip(ids, numbers, strict=True):
            if number >= 0:
                by_sentence[number].append(token)
        sentences = [self.vocabulary.decode(tokens, text) for tokens in by_sentence]
        chosen = greedy_oracle(
            sentences, row["summary"], self.options.oracle_sentences, self.options.oracle
        )
        oracle = [int(index in chosen) for index in range(len(sentences))]
        return {"sentence_ids": numbers, "parents": [IGNORED_LABEL] * len(oracle), "oracle": oracle}

    def collate(self, features: list[Row]) -> dict[str, Any]:
        tokens = [{name: each[name] for name in ("input_ids", "labels")} for each in features]
        batch = dict(DataCollatorForSeq2Seq(self.preprocessor, self.model)(tokens))
        return batch | global_attention(self.model, batch["input_ids"]) | batch_of(features)

    def losses(self) -> list[Loss]:
        options = self.options
        losses = (
            RootLoss(options.root_loss_weight, spares_last_layer=options.edge_loss_weight > 0),
            EdgeLoss(options.edge_loss_weight),
            AlignmentLoss(options.alignment_loss_weight),
            RankingLoss(options.ranking_loss_weight),
        )
        return [loss for loss in losses if loss.weight]

    def compute_metrics(self, validation_rows: datasets.Dataset) -> ComputeMetrics | None:
        if not self.arguments.predict_with_generate:
            return None
        texts, summaries = (list(validation_rows[name]) for name in ("text", "summary"))
        return rouge_metrics(
            self.preprocessor, sources=texts, references=summaries, words=any_script_words
        )
