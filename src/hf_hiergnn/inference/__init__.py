"""Running models on text: the pipeline, the bundled models and explanations."""
