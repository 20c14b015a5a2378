//! Runs a program in every way that must give the same answer.
//!
//! An array is written as its elements in row-major order, such as `1 2 nan`. Its type comes from the signature, and
//! its shape too unless that is ambiguous: then it goes first, as in `2x0:`.

use terrace::{Backend, Compiler, Element, Error, Executable, Parameter, Scalar, Source, Tensor, Type};

/// Compiles a function, given its text from the arguments on.
#[track_caller]
pub(crate) fn compile(compiler: &Compiler, function: &str) -> Executable {
    let source = Source::new("test.mlir", format!("func.func @main{function}"));
    compiler.compile(&source).unwrap_or_else(|error| panic!("{error}\n{function}"))
}

/// The text of a function whose last op, among `ops`, defines the result `%r`.
pub(crate) fn function(arguments: &str, ops: &str, result: &str) -> String {
    format!("({arguments}) -> {result} {{\n{ops}\nreturn %r : {result}\n}}")
}

/// A function, compiled for each backend and floating-point mode, and without any reuse of memory.
pub(crate) struct Program {
    text: String,
    variants: Vec<(&'static str, Executable)>,
}

impl Program {
    #[track_caller]
    pub(crate) fn new(text: &str) -> Self {
        let mut variants = vec![
            ("the GPU simulator", compile(&Compiler::default().backend(Backend::GpuSim), text)),
            ("the interpreter", compile(&Compiler::default().backend(Backend::Interpreter), text)),
            ("Cranelift", compile(&Compiler::default(), text)),
            ("strict Cranelift", compile(&Compiler::default().strict_fp(true), text)),
            ("Cranelift that always copies", compile(&Compiler::default().in_place(false), text)),
        ];
        if cfg!(feature = "llvm") {
            variants.push(("LLVM", compile(&Compiler::default().backend(Backend::Llvm), text)));
        }
        Self { text: text.to_owned(), variants }
    }

    /// Checks the results bit for bit, and that the arguments stay as they were.
    #[track_caller]
    pub(crate) fn gives(&self, arguments: &[&str], results: &[&str]) -> &Self {
        for (name, executable) in &self.variants {
            let (signature, context) = (executable.signature(), format!("{name}, on {arguments:?}, in {}", self.text));
            let inputs = arrays(arguments, signature.arguments());
            let found = executable.run(&inputs).unwrap_or_else(|error| panic!("{error}\n{context}"));
            assert_close(&found, &arrays(results, signature.results()), 0.0, &context);
            assert_close(&inputs, &arrays(arguments, signature.arguments()), 0.0, &context);
        }
        self
    }

    /// Checks that it fails at run time, with a located error that mentions `words`.
    #[track_caller]
    pub(crate) fn fails(&self, arguments: &[&str], words: &str) -> &Self {
        for (name, executable) in &self.variants {
            let outcome = executable.run(&arrays(arguments, executable.signature().arguments()));
            let is_expected = matches!(&outcome, Err(Error::Run(error))
                if error.message().contains(words) && error.to_string().contains("test.mlir:"));
            assert!(is_expected, "{name} gave {outcome:?}, on {arguments:?}, in {}", self.text);
        }
        self
    }
}

/// Compares arrays. With no tolerance the bits must be the same, but all NaNs are alike.
#[track_caller]
pub(crate) fn assert_close(found: &[Tensor], expected: &[Tensor], tolerance: f64, context: &str) {
    let types = |arrays: &[Tensor]| arrays.iter().map(Tensor::ty).collect::<Vec<_>>();
    assert_eq!(types(found), types(expected), "{context}");
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        for (at, (found, expected)) in found.iter().zip(expected.iter()).enumerate() {
            let (x, y) = (found.to_f64(), expected.to_f64());
            let is_close = found.element().is_float() && (x - y).abs() < tolerance * y.abs().max(1.0);
            let agree = found.bits() == expected.bits() || (x.is_nan() && y.is_nan()) || is_close;
            assert!(agree, "element {at} of array {position} is {found}, not {expected}: {context}");
        }
    }
}

fn arrays(texts: &[&str], parameters: &[Parameter]) -> Vec<Tensor> {
    assert_eq!(texts.len(), parameters.len());
    texts.iter().zip(parameters).map(|(text, parameter)| array(text, parameter.ty())).collect()
}

fn array(text: &str, ty: Type) -> Tensor {
    let (shape, elements) = text.split_once(':').map_or((None, text), |(shape, elements)| (Some(shape), elements));
    let elements: Vec<_> = elements.split_whitespace().map(|word| number(word, ty.element())).collect();
    let fixed: i64 = ty.shape().iter().filter_map(|size| size.get()).product();
    let shape: Vec<_> = match shape {
        Some(shape) => shape.split('x').map(|size| size.parse().unwrap()).collect(),
        None => ty.shape().iter().map(|size| size.get().unwrap_or_else(|| elements.len() as i64 / fixed)).collect(),
    };
    assert_eq!(shape.iter().product::<i64>(), elements.len() as i64, "`{text}` is not a {ty}");
    Tensor::from_elements(ty.element(), &shape, elements).unwrap()
}

fn number(word: &str, element: Element) -> Scalar {
    match word {
        "min" => Scalar::lowest(element),
        "max" => Scalar::highest(element),
        _ if element.is_float() => Scalar::float(element, word.parse().unwrap()),
        _ => Scalar::from_i128(element, word.parse().unwrap()),
    }
}
