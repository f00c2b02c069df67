"""What a shared checkpoint needs: its stub, its format version and its card."""
