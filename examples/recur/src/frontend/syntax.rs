//! pest's tree, with Terrace's locations and errors.

use std::str::FromStr;
use std::sync::Arc;

use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::iterators::Pair;
use terrace::ir::{Diagnostic, Location, Result, Source};

/// The frontend recurses once for each level of the tree.
const MAX_DEPTH: usize = 1000;

#[derive(pest_derive::Parser)]
#[grammar = "frontend/grammar.pest"]
struct Grammar;

/// A piece of a program.
#[derive(Clone)]
pub struct Node<'a> {
    pair: Pair<'a, Rule>,
    source: &'a Arc<Source>,
    depth: usize,
}

impl<'a> Node<'a> {
    /// The tree of a whole program.
    pub fn parse(source: &'a Arc<Source>) -> Result<Self> {
        let mut pairs = Grammar::parse(Rule::program, source.text()).map_err(|error| diagnose(source, &error))?;
        Ok(Self { pair: pairs.next().expect("the rule has matched"), source, depth: 0 })
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'a str {
        self.pair.as_str()
    }

    pub fn number<T: FromStr>(&self) -> Result<T> {
        self.text().parse().map_err(|_| self.error("this number is too large"))
    }

    pub fn location(&self) -> Location {
        Location::new(self.source, self.pair.as_span().start()..self.pair.as_span().end())
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(&self.location())
    }

    pub fn check_depth(&self) -> Result<()> {
        if self.depth < MAX_DEPTH { Ok(()) } else { Err(self.error("this is nested too deeply")) }
    }

    pub fn children(&self) -> Vec<Self> {
        self.pair.clone().into_inner().map(|pair| Self { pair, source: self.source, depth: self.depth + 1 }).collect()
    }

    /// Its children of one rule.
    pub fn all(&self, rule: Rule) -> Vec<Self> {
        self.children().into_iter().filter(|child| child.rule() == rule).collect()
    }

    /// A child that the grammar promises.
    pub fn get(&self, rule: Rule) -> Self {
        self.all(rule).swap_remove(0)
    }

    /// The name that it starts with.
    pub fn name(&self) -> &'a str {
        self.get(Rule::name).text()
    }
}

fn diagnose(source: &Arc<Source>, error: &Error<Rule>) -> Diagnostic {
    let message = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => {
            let mut expected: Vec<_> = positives.iter().map(describe).collect();
            expected.sort_unstable();
            expected.dedup();
            format!("expected {}", expected.join(" or "))
        }
        other => other.message().into(),
    };
    let (InputLocation::Pos(start) | InputLocation::Span((start, _))) = error.location;
    Diagnostic::new(message).at(&Location::new(source, start..start))
}

fn describe(rule: &Rule) -> &'static str {
    match rule {
        Rule::program | Rule::keyword => "`param` or `input` or `result`",
        Rule::plus | Rule::minus | Rule::times | Rule::over | Rule::caret => "an operator",
        Rule::name => "a name",
        Rule::bound => "a number",
        Rule::lag => "a positive integer",
        Rule::now => "`[t]`",
        Rule::ago => "`[t-1]`",
        Rule::before => "`[-1]`",
        Rule::interval => "`in [low, high]`",
        Rule::equals => "`=`",
        Rule::close => "`)`",
        Rule::EOI => "the end of the program",
        _ => "a value",
    }
}
