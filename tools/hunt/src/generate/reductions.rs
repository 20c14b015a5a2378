//! Reductions, products, sorts and factorizations.

use terrace_core::{Element, Scalar};
use terrace_dialects::shape::{other_dimensions, pick};

use super::{Array, Generator, Rule, Size, count, tensor_type};
use crate::data;

pub(super) const RULES: &[Rule] = &[
    reduce,
    reduce,
    reduce,
    search,
    pool,
    contract,
    contract,
    convolve,
    sort,
    sort_by_keys,
    arg_sort,
    solve,
    decompose,
    running_sum,
    fft,
];

pub(super) const ORDERINGS: &[Rule] = &[search, sort, sort_by_keys, arg_sort];

/// The most multiplications that the interpreter is asked for in one op, as a multiple of the elements in a tensor.
const PRODUCT_WORK: i64 = 16;

impl Generator {
    /// The text of a combiner whose result is no greater than the sum of its terms.
    pub(super) fn combiner(&mut self, element: Element) -> String {
        if self.one_in(8) {
            let (old, new) = (self.name(), self.name());
            return format!("combine({old}: {element}, {new}: {element}) {{ graph.yield {new} : {element} }}");
        }
        let names: &[_] = match element {
            Element::I1 => &["and", "or", "xor"],
            _ if !element.is_float() => &["add", "add", "mul", "min", "max", "xor", "sub"],
            _ if self.is_strict => &["add", "add", "mul", "min", "max"],
            _ => &["add", "add", "min", "max", "sub"],
        };
        format!("combine graph.{}", self.pick(names))
    }

    fn reduce(&mut self, x: &Array, over: &[usize]) -> Array {
        let combiner = self.combiner(x.element);
        let start = self.scalar(x.element);
        self.reduce_by(&combiner, &start, x, over)
    }

    pub(super) fn reduce_by(&mut self, combiner: &str, start: &str, x: &Array, over: &[usize]) -> Array {
        let shape = pick(&x.shape, &other_dimensions(over, x.shape.len()));
        let types = format!("{} -> {}", x.ty(), tensor_type(&shape, x.element));
        let name = self.value(format_args!("graph.reduce {x} from {start} over {over:?} : {types} {combiner}"));
        Array { name, shape, bound: x.bound * count(&pick(&x.shape, over)) + data::SMALL, ..*x }
    }

    /// A tensor of rank 0 that depends on another.
    pub(super) fn total(&mut self, x: Array) -> Array {
        self.mark_used(&x);
        if x.shape.is_empty() { x } else { self.reduce(&x, &Vec::from_iter(0..x.shape.len())) }
    }

    /// A weighted sum of all that is unused, in which each element counts.
    pub(super) fn loss(&mut self) -> Array {
        let mut loss = self.fresh(&[], Element::F64);
        for x in self.unused(0) {
            let (weights, x) = (self.fresh(&x.shape, Element::F64), self.convert(x, Element::F64));
            let terms = self.apply("mul", &[&x, &weights]);
            let start = self.scalar(Element::F64);
            let sum = self.reduce_by("combine graph.add", &start, &terms, &Vec::from_iter(0..x.shape.len()));
            loss = self.apply("add", &[&loss, &sum]);
        }
        loss
    }

    /// The two factors of a product. Now and then they are quantized: bytes less their zero points, as `i32`.
    fn factors(&mut self, x: &Array, other: &[Size]) -> [Array; 2] {
        if self.is_smooth || !self.one_in(4) {
            return [x.clone(), self.operand(other, x.element)];
        }
        let [lhs, rhs] = [(); 2].map(|()| self.pick(&[Element::I8, Element::U8]));
        let is_constant = other.iter().all(|size| !size.is_dynamic && size.n > 0) && self.rng.bool();
        let y = if is_constant { self.weights(other, rhs) } else { self.operand(other, rhs) };
        [self.convert(x.clone(), lhs), y].map(|bytes| {
            let widened = self.convert(bytes.clone(), Element::I32);
            if self.one_in(3) {
                return widened;
            }
            let along = Vec::from_iter(self.dimension(&bytes).filter(|_| self.one_in(3)));
            let zero = self.fresh(&pick(&bytes.shape, &along), bytes.element);
            let zero = self.broadcast(&zero, &bytes.shape, &along);
            let zero = self.convert(zero, Element::I32);
            self.apply("sub", &[&widened, &zero])
        })
    }

    /// An image with zeros around and between its pixels, as a transposed convolution has it.
    fn spread(&mut self, x: Array) -> Array {
        let space = 1..x.shape.len() - 1;
        let mut amounts =
            || Vec::from_iter((0..x.shape.len()).map(|d| if space.contains(&d) { self.rng.i64(0..3) } else { 0 }));
        let amounts = [amounts(), amounts(), amounts()];
        let zero = self.constant(Scalar::int(x.element, 0));
        self.pad(&x, &zero, &amounts).unwrap_or(x)
    }

    fn can_multiply(&self, x: &Array, others: i64) -> bool {
        x.element != Element::I1 && count(&x.shape) * others <= (PRODUCT_WORK * self.max_elements) >> self.depth
    }
}

fn reduce(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x)?;
    let over: Vec<_> = (0..x.shape.len()).filter(|&other| other == d || g.one_in(4)).collect();
    let total = g.reduce(&x, &over);
    if g.rng.bool() {
        return Some(total);
    }
    let total = g.bounded(total, data::SMALL);
    let spread = g.broadcast(&total, &x.shape, &other_dimensions(&over, x.shape.len()));
    Some(g.combine(&x, &spread))
}

fn running_sum(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x).filter(|_| x.element != Element::I1)?;
    let (start, direction) = (g.scalar(x.element), g.pick(&["", " backward"]));
    let like = Array { bound: x.bound * x.shape[d].n + data::SMALL, ..x.clone() };
    Some(g.array(format_args!("graph.running_sum {x} from {start} along {d}{direction} :"), &like, &x.shape))
}

/// The position of an extreme, with a combiner that is mostly the usual one.
fn search(g: &mut Generator, x: Array) -> Option<Array> {
    let (d, e, index) =
        (g.dimension(&x).filter(|_| x.element != Element::I1)?, x.element, g.pick(&[Element::I32, Element::I64]));
    let (start, stays) =
        if g.rng.bool() { (Scalar::lowest(e), ["ge", "ge", "gt"]) } else { (Scalar::highest(e), ["le", "le", "lt"]) };
    let (positions, start, zero) = (g.iota(&x.shape, d, index), g.constant(start), g.constant(Scalar::int(index, 0)));
    let (shape, stays) = (pick(&x.shape, &other_dimensions(&[d], x.shape.len())), g.pick(&stays));
    let (types, name) = ([x.ty(), positions.ty(), tensor_type(&shape, e), tensor_type(&shape, index)], g.name());
    g.line(format_args!(
        "{name}:2 = graph.reduce {x}, {positions} from {start}, {zero} over [{d}] : {}, {} -> {}, {}
        combine(%a: {e}, %i: {index}, %b: {e}, %j: {index}) {{
          %wins = graph.compare {stays}, %a, %b : {e}
          %is_nan = graph.compare ne, %a, %a : {e}
          %stays = graph.or %wins, %is_nan : i1
          %best = graph.select %stays, %a, %b : {e}
          %at = graph.select %stays, %i, %j : {index}
          graph.yield %best, %at : {e}, {index}
        }}",
        types[0], types[1], types[2], types[3],
    ));
    Some(Array { name: format!("{name}#1"), element: index, shape, bound: 1 })
}

/// The widths, strides and dilations of a window that fits some dimensions, and how many positions it has along each.
fn sliding(g: &mut Generator, space: &[Size]) -> Option<([Vec<i64>; 3], Vec<Size>)> {
    let lists =
        [4, 3, 3].map(|end| Vec::from_iter(space.iter().map(|size| if size.n > 3 { g.rng.i64(1..end) } else { 1 })));
    let [widths, strides, dilations] = &lists;
    let positions = |(d, size): (usize, &Size)| {
        let room = size.n - (widths[d] - 1) * dilations[d] - 1;
        (room >= 0).then_some(Size { n: room / strides[d] + 1, ..*size })
    };
    let shape = space.iter().enumerate().map(positions).collect::<Option<_>>()?;
    Some((lists, shape))
}

fn pool(g: &mut Generator, x: Array) -> Option<Array> {
    let ([window, strides, dilations], shape) = sliding(g, &x.shape).filter(|_| !x.shape.is_empty())?;
    let (start, combiner) = (g.scalar(x.element), g.combiner(x.element));
    let name = g.value(format_args!(
        "graph.reduce_window {x} from {start} window {window:?} strides {strides:?} dilations {dilations:?} : {} -> {} {combiner}",
        x.ty(),
        tensor_type(&shape, x.element),
    ));
    Some(Array { name, shape, bound: x.bound * window.iter().product::<i64>() + data::SMALL, ..x })
}

fn contract(g: &mut Generator, x: Array) -> Option<Array> {
    let mut order = Vec::from_iter(0..x.shape.len());
    g.rng.shuffle(&mut order);
    let summed = order.split_off(order.len().checked_sub(g.pick(&[1, 1, 1, 2]))?);
    let batch = order.split_off(order.len().saturating_sub(g.pick(&[0, 0, 1])));
    order.sort_unstable();
    let free = Vec::from_iter((!g.one_in(4)).then(|| g.size(&pick(&x.shape, &order))));
    let shared = g.retyped(&pick(&x.shape, &[&batch[..], &summed].concat()));
    let (first, other) =
        if g.rng.bool() { (0, [&shared[..], &free].concat()) } else { (free.len(), [&free[..], &shared].concat()) };
    let common = |(&d, its): (&usize, &Size)| if its.is_dynamic { x.shape[d] } else { *its };
    let batch_shape = Vec::from_iter(batch.iter().zip(&shared).map(common));
    let (shape, terms) =
        ([batch_shape, pick(&x.shape, &order), free.clone()].concat(), count(&pick(&x.shape, &summed)));
    (g.can_multiply(&x, count(&free)) && g.has_room_for(&shape) && g.has_room_for(&other) && terms < 4096)
        .then_some(())?;
    let ([x, y], its) = (g.factors(&x, &other), Vec::from_iter(first..first + shared.len()));
    let (its_batch, its_summed) = its.split_at(batch.len());
    let op = format!(
        "graph.contract {x}, {y} batch {batch:?} x {its_batch:?} over {summed:?} x {its_summed:?} : ({}, {}) ->",
        x.ty(),
        y.ty()
    );
    Some(g.array(op, &Array { bound: x.bound * y.bound * terms, ..x }, &shape))
}

fn convolve(g: &mut Generator, x: Array) -> Option<Array> {
    let x = if x.shape.len() > 2 && g.one_in(3) { g.spread(x) } else { x };
    let [batch, ref space @ .., channels] = x.shape[..] else { return None };
    (!space.is_empty() && !channels.is_dynamic && (1..100).contains(&channels.n)).then_some(())?;
    let ([window, strides, dilations], positions) = sliding(g, space)?;
    let groups = g.pick(&Vec::from_iter([1, 1, 2, channels.n].into_iter().filter(|groups| channels.n % groups == 0)));
    let (features, taps) = (groups * g.pick(&[1, 1, 3, 8]), window.iter().product::<i64>());
    let shape = [&[batch], &positions[..], &[features.into()]].concat();
    (g.can_multiply(&x, taps * features / groups) && g.has_room_for(&shape)).then_some(())?;
    let sizes = window.into_iter().chain([channels.n / groups, features]).map(Size::from);
    let [x, kernel] = g.factors(&x, &Vec::from_iter(sizes));
    let op = format!(
        "graph.convolution {x}, {kernel} strides {strides:?} dilations {dilations:?} groups {groups} : ({}, {}) ->",
        x.ty(),
        kernel.ty()
    );
    Some(g.array(op, &Array { bound: x.bound * kernel.bound * taps * channels.n, ..x }, &shape))
}

/// NaN has no place in an order.
fn sort(g: &mut Generator, x: Array) -> Option<Array> {
    let (d, e) = (g.dimension(&x).filter(|_| !g.is_strict || !x.element.is_float())?, x.element);
    (count(&x.shape) <= 600 || g.is_long).then_some(())?;
    // The second form is not known as a comparison of keys.
    let less = match g.is_long && g.rng.bool() {
        false => format!("%less = graph.compare lt, %a, %b : {e}"),
        true => format!("%follows = graph.compare ge, %a, %b : {e} %less = graph.not %follows : i1"),
    };
    let precedes = format!("precedes(%a: {e}, %b: {e}) {{ {less} graph.yield %less : i1 }}");
    Some(Array { name: g.value(format_args!("graph.sort {x} along {d} : {} {precedes}", x.ty())), ..x })
}

/// Carries an array along with two integer keys, of which the second may break the ties of the first.
fn sort_by_keys(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x).filter(|_| count(&x.shape) <= 600 || g.is_long)?;
    let [first, second] = [(); 2].map(|()| {
        let element = g.pick(&[Element::I1, Element::U8, Element::I16, Element::U32, Element::I64, Element::U64]);
        g.operand(&x.shape, element)
    });
    let (e, major, minor) = (x.element, first.element, second.element);
    let (direction, tie_direction) = (g.pick(&["lt", "gt"]), g.pick(&["lt", "gt"]));
    let comparator = format!(
        "precedes(%a: {major}, %i: {minor}, %x: {e}, %b: {major}, %j: {minor}, %y: {e}) {{
           %wins = graph.compare {direction}, %a, %b : {major}
           %ties = graph.compare eq, %a, %b : {major}
           %second = graph.compare {tie_direction}, %i, %j : {minor}
           %later = graph.and %ties, %second : i1
           %either = graph.or %wins, %later : i1
           graph.yield {} : i1 }}",
        g.pick(&["%wins", "%either"])
    );
    let (sorted, types) = (g.name(), format!("{}, {}, {}", first.ty(), second.ty(), x.ty()));
    g.line(format_args!("{sorted}:3 = graph.sort {first}, {second}, {x} along {d} : {types} {comparator}"));
    Some(Array { name: format!("{sorted}#2"), ..x })
}

fn arg_sort(g: &mut Generator, x: Array) -> Option<Array> {
    let (length, lines) = x.shape.split_last().filter(|_| !x.element.is_float())?;
    let most = if g.rng.bool() { length.n } else { length.n.min(4) };
    let wanted = Size { n: g.rng.i64(0..=most), is_dynamic: g.one_in(3) };
    let (shape, element) = ([lines, &[wanted]].concat(), g.pick(&[Element::I32, Element::I64]));
    let (bound, keys, first) = (length.n, g.convert(x.clone(), element), g.sizes(&[wanted]));
    let name = g.value(format_args!("graph.arg_sort {keys} first {first} : {}", keys.ty()));
    Some(Array { name, element: Element::I64, shape, bound })
}

/// Its results are no integers, so only the strict programs have it.
fn fft(g: &mut Generator, x: Array) -> Option<Array> {
    let d = g.dimension(&x).filter(|_| g.is_strict && matches!(x.element, Element::F32 | Element::F64))?;
    let (spectrum, scaled) = (g.name(), if g.rng.bool() { " scaled" } else { "" });
    if g.one_in(3) && !x.shape[d].is_dynamic {
        let mut shape = x.shape.clone();
        shape[d] = (shape[d].n / 2 + 1).into();
        let (ty, n) = (tensor_type(&shape, x.element), x.shape[d].n);
        g.line(format_args!("{spectrum}:2 = graph.fft {x} along {d} half : {}", x.ty()));
        let parts = format!("{spectrum}#1, {spectrum}#0");
        let name = g.value(format_args!("graph.fft {parts} along {d} inverse half{scaled} length [{n}] : {ty}, {ty}"));
        return Some(Array { name, ..x });
    }
    let (imag, inverse) = (g.operand(&x.shape, x.element), if g.rng.bool() { " inverse" } else { "" });
    g.line(format_args!("{spectrum}:2 = graph.fft {x}, {imag} along {d}{inverse}{scaled} : {}, {}", x.ty(), imag.ty()));
    Some(Array { name: format!("{spectrum}#{}", g.pick(&[0, 1])), ..x })
}

fn solve(g: &mut Generator, x: Array) -> Option<Array> {
    let [ref batch @ .., rows, _] = x.shape[..] else { return None };
    let square = [batch, &[rows, rows]].concat();
    (!g.is_smooth && matches!(x.element, Element::F32 | Element::F64) && rows.n < 10 && g.has_room_for(&square))
        .then_some(())?;
    let mut matrix = g.operand(&square, x.element);
    if !g.is_strict {
        // With ones on the diagonal, the solution is integers too.
        let (matrix, x) = (g.bounded(matrix, data::SMALL), g.bounded(x.clone(), data::SMALL));
        let flags = String::from_iter([" upper", " transposed"].into_iter().filter(|_| g.rng.bool()));
        let op = format!("graph.triangular_solve {matrix}, {x}{flags} unit_diagonal : {},", matrix.ty());
        return Some(g.array(op, &Array { bound: (data::SMALL + 1).pow(rows.n as u32), ..x.clone() }, &x.shape));
    }
    if g.one_in(3) {
        let name = g.name();
        g.line(format_args!("{name}:3 = graph.lu {matrix} : {}", matrix.ty()));
        matrix.name = format!("{name}#0");
    } else if g.one_in(4) {
        matrix = g.array(format_args!("graph.cholesky {matrix} :"), &matrix, &square);
    }
    let flags = String::from_iter([" upper", " transposed", " unit_diagonal"].into_iter().filter(|_| g.rng.bool()));
    Some(g.array(format_args!("graph.triangular_solve {matrix}, {x}{flags} : {},", matrix.ty()), &x, &x.shape))
}

/// One result of a real decomposition, which has the shape of `x`.
fn decompose(g: &mut Generator, x: Array) -> Option<Array> {
    let [ref batch @ .., rows, columns] = x.shape[..] else { return None };
    if !(g.is_strict && matches!(x.element, Element::F32 | Element::F64) && rows.n < 10 && columns.n < 10) {
        return None;
    }
    let (name, ty) = (g.name(), x.ty());
    let mut choices = vec![(2, "qr", "", 0)];
    if rows == columns {
        choices.extend([(2, "hessenberg", "", 0), (2, "eigh", " vectors", 1), (3, "svd", " vectors full", 1)]);
        choices.extend([(6, "eig", " right", 4), (4, "schur", " vectors", 0)]);
    }
    let (count, op, flags, position) = choices[g.rng.usize(..choices.len())];
    if g.one_in(4) {
        let [lower, diagonal, upper] = [(); 3].map(|()| g.operand(&[batch, &[rows]].concat(), x.element));
        let types = [&lower, &diagonal, &upper].map(Array::ty).map(|ty| ty.to_string()).join(", ");
        g.line(format_args!("{name}:2 = graph.tridiagonal_solve {lower}, {diagonal}, {upper}, {x} : {types}, {ty}"));
        return Some(Array { name: format!("{name}#0"), ..x });
    }
    g.line(format_args!("{name}:{count} = graph.{op} {x}{flags} : {ty}"));
    Some(Array { name: format!("{name}#{position}"), ..x })
}
