//! Terrace's built-in dialects.
