//! The ops of `arith`, `math` and `vector`.

use smallvec::SmallVec;
use terrace_core::{Body, Element, Op, Result, Value};
use terrace_dialects::arith::{CmpF, CmpI, FloatPredicate, Meaning, Reading, Select};
use terrace_dialects::graph::{Function, Predicate};
use terrace_dialects::vector::{Broadcast, Extract, FromElements, Shuffle};

use super::Translator;
use crate::emit::{self, Extreme, IntCC, Layout, Values};

/// The most ops in a block that is taken to be there for a rare call. An estimate: room for a call on each lane.
const MAX_RARE_OPS: usize = 64;

impl Translator<'_> {
    pub(super) fn arithmetic_op(&mut self, op: Op) -> Result<()> {
        let register = self.compute(op).ok_or_else(|| self.unsupported(op))?;
        self.registers.insert(self.body.result(op), register);
        Ok(())
    }

    fn compute(&mut self, op: Op) -> Option<emit::Value> {
        let body = self.body;
        if let Some(meaning) = body.interface::<Meaning>(op) {
            return self.function(op, meaning);
        }
        if let Some(extreme) = body.cast(op).and_then(|select| self.select_of_extreme(select)) {
            return Some(extreme);
        }
        let (layout, x) = (self.layout(*body.operands(op).first()?), self.get_all(body.operands(op)));
        Some(if let Some(compare) = body.cast::<CmpI>(op) {
            let (predicate, reading) = compare.predicate(body).meaning();
            self.emit.compare_integers(layout, condition_code(predicate, reading)?, x[0], x[1])
        } else if let Some(compare) = body.cast::<CmpF>(op) {
            self.emit.compare_floats(layout, compare.predicate(body).truth_table(), x[0], x[1])
        } else if body.is::<Select>(op) {
            self.emit.select(self.layout(body.result(op)), x[0], x[1], x[2])
        } else if body.is::<Broadcast>(op) {
            self.emit.broadcast(self.layout(body.result(op)), x[0])
        } else if let Some(shuffle) = body.cast::<Shuffle>(op) {
            self.emit.shuffled(layout, [x[0], x[1]], &shuffle.mask(body))
        } else if body.is::<FromElements>(op) {
            self.emit.assemble(self.layout(body.result(op)), &x)
        } else {
            self.emit.extract(layout, x[0], body.cast::<Extract>(op)?.lane(body))
        })
    }

    fn get_all(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn function(&mut self, op: Op, meaning: Meaning) -> Option<emit::Value> {
        let operands = self.body.operands(op);
        let (from, to) = (self.layout(operands[0]), self.layout(self.body.result(op)));
        if from.element.is_float() && !matches!(meaning.function, Function::Convert | Function::Bitcast) {
            return self.float_function(op, meaning.function);
        }
        let x = self.get_all(operands);
        match meaning.function {
            Function::Convert => {
                let from = from.with_element(meaning.operands.of(from.element));
                self.emit.converted(x[0], from, to.with_element(meaning.result.of(to.element)))
            }
            Function::Bitcast => Some(self.emit.bitcast(x[0], from, to)),
            function => self.emit.integer(function, meaning.operands == Reading::Signed, to, &x),
        }
    }

    fn float_function(&mut self, op: Op, function: Function) -> Option<emit::Value> {
        let (body, layout) = (self.body, self.layout(self.body.result(op)));
        let mut operands: SmallVec<[Value; 3]> = body.operands(op).into();
        if let Some(element) = rare_call(body, op) {
            let (callee, x) = (self.output.math(function, element)?, self.get(operands[0]));
            self.emit.mark_cold();
            return Some(self.emit.call_shielded(callee, layout, x));
        }
        let prefers_swap = match function {
            Function::Add | Function::Mul | Function::Min | Function::Max => body.splat_value(operands[0]).is_some(),
            // x86 overwrites the first factor, which costs a copy if that is needed again.
            Function::Fma => !self.ends_at(operands[0], op),
            _ => false,
        };
        if prefers_swap {
            operands.swap(0, 1);
        }

        let (&last, others) = operands.split_last()?;
        let mut x = self.get_all(others);
        match (function, body.splat_value(last)) {
            (Function::Min | Function::Max, Some(bound)) if !bound.to_f64().is_nan() => {
                return self.emit.bounded(function, layout, x[0], bound);
            }
            (Function::Add | Function::Sub | Function::Mul | Function::Div | Function::Fma, Some(constant)) => {
                x.push(self.emit.last_operand(layout, constant.bits()));
            }
            _ => x.push(self.get(last)),
        }
        self.emit.float(function, layout, &x).or_else(|| self.call_library(function, layout, &x))
    }

    fn call_library(&mut self, function: Function, layout: Layout, x: &[emit::Value]) -> Option<emit::Value> {
        let callee = self.output.math(function, layout.element)?;
        self.emit.lane_by_lane(layout, layout, x, |emit, x| emit.call(callee, x, Some(layout.scalar())))
    }

    /// Whether nothing needs a value after `op`, as far as is cheap to tell. Handles mostly grow along a block.
    fn ends_at(&self, value: Value, op: Op) -> bool {
        /// A value with more uses is unlikely to be at its last. A guard on compile time.
        const MAX_USES: usize = 8;
        let body = self.body;
        body.scope(value) == body.parent(op)
            && body.uses(value).len() <= MAX_USES
            && body.users(value).all(|user| user <= op)
    }

    /// `a < b ? a : b` and its mirror images, which x86 has one instruction for.
    fn select_of_extreme(&mut self, select: Select) -> Option<emit::Value> {
        let body = self.body;
        let compare = body.producer::<CmpF>(select.condition(body))?;
        let (lhs, rhs) = (compare.lhs(body), compare.rhs(body));
        let (on_true, on_false) = (select.on_true(body), select.on_false(body));
        // `winner` is chosen exactly if `lesser < greater`.
        let ((lesser, greater), (winner, fallback)) = match compare.predicate(body) {
            FloatPredicate::Olt => ((lhs, rhs), (on_true, on_false)),
            FloatPredicate::Ogt => ((rhs, lhs), (on_true, on_false)),
            FloatPredicate::Uge => ((lhs, rhs), (on_false, on_true)),
            FloatPredicate::Ule => ((rhs, lhs), (on_false, on_true)),
            _ => return None,
        };
        let which = match (winner, fallback) {
            choices if choices == (lesser, greater) => Extreme::Min,
            choices if choices == (greater, lesser) => Extreme::Max,
            _ => return None,
        };
        let (winner, fallback) = (self.get(winner), self.get(fallback));
        Some(self.emit.extreme_or(which, self.layout(on_true), winner, fallback))
    }
}

/// Whether an op calls the maths library on every machine.
pub(super) fn is_library_call(body: &Body, op: Op) -> bool {
    use Function::{Atan2, Cbrt, Cos, Erf, Erfc, Exp, Expm1, Log, Log1p, Pow, Sin, Tan, Tanh};
    let function = body.interface::<Meaning>(op).map(|meaning| meaning.function);
    matches!(function, Some(Pow | Cbrt | Exp | Expm1 | Log | Log1p | Tanh | Sin | Cos | Tan | Atan2 | Erf | Erfc))
}

/// The element type of each call in a function that is hardly ever made.
pub(crate) fn rarely_called(body: &Body) -> impl Iterator<Item = Element> {
    body.walk().into_iter().filter_map(|op| rare_call(body, op))
}

/// The element type of a sine or cosine in a short block. `expand-math` leaves such a block for huge arguments only.
fn rare_call(body: &Body, op: Op) -> Option<Element> {
    body.interface::<Meaning>(op).filter(|meaning| matches!(meaning.function, Function::Sin | Function::Cos))?;
    if body.ops(body.parent(op)?).nth(MAX_RARE_OPS).is_some() {
        return None;
    }
    Some(Layout::of(body.ty(body.result(op)))?.element)
}

fn condition_code(predicate: Predicate, reading: Reading) -> Option<IntCC> {
    let signed = match predicate {
        Predicate::Eq => IntCC::Equal,
        Predicate::Ne => IntCC::NotEqual,
        Predicate::Lt => IntCC::SignedLessThan,
        Predicate::Le => IntCC::SignedLessThanOrEqual,
        Predicate::Gt => IntCC::SignedGreaterThan,
        Predicate::Ge => IntCC::SignedGreaterThanOrEqual,
        _ => return None,
    };
    Some(if reading == Reading::Unsigned { signed.unsigned() } else { signed })
}
