//! Builds the ops of an expression.

use std::collections::HashMap;

use terrace::dialects::graph::{Add, Div, Exp, Log, Max, Min, Mul, Neg, Pow, Sqrt, Sub, Tanh};
use terrace::ir::{Builder, Result, Scalar, Value};

use super::syntax::{Node, Rule};
use crate::dialect::{History, Past, Softplus};

/// What the names stand for.
#[derive(Default)]
pub struct Scope<'a> {
    pub params: HashMap<&'a str, Value>,
    /// The series that have their value at `t` by now.
    pub present: HashMap<&'a str, Value>,
    pub histories: HashMap<&'a str, Value>,
}

impl Scope<'_> {
    pub fn value(&self, b: &mut Builder, node: &Node) -> Result<Value> {
        node.check_depth()?;
        let children = node.children();
        match node.rule() {
            Rule::number => Ok(b.constant(Scalar::from(node.number::<f64>()?))),
            Rule::name => self.param(node),
            Rule::series if children[1].rule() == Rule::now => self.present(node),
            Rule::series => self.past(b, node, children[1].get(Rule::lag).number()?),
            Rule::group | Rule::sum => self.value(b, &children[0]),
            Rule::negation => self.value(b, &children[1]).and_then(|operand| apply(b, &children[0], &[operand])),
            Rule::call => {
                let arguments = node.all(Rule::expression).into_iter().map(|argument| self.value(b, &argument));
                let arguments = arguments.collect::<Result<Vec<_>>>()?;
                apply(b, &children[0], &arguments)
            }
            // Operands with operators between them.
            _ => children[1..].chunks(2).try_fold(self.value(b, &children[0])?, |left, pair| {
                let right = self.value(b, &pair[1])?;
                apply(b, &pair[0], &[left, right])
            }),
        }
    }

    fn param(&self, node: &Node) -> Result<Value> {
        self.params.get(node.text()).copied().ok_or_else(|| node.error(format!("`{}` is not a parameter", node.text())))
    }

    fn present(&self, node: &Node) -> Result<Value> {
        self.present.get(node.name()).copied().ok_or_else(|| {
            let error = node.error(format!("`{}[t]` has no value here", node.name()));
            error.with_note("an equation sees the inputs, the equations above it, and the past")
        })
    }

    fn past(&self, b: &mut Builder, node: &Node, lag: i64) -> Result<Value> {
        let name = node.name();
        let reaches = |history: &&Value| b.ty(**history).downcast().is_some_and(|&History { depth }| depth >= lag);
        match self.histories.get(name).filter(reaches) {
            Some(&history) => Ok(Past::build(&mut b.located(node.location()), history, lag)),
            None => Err(node.error(format!("`{name}[t-{lag}]` needs the initial value `{name}[-{lag}]`"))),
        }
    }
}

/// Applies an operator or a function. The op is located at its name.
fn apply(b: &mut Builder, function: &Node, arguments: &[Value]) -> Result<Value> {
    let b = &mut b.located(function.location());
    Ok(match (function.text(), arguments) {
        ("+", &[x, y]) => Add::build(b, x, y),
        ("-", &[x, y]) => Sub::build(b, x, y),
        ("*", &[x, y]) => Mul::build(b, x, y),
        ("/", &[x, y]) => Div::build(b, x, y),
        ("^", &[x, y]) => Pow::build(b, x, y),
        ("min", &[x, y]) => Min::build(b, x, y),
        ("max", &[x, y]) => Max::build(b, x, y),
        ("-", &[x]) => Neg::build(b, x),
        ("exp", &[x]) => Exp::build(b, x),
        ("log", &[x]) => Log::build(b, x),
        ("sqrt", &[x]) => Sqrt::build(b, x),
        ("tanh", &[x]) => Tanh::build(b, x),
        ("softplus", &[x]) => Softplus::build(b, x),
        (name, _) => {
            let error = function.error(format!("there is no function `{name}` of {} arguments", arguments.len()));
            return Err(error.with_note("there are exp, log, sqrt, tanh and softplus of one, and min and max of two"));
        }
    })
}
