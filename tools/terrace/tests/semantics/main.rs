//! What programs mean, shown on every backend.

mod algorithms;
mod arithmetic;
mod buffers;
mod control;
mod harness;
mod shapes;
mod sizes;
