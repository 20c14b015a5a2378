//! `recur.each`: an op with a region, which reads and writes its own syntax.

use std::iter::zip;

use terrace::ir::text::{Parser, Printer};
use terrace::ir::{Behavior, Body, Datum, Element, Machine, OpState, Result, Tensor, Type, bail, ensure};

use super::{Each, History, Next, series_type};

impl Behavior for Each {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        Ok(Some(vec![series_type()]))
    }

    fn verify(self, body: &Body) -> Result<()> {
        let (inputs, starts, step) = (self.inputs(body), self.starts(body), self.step(body));
        ensure!(!inputs.is_empty(), "`recur.each` needs an input, whose length is its number of steps");
        let arguments = body.types(body.arguments(step));
        let Some(histories) = arguments.strip_prefix(&vec![Element::F64.into(); inputs.len()][..]) else {
            bail!("a step takes an f64 for each input");
        };
        ensure!(histories.len() == starts.len(), "a step takes a history for each start");
        for (history, start) in zip(histories, body.types(&starts)) {
            let fits = history.downcast::<History>().is_some() && history.representation() == start;
            ensure!(fits, "{start} cannot start a history of type {history}");
        }
        let newest = body.cast::<Next>(body.terminator(step)).map(|next| next.newest(body).len());
        ensure!(newest == Some(starts.len()), "a step ends in `recur.next`, with a value for each history");
        Ok(())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (inputs, mut histories) = (machine.get_all(&self.inputs(body)), machine.get_all(&self.starts(body)));
        let series = Tensor::from_fn(Element::F64, inputs[0].shape(), |t| {
            let numbers = inputs.iter().map(|input| input.tensor().at(t).map(Datum::from));
            let arguments = numbers.chain(histories.iter().cloned().map(Ok)).collect::<Result<_>>()?;
            let next = machine.run(self.step(body), arguments)?;
            for (history, newest) in zip(&mut histories, &next[1..]) {
                let shifted = history.tensor().iter().skip(1).chain([newest.scalar()]);
                *history = Tensor::from_elements(Element::F64, history.shape(), shifted)?.into();
            }
            Ok(next[0].scalar())
        });
        Ok(vec![series?.into()])
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let mut arguments = Vec::new();
        let mut operand = |parser: &mut Parser, is_typed: bool| {
            let name = parser.binding()?;
            parser.expect("=")?;
            let value = parser.operand()?;
            let ty = if is_typed { parser.expect(":").and_then(|()| parser.ty())? } else { Element::F64.into() };
            arguments.push((name, ty));
            Ok(value)
        };
        let inputs = parser.list("(", ")", |parser| operand(parser, false))?;
        let starts = if parser.eat("with") { parser.list("(", ")", |parser| operand(parser, true))? } else { vec![] };
        let attributes = parser.keyword_dictionary()?;
        Ok(Self::state(&inputs, &starts, parser.region(arguments)?).with_attributes(&attributes))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let (inputs, starts, step) = (self.inputs(body), self.starts(body), self.step(body));
        let (numbers, histories) = body.arguments(step).split_at(inputs.len());
        let mut list = |opening, names: &[_], values, is_typed: bool| {
            printer.text(opening);
            printer.separated(zip(names, values), |printer, (&name, value)| {
                printer.value(name);
                printer.text(" = ");
                printer.value(value);
                if is_typed {
                    printer.text(format_args!(" : {}", body.ty(name)));
                }
            });
            printer.text(")");
        };
        list(" (", numbers, inputs, false);
        if !starts.is_empty() {
            list(" with (", histories, starts, true);
        }
        printer.keyword_attributes(self.op());
        printer.space();
        printer.region(step);
    }
}
