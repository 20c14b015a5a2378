//! Loads a program on a device, and wraps a kernel in one.

use std::sync::{Arc, LazyLock};

use terrace_core::{Context, Diagnostic, Element, Module, Result, Scalar, Source, Tensor};
use terrace_cranelift::Host;
use terrace_native::{Caller, Executable};

static CONTEXT: LazyLock<Arc<Context>> = LazyLock::new(|| {
    let mut context = Context::default();
    terrace_dialects::register(&mut context);
    Arc::new(context)
});

pub(crate) fn parse(text: &str) -> Module {
    let module = Module::parse(&CONTEXT, &Source::new("test.mlir", text)).unwrap();
    module.verify().unwrap();
    module
}

pub(crate) fn load(text: &str) -> Result<Caller> {
    let module = parse(text);
    load_on(&module, crate::Device::new(&module)?)
}

#[allow(unsafe_code)]
pub(crate) fn load_on(module: &Module, device: crate::Device) -> Result<Caller> {
    let program = Host::of_gpu()?.compile(module, "main")?;
    // SAFETY: it has just been compiled here, and the tests' host code stays in range.
    unsafe { Executable::load_on(program, Box::new(device)) }?.caller(1)
}

/// A program whose kernel has `%block`, `%thread`, their sum `%i`, its argument `%x` and its result `%y`. Those two are
/// `!row`s of an `i32` for each thread, and lie side by side in the arena.
pub(crate) fn around_kernel(blocks: usize, threads: usize, kernel: &str) -> String {
    let (count, bytes) = (blocks * threads, 4 * blocks * threads);
    format!(
        "!row = memref<{count}xi32>
        func.func private @kernel0(%block: index, %thread: index, %x: !row, %y: !row)
            attributes {{kernel.threads = {threads} : i64}} {{
          %threads = arith.constant {threads} : index
          %first = arith.muli %block, %threads : index
          %i = arith.addi %first, %thread : index
          {kernel}
          return
        }}
        func.func @main(%argument: !row) -> !row {{
          %arena = buffer.arena {{device}} : memref<{}xi8>
          %x = buffer.view %arena[0] : !row
          %y = buffer.view %arena[{bytes}] : !row
          %result = buffer.output 0 : !row
          kernel.upload %argument, %x : !row
          kernel.launch_func @kernel0[{blocks}](%x, %y) : !row, !row
          kernel.download %y, %result : !row
          return %result : !row
        }}",
        2 * bytes
    )
}

/// Runs a kernel [thus wrapped](around_kernel) on 0, 1, 2 and so on.
pub(crate) fn run_kernel(blocks: usize, threads: usize, kernel: &str) -> Result<Vec<i64>> {
    let mut caller = load(&around_kernel(blocks, threads, kernel))?;
    Ok(numbers(&caller.call(&[row(0..(blocks * threads) as i64)])?[0]))
}

pub(crate) fn row(numbers: impl IntoIterator<Item = i64>) -> Tensor {
    let elements = Vec::from_iter(numbers.into_iter().map(|number| Scalar::int(Element::I32, number)));
    Tensor::from_elements(Element::I32, &[elements.len() as i64], elements).unwrap()
}

pub(crate) fn scalar(value: impl Into<Scalar>) -> Tensor {
    Tensor::splat(value.into(), &[]).unwrap()
}

pub(crate) fn numbers(tensor: &Tensor) -> Vec<i64> {
    tensor.iter().map(Scalar::to_i64).collect()
}

/// Checks an error's message, and that it points to the line that ends in `// here`.
#[track_caller]
pub(crate) fn assert_blames(error: &Diagnostic, message: &str) {
    assert_eq!(error.message(), message);
    let (source, span) = error.location().and_then(|location| location.span()).expect("the error has a location");
    assert!(source.text()[span.start..].lines().next().unwrap().ends_with("// here"), "{error}");
}
