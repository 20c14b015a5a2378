//! `convert-graph-to-arith` and `convert-arith-to-graph`.

use terrace_core::{Element, Scalar};
use terrace_dialects::arith::{FloatPredicate, IntegerPredicate, Meaning};
use terrace_dialects::func::Func;
use terrace_dialects::graph::{Function, Predicate};

use crate::{Program, cases, edges, real_elements, with_neighbors};

#[test]
fn functions_survive_the_round_trip() {
    for element in real_elements() {
        let (mut unary, mut binary) = (Vec::new(), Vec::new());
        if element != Element::I1 {
            unary.extend(["neg", "abs", "sign"]);
            binary.extend(["add", "sub", "mul", "div", "rem", "pow", "min", "max"]);
        }
        if !element.is_float() {
            unary.push("not");
            binary.extend(["and", "or", "xor"]);
        }
        if !element.is_float() && element != Element::I1 {
            unary.extend(["popcount", "leading_zeros"]);
            binary.extend(["shift_left", "shift_right_logical", "shift_right_arithmetic"]);
        }
        for (names, arity) in [(unary, 1), (binary, 2)] {
            for name in names {
                check(&format!("graph.{name}"), arity, element, element, &edges(element));
            }
        }
        for predicate in Predicate::ALL {
            check(&format!("graph.compare {},", predicate.keyword()), 2, element, Element::I1, &edges(element));
        }
    }
}

#[test]
fn casts_survive_the_round_trip() {
    for from in real_elements() {
        let limits = [7, 8, 15, 16, 31, 32, 63, 64].into_iter().flat_map(|bits| [1_i128 << bits, -1 << bits]);
        let mut values = edges(from);
        values.extend(limits.flat_map(|limit| with_neighbors(Scalar::from_i128(from, limit))));
        for to in real_elements() {
            check("graph.convert", 1, from, to, &values);
            if from.bits() == to.bits() {
                check("graph.bitcast", 1, from, to, &values);
            }
        }
    }
}

#[test]
fn every_upstream_comparison_keeps_its_meaning() {
    let floats = FloatPredicate::ALL.iter().map(|predicate| ("cmpf", predicate.keyword(), Element::F32));
    let integers = IntegerPredicate::ALL.iter().map(|predicate| ("cmpi", predicate.keyword(), Element::Index));
    for (name, predicate, element) in floats.chain(integers) {
        let program = Program::new(&format!("arith.{name} {predicate},"), 2, element, Element::I1, 4);
        program.assert_agrees(&program.lowered("convert-arith-to-graph"), &cases(&edges(element), 2));
    }
}

fn check(op: &str, arity: usize, from: Element, to: Element, values: &[Scalar]) {
    let cases = cases(values, arity);
    let program = Program::new(op, arity, from, to, cases.len());
    let lowered = program.lowered("convert-graph-to-arith");
    program.assert_agrees(&lowered, &cases);
    program.assert_agrees(&lowered.lowered("convert-arith-to-graph"), &cases);
    assert_defined(&lowered, &cases);
}

/// Checks that no op gets operands on which upstream leaves it undefined. The interpreter would not mind, so the
/// program is made to return the operands of each op.
fn assert_defined(program: &Program, cases: &[Vec<Scalar>]) {
    let body = &program.module.bodies()[0];
    let entry = body.entry().unwrap();
    for op in body.ops(entry) {
        let Some(meaning) = body.interface::<Meaning>(op) else { continue };
        let mut probe = program.clone();
        let probed = &mut probe.module.bodies_mut()[0];
        probed.set_operands(body.terminator(entry), 0, body.operands(op));
        Func::of(probed).unwrap().refresh_type(probed);
        let to = meaning.result.of(body.ty(body.result(op)).element());
        for operands in probe.run(cases) {
            let read = |value: &Scalar| Scalar::from_bits(meaning.operands.of(value.element()), value.bits());
            let operands: Vec<_> = operands.iter().map(read).collect();
            assert!(
                is_defined(meaning.function, &operands, to),
                "`{}` gives {} {operands:?}",
                program.op,
                body.name(op)
            );
        }
    }
}

fn is_defined(function: Function, operands: &[Scalar], to: Element) -> bool {
    let range = Scalar::lowest(to).to_i128()..=Scalar::highest(to).to_i128();
    match (function, operands) {
        _ if to.is_float() => true,
        (Function::Div | Function::Rem, [x, y]) => {
            x.to_i128().checked_div(y.to_i128()).is_some_and(|q| range.contains(&q))
        }
        (Function::ShiftLeft | Function::ShiftRightLogical | Function::ShiftRightArithmetic, [_, count]) => {
            count.bits() < to.bits().into()
        }
        (Function::Convert, [x]) if x.element().is_float() => {
            !x.to_f64().is_nan() && range.contains(&(x.to_f64() as i128))
        }
        _ => true,
    }
}
