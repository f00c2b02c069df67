"""Finding what a text says on a question: retrieve sentences, rerank them, and read the best."""
