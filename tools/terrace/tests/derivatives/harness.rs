//! Checks the derivatives of a function in every way that must agree.
//!
//! - Forward mode must match central finite differences along a random direction.
//! - Reverse mode must be its transpose: `seeds · forward(direction) = reverse(seeds) · direction`.
//! - Both hold for each argument alone, with checkpoints, and again for the derivatives themselves.
//! - Compiled code must match the interpreter.
//!
//! A case defines `@f`. In it `N` and `M` are sizes in types, and `$n` and `$m` the same in index lists; it runs with
//! them static and with them dynamic. Each line such as `// at N=0 i=2 x=1,2,3` is a point to check. Arguments that it
//! does not give are random, apart from `%n` and `%m`, which are the sizes.

use std::collections::HashMap;

use terrace::{Backend, Compiler, Executable, Parameter, Scalar, Source, Tensor, Type};
use terrace_core::text::Separated;
use terrace_dialects::autodiff::is_differentiable;

const ALIASES: &str = "!s = tensor<f64>\n!v = tensor<Nxf64>\n!w = tensor<Mxf64>\n!m = tensor<NxMxf64>\n";
const DEFAULT_SIZES: [(&str, &str); 2] = [("N", "5"), ("M", "3")];
const STEP: f64 = 1e-6;
const DIFFERENCE_TOLERANCE: f64 = 1e-6;
const ROUNDING_TOLERANCE: f64 = 1e-10;

/// Checks a case at each of its points.
pub(crate) fn check(case: &str) {
    let mut points: Vec<_> = case.lines().filter_map(|line| line.strip_prefix("// at ")).collect();
    if points.is_empty() {
        points.push("");
    }
    let dynamic = Function::new(instance(case, ["?", "?", "%n", "%m"]), "f");
    for (number, point) in points.into_iter().enumerate() {
        let given = point.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let mut values: HashMap<_, _> = DEFAULT_SIZES.into_iter().chain(given).collect();
        let (n, m) = (values["N"], values["M"]);
        values.extend([("n", n), ("m", m)]);
        let fixed = Function::new(instance(case, [n, m, n, m]), "f");
        let mut random = Random(1);
        let argument = |parameter: &Parameter| match values.get(parameter.name().unwrap()) {
            Some(text) => array(text, parameter.ty()),
            None => random.array(parameter.ty(), &parameter.ty().static_shape().unwrap()),
        };
        let arguments: Vec<_> = fixed.interpreted.signature().arguments().iter().map(argument).collect();
        for function in [&fixed].into_iter().chain((fixed.text != dynamic.text).then_some(&dynamic)) {
            println!("at {point}, as {}", function.interpreted.signature());
            let mut checker = Checker { random: Random(2), has_loops: case.contains("scan.") };
            checker.check(function, &arguments, number == 0);
        }
    }
}

fn instance(case: &str, [n, m, n_index, m_index]: [&str; 4]) -> String {
    let text = [ALIASES, case].concat().replace("Nx", &format!("{n}x")).replace("Mx", &format!("{m}x"));
    // Only a dynamic row of a trace lists its size.
    let text = if m == "?" { text } else { text.replace(" sizes($m)", "") };
    text.replace("$n", n_index).replace("$m", m_index)
}

/// An array of static shape from its elements, such as `1,2.5`.
pub(crate) fn array(text: &str, ty: Type) -> Tensor {
    let number = |word: &str| match ty.element() {
        element if element.is_float() => Scalar::float(element, word.parse().unwrap()),
        element => Scalar::from_i128(element, word.parse().unwrap()),
    };
    let elements: Vec<_> = text.split_terminator(',').map(number).collect();
    assert_eq!(ty.count(), Some(elements.len() as i64), "`{text}` is not a {ty}");
    Tensor::from_elements(ty.element(), &ty.static_shape().unwrap(), elements).unwrap()
}

struct Checker {
    random: Random,
    has_loops: bool,
}

/// A function with the arguments to call it on.
type Call = (Function, Vec<Tensor>);

impl Checker {
    fn check(&mut self, f: &Function, arguments: &[Tensor], thoroughly: bool) {
        let all = float_positions(arguments);
        let [forward, reverse] = self.first_order(f, arguments, &all, "");
        check_compiled(&reverse);
        if self.has_loops {
            check_compiled(&self.first_order(f, arguments, &all, "checkpoint")[1]);
        }
        if !thoroughly {
            return;
        }
        for &position in all.iter().filter(|_| all.len() > 1) {
            self.first_order(f, arguments, &[position], "");
        }
        for (derivative, arguments) in [forward, reverse] {
            self.first_order(&derivative, &arguments, &float_positions(&arguments), "");
        }
    }

    /// Checks both modes on the interpreter, and returns the forward and the reverse derivative.
    fn first_order(&mut self, f: &Function, arguments: &[Tensor], wrt: &[usize], option: &str) -> [Call; 2] {
        let context = format!("@{} by {wrt:?} {option}", f.name());
        let results = f.run(arguments);
        let direction: Vec<_> = wrt.iter().map(|&position| self.random.like(&arguments[position])).collect();
        let seeds: Vec<_> = floats(&results).iter().map(|result| self.random.like(result)).collect();
        let calls = [
            (f.forward(wrt), [arguments, &direction].concat()),
            (f.reverse(wrt, option), [arguments, &seeds].concat()),
        ];
        let [tangents, gradients] = calls.each_ref().map(|(derivative, arguments)| {
            let mut all = derivative.run(arguments);
            let derivatives = all.split_off(results.len());
            assert_close(&all, &results, ROUNDING_TOLERANCE, &format!("the results of {context}"));
            derivatives
        });

        let [ahead, behind] = [STEP, -STEP].map(|step| {
            let mut moved = arguments.to_vec();
            for (&position, direction) in wrt.iter().zip(&direction) {
                moved[position] = zip(&arguments[position], direction, |x, d| x + step * d);
            }
            floats(&f.run(&moved))
        });
        let slope = |(ahead, behind)| zip(ahead, behind, |ahead, behind| (ahead - behind) / (2.0 * STEP));
        let differences: Vec<_> = ahead.iter().zip(&behind).map(slope).collect();
        assert_close(&tangents, &differences, DIFFERENCE_TOLERANCE, &format!("the tangents of {context}"));

        let (found, expected) = (dot(&gradients, &direction), dot(&tangents, &seeds));
        assert!(
            is_close(found, expected, ROUNDING_TOLERANCE),
            "the gradients of {context} give {found}, not {expected}"
        );
        calls
    }
}

fn check_compiled((f, arguments): &Call) {
    for backend in [Backend::Cranelift, Backend::GpuSim] {
        let found = compile(backend, &f.text, f.name()).run(arguments).unwrap_or_else(|error| panic!("{error}"));
        assert_close(&found, &f.run(arguments), ROUNDING_TOLERANCE, &format!("@{} on {backend:?}", f.name()));
    }
}

/// One function of a module.
pub(crate) struct Function {
    text: String,
    interpreted: Executable,
}

impl Function {
    pub(crate) fn new(text: String, name: &str) -> Self {
        Self { interpreted: compile(Backend::Interpreter, &text, name), text }
    }

    fn name(&self) -> &str {
        self.interpreted.signature().name()
    }

    fn run(&self, arguments: &[Tensor]) -> Vec<Tensor> {
        self.interpreted.run(arguments).unwrap_or_else(|error| panic!("{error}\nin @{}", self.name()))
    }

    /// Checks that both backends give exactly these results.
    #[track_caller]
    pub(crate) fn gives(&self, arguments: &[&str], results: &[&str]) {
        let signature = self.interpreted.signature();
        let arrays = |texts: &[&str], parameters: &[Parameter]| -> Vec<_> {
            texts.iter().zip(parameters).map(|(text, parameter)| array(text, parameter.ty())).collect()
        };
        let (arguments, results) = (arrays(arguments, signature.arguments()), arrays(results, signature.results()));
        for executable in [&self.interpreted, &compile(Backend::Cranelift, &self.text, self.name())] {
            assert_close(&executable.run(&arguments).unwrap(), &results, 0.0, &self.text);
        }
    }

    /// The function that also takes tangents for the arguments in `wrt`, and gives those of the results.
    pub(crate) fn forward(&self, wrt: &[usize]) -> Self {
        let (varied, results) = self.derivative_types(wrt);
        self.request("forward", wrt, ("tangents", &varied), "", &results)
    }

    /// The function that also takes seeds for the results, and gives gradients for the arguments in `wrt`.
    pub(crate) fn reverse(&self, wrt: &[usize], option: &str) -> Self {
        let (varied, results) = self.derivative_types(wrt);
        self.request("reverse", wrt, ("seeds", &results), option, &varied)
    }

    fn derivative_types(&self, wrt: &[usize]) -> (Vec<Type>, Vec<Type>) {
        let signature = self.interpreted.signature();
        let results = signature.results().iter().map(Parameter::ty).filter(|&ty| is_differentiable(ty));
        (wrt.iter().map(|&position| signature.arguments()[position].ty()).collect(), results.collect())
    }

    fn request(
        &self,
        mode: &str,
        wrt: &[usize],
        (keyword, taken): (&str, &[Type]),
        option: &str,
        given: &[Type],
    ) -> Self {
        let (signature, callee) = (self.interpreted.signature(), self.name());
        let inputs: Vec<_> = signature.arguments().iter().map(Parameter::ty).chain(taken.iter().copied()).collect();
        let outputs: Vec<_> = signature.results().iter().map(Parameter::ty).chain(given.iter().copied()).collect();
        let names = |prefix: &str, count: usize| (0..count).map(|i| format!("%{prefix}{i}")).collect::<Vec<_>>();
        let (arguments, results) = (names("a", inputs.len()), names("r", outputs.len()).join(", "));
        let bindings: Vec<_> = arguments.iter().zip(&inputs).map(|(name, ty)| format!("{name}: {ty}")).collect();
        let (primal, extra) = arguments.split_at(signature.arguments().len());
        let (primal, extra, bindings) = (primal.join(", "), extra.join(", "), bindings.join(", "));
        let (name, inputs, outputs) = (format!("{callee}_{mode}"), Separated(&inputs), Separated(&outputs));
        let text = format!(
            "{}
             func.func @{name}({bindings}) -> ({outputs}) {{
               {results} = autodiff.{mode} @{callee}({primal}) wrt {wrt:?} {keyword}({extra}) {option}
                 : ({inputs}) -> ({outputs})
               return {results} : {outputs}
             }}",
            self.text
        );
        Self::new(text, &name)
    }
}

fn compile(backend: Backend, text: &str, entry: &str) -> Executable {
    let compiler = Compiler::default().backend(backend).entry(entry).verify_each(backend == Backend::Interpreter);
    compiler
        .compile(&Source::new("case.mlir", text))
        .unwrap_or_else(|error| panic!("{error}\nin @{entry}, for {backend:?}"))
}

fn float_positions(arrays: &[Tensor]) -> Vec<usize> {
    (0..arrays.len()).filter(|&position| arrays[position].element().is_float()).collect()
}

fn floats(arrays: &[Tensor]) -> Vec<Tensor> {
    arrays.iter().filter(|array| array.element().is_float()).cloned().collect()
}

fn zip(lhs: &Tensor, rhs: &Tensor, combine: impl Fn(f64, f64) -> f64) -> Tensor {
    assert_eq!(lhs.ty(), rhs.ty());
    let elements = lhs.iter().zip(rhs.iter()).map(|(x, y)| combine(x.to_f64(), y.to_f64()).into());
    Tensor::from_elements(lhs.element(), lhs.shape(), elements).unwrap()
}

fn dot(lhs: &[Tensor], rhs: &[Tensor]) -> f64 {
    lhs.iter().zip(rhs).map(|(lhs, rhs)| zip(lhs, rhs, |x, y| x * y).iter().map(Scalar::to_f64).sum::<f64>()).sum()
}

fn is_close(found: f64, expected: f64, tolerance: f64) -> bool {
    found == expected || (found - expected).abs() < tolerance * expected.abs().max(1.0)
}

#[track_caller]
fn assert_close(found: &[Tensor], expected: &[Tensor], tolerance: f64, context: &str) {
    let types = |arrays: &[Tensor]| arrays.iter().map(Tensor::ty).collect::<Vec<_>>();
    assert_eq!(types(found), types(expected), "{context}");
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        for (at, (found, expected)) in found.iter().zip(expected.iter()).enumerate() {
            let agree = is_close(found.to_f64(), expected.to_f64(), tolerance);
            assert!(agree, "element {at} of array {position} is {found}, not {expected}, in {context}");
        }
    }
}

/// A linear congruential generator of floats in (-1, 1).
struct Random(u64);

impl Random {
    fn array(&mut self, ty: Type, shape: &[i64]) -> Tensor {
        assert!(is_differentiable(ty), "the point must give the argument of type {ty}");
        let next = |_: &[i64]| {
            self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            Ok(((self.0 >> 11) as f64 / (1_u64 << 52) as f64 - 1.0).into())
        };
        Tensor::from_fn(ty.element(), shape, next).unwrap()
    }

    fn like(&mut self, model: &Tensor) -> Tensor {
        self.array(model.ty(), model.shape())
    }
}
