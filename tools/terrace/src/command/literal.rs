//! Arrays written on the command line: `3`, `true`, `-inf`, `1-2j`, `[[1.5, 2], [nan, 4]]`.

use terrace_core::{Diagnostic, Element, Result, Scalar, Tensor, Type, bail, ensure};

/// Whether a text is meant as a literal, and not as the name of a file.
pub(crate) fn is_literal(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('[')
        || number(text, Element::C128).is_some()
        || text.parse::<f64>().is_ok()
        || truth(text).is_some()
}

/// An array whose shape is that of the nested lists. Numbers that `element` cannot hold are refused.
pub(crate) fn parse(text: &str, element: Element) -> Result<Tensor> {
    let mut reader = Reader { rest: text.trim(), element, elements: Vec::new() };
    let shape = reader.item(0)?;
    ensure!(reader.rest.is_empty(), "the literal goes on after its end, with `{}`", reader.rest);
    Tensor::from_elements(element, &shape, reader.elements)
}

struct Reader<'a> {
    rest: &'a str,
    element: Element,
    elements: Vec<Scalar>,
}

impl Reader<'_> {
    /// Reads a number or a list, and returns its shape.
    fn item(&mut self, depth: usize) -> Result<Vec<i64>> {
        if !self.eat('[') {
            let (word, rest) = self.rest.split_at(self.rest.find([',', ']']).unwrap_or(self.rest.len()));
            let (word, element) = (word.trim_end(), self.element);
            let invalid = || Diagnostic::new(format!("`{word}` is not a value of type {element}"));
            self.elements.push(number(word, element).ok_or_else(invalid)?);
            self.rest = rest;
            return Ok(Vec::new());
        }
        ensure!(depth < Type::MAX_RANK, "the literal has more than {} dimensions", Type::MAX_RANK);
        let (mut length, mut inner) = (0, None);
        while !self.eat(']') {
            ensure!(!self.rest.is_empty(), "the literal lacks a closing `]`");
            let shape = self.item(depth + 1)?;
            ensure!(*inner.get_or_insert_with(|| shape.clone()) == shape, "the literal's rows differ in shape");
            length += 1;
            if !self.eat(',') && self.rest.starts_with(|next| next != ']') {
                bail!("the literal lacks a `,` before `{}`", self.rest);
            }
        }
        Ok([vec![length], inner.unwrap_or_default()].concat())
    }

    fn eat(&mut self, punctuation: char) -> bool {
        self.rest.strip_prefix(punctuation).map(|rest| self.rest = rest.trim_start()).is_some()
    }
}

fn number(word: &str, element: Element) -> Option<Scalar> {
    if element.is_complex() {
        let [real, imag] = parts(word).map(|part| number(&part.replace(' ', ""), element.part()));
        return Some(Scalar::complex(real?, imag?));
    }
    if element.is_float() {
        let rounded = Scalar::float(element, word.parse().ok()?);
        let overflowed = rounded.to_f64().is_infinite() && word.contains(|c: char| c.is_ascii_digit());
        return (!overflowed).then_some(rounded);
    }
    let value = truth(word).filter(|_| element == Element::I1).map(i128::from).or_else(|| word.parse().ok())?;
    Some(Scalar::from_i128(element, value)).filter(|scalar| scalar.to_i128() == value)
}

/// The real and the imaginary part of a number that is written as in Python.
fn parts(word: &str) -> [&str; 2] {
    let word = word.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).unwrap_or(word);
    let Some(both) = word.strip_suffix('j') else { return [word, "0"] };
    let mut signs = both.rmatch_indices(['+', '-']).map(|(at, _)| at);
    match signs.find(|&at| at > 0 && !both[..at].ends_with(['e', 'E'])) {
        Some(at) => [&both[..at], &both[at..]],
        None => ["0", both],
    }
}

fn truth(word: &str) -> Option<bool> {
    word.to_ascii_lowercase().parse().ok()
}
