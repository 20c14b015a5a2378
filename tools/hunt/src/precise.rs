//! The oracle for programs whose rounding matters: the same program in `f64`, on the interpreter.

use terrace::{Compiler, Interpreter};
use terrace_core::{Datum, Element, Module, Result, Scalar, Source, Tensor};
use terrace_dialects::graph::{self, Function};

/// An argument closer than this to a kink may fall on its other side in `f32`, and rightly so.
const MARGIN: f64 = 2e-5;

pub(crate) struct Precise(Module);

impl Precise {
    pub(crate) fn new(module: &Module) -> Result<Self> {
        let text = ["bf16", "f16", "f32"].iter().fold(module.to_string(), |text, narrow| text.replace(narrow, "f64"));
        let module = Module::parse(module.context(), &Source::new("in f64", text))?;
        Ok(Self(Compiler::default().import(module)?))
    }

    /// The results for some arguments, unless those bring the program too close to a kink.
    pub(crate) fn results(&self, arguments: &[Tensor]) -> Result<Option<Vec<Tensor>>> {
        let widen = |tensor: &Tensor| match tensor.element().is_float() {
            true => converted(tensor, Element::F64),
            false => Ok(tensor.clone()),
        };
        let arguments = arguments.iter().map(widen).collect::<Result<Vec<_>>>()?;
        let mut is_close = false;
        let interpreter = Interpreter::new(&self.0).before_op(|step| {
            let function = graph::function(step.body(), step.op());
            if let Some(Function::Min | Function::Max | Function::Abs | Function::Compare(_)) = function {
                let mut operands = step.operands().map(elements);
                let (lhs, rhs) = (operands.next().unwrap_or_default(), operands.next().unwrap_or_default());
                // The kink of `abs` is at zero.
                let mut distances = lhs.iter().zip(rhs.iter().chain([0.0].iter().cycle())).map(|(x, y)| (x - y).abs());
                is_close |= distances.any(|distance| distance > 0.0 && distance < MARGIN);
            }
            Ok(())
        });
        let results = { interpreter }.call("main", &arguments)?;
        Ok((!is_close).then_some(results))
    }
}

fn elements(datum: &Datum) -> Vec<f64> {
    match datum {
        Datum::Tensor(tensor) => tensor.iter().map(Scalar::to_f64).collect(),
        _ => vec![datum.scalar().to_f64()],
    }
}

/// A tensor of floats in another type.
pub(crate) fn converted(tensor: &Tensor, element: Element) -> Result<Tensor> {
    Tensor::from_elements(element, tensor.shape(), tensor.iter().map(|x| Scalar::float(element, x.to_f64())))
}
