//! What reusing memory must not change, and what it promises.

mod donation;
mod epilogues;
mod globals;

use terrace::{Backend, Compiler, Element, Executable, Scalar, Source, Tensor};

fn compile(compiler: &Compiler, text: &str) -> Executable {
    compiler.compile(&Source::new("test.mlir", text)).unwrap_or_else(|error| panic!("{error}"))
}

/// A program on the interpreter, as native code, and as native code that always copies.
fn variants(text: &str) -> [Executable; 3] {
    let default = Compiler::default;
    [default().backend(Backend::Interpreter), default(), default().in_place(false)].map(|it| compile(&it, text))
}

fn integers(values: impl IntoIterator<Item = i64>) -> Tensor {
    let elements = Vec::from_iter(values.into_iter().map(|value| Scalar::int(Element::I32, value)));
    Tensor::from_elements(Element::I32, &[elements.len() as i64], elements).unwrap()
}
