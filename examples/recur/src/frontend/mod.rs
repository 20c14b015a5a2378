//! Reads a program into a function `@main`, which takes its parameters and then its inputs.

mod expression;
mod syntax;

use std::collections::{BTreeMap, HashMap};
use std::iter::zip;
use std::sync::Arc;

use terrace::dialects::func::{Argument, Func};
use terrace::dialects::graph::{FromElements, Function, Reduce};
use terrace::ir::{Builder, Context, Element, Module, Result, Scalar, Source, Type, Value};

use self::expression::Scope;
use self::syntax::{Node, Rule};
use crate::dialect::{Check, Each, History, Interval, Next, series_type};

/// The IR of a program. Each op is located in `source`.
pub fn parse(context: &Arc<Context>, source: &Arc<Source>) -> Result<Module> {
    let program = Node::parse(source)?;
    check_names(&program)?;
    let params = program.all(Rule::param).into_iter().map(|line| Argument::new(line.name(), Element::F64));
    let inputs = program.all(Rule::input).into_iter().map(|line| Argument::new(line.name(), series_type()));
    let arguments: Vec<_> = params.chain(inputs.map(|input| input.with_dims(&["t"]))).collect();
    let (mut module, location) = (Module::new(context), program.get(Rule::result).location());
    Func::define(&mut module, "main", location, &arguments, |b, arguments| Ok(vec![main(b, &program, arguments)?]))?;
    Ok(module)
}

fn check_names(program: &Node) -> Result<()> {
    let (lines, mut definitions) = (program.children(), HashMap::new());
    for line in lines.iter().filter(|line| matches!(line.rule(), Rule::param | Rule::input | Rule::equation)) {
        if let Some(first) = definitions.insert(line.name(), line) {
            let error = line.get(Rule::name).error(format!("`{}` is defined twice", line.name()));
            return Err(error.with_label(&first.get(Rule::name).location(), "first defined here"));
        }
    }
    for start in program.all(Rule::start) {
        if definitions.get(start.name()).is_none_or(|line| line.rule() == Rule::param) {
            return Err(start.get(Rule::name).error(format!("there is no series `{}`", start.name())));
        }
    }
    if program.all(Rule::input).is_empty() {
        return Err(program.get(Rule::result).error("a program needs an `input`, whose length is its number of steps"));
    }
    Ok(())
}

fn main(b: &mut Builder, program: &Node, arguments: &[Value]) -> Result<Value> {
    let mut scope = Scope::default();
    let (params, inputs) = arguments.split_at(program.all(Rule::param).len());
    for (line, &param) in zip(program.all(Rule::param), params) {
        scope.params.insert(line.name(), param);
        check(b, &line, param)?;
    }

    let (mut names, mut starts, mut types) = (Vec::new(), Vec::new(), vec![Element::F64.into(); inputs.len()]);
    for (name, numbers) in initial_values(b, program, &scope)? {
        let history = Type::from(History { depth: numbers.len() as i64 });
        names.push(name);
        starts.push(FromElements::build(b, &numbers, history.representation()));
        types.push(history);
    }

    let result = program.get(Rule::result).children().remove(0);
    let step = b.try_region(&types, |b, arguments| {
        let (numbers, histories) = arguments.split_at(inputs.len());
        scope.present.extend(zip(program.all(Rule::input), numbers).map(|(line, &number)| (line.name(), number)));
        scope.histories.extend(zip(names.iter().copied(), histories.iter().copied()));
        for line in program.all(Rule::equation) {
            let value = scope.value(b, &line.get(Rule::expression))?;
            scope.present.insert(line.name(), value);
            check(b, &line, value)?;
        }
        let newest: Vec<_> = names.iter().map(|name| scope.present[name]).collect();
        let value = scope.value(b, &result)?;
        Next::build(b, value, &newest);
        Ok(())
    })?;

    let series = Each::build(b, inputs, &starts, step);
    if result.rule() != Rule::sum {
        return Ok(series);
    }
    let zero = b.constant(Scalar::from(0.0));
    Ok(Reduce::with(b, Function::Add, series, zero, vec![0]))
}

/// What each series is before the first step, the oldest value first.
fn initial_values<'a>(b: &mut Builder, program: &Node<'a>, scope: &Scope) -> Result<BTreeMap<&'a str, Vec<Value>>> {
    let mut starts = Vec::new();
    for line in program.all(Rule::start) {
        starts.push((line.get(Rule::before).get(Rule::lag).number::<usize>()?, line));
    }
    starts.sort_by_key(|&(lag, _)| lag);
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for (lag, line) in starts {
        let (name, numbers) = (line.name(), series.entry(line.name()).or_default());
        let error = |message| Err(line.get(Rule::before).error(message));
        match numbers.len() + 1 {
            next if next < lag => return error(format!("`{name}[-{lag}]` needs `{name}[-{next}]` too")),
            next if next > lag => return error(format!("`{name}[-{lag}]` is given twice")),
            _ => numbers.insert(0, scope.value(b, &line.get(Rule::expression))?),
        }
    }
    Ok(series)
}

/// Checks a value against its line's `in [low, high]`, if there is one.
fn check(b: &mut Builder, line: &Node, value: Value) -> Result<()> {
    for node in line.all(Rule::interval) {
        let (bounds, location) = (node.children(), node.location());
        let interval = Interval::new(bounds[0].number()?, bounds[1].number()?).map_err(|error| error.at(&location))?;
        Check::build(&mut b.located(location), value, interval);
    }
    Ok(())
}
