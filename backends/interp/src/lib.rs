//! Terrace's interpreter, the specification of every dialect.
