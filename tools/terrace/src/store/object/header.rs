//! The C header of an object: its symbol, and a function that calls it with C's types.
//!
//! A name from the program reaches the header in two ways only. In a comment it is [escaped](quoted). In an identifier it
//! stands behind a prefix, so that it is no keyword, and only if it is a plain word.

use std::collections::HashSet;
use std::fmt::Write;

use terrace_core::{Element, Result, bail};

use crate::{Parameter, Signature};

/// What every header starts with.
pub(super) const BANNER: &str = "/* Written by Terrace";

pub(super) fn write(name: &str, signature: &Signature, features: &[String]) -> Result<String> {
    let mut run = Run::default();
    for (position, argument) in signature.arguments().iter().enumerate() {
        run.add_argument(position, argument, |dimension| signature.symbols().name_at(position, dimension))?;
    }
    for (position, result) in signature.results().iter().enumerate() {
        run.add_result(position, result)?;
    }
    let Run { legend, parameters, shapes, steps, .. } = run;
    let constraints = signature.symbols().constraints().iter();
    let constraints: String = constraints.map(|it| format!(" * It requires {}.\n", quoted(&it.to_string()))).collect();
    let (entry, features) = (quoted(signature.name()), features.join(" "));
    Ok(format!(
        "{BANNER}, with the object file beside it. Link that and libterrace_rt.
 * It needs a machine with: {features} */

#ifndef TERRACE_OBJECT_{name}
#define TERRACE_OBJECT_{name}

#include <terrace.h>

#ifdef __cplusplus
extern \"C\" {{
#endif

/* The function {entry}, for terrace_load_object. */
extern const terrace_object {name}_object;

/* Sets all arguments and result buffers of a caller of that function, and runs it. A result whose pointer is null is
 * held by the caller. A capacity counts elements. terrace_caller_result gives the shape and the data of each result.
 *
{legend}{constraints} */
static inline terrace_status {name}_run(
    terrace_caller *caller{parameters})
{{
{shapes}    terrace_status status = TERRACE_OK;
{steps}    return status ? status : terrace_caller_run(caller);
}}

#ifdef __cplusplus
}}
#endif

#endif
"
    ))
}

/// The parts of `NAME_run`.
#[derive(Default)]
struct Run {
    legend: String,
    parameters: String,
    shapes: String,
    steps: String,
    identifiers: HashSet<String>,
    /// Each named size that has been declared, with its identifier.
    sizes: Vec<(String, String)>,
}

impl Run {
    fn add_argument<'a>(
        &mut self,
        position: usize,
        argument: &Parameter,
        size_name: impl Fn(usize) -> Option<&'a str>,
    ) -> Result<()> {
        let (ty, data) = (argument.ty(), self.identifier("in", argument.name(), &position.to_string()));
        _ = write!(self.parameters, ",\n    const {} *{data}", c_type(ty.element())?);
        let size = |(dimension, size): (usize, &terrace_core::Dim)| match size.get() {
            Some(size) => size.to_string(),
            None => self.size(size_name(dimension), &format!("{position}_{dimension}")),
        };
        let sizes: Vec<_> = ty.shape().iter().enumerate().map(size).collect();
        self.explain(&data, argument, &sizes);

        let (rank, element) = (sizes.len(), ty.element().name().to_ascii_uppercase());
        let shape = if rank == 0 { "NULL".to_owned() } else { format!("shape{position}") };
        if rank > 0 {
            _ = writeln!(self.shapes, "    const int64_t {shape}[] = {{{}}};", sizes.join(", "));
        }
        self.step(format!("set_argument(caller, {position}, TERRACE_{element}, {rank}, {shape}, {data})"));
        Ok(())
    }

    fn add_result(&mut self, position: usize, result: &Parameter) -> Result<()> {
        let (ty, data) = (result.ty(), self.identifier("out", result.name(), &position.to_string()));
        _ = write!(self.parameters, ",\n    {} *{data}", c_type(ty.element())?);
        let count = match ty.shape().iter().map(|size| size.get()).product::<Option<i64>>() {
            Some(count) => count.to_string(),
            None => {
                let capacity = self.identifier("capacity", result.name(), &position.to_string());
                _ = write!(self.parameters, ", size_t {capacity}");
                capacity
            }
        };
        let sizes = ty.shape().iter().map(|size| size.get().map_or("?".to_owned(), |size| size.to_string()));
        self.explain(&data, result, &Vec::from_iter(sizes));
        self.step(format!("set_result_buffer(caller, {position}, {data}, {data} ? {count} * sizeof *{data} : 0)"));
        Ok(())
    }

    /// The parameter for a dynamic size, which is declared unless its name has one.
    fn size(&mut self, name: Option<&str>, place: &str) -> String {
        if let Some((_, known)) = self.sizes.iter().find(|size| Some(size.0.as_str()) == name) {
            return known.clone();
        }
        let size = self.identifier("size", name, place);
        _ = write!(self.parameters, ", int64_t {size}");
        if let Some(name) = name {
            _ = writeln!(self.legend, " * {size} is the size {}.", quoted(name));
            self.sizes.push((name.to_owned(), size.clone()));
        }
        size
    }

    /// `in_x` for the name `x`, or else `in0` for the place `0`.
    fn identifier(&mut self, prefix: &str, name: Option<&str>, place: &str) -> String {
        // C++ keeps double underscores for itself, and names that end in `_t` may be types, such as `size_t`.
        let is_free = |it: &String| is_word(it) && !it.contains("__") && !it.ends_with("_t");
        match name.map(|name| format!("{prefix}_{name}")).filter(is_free) {
            Some(identifier) if self.identifiers.insert(identifier.clone()) => identifier,
            _ => format!("{prefix}{place}"),
        }
    }

    fn explain(&mut self, identifier: &str, parameter: &Parameter, sizes: &[String]) {
        let name = parameter.name().map(|name| format!("{}, ", quoted(name))).unwrap_or_default();
        _ = writeln!(self.legend, " * {identifier} is {name}{}[{}].", parameter.ty().element(), sizes.join(", "));
    }

    fn step(&mut self, call: String) {
        _ = writeln!(self.steps, "    if (!status) status = terrace_caller_{call};");
    }
}

pub(super) fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Text for a comment, as a string of C's in ASCII. It has nothing that could end the comment, start another, join two
/// lines or make a trigraph.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut previous = 0;
    for byte in text.bytes() {
        let is_harmless = !matches!([previous, byte], [_, b'"' | b'\\'] | [b'*', b'/'] | [b'/', b'*'] | [b'?', b'?']);
        match byte {
            b' '..=b'~' if is_harmless => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:03o}"),
        }
        previous = byte;
    }
    quoted + "\""
}

/// C has no standard type for half floats, so those are passed as their bits. C and C++ share no complex type, so a complex
/// number is passed as its two parts.
fn c_type(element: Element) -> Result<&'static str> {
    Ok(match element {
        Element::I8 => "int8_t",
        Element::I16 => "int16_t",
        Element::I32 => "int32_t",
        Element::I64 | Element::Index => "int64_t",
        Element::I1 | Element::U8 => "uint8_t",
        Element::U16 | Element::F16 | Element::BF16 => "uint16_t",
        Element::U32 => "uint32_t",
        Element::U64 => "uint64_t",
        Element::F32 | Element::C64 => "float",
        Element::F64 | Element::C128 => "double",
        _ => bail!("C has no type for {element}"),
    })
}
