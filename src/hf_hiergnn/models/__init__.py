"""The model families. Each folder stands alone; the files beside them are shared."""
