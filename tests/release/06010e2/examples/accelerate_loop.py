"""A plain Accelerate training loop.

accelerate launch examples/accelerate_loop.py facebook/bart-base train.jsonl runs/bart
"""

import argparse
from typing import Any

import torch
from accelerate import Accelerator
from datasets import load_dataset
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, DataCollatorForSeq2Seq

from hf_hiergnn import HierGNNBartForConditionalGeneration


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("train_file", help="JSON Lines with `article` and `summary`")
    parser.add_argument("output_dir")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--learning-rate", type=float, default=3e-5)
    options = parser.parse_args(argv)

    accelerator = Accelerator()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = HierGNNBartForConditionalGeneration.from_pretrained(options.model)
    limit = model.config.max_position_embeddings

    def tokenize(rows: dict[str, list[str]]) -> Any:
        return tokenizer(
            rows["article"], text_target=rows["summary"], truncation=True, max_length=limit
        )

    with accelerator.main_process_first():
        rows = load_dataset("json", data_files=options.train_file, split="train")
        rows = rows.map(tokenize, batched=True, remove_columns=rows.column_names)
    collator = DataCollatorForSeq2Seq(tokenizer, model=model)
    batches = DataLoader(rows, options.batch_size, shuffle=True, collate_fn=collator)
    optimizer = torch.optim.AdamW(model.parameters(), options.learning_rate)
    model, optimizer, batches = accelerator.prepare(model, optimizer, batches)

    model.train()
    for epoch in range(options.epochs):
        for batch in batches:
            loss = model(**batch).loss
            accelerator.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
        accelerator.print(f"epoch {epoch + 1}: loss {loss.item():.3f}")

    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        accelerator.unwrap_model(model).save_pretrained(options.output_dir)
        tokenizer.save_pretrained(options.output_dir)
    accelerator.end_training()


if __name__ == "__main__":
    main()
