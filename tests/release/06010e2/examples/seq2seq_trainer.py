"""A stock Seq2SeqTrainer script. Only the model's class and the metric are ours.

python examples/seq2seq_trainer.py --model facebook/bart-base --train_file train.jsonl \\
    --validation_file validation.jsonl --output_dir runs/bart --predict_with_generate
"""

from dataclasses import dataclass
from typing import Any

from datasets import load_dataset
from transformers import (
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    HfArgumentParser,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from hf_hiergnn import HierGNNBartForConditionalGeneration
from hf_hiergnn.evaluation import rouge_metrics


@dataclass
class Options:
    model: str
    train_file: str  # JSON Lines with `article` and `summary`
    validation_file: str
    lora: bool = False


def main(argv: list[str] | None = None) -> Seq2SeqTrainer:
    parser = HfArgumentParser((Options, Seq2SeqTrainingArguments))
    options, arguments = parser.parse_args_into_dataclasses(argv)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = HierGNNBartForConditionalGeneration.from_pretrained(options.model)
    limit = model.config.max_position_embeddings
    if options.lora:
        from peft import LoraConfig, get_peft_model

        # modules_to_save keeps the graph trainable, and stores it with the adapter.
        lora = LoraConfig(
            task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj"], modules_to_save=["graph"]
        )
        model = get_peft_model(model, lora)

    def tokenize(rows: dict[str, list[str]]) -> Any:
        return tokenizer(
            rows["article"], text_target=rows["summary"], truncation=True, max_length=limit
        )

    files = {"train": options.train_file, "validation": options.validation_file}
    data = load_dataset("json", data_files=files)
    data = data.map(tokenize, batched=True, remove_columns=data["train"].column_names)
    metrics = rouge_metrics(tokenizer, rows=len(data["validation"]))
    trainer = Seq2SeqTrainer(
        model,
        arguments,
        data_collator=DataCollatorForSeq2Seq(tokenizer, model=model),
        train_dataset=data["train"],
        eval_dataset=data["validation"],
        processing_class=tokenizer,
        compute_metrics=metrics if arguments.predict_with_generate else None,
    )
    trainer.train(resume_from_checkpoint=arguments.resume_from_checkpoint)
    trainer.save_model()
    trainer.save_metrics("eval", trainer.evaluate())
    return trainer


if __name__ == "__main__":
    main()
