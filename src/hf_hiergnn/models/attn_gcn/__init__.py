"""AttnGCN: extractive summaries from a GCN over an encoder's attention."""
