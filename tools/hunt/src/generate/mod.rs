//! Writes a well-typed program from a seed.
//!
//! Results are compared without a tolerance, so there are several kinds. A *strict* program is for `--strict-fp`, and
//! has any floats. In an *exact* one every float is a small integer, so no regrouping or fused multiply-add can round. A
//! *smooth* one is made like that, but takes any small `f64`s and gives one number, which is to be differentiated.
//!
//! Code that never runs may be wrong in any way that its types allow. No pass may run it, or trip over it. Only in a
//! *faulty* program, which is strict, is other code wrong too.

mod attention;
mod control;
mod elements;
mod elementwise;
mod indexing;
mod layout;
mod recurrences;
mod reductions;
pub(crate) mod rounding;
mod supply;
pub(crate) mod updates;

use std::fmt::{self, Display};

use fastrand::Rng;
use terrace_core::text::Separated;
use terrace_core::{Dim, Element, Type};

pub(crate) fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let is_smooth = rng.u8(..8) == 0;
    let is_strict = rng.bool() && !is_smooth;
    let max_elements = if rng.u8(..30) == 0 && !is_smooth { 12_000 } else { 300 };
    let (is_cramped, is_faulty) = (rng.u8(..6) == 0, is_strict && rng.u8(..4) == 0);
    let mut g = Generator { rng, is_strict, is_smooth, is_faulty, is_cramped, max_elements, ..Generator::default() };
    let count = g.rng.usize(2..if is_smooth { 7 } else { 14 });
    g.ops(count);

    let results = if is_smooth { vec![g.loss()] } else { g.unused(0) };
    let mut results: Vec<_> = results.into_iter().map(|array| (array, String::new())).collect();
    if is_strict && g.one_in(3) {
        results.push((g.elementary(), " {hunt.rounded}".to_owned()));
    }
    let kind = match (is_strict, is_smooth) {
        _ if is_faulty => ", hunt.strict, hunt.faulty",
        (true, _) => ", hunt.strict",
        (_, true) => ", hunt.smooth",
        _ => "",
    };
    g.function("@main", results, &format!("hunt.seed = {}{kind}", seed as i64))
}

/// A program, strict or exact, of sorts, scatters and searches along long dimensions.
pub(crate) fn indexing_program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let is_strict = rng.bool();
    let mut g = Generator { rng, is_strict, is_long: true, max_elements: 8000, ..Generator::default() };
    let count = g.rng.usize(2..5);
    g.ops_of(&[elementwise::RULES, reductions::ORDERINGS, &[indexing::scatter]], count);
    let results = g.unused(0).into_iter().map(|array| (array, String::new())).collect();
    g.function(
        "@main",
        results,
        &format!("hunt.seed = {}{}", seed as i64, if is_strict { ", hunt.strict" } else { "" }),
    )
}

/// The size that a dimension has at run time, and whether its type hides that.
#[derive(Clone, Copy, PartialEq)]
struct Size {
    n: i64,
    is_dynamic: bool,
}

impl From<i64> for Size {
    fn from(n: i64) -> Self {
        Self { n, is_dynamic: false }
    }
}

fn count(shape: &[Size]) -> i64 {
    shape.iter().map(|size| size.n).product()
}

/// A tensor of the program.
#[derive(Clone)]
struct Array {
    name: String,
    element: Element,
    shape: Vec<Size>,
    /// The greatest magnitude of an element, if it is a float that is not strict.
    bound: i64,
}

impl Array {
    fn ty(&self) -> Type {
        tensor_type(&self.shape, self.element)
    }

    fn is_static(&self) -> bool {
        self.ty().is_static()
    }
}

impl Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn tensor_type(shape: &[Size], element: Element) -> Type {
    Type::tensor(shape.iter().map(|size| if size.is_dynamic { Dim::DYNAMIC } else { size.n.into() }), element)
}

/// `%a, %b : A, B`
fn typed(arrays: &[Array]) -> String {
    format!("{} : {}", Separated(arrays), Separated(arrays.iter().map(Array::ty)))
}

/// Writes an op and what it needs, unless it does not suit the operand that it is given.
type Rule = fn(&mut Generator, Array) -> Option<Array>;

#[derive(Default)]
struct Generator {
    rng: Rng,
    is_strict: bool,
    is_smooth: bool,
    is_faulty: bool,
    /// Whether most sizes are 0 or 1.
    is_cramped: bool,
    /// Whether many sizes are as large as there is room for.
    is_long: bool,
    /// Whether what is written now never runs.
    is_dead: bool,
    max_elements: i64,
    /// The tensors that may be used here, and whether they have been.
    scope: Vec<(Array, bool)>,
    /// The positions of the loops around.
    counters: Vec<String>,
    parameters: Vec<String>,
    text: String,
    names: usize,
    /// How many regions are open.
    depth: usize,
}

impl Generator {
    /// The text of a function, with all the ops so far. Each result comes with the text of its attributes.
    fn function(&mut self, name: &str, results: Vec<(Array, String)>, attributes: &str) -> String {
        let types = Vec::from_iter(results.iter().map(|(array, attributes)| format!("{}{attributes}", array.ty())));
        let returned = typed(&Vec::from_iter(results.into_iter().map(|(array, _)| array)));
        let head = format!("func.func {name}({}) -> ({})", Separated(&self.parameters), Separated(types));
        format!("{head} attributes {{{attributes}}} {{\n{}return {returned}\n}}\n", std::mem::take(&mut self.text))
    }

    fn ops(&mut self, count: usize) {
        let families =
            [elementwise::RULES, elementwise::RULES, layout::RULES, indexing::RULES, reductions::RULES, control::RULES];
        self.ops_of(&families, count);
    }

    fn ops_of(&mut self, families: &[&[Rule]], count: usize) {
        let mut left = count;
        while left > 0 {
            let family = self.pick(families);
            let (rule, operand) = (self.pick(family), self.any());
            if let Some(result) = rule(self, operand.clone()) {
                self.mark_used(&operand);
                self.offer(result);
                left -= 1;
            }
        }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    /// Whether to write something that would fail.
    fn errs(&mut self) -> bool {
        (self.is_dead || self.is_faulty) && self.one_in(3)
    }

    /// One of a tensor's dimensions, if it has any.
    fn dimension(&mut self, array: &Array) -> Option<usize> {
        self.rng.choice(0..array.shape.len())
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: impl Display) {
        self.text += &format!("{text}\n");
    }

    /// Writes an op with one result, and returns its name.
    fn value(&mut self, op: impl Display) -> String {
        let name = self.name();
        self.line(format_args!("{name} = {op}"));
        name
    }

    /// Writes an op whose text ends just before the type of its result, which is as `like` but for its shape.
    fn array(&mut self, op: impl Display, like: &Array, shape: &[Size]) -> Array {
        let name = self.value(format_args!("{op} {}", tensor_type(shape, like.element)));
        Array { name, shape: shape.to_vec(), ..*like }
    }

    /// Lets later ops use a tensor.
    fn offer(&mut self, array: Array) {
        let array = self.bounded(array, supply::MAX_BOUND);
        self.scope.push((array, false));
    }

    fn mark_used(&mut self, array: &Array) {
        self.scope.iter_mut().filter(|(own, _)| own.name == array.name).for_each(|(_, is_used)| *is_used = true);
    }

    /// What nothing has used of the scope from `first` on.
    fn unused(&self, first: usize) -> Vec<Array> {
        self.scope[first..].iter().filter(|(_, is_used)| !is_used).map(|(array, _)| array.clone()).collect()
    }
}
