//! Parses a program, and compares the backend with the interpreter on its `@main`.

use std::sync::{Arc, LazyLock};

use terrace_core::{Context, Diagnostic, Element, Module, Result, Scalar, Source, Tensor};
use terrace_interp::Interpreter;
use terrace_native::Executable;

static CONTEXT: LazyLock<Arc<Context>> = LazyLock::new(|| {
    let mut context = Context::default();
    terrace_dialects::register(&mut context);
    Arc::new(context)
});

pub(crate) fn try_parse(text: &str) -> Result<Module> {
    let module = Module::parse(&CONTEXT, &Source::new("test.mlir", text))?;
    module.verify()?;
    Ok(module)
}

#[track_caller]
pub(crate) fn parse(text: &str) -> Module {
    try_parse(text).unwrap()
}

#[track_caller]
pub(crate) fn compile(text: &str) -> Executable {
    load(&parse(text)).unwrap()
}

pub(crate) fn scalar(value: impl Into<Scalar>) -> Tensor {
    Tensor::splat(value.into(), &[]).unwrap()
}

pub(crate) fn index(value: i64) -> Tensor {
    scalar(Scalar::index(value))
}

/// 1, 2, 3 and so on.
pub(crate) fn counting(element: Element, shape: &[i64]) -> Tensor {
    Tensor::from_elements(element, shape, (1..).map(|n| Scalar::int(element, n))).unwrap()
}

/// The line of an error, and its message.
pub(crate) fn summary(error: &Diagnostic) -> (usize, &str) {
    let (source, span) = error.location().and_then(|location| location.span()).expect("the error has a location");
    (source.line_and_column(span.start).0, error.message())
}

/// Makes the calls in turn, on one thread and on three and with each width of vector, and checks each result or located error.
#[track_caller]
pub(crate) fn check<const N: usize>(text: &str, calls: impl IntoIterator<Item = [Tensor; N]> + Clone) {
    let module = parse(text);
    for (width, threads) in crate::widths().into_iter().flat_map(|width| [(width, 1), (width, 3)]) {
        let mut caller = load_with(&module, width).unwrap().caller(threads).unwrap();
        let mut interpreter = Interpreter::new(&module);
        for arguments in calls.clone() {
            match (caller.call(&arguments), interpreter.call("main", &arguments)) {
                (Ok(actual), Ok(expected)) => assert_eq!(actual, expected, "for {arguments:?}"),
                (Err(actual), Err(expected)) => assert_eq!(summary(&actual), summary(&expected), "for {arguments:?}"),
                (actual, expected) => panic!("for {arguments:?}, expected {expected:?} but got {actual:?}"),
            }
        }
    }
}

pub(crate) fn load(module: &Module) -> Result<Executable> {
    load_with(module, usize::MAX)
}

#[allow(unsafe_code)]
pub(crate) fn load_with(module: &Module, width: usize) -> Result<Executable> {
    let program = crate::generate(module, "main", width)?;
    // SAFETY: it has just been compiled here, and the tests' programs stay in range.
    unsafe { Executable::load(program) }
}
