//! Lists all that is unsupported in a text, once the parser has stopped at the first of it.
//!
//! An unknown op has an unknown syntax, so nothing after it can be parsed. The survey goes by tokens alone: it finds
//! the names of the ops, and takes each type to belong to the op before it.

use super::Parser;
use super::lexer::Rule;
use super::types::{Lacking, lacking};
use crate::{Diagnostic, Location, Refusals};

/// An interface: why an op that is registered would be refused later, judging by the tokens from its name on. The text
/// need not be valid.
#[derive(Clone, Copy)]
pub struct Survey(pub fn(&mut dyn Iterator<Item = &str>) -> Option<String>);

impl<'a> Parser<'a> {
    /// The error for all that is unsupported, if the parser has failed on any of that, and otherwise its own `error`.
    pub(super) fn survey(&mut self, error: Diagnostic) -> Diagnostic {
        let (stopped_at, context) = (std::mem::take(&mut self.position), self.body.context().clone());
        let (mut refusals, mut is_the_cause) = (Refusals::default(), false);
        // The op that the next type belongs to, unless that is refused already, and those around it.
        let (mut current, mut outer) = (None, Vec::new());
        while self.kind() != Rule::EOI {
            let mut reason = None;
            if let Some(name) = self.op_name() {
                current = Some((name, self.location()));
                reason = self.lookup(name).err().map(|error| error.message().to_owned());
                is_the_cause |= reason.is_some() && self.position < stopped_at;
                if let Some(Survey(survey)) = context.op(name).and_then(|info| context.interface(info)) {
                    reason = survey(&mut (0..).map(|distance| self.peek(distance)).take_while(|text| !text.is_empty()));
                }
            } else if self.kind() == Rule::shaped {
                let problem = lacking(self.peek(0));
                is_the_cause |= problem.is_some() && self.position <= stopped_at;
                match (problem, &current) {
                    (Some(Lacking::Element(name)), _) => refusals.add_element(name, &self.location_in_frontend()),
                    (Some(Lacking::Kind(problem)), Some((name, _))) => reason = Some(format!("`{name}`: {problem}")),
                    _ => {}
                }
            } else if self.at("{") {
                outer.push(current.clone());
            } else if self.at("}") {
                current = outer.pop().flatten();
            }
            if let Some(reason) = reason
                && let Some((name, location)) = current.take()
            {
                refusals.add(name, &location, reason);
            }
            self.advance();
        }
        refusals.finish().err().filter(|_| is_the_cause).unwrap_or(error)
    }

    /// The place of the next token, with the origin of its op or argument if that comes soon after.
    fn location_in_frontend(&mut self) -> Location {
        /// More tokens than a usual signature has.
        const REACH: usize = 32;
        let (start, location) = (self.position, self.location());
        while self.position < start + REACH && self.kind() != Rule::EOI && !self.at("loc") && !self.at_value() {
            self.advance();
        }
        let origin = self.optional_origin().ok().flatten();
        self.position = start;
        origin.into_iter().fold(location, Location::with_origin)
    }

    /// The next token as the name of an op, unless it is something else with a dot, such as the name of an attribute.
    fn op_name(&self) -> Option<&'a str> {
        let name = match self.kind() {
            Rule::word if !matches!(self.peek(1), "=" | "," | "}") => self.peek(0),
            Rule::string if self.peek(1) == "(" => self.peek(0).trim_matches('"'),
            _ => return None,
        };
        let previous = self.position.checked_sub(1).map_or("", |at| &self.source.text()[self.tokens[at].span()]);
        let is_in_location = matches!(previous, "(" | "[" | "," | "at");
        let is_op = (name.contains('.') && name != "builtin.module") || self.body.context().op(name).is_some();
        (is_op && !is_in_location).then_some(name)
    }
}
