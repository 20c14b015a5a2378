//! A compiler for tensor programs with loops and branches.
