"""The fast path of BART's decoding, under the stock `generate`. It only reads the model."""
