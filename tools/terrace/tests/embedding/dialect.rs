//! A dialect's own types and attributes, and a frontend's passes, through the crate `terrace` alone.

use std::fmt;
use std::sync::Arc;

use terrace::dialects::func::Func;
use terrace::dialects::graph;
use terrace::ir::op::Constraint;
use terrace::ir::op::constraint::SCALAR;
use terrace::ir::text::Parser;
use terrace::ir::{
    Attribute, Behavior, Body, Builder, Context, Conversion, Datum, DialectAttribute, DialectType, Element, Machine,
    Module, OpType, Result, Tensor, Type, Value, ensure,
};
use terrace::passes::{DIFFERENTIATE, Derivative, Options, Pass, Slope};
use terrace::{Backend, BundleOptions, Compiler, Interpreter};

use self::demo::{Open, Round, Seal};
use crate::source;

/// `!demo.box<type>`.
#[derive(Debug, PartialEq)]
struct Boxed(Type);

impl DialectType for Boxed {
    const NAME: &'static str = "!demo.box";
    const SYNTAX: &'static str = "<type>";
    const DOC: &'static str = "Holds a value.";

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect("<")?;
        let ty = parser.ty()?;
        ensure!(ty != Type::index(), "a box cannot hold an index");
        parser.expect(">").map(|()| Self(ty))
    }

    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.0)
    }

    fn representation(&self) -> Option<Type> {
        Some(self.0.representation())
    }
}

#[allow(unreachable_pub, dead_code)]
mod demo {
    use super::*;

    /// `#demo.slope<number>`.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Pretended(pub f64);

    terrace::ir::keywords! {
        /// Where a number is rounded to.
        Direction { Down = "down", Up = "up" }
    }

    terrace::ir::ops! {
        /// Puts a number in a box.
        Seal("demo.seal") {
            operands { number: one(SCALAR) }
            results { result: one(Constraint::of::<Boxed>()) }
            traits { PURE }
            syntax "$number : $type(result)"
        }

        /// What a box holds.
        Open("demo.open") {
            operands { boxed: one(Constraint::of::<Boxed>()) }
            results { result: one(SCALAR) }
            traits { PURE }
            syntax "$boxed : $type(result)"
        }

        /// Rounds a number, and pretends to have a slope.
        Round("demo.round") {
            operands { number: one(SCALAR) }
            attributes { direction: Direction, pretended: Pretended }
            results { result: one(SCALAR) }
            traits { PURE }
            syntax "$number $direction $pretended$attrs : $type(result)"
        }
    }
}

impl DialectAttribute for demo::Pretended {
    const NAME: &'static str = "#demo.slope";
    const SYNTAX: &'static str = "<number>";
    const DOC: &'static str = "A derivative.";

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect("<")?;
        let slope = parser.number(Element::F64)?.to_f64();
        parser.expect(">").map(|()| Self(slope))
    }

    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{:?}>", self.0)
    }
}

impl Behavior for Seal {}

impl Behavior for Open {
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        Ok(machine.get_all(&[self.boxed(body)]))
    }
}

impl Behavior for Round {
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let number = machine.get(self.number(body)).scalar().to_f64();
        let rounded = if self.direction(body) == demo::Direction::Up { number.ceil() } else { number.floor() };
        Ok(vec![terrace::Scalar::from(rounded).into()])
    }
}

impl Slope for Round {
    fn slope(self, b: &mut Builder) -> Value {
        b.constant(terrace::Scalar::from(self.pretended(b).0))
    }
}

static UNBOX: Pass = Pass::on_functions("unbox", "Takes numbers out of their boxes", |body, _| {
    body.convert_types(Type::representation);
    Conversion::new(|body, op| body.is::<Seal>(op) || body.is::<Open>(op))
        .otherwise(|op, r| Ok(r.replace(op, [r.operands(op)[0]])))
        .apply(body)
});

static LOWER_ROUND: Pass = Pass::on_functions("lower-round", "Rounds with `graph` ops", lower_round);

fn lower_round(body: &mut Body, _: &Options) -> Result<()> {
    for round in body.find::<Round>() {
        let function =
            if round.direction(body) == demo::Direction::Up { graph::Ceil::state } else { graph::Floor::state };
        body.mutate(round.op(), function(round.number(body)));
    }
    Ok(())
}

fn context() -> Arc<Context> {
    terrace::context_with(|context| {
        context.add_dialect("demo", "Boxes");
        context.add_type::<Boxed>();
        context.add_attribute::<demo::Pretended>();
        context.add_ops(demo::OPS);
        context.attach(Round::info(), Derivative::of_slope::<Round>());
    })
}

fn parse(text: &str) -> Result<Module> {
    Module::parse(&context(), &source(text))
}

fn run(compiler: Compiler, text: &str, number: f64) -> Vec<f64> {
    let executable = compiler.context(context()).allow_host_ops(false).compile(&source(text)).unwrap();
    executable.run(&[Tensor::scalar(number)]).unwrap().iter().map(|result| result.get(0).to_f64()).collect()
}

const ROUNDED: &str = "
    func.func @main(%boxed: !demo.box<f64>) -> f64 {
      %x = demo.open %boxed : f64
      %y = demo.round %x up <0.5> : f64
      %square = graph.mul %y, %y : f64
      return %square : f64
    }";

#[test]
fn every_spelling_gives_one_type_and_one_attribute() {
    let module = parse(
        "!number = f64
         #half = #demo.slope< 5.0e-1 >
         func.func private @f(!demo.box<
             !demo.box< !number >>, !other.box< f64 >) attributes {a = #half, b = #demo.slope<0.5>}",
    );
    let module = module.unwrap();
    let body = &module.bodies()[0];
    let &[ty, other] = Func::of(body).unwrap().function_type(body).inputs() else { panic!("there are two inputs") };
    let inner = Type::from(Boxed(Element::F64.into()));
    assert_eq!((ty, ty.downcast()), (Boxed(inner).into(), Some(&Boxed(inner))));
    assert_eq!(ty.to_string(), "!demo.box<!demo.box<f64>>");
    assert_eq!((other.to_string().as_str(), other.downcast::<Boxed>()), ("!other.box< f64 >", None));
    for name in ["a", "b"] {
        assert_eq!(body.attribute(body.root(), name), Some(&Attribute::from(demo::Pretended(0.5))));
    }
}

#[test]
fn errors_point_inside_the_brackets() {
    let deep = format!("{}f64{}", "!demo.box<".repeat(300), ">".repeat(300));
    for (attribute, message, place) in [
        ("!demo.box<f65>", "unsupported element type `f65`", "f65"),
        ("!demo.box<f64, 2>", "expected `>`, found `,`", ","),
        ("!demo.box<index>", "a box cannot hold an index", "!demo.box<index>"),
        ("!demo.box", "expected `<`, but the text ends", ""),
        ("!demo.bag<f64>", "unknown type `!demo.bag`", "!demo.bag<f64>"),
        ("!effect.token<2>", "expected nothing more, found `<`", "<"),
        ("#demo.slope<steep>", "expected a number, found `steep`", "steep"),
        ("#demo.box<f64>", "unknown attribute `#demo.box`", "#demo.box<f64>"),
        (&deep, "this is nested more than 200 deep", "<"),
    ] {
        let text = format!("func.func private @f() attributes {{a = {attribute}}}");
        let error = terrace::command::with_large_stack(|| parse(&text).err().unwrap());
        let (source, span) = error.location().unwrap().span().unwrap();
        assert_eq!((error.message(), &source.text()[span]), (message, place));
    }
}

#[test]
fn the_interpreter_holds_a_type_by_its_representation() {
    let module = parse(ROUNDED).unwrap();
    assert_eq!(Interpreter::new(&module).call("main", &[Tensor::scalar(2.5)]).unwrap(), [Tensor::scalar(9.0)]);
    assert!(Interpreter::new(&module).call("main", &[Tensor::scalar(2.5_f32)]).is_err());
}

#[test]
fn gradients_are_taken_where_the_frontend_says() {
    for backend in [Backend::Cranelift, Backend::Interpreter] {
        let compiler = Compiler::default().backend(backend).gradients([0]);
        assert_eq!(run(compiler.clone().frontend([&UNBOX, &DIFFERENTIATE, &LOWER_ROUND]), ROUNDED, 2.5), [9.0, 3.0]);
        assert_eq!(run(compiler.frontend([&UNBOX, &LOWER_ROUND]), ROUNDED, 2.5), [9.0, 0.0]);
    }
}

#[test]
fn a_slope_serves_forward_mode() {
    let text = "
        func.func private @f(%x: f64) -> f64 {
          %y = demo.round %x down #demo.slope<0.25> : f64
          return %y : f64
        }
        func.func @main(%x: f64) -> (f64, f64) {
          %y, %dy = autodiff.forward @f(%x) wrt [0] tangents(%x) : (f64, f64) -> (f64, f64)
          return %y, %dy : f64, f64
        }";
    assert_eq!(run(Compiler::default().frontend([&DIFFERENTIATE, &LOWER_ROUND]), text, 2.5), [2.0, 0.625]);
}

#[test]
fn a_derivative_is_not_lost_in_a_type_of_a_dialect() {
    let text = "
        func.func @main(%x: f64) -> f64 {
          %boxed = demo.seal %x : !demo.box<f64>
          %y = demo.open %boxed : f64
          return %y : f64
        }";
    let compiler = Compiler::default().context(context()).gradients([0]);
    let error = compiler.clone().frontend([&DIFFERENTIATE, &UNBOX]).compile(&source(text)).unwrap_err();
    assert_eq!(error.diagnostic().message(), "cannot differentiate through a value of type !demo.box<f64>");
    assert_eq!(run(compiler.frontend([&UNBOX]), text, 2.5), [2.5, 1.0]);
}

#[test]
fn a_late_pass_may_not_change_the_entry() {
    static NARROW: Pass = Pass::on_functions("narrow", "Computes in `f32`", |body, _| {
        body.convert_types(|ty| ty.with_element(Element::F32));
        Ok(())
    });
    let identity = source("func.func @main(%x: f64) -> f64 { return %x : f64 }");
    let error = Compiler::default().frontend([&DIFFERENTIATE, &NARROW]).compile(&identity).unwrap_err();
    assert!(error.to_string().contains("change the entry from (f64) -> f64 to (f32) -> f32"), "{error}");
}

#[test]
fn a_bundle_is_read_with_the_compilers_dialects() {
    let compiler = Compiler::default().context(context()).frontend([&UNBOX]);
    let bundle = compiler.bundle(&source(ROUNDED), &BundleOptions::default()).unwrap();
    assert_eq!(compiler.compile(&bundle).unwrap().run(&[Tensor::scalar(2.5)]).unwrap(), [Tensor::scalar(9.0)]);
    assert!(terrace::compile(&bundle).is_err());
}
