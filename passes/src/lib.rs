//! Terrace's pass manager, passes and pipelines.
