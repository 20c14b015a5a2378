//! Loops, branches, calls, and the ops that only pass values along.

use std::sync::Arc;

use terrace_core::op::constraint::ANY;
use terrace_core::op::{Constraint, Symbol};
use terrace_core::text::{Parser, Printer, Separated, SymbolName};
use terrace_core::{
    Attribute, Behavior, Block, Body, Element, Module, Op, OpState, OpType, Result, Type, TypeKind, ensure, ops,
};
use terrace_dialects::func::Func;
use terrace_dialects::graph::one_type;

use super::{ONE_INTEGER, rank_zero};

const ONE_TRUTH: Constraint = Constraint::new("a tensor<i1>", |ty| ty == rank_zero(Element::I1));
const TUPLE: Constraint = Constraint::new("a tuple", |ty| ty.kind() == TypeKind::Tuple);

ops! {
    /// Ends a region of another StableHLO op.
    Return("stablehlo.return") {
        operands { values: many(ANY) }
        traits { TERMINATOR }
        syntax "$($values)?$attrs$( : $type(values))?"
    }

    /// Runs `step` for as long as `cond` returns true. Both regions take the state.
    While("stablehlo.while") {
        operands { initial: many(ANY) }
        regions { cond: one, step: one }
        infers { results: many(ANY) }
        traits { REGION_EFFECTS, REPEATS, MAY_FAIL, SAME_TYPES }
        syntax "(%x = %start) : type cond { ... } do { ... }"
    }

    /// Runs one of two regions.
    If("stablehlo.if") {
        operands { pred: one(ONE_TRUTH) }
        regions { true_branch: one, false_branch: one }
        results { results: many(ANY) }
        traits { REGION_EFFECTS }
    }

    /// Runs the region at an index, or the last one if the index is out of range.
    Case("stablehlo.case") {
        operands { index: one(ONE_INTEGER) }
        regions { branches: many }
        results { results: many(ANY) }
        traits { REGION_EFFECTS }
    }

    /// Gives its operands.
    OptimizationBarrier("stablehlo.optimization_barrier") {
        operands { values: many(ANY) }
        infers { results: many(ANY) }
        traits { PURE, SAME_TYPES }
        syntax "$attrs$( $values : $type(values))?"
    }

    /// Calls a routine that the compiler must know by name.
    CustomCall("stablehlo.custom_call") {
        operands { inputs: many(ANY) }
        attributes { call_target_name: Arc<str> }
        results { results: many(ANY) }
        syntax "@$call_target_name($inputs)$attrs : $signature"
    }

    /// A named operation that means the same as a call of its decomposition, whatever regions it has.
    Composite("stablehlo.composite") {
        operands { inputs: many(ANY) }
        attributes { name: Arc<str>, decomposition: Symbol }
        regions { regions: many }
        results { results: many(ANY) }
        syntax "$name $inputs$( ($regions))?$attrs : $signature"
    }

    /// Groups values.
    Tuple("stablehlo.tuple") {
        operands { members: many(ANY) }
        results { result: one(TUPLE) }
        traits { PURE }
        syntax "$members$attrs : $type(result)"
    }

    /// One member of a tuple.
    GetTupleElement("stablehlo.get_tuple_element") {
        operands { tuple: one(TUPLE) }
        attributes { index: usize }
        infers { result: one(ANY) }
        traits { PURE }
        syntax "$tuple[$index]$attrs : $signature"
    }
}

impl Return {
    /// Checks that a block takes `arguments`, and returns what could be `returned` once dynamic sizes are known.
    pub(super) fn verify_block(body: &Body, block: Block, arguments: &[Type], returned: &[Type]) -> Result<()> {
        ensure!(body.types(body.arguments(block)) == arguments, "the region must take ({})", Separated(arguments));
        let (terminator, given) = (body.terminator(block), body.types(body.yielded(block)));
        let fits = |(given, needed): (&Type, &Type)| {
            let are_tensors = given.is_tensor() && needed.is_tensor();
            given == needed || (are_tensors && given.element() == needed.element() && given.shape_may_equal(*needed))
        };
        if body.is::<Self>(terminator) && given.len() == returned.len() && given.iter().zip(returned).all(fits) {
            return Ok(());
        }
        Err(body
            .error(terminator, format!("this region must end in a `stablehlo.return` of ({})", Separated(returned))))
    }
}

impl Behavior for Return {}

impl Behavior for While {
    fn verify(self, body: &Body) -> Result<()> {
        let state = body.types(&self.initial(body));
        Return::verify_block(body, self.cond(body), &state, &[rank_zero(Element::I1)])?;
        Return::verify_block(body, self.step(body), &state, &state)
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let states = parser.list("(", ")", |parser| {
            let binding = parser.binding()?;
            parser.expect("=")?;
            Ok((binding, parser.operand()?))
        })?;
        let (names, initial): (Vec<_>, Vec<_>) = states.into_iter().unzip();
        if !initial.is_empty() {
            parser.expect(":")?;
            parser.types_of(&initial)?;
        }
        let arguments: Vec<_> = names.into_iter().zip(parser.body().types(&initial)).collect();
        let extra = parser.keyword_dictionary()?;
        parser.expect("cond")?;
        let cond = parser.region(arguments.clone())?;
        parser.expect("do")?;
        Ok(Self::state(&initial, cond, parser.region(arguments)?).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let (initial, cond, step) = (self.initial(body), self.cond(body), self.step(body));
        printer.text("(");
        printer.separated(body.arguments(cond).iter().zip(&initial), |printer, (&argument, &initial)| {
            printer.value(argument);
            printer.text(" = ");
            printer.value(initial);
        });
        printer.text(if initial.is_empty() { ")" } else { ") : " });
        printer.types_of(&initial);
        printer.keyword_attributes(self.op());
        printer.text(" cond ");
        printer.region(cond);
        printer.text(" do ");
        printer.share_names(step, cond);
        printer.region(step);
    }
}

fn verify_branches(body: &Body, op: Op) -> Result<()> {
    ensure!(!body.blocks(op).is_empty(), "there must be at least one branch");
    let results = body.types(body.results(op));
    body.blocks(op).iter().try_for_each(|&block| Return::verify_block(body, block, &[], &results))
}

impl Behavior for If {
    fn verify(self, body: &Body) -> Result<()> {
        verify_branches(body, self.op())
    }
}

impl Behavior for Case {
    fn verify(self, body: &Body) -> Result<()> {
        verify_branches(body, self.op())
    }
}

impl Behavior for OptimizationBarrier {
    fn parse(parser: &mut Parser) -> Result<OpState> {
        let state = parser.declared_syntax(Self::info())?;
        if state.operands(0).is_empty() {
            super::syntax::expect_all(parser, &["(", ")"])?;
        }
        Ok(state)
    }

    fn print(self, printer: &mut Printer) {
        printer.declared_syntax(self.op());
        if self.values(printer.body()).is_empty() {
            printer.text("()");
        }
    }
}

impl CustomCall {
    /// The target that is `stablehlo.reduce_window` with operands for its attributes, and a function for its region.
    pub const DYNAMIC_REDUCE_WINDOW: &str = "stablehlo.dynamic_reduce_window";

    /// That function, if this is such a call.
    pub fn reducer(self, body: &Body) -> Option<Arc<str>> {
        let called = body.attribute(self.op(), "called_computations")?;
        let Attribute::Array(called) = called else { return None };
        match &called[..] {
            [Attribute::Symbol(name)] if &*self.call_target_name(body) == Self::DYNAMIC_REDUCE_WINDOW => {
                Some(name.clone())
            }
            _ => None,
        }
    }
}

impl Behavior for CustomCall {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let Some(name) = self.reducer(body) else { return Ok(()) };
        let count = self.results(body).len();
        let inits = Vec::from_iter(body.types(&self.inputs(body)).into_iter().skip(count).take(count));
        let (declared, used) = (Func::type_in(module, &name)?, Type::function(inits.repeat(2), inits));
        ensure!(declared == used, "the reducer {} has the type {declared}, not {used}", SymbolName(&name));
        Ok(())
    }
}

impl Behavior for Composite {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let name = self.decomposition(body);
        let declared = Func::type_in(module, &name)?;
        let used = Type::function(body.types(&self.inputs(body)), body.types(&self.results(body)));
        ensure!(declared == used, "the decomposition {} has the type {declared}, not {used}", SymbolName(&name));
        Ok(())
    }
}

impl Behavior for Tuple {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(Type::tuple(body.types(&self.members(body))))
    }
}

impl Behavior for GetTupleElement {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (tuple, index) = (body.ty(self.tuple(body)), self.index(body));
        ensure!(index < tuple.inputs().len(), "{tuple} has no member {index}");
        one_type(tuple.inputs()[index])
    }
}
