//! Runs the passes that lower scalar arithmetic on the inputs that are hard for them: the edges of each type's range.

mod conversions;
mod elementary;
mod half_floats;

use terrace_core::{Element, Module, Scalar, Source, Tensor, Type};
use terrace_dialects::func::Func;
use terrace_interp::Interpreter;
use terrace_passes::{Pipeline, builtin_passes};

/// A program of one elementwise op.
#[derive(Clone)]
struct Program {
    module: Module,
    op: String,
}

impl Program {
    /// `op` is the op's text up to its operands, such as `graph.compare lt,`. With one lane it works on scalars.
    fn new(op: &str, arity: usize, from: Element, to: Element, lanes: usize) -> Self {
        let [from, to] =
            [from, to].map(|element| if lanes == 1 { element.into() } else { Type::vector(lanes, element) });
        let operands = &["%x", "%y", "%z"][..arity];
        let parameters: Vec<_> = operands.iter().map(|name| format!("{name}: {from}")).collect();
        let is_cast = arity == 1 && (from != to || op.contains("convert") || op.contains("cast"));
        let op =
            format!("{op} {} : {from}{}", operands.join(", "), if is_cast { format!(" to {to}") } else { "".into() });
        let text = format!("func.func @main({}) -> {to} {{ %r = {op} return %r : {to} }}", parameters.join(", "));
        let module = Module::parse(&terrace::context(), &Source::new("test", text)).expect(&op);
        module.verify().expect(&op);
        Self { module, op }
    }

    fn lowered(&self, pipeline: &str) -> Self {
        let mut lowered = self.clone();
        Pipeline::parse(pipeline, &builtin_passes()).unwrap().run(&mut lowered.module).expect(&self.op);
        lowered.module.verify().expect(&self.op);
        lowered
    }

    /// All of its results for each set of operands. Those are taken by their bits, since lowering changes types.
    fn run(&self, cases: &[Vec<Scalar>]) -> Vec<Vec<Scalar>> {
        let body = &self.module.bodies()[0];
        let parameters = Func::of(body).unwrap().function_type(body).inputs();
        let (lanes, mut interpreter) = (parameters[0].count().unwrap() as usize, Interpreter::new(&self.module));
        let mut results = Vec::new();
        for batch in cases.chunks(lanes) {
            let argument = |(position, ty): (usize, &Type)| {
                let lanes =
                    batch.iter().cycle().take(lanes).map(|case| Scalar::from_bits(ty.element(), case[position].bits()));
                Tensor::from_elements(ty.element(), &ty.static_shape().unwrap(), lanes).unwrap()
            };
            let arguments: Vec<_> = parameters.iter().enumerate().map(argument).collect();
            let returned = interpreter.call("main", &arguments).expect(&self.op);
            results.extend((0..batch.len()).map(|lane| returned.iter().map(|result| result.get(lane)).collect()));
        }
        results
    }

    /// Checks that another program gives the same bits, or a NaN for a NaN.
    fn assert_agrees(&self, other: &Self, cases: &[Vec<Scalar>]) {
        for ((case, expected), found) in cases.iter().zip(self.run(cases)).zip(other.run(cases)) {
            let (expected, found) = (expected[0], Scalar::from_bits(expected[0].element(), found[0].bits()));
            let agrees = expected == found || (expected.to_f64().is_nan() && found.to_f64().is_nan());
            assert!(agrees, "`{}` of {case:?} is {found}, not {expected}", self.op);
        }
    }
}

/// The numbers of a type at which ops tend to go wrong.
fn edges(element: Element) -> Vec<Scalar> {
    let (lowest, highest) = (Scalar::lowest(element), Scalar::highest(element));
    let mut edges =
        vec![lowest, highest, Scalar::from_bits(element, 1), Scalar::from_bits(element, highest.bits() - 1)];
    edges.extend([0, 1, -1, 2, -3, 7, element.bits().into()].map(|value| Scalar::int(element, value)));
    if element.is_float() {
        edges.extend([f64::NAN, -0.0, 0.5, -2.5].map(|value| Scalar::float(element, value)));
    }
    edges
}

/// A number, and the two whose bits are next to its own.
fn with_neighbors(value: Scalar) -> [Scalar; 3] {
    [-1, 0, 1].map(|step| Scalar::from_bits(value.element(), value.bits().wrapping_add_signed(step)))
}

/// Every way to choose `arity` operands.
fn cases(values: &[Scalar], arity: usize) -> Vec<Vec<Scalar>> {
    (0..arity).fold(vec![Vec::new()], |cases, _| {
        cases.iter().flat_map(|case| values.iter().map(|&value| [case.as_slice(), &[value]].concat())).collect()
    })
}

/// The element types that reach these passes.
fn real_elements() -> impl Iterator<Item = Element> {
    Element::ALL.iter().copied().filter(|element| !element.is_complex())
}
