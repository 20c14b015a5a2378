//! Every op of `arith`, `math` and `vector`, on every type and lane count that verifies, on awkward values.

use std::fmt::Write;

use terrace_core::{Element, Scalar, Tensor, Type};
use terrace_interp::Interpreter;

use crate::harness::try_parse;

const ELEMENTS: [Element; 8] = {
    use Element::*;
    [I1, I8, I16, I32, I64, Index, F32, F64]
};
const FLOATS: [Element; 2] = [Element::F32, Element::F64];

fn edge_values(element: Element) -> Vec<Scalar> {
    if element == Element::I1 {
        return vec![false.into(), true.into()];
    }
    if !element.is_float() {
        let small = [0, 1, -1, 2, 3, 7, -7, 8, 100, 0x5A5A_5A5A_A5A5_A5A5, i64::from(element.bits()) - 1];
        let limits = [Scalar::lowest(element), Scalar::highest(element)];
        return small.map(|value| Scalar::int(element, value)).into_iter().chain(limits).collect();
    }
    let (below_half, least) = match element {
        Element::F32 => (0.5_f32.next_down().into(), 1e-45),
        _ => (0.5_f64.next_down(), 5e-324),
    };
    let values = [0.0, -0.0, 1.0, -1.5, 2.5, below_half, least, 200.7, -4e4, 3e9, -3e9, 1e19, 1e30];
    let special = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    values.into_iter().chain(special).map(|value| Scalar::float(element, value)).collect()
}

/// Whether an op's result is defined for these operands.
type Admits = fn(&[Scalar]) -> bool;

/// Some lines that compute `%r` from `%x0`, `%x1` and so on. In them, `$0` is the type of `%x0`, `$r` that of `%r`,
/// and `$m` that of a condition.
#[derive(Clone)]
struct Case {
    lines: String,
    operands: Vec<Element>,
    result: Element,
    admits: Admits,
    /// The operands that are constants rather than loaded.
    constants: Vec<(usize, Scalar)>,
    ulps: u64,
}

impl Case {
    fn new(lines: impl Into<String>, operands: &[Element], result: Element) -> Self {
        Self {
            lines: lines.into(),
            operands: operands.to_vec(),
            result,
            admits: |_| true,
            constants: Vec::new(),
            ulps: 0,
        }
    }

    /// An op whose operands and result have one type.
    fn uniform(op: &str, arity: usize, element: Element) -> Self {
        let operands: Vec<_> = (0..arity).map(|position| format!("%x{position}")).collect();
        Self::new(format!("%r = {op} {} : $r", operands.join(", ")), &vec![element; arity], element)
    }

    /// This case with each edge value as a constant operand.
    fn with_constants(&self, position: usize) -> impl Iterator<Item = Self> {
        let values = edge_values(self.operands[position]).into_iter();
        values.map(move |value| Self { constants: vec![(position, value)], ..self.clone() })
    }

    fn constant(&self, position: usize) -> Option<Scalar> {
        self.constants.iter().find(|constant| constant.0 == position).map(|constant| constant.1)
    }

    /// Every combination of edge values.
    fn rows(&self) -> Vec<Vec<Scalar>> {
        let mut rows = vec![Vec::new()];
        for (position, &element) in self.operands.iter().enumerate() {
            let values = match self.constant(position) {
                Some(value) => vec![value],
                _ if self.operands.len() > 2 && element != Element::I1 => {
                    edge_values(element).into_iter().step_by(3).collect()
                }
                _ => edge_values(element),
            };
            rows = rows.iter().flat_map(|row| values.iter().map(move |&value| [&row[..], &[value]].concat())).collect();
        }
        let range = Scalar::lowest(self.result).to_f64()..Scalar::highest(self.result).to_f64();
        let fits = |x: f64| match self.lines.contains("fptoui") {
            true => (0.0..2_f64.powi(self.result.bits() as i32)).contains(&x),
            false => !self.lines.contains("fptosi") || range.contains(&x),
        };
        rows.retain(|row| (self.admits)(row) && fits(row[0].to_f64()));
        rows
    }

    /// A loop over `count` elements. It runs backwards, so that a store that is too wide spoils a result.
    fn program(&self, lanes: usize, count: usize) -> String {
        let ty = |element| if lanes == 1 { Type::scalar(element) } else { Type::vector(lanes, element) };
        let memref = |element| Type::memref([count as i64], element);
        let (at, out) = (format!("%i * -1 + {}", count - lanes), memref(self.result));
        let (mut parameters, mut loads, mut lines) = (Vec::new(), String::new(), self.lines.clone());
        for (n, &element) in self.operands.iter().enumerate() {
            parameters.push(format!("%in{n}: {}", memref(element)));
            let definition = match self.constant(n) {
                Some(value) if lanes == 1 => {
                    format!("arith.constant {}", terrace_core::Attribute::from(value))
                }
                Some(value) => format!("arith.constant dense<{value}> : {}", ty(element)),
                _ => format!("buffer.load %in{n}[{at}] : {} as {}", memref(element), ty(element)),
            };
            writeln!(loads, "%x{n} = {definition}").unwrap();
            lines = lines.replace(&format!("${n}"), &ty(element).to_string());
        }
        let lines = lines.replace("$r", &ty(self.result).to_string()).replace("$m", &ty(Element::I1).to_string());
        format!(
            "func.func @main({}) -> {out} {{
                %out = buffer.output 0 : {out}
                scan.for %i = 0 to {count} step {lanes} {{
                    {loads}{lines}
                    buffer.store %r, %out[{at}] : {out}
                    scan.yield
                }}
                return %out : {out}
            }}",
            parameters.join(", ")
        )
    }

    /// Returns whether the op exists on these types.
    fn check(&self, lanes: usize) -> bool {
        let rows = self.rows();
        let count = rows.len().next_multiple_of(lanes);
        let fits =
            |width: &usize| self.operands.iter().chain([&self.result]).all(|element| element.bytes() * lanes <= *width);
        let widths: Vec<_> = crate::widths().into_iter().filter(fits).collect();
        if widths.is_empty() || rows.is_empty() {
            return false;
        }
        let text = self.program(lanes, count);
        let module = match try_parse(&text) {
            Err(error) if ["is not defined on", "does not go from"].iter().any(|why| error.message().contains(why)) => {
                return false;
            }
            parsed => parsed.unwrap(),
        };
        let column = |(n, &element)| {
            Tensor::from_elements(element, &[count as i64], rows.iter().cycle().map(|row: &Vec<_>| row[n]))
        };
        let arguments: Vec<_> = self.operands.iter().enumerate().map(column).collect::<Result<_, _>>().unwrap();

        let expected = Interpreter::new(&module).call("main", &arguments).unwrap().remove(0);
        for width in widths {
            let executable =
                crate::harness::load_with(&module, width).unwrap_or_else(|error| panic!("{text}\n{error}"));
            let actual = executable.caller(1).unwrap().call(&arguments).unwrap()[0].clone();
            for ((actual, expected), row) in actual.iter().zip(expected.iter()).zip(rows.iter().cycle()) {
                let both_nan = actual.to_f64().is_nan() && expected.to_f64().is_nan();
                let close = actual.bits().abs_diff(expected.bits()) <= self.ulps;
                assert!(both_nan || close, "{text}\ngives {actual} for {row:?}, not {expected}, with {width} bytes");
            }
            assert!(self.result != Element::I1 || actual.bytes().unwrap().iter().all(|&byte| byte <= 1), "{text}");
        }
        true
    }
}

#[track_caller]
fn check_lanes(lanes: &[usize], cases: impl IntoIterator<Item = Case>) {
    let cases: Vec<_> = cases.into_iter().collect();
    let checked = cases.iter().flat_map(|case| lanes.iter().filter(|&&lanes| case.check(lanes))).count();
    assert!(checked > 0, "no type suits `{}`", cases[0].lines);
}

#[track_caller]
fn check(cases: impl IntoIterator<Item = Case>) {
    check_lanes(&[1, 2, 4, 8, 16, 32, 64], cases);
}

fn vector_types() -> Vec<(Element, usize)> {
    let widest = crate::widths().pop().unwrap();
    let all = ELEMENTS.into_iter().flat_map(|element| [2, 4, 8, 16, 32, 64].map(|lanes| (element, lanes)));
    all.filter(|(element, lanes)| element.bytes() * lanes <= widest).collect()
}

fn divides(x: &[Scalar]) -> bool {
    x[1].is_true() && (x[0] != Scalar::lowest(x[0].element()) || x[1].to_i64() != -1)
}

fn shifts(x: &[Scalar]) -> bool {
    x[1].bits() < x[1].element().bits().into()
}

const DIVISIONS: [&str; 4] = ["arith.divsi", "arith.divui", "arith.remsi", "arith.remui"];
const SHIFTS: [&str; 3] = ["arith.shli", "arith.shrsi", "arith.shrui"];

#[test]
fn exact_binary_ops() {
    for op in
        "addi subi muli minsi minui maxsi maxui andi ori xori addf subf mulf divf remf minimumf maximumf".split(' ')
    {
        check(ELEMENTS.map(|element| Case::uniform(&format!("arith.{op}"), 2, element)));
    }
    check(FLOATS.map(|element| Case::uniform("math.copysign", 2, element)));
}

#[test]
fn divisions_and_shifts() {
    for op in DIVISIONS {
        check(ELEMENTS.map(|element| Case { admits: divides, ..Case::uniform(op, 2, element) }));
    }
    for op in SHIFTS {
        check(ELEMENTS.map(|element| Case { admits: shifts, ..Case::uniform(op, 2, element) }));
    }
}

#[test]
fn exact_unary_ops() {
    for op in "absi ctpop ctlz absf floor ceil trunc round roundeven sqrt".split(' ') {
        check(ELEMENTS.map(|element| Case::uniform(&format!("math.{op}"), 1, element)));
    }
    check(FLOATS.map(|element| Case::uniform("arith.negf", 1, element)));
}

#[test]
fn elementary_functions() {
    let unary = "rsqrt cbrt exp expm1 log log1p tanh sin cos tan erf erfc".split(' ').map(|op| (op, 1));
    for (op, arity) in unary.chain([("powf", 2), ("atan2", 2)]) {
        check(FLOATS.map(|element| Case { ulps: 3, ..Case::uniform(&format!("math.{op}"), arity, element) }));
    }
}

#[test]
fn fused_multiply_adds_with_negations() {
    for operands in ["%x0, %x1, %x2", "%n0, %x1, %x2", "%x0, %x1, %n2", "%x1, %n0, %n2", "%n0, %n0, %n2"] {
        let lines = format!("%n0 = arith.negf %x0 : $r  %n2 = arith.negf %x2 : $r  %r = math.fma {operands} : $r");
        check(FLOATS.map(|element| Case::new(&lines, &[element; 3], element)));
    }
}

#[test]
fn comparisons() {
    let integer = "eq ne slt sle sgt sge ult ule ugt uge".split(' ').map(|predicate| ("cmpi", predicate));
    let float = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(' ');
    for (op, predicate) in integer.chain(float.map(|predicate| ("cmpf", predicate))) {
        let lines = format!("%r = arith.{op} {predicate}, %x0, %x1 : $0");
        check(ELEMENTS.map(|element| Case::new(&lines, &[element; 2], Element::I1)));
    }
}

#[test]
fn casts() {
    for op in "extsi extui trunci index_cast index_castui extf truncf sitofp uitofp fptosi fptoui bitcast".split(' ') {
        let lines = format!("%r = arith.{op} %x0 : $0 to $r");
        check(ELEMENTS.iter().flat_map(|&from| ELEMENTS.map(|to| Case::new(&lines, &[from], to))));
    }
}

#[test]
fn selects_by_a_loaded_condition() {
    let lines = "%r = arith.select %x0, %x1, %x2 : $m, $r";
    check(ELEMENTS.map(|element| Case::new(lines, &[Element::I1, element, element], element)));
}

#[test]
fn selects_by_a_comparison_of_another_width() {
    for compare in ["cmpi slt", "cmpf olt"] {
        let lines = format!("%c = arith.{compare}, %x0, %x1 : $0  %r = arith.select %c, %x2, %x3 : $m, $r");
        let with_choices =
            |from| [Element::I8, Element::F32, Element::F64].map(|to| Case::new(&lines, &[from, from, to, to], to));
        check([Element::I8, Element::I64, Element::F32, Element::F64].into_iter().flat_map(with_choices));
    }
}

#[test]
fn selects_between_the_compared_floats() {
    for predicate in "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split(' ') {
        for choices in ["%x0, %x1", "%x1, %x0"] {
            let lines = format!("%c = arith.cmpf {predicate}, %x0, %x1 : $0  %r = arith.select %c, {choices} : $m, $r");
            check(FLOATS.map(|element| Case::new(&lines, &[element; 2], element)));
        }
    }
}

#[test]
fn selects_by_logic_on_comparisons_of_both_widths() {
    for logic in ["andi", "ori", "xori"] {
        let lines = format!(
            "%a = arith.cmpf ole, %x0, %x1 : $0  %b = arith.cmpf une, %x2, %x3 : $2  %c = arith.{logic} %a, %b : $m
             %r = arith.select %c, %x0, %x1 : $m, $r"
        );
        check(FLOATS.into_iter().flat_map(|a| FLOATS.map(|b| Case::new(&lines, &[a, a, b, b], a))));
    }
}

#[test]
fn floats_with_a_constant_operand() {
    for op in ["arith.minimumf", "arith.maximumf", "arith.subf", "arith.mulf", "math.copysign"] {
        let cases = FLOATS.map(|element| Case::uniform(op, 2, element));
        check_lanes(&[1, 2], cases.iter().flat_map(|case| case.with_constants(0).chain(case.with_constants(1))));
    }
}

#[test]
fn integers_with_a_constant_operand() {
    let divisions = DIVISIONS.map(|op| (op, divides as Admits));
    let others = SHIFTS.map(|op| (op, shifts as Admits)).into_iter().chain([("arith.muli", (|_| true) as Admits)]);
    for (op, admits) in divisions.into_iter().chain(others) {
        let cases = [Element::I8, Element::I16, Element::I32, Element::I64]
            .map(|element| Case { admits, ..Case::uniform(op, 2, element) });
        check_lanes(&[1, 2, 8], cases.iter().flat_map(|case| case.with_constants(1)));
    }
}

#[test]
fn lanes_in_and_out() {
    for (element, lanes) in vector_types() {
        let extract = |lane| format!("%e{lane} = vector.extract %x0[{lane}] : {element} from $0\n");
        let extracts: String = (0..lanes).map(extract).collect();
        let reversed: Vec<_> = (0..lanes).rev().map(|lane| format!("%e{lane}")).collect();
        let uses = [
            format!("%r = vector.from_elements {} : $r", reversed.join(", ")),
            format!("%r = vector.broadcast %e1 : {element} to $r"),
            format!(
                "%c = vector.extract %x1[1] : i1 from $m  %b = vector.broadcast %e0 : {element} to $r  %r = arith.select %c, %x0, %b : $r"
            ),
        ];
        for lines in uses {
            check_lanes(&[lanes], [Case::new(format!("{extracts}{lines}"), &[element, Element::I1], element)]);
        }
    }
}

#[test]
fn shuffles_pick_from_both_vectors() {
    for (element, lanes) in vector_types() {
        // The two halves of a perfect shuffle, three rounds of a reduction, and a mask with no pattern.
        let picks: [fn(usize, usize) -> usize; 6] = [
            |i, n| i / 2 + i % 2 * n,
            |i, n| n / 2 + i / 2 + i % 2 * n,
            |i, _| i ^ 1,
            |i, n| i ^ (n / 2),
            |i, n| n + (i ^ (n / 4)),
            |i, n| (i * i * 5 + 3) % (2 * n),
        ];
        for pick in picks {
            let mask = Vec::from_iter((0..lanes).map(|lane| pick(lane, lanes)));
            let lines = format!("%r = vector.shuffle %x0, %x1 {mask:?} : $0, $1");
            check_lanes(&[lanes], [Case::new(lines, &[element; 2], element)]);
        }
    }
}

#[test]
fn rotations() {
    for (element, join) in
        ELEMENTS[1..5].iter().flat_map(|&element| ["ori", "xori", "addi"].map(|join| (element, join)))
    {
        // The second pair of shifts is no rotation.
        for right in [element.bits() - 3, 2] {
            let lines = format!(
                "%left = arith.shli %x0, %x1 : $r  %right = arith.shrui %x0, %x2 : $r  %r = arith.{join} %left, %right : $r"
            );
            let constants = vec![(1, Scalar::int(element, 3)), (2, Scalar::int(element, right.into()))];
            check([Case { constants, ..Case::new(lines, &[element; 3], element) }]);
        }
    }
}

#[test]
fn integer_arithmetic_on_the_bits_of_floats() {
    for (float, integer) in [(Element::F32, Element::I32), (Element::F64, Element::I64)] {
        for op in ["addi", "subi", "andi", "shli", "shrsi", "shrui", "muli"] {
            let lines = format!(
                "%bits = arith.bitcast %x0 : $0 to $1  %y = arith.{op} %bits, %x1 : $1  %z = arith.xori %y, %bits : $1
                 %r = arith.bitcast %z : $1 to $r"
            );
            check([Case {
                constants: vec![(1, Scalar::int(integer, 5))],
                ..Case::new(lines, &[float, integer], float)
            }]);
        }
    }
}

#[test]
fn shifts_by_a_broadcast_amount() {
    for (op, element) in SHIFTS.into_iter().flat_map(|op| ELEMENTS[1..5].iter().map(move |&element| (op, element))) {
        let lines = format!(
            "%e = vector.extract %x1[0] : {element} from $1  %b = vector.broadcast %e : {element} to $1  %r = {op} %x0, %b : $r"
        );
        check_lanes(&[2, 4, 8, 16], [Case { admits: shifts, ..Case::new(lines, &[element; 2], element) }]);
    }
}
