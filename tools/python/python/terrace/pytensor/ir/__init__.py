"""The ops that rules are written in, on top of the Rust builder. Nothing here knows PyTensor."""
