//! Terrace's IR, text format, verifier and rewriter.
