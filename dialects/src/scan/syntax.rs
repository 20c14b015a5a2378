//! The text of `scan.scan`.

use terrace_core::text::{Binding, Parser, Printer, Separated};
use terrace_core::{Diagnostic, OpState, Result, Type, Value};

use super::recurrence::{row_type, state_type};
use super::{Access, Accesses, Scan};

/// The sequences or the states of a scan.
#[derive(Default)]
struct Inputs {
    values: Vec<Value>,
    accesses: Vec<Access>,
    arguments: Vec<(Binding, Type)>,
}

impl Inputs {
    /// Takes `(%a, %b = %value backward taps [...] : type, ...)`.
    fn parse(&mut self, parser: &mut Parser, argument_type: fn(Type, &Access) -> Result<Type>) -> Result<()> {
        let input = |parser: &mut Parser| {
            let (location, names) = (parser.location(), parser.separated(Parser::binding)?);
            parser.expect("=")?;
            let (value, backward) = (parser.operand()?, parser.eat("backward"));
            let tap = |parser: &mut Parser| parser.integer::<i32>().map(i64::from);
            let access =
                Access { backward, taps: if parser.eat("taps") { parser.list("[", "]", tap)? } else { Vec::new() } };
            if names.len() != access.arity() {
                return Err(
                    Diagnostic::new(format!("this needs {} names, one for each tap", access.arity())).at(&location)
                );
            }
            parser.expect(":")?;
            parser.types_of(&[value])?;
            let ty = argument_type(parser.body().ty(value), &access).map_err(|error| error.at(&location))?;
            self.arguments.extend(names.into_iter().map(|name| (name, ty)));
            self.values.push(value);
            self.accesses.push(access);
            Ok(())
        };
        parser.list("(", ")", input).map(drop)
    }
}

pub(super) fn parse(parser: &mut Parser) -> Result<OpState> {
    let step = parser.binding()?;
    let steps = if parser.eat("to") { Some(parser.affine()?) } else { None };
    let (mut sequences, mut states) = (Inputs::default(), Inputs::default());
    let (mut traces, mut trace_types, mut row_sizes) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        if parser.eat("sequence") {
            sequences.parse(parser, |ty, _| row_type(ty))?;
        } else if parser.eat("state") {
            states.parse(parser, state_type)?;
        } else if parser.eat("trace") {
            parser.list("(", ")", |parser| {
                traces.push(Access { backward: parser.eat("backward"), taps: Vec::new() });
                trace_types.push(parser.ty()?);
                if parser.eat("sizes") {
                    row_sizes.extend(parser.list("(", ")", Parser::operand)?);
                }
                Ok(())
            })?;
        } else {
            break;
        }
    }
    let extra = parser.keyword_dictionary()?;
    let block = parser.region([vec![(step, Type::index())], sequences.arguments, states.arguments].concat())?;
    let results = [parser.body().types(&states.values), trace_types].concat();
    let accesses = [sequences.accesses, states.accesses, traces].map(Accesses);
    let [sequence_access, state_access, trace_access] = accesses;
    let state = Scan::state(
        &sequences.values,
        &states.values,
        &row_sizes,
        steps.as_slice(),
        sequence_access,
        state_access,
        trace_access,
        block,
    );
    Ok(state.with_results(results).with_attributes(&extra))
}

fn print_input(printer: &mut Printer, role: &str, arguments: &[Value], value: Value, access: &Access) {
    printer.continuation();
    printer.text(format_args!("{role}("));
    printer.values(arguments);
    printer.text(" = ");
    printer.value(value);
    if access.backward {
        printer.text(" backward");
    }
    if !access.taps.is_empty() {
        printer.text(format_args!(" taps [{}]", Separated(&access.taps)));
    }
    printer.text(format_args!(" : {})", printer.body().ty(value)));
}

pub(super) fn print(scan: Scan, printer: &mut Printer) {
    let body = printer.body();
    let parts = scan.parts(body);
    printer.space();
    printer.value(parts.step);
    if let Some(steps) = &parts.steps {
        printer.text(" to ");
        printer.affine(steps);
    }
    for sequence in &parts.sequences {
        print_input(printer, "sequence", &sequence.rows, sequence.source, &sequence.access);
    }
    for state in &parts.states {
        print_input(printer, "state", &state.previous, state.initial, &state.access);
    }
    for trace in &parts.traces {
        printer.continuation();
        printer.text(format_args!("trace({}{}", if trace.backward { "backward " } else { "" }, body.ty(trace.result)));
        let sizes: Vec<_> = trace.row_shape.iter().filter_map(|size| size.as_value()).collect();
        if !sizes.is_empty() {
            printer.text(" sizes(");
            printer.values(&sizes);
            printer.text(")");
        }
        printer.text(")");
    }
    printer.keyword_attributes(scan.op());
    printer.space();
    printer.region(scan.region(body));
}
