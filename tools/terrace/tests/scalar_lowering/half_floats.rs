//! `expand-half-floats`.

use terrace_core::{Element, Scalar};

use crate::{Program, cases, edges, real_elements, with_neighbors};

const HALVES: [Element; 2] = [Element::F16, Element::BF16];

#[test]
fn arithmetic_rounds_after_each_op() {
    let unary = ["neg", "abs", "sign", "sqrt", "exp", "floor"].map(|name| (name, 1));
    let binary = ["add", "mul", "div", "rem", "min", "copy_sign"].map(|name| (name, 2));
    for half in HALVES {
        for (name, arity) in unary.into_iter().chain(binary) {
            check(&format!("graph.{name}"), half, half, &cases(&edges(half), arity));
        }
        check("graph.fma", half, half, &cases(&edges(half)[8..], 3));
        check("graph.compare le,", half, Element::I1, &cases(&edges(half), 2));
    }
}

#[test]
fn halves_convert_to_and_from_every_type() {
    for half in HALVES {
        for other in real_elements() {
            check("graph.convert", half, other, &cases(&edges(half), 1));
            check("graph.convert", other, half, &cases(&edges(other), 1));
        }
        check("graph.convert", half, Element::F32, &cases(&samples(half), 1));
    }
}

#[test]
fn ties_round_once_and_to_even() {
    for half in HALVES {
        for wide in [Element::F32, Element::F64] {
            let tie = |below: Scalar| below.to_f64().midpoint(Scalar::from_bits(half, below.bits() + 1).to_f64());
            let overflows = [65520.0, f32::from_bits(0x7F7F_8000).into()];
            let ties = samples(half).into_iter().map(tie).chain(overflows);
            let values: Vec<_> = ties.flat_map(|tie| with_neighbors(Scalar::float(wide, tie))).collect();
            check("graph.convert", wide, half, &cases(&values, 1));
        }
    }
}

/// Odd and even numbers of every exponent and both signs, and those around the least normal `f16`.
fn samples(half: Element) -> Vec<Scalar> {
    (0..1 << 16).step_by(127).chain(0x3FE..0x402).map(|bits| Scalar::from_bits(half, bits)).collect()
}

fn check(op: &str, from: Element, to: Element, cases: &[Vec<Scalar>]) {
    for lanes in [1, 4, 8] {
        let program = Program::new(op, cases[0].len(), from, to, lanes);
        let lowered = program.lowered("expand-half-floats");
        let body = &lowered.module.bodies()[0];
        assert!(
            body.walk().into_iter().flat_map(|op| body.operands(op)).all(|&value| !body.ty(value).element().is_half())
        );
        program.assert_agrees(&lowered, cases);
    }
}
