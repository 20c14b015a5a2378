//! Comparisons and the select.

use terrace_core::op::constraint::NUMERIC;
use terrace_core::text::{Parser, Printer};
use terrace_core::{
    Behavior, Body, Datum, Element, Machine, Op, OpState, OpType, Result, Scalar, Type, ensure, keywords, ops,
};

use super::Reading;
use crate::graph::{Function, Predicate, map_elements, one_type};

keywords! {
    /// A comparison of integers.
    IntegerPredicate {
        Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}

keywords! {
    /// A comparison of floats. If an operand is NaN, those that start with `o` are false and those with `u` true.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", Uno = "uno", True = "true",
    }
}

ops! {
    /// Compares two integers.
    CmpI("arith.cmpi") {
        operands { lhs: one(NUMERIC), rhs: one(NUMERIC) }
        attributes { predicate: IntegerPredicate }
        infers { result: one(NUMERIC) }
        traits { PURE, ELEMENTWISE }
        syntax "$predicate, $lhs, $rhs$attrs : $type(lhs)"
    }

    /// Compares two floats.
    CmpF("arith.cmpf") {
        operands { lhs: one(NUMERIC), rhs: one(NUMERIC) }
        attributes { predicate: FloatPredicate }
        infers { result: one(NUMERIC) }
        traits { PURE, ELEMENTWISE }
        syntax "$predicate, $lhs, $rhs$attrs : $type(lhs)"
    }

    /// `on_true` where the condition holds, and `on_false` elsewhere. The condition may be one `i1` for all elements.
    /// If it is not, its type is written before the result's.
    Select("arith.select") {
        operands { condition: one(NUMERIC), on_true: one(NUMERIC), on_false: one(NUMERIC) }
        infers { result: one(NUMERIC) }
        traits { PURE, ELEMENTWISE }
        syntax "$condition, $on_true, $on_false$attrs :"
    }
}

impl IntegerPredicate {
    /// The comparison, and how it reads its operands.
    pub fn meaning(self) -> (Predicate, Reading) {
        match self {
            Self::Eq => (Predicate::Eq, Reading::Signless),
            Self::Ne => (Predicate::Ne, Reading::Signless),
            Self::Slt => (Predicate::Lt, Reading::Signed),
            Self::Sle => (Predicate::Le, Reading::Signed),
            Self::Sgt => (Predicate::Gt, Reading::Signed),
            Self::Sge => (Predicate::Ge, Reading::Signed),
            Self::Ult => (Predicate::Lt, Reading::Unsigned),
            Self::Ule => (Predicate::Le, Reading::Unsigned),
            Self::Ugt => (Predicate::Gt, Reading::Unsigned),
            Self::Uge => (Predicate::Ge, Reading::Unsigned),
        }
    }
}

impl FloatPredicate {
    /// Whether it holds when `lhs` is less, equal, greater, and unordered.
    pub fn truth_table(self) -> [bool; 4] {
        let outcomes = match self {
            Self::False | Self::Uno => [false, false, false],
            Self::Oeq | Self::Ueq => [false, true, false],
            Self::Ogt | Self::Ugt => [false, false, true],
            Self::Oge | Self::Uge => [false, true, true],
            Self::Olt | Self::Ult => [true, false, false],
            Self::Ole | Self::Ule => [true, true, false],
            Self::One | Self::Une => [true, false, true],
            Self::Ord | Self::True => [true, true, true],
        };
        [outcomes[0], outcomes[1], outcomes[2], self as usize >= Self::Ueq as usize]
    }
}

fn comparison_type(op: Op, body: &Body, reading: Reading) -> Result<Option<Vec<Type>>> {
    let [lhs, rhs] = [0, 1].map(|position| body.ty(body.operands(op)[position]));
    ensure!(lhs == rhs, "the operands of `{}` have different types", body.name(op));
    ensure!(reading.admits(lhs.element()), "this comparison is not defined on {}", lhs.element());
    one_type(lhs.with_element(Element::I1))
}

impl Behavior for CmpI {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        comparison_type(self.op(), body, self.predicate(body).meaning().1)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (predicate, reading) = self.predicate(body).meaning();
        let read = |value: Scalar| Scalar::from_bits(reading.of(value.element()), value.bits());
        map_elements(self.op(), body, machine, |x, result| {
            Function::Compare(predicate).evaluate(&[read(x[0]), read(x[1])], result)
        })
    }
}

impl Behavior for CmpF {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        comparison_type(self.op(), body, Reading::Float)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let table = self.predicate(body).truth_table();
        map_elements(self.op(), body, machine, |x, _| {
            table[x[0].to_f64().partial_cmp(&x[1].to_f64()).map_or(3, |order| (order as isize + 1) as usize)].into()
        })
    }
}

impl Behavior for Select {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (condition, ty) = (body.ty(self.condition(body)), body.ty(self.on_true(body)));
        ensure!(body.ty(self.on_false(body)) == ty, "the operands of `arith.select` have different types");
        ensure!(
            [Element::I1.into(), ty.with_element(Element::I1)].contains(&condition),
            "{condition} cannot select {ty}"
        );
        one_type(ty)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        map_elements(self.op(), body, machine, |operands, result| Function::Select.evaluate(operands, result))
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let state = parser.declared_syntax(Self::info())?;
        if parser.peek(1) == "," {
            parser.types_of(state.operands(0))?;
            parser.expect(",")?;
        }
        Ok(state.with_results([parser.ty()?]))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let typed = [self.condition(body), self.result(body)];
        printer.declared_syntax(self.op());
        printer.space();
        printer.types_of(&typed[usize::from(body.ty(typed[0]).is_scalar())..]);
    }
}
