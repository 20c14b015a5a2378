//! What a program compiles to: its signature, its kernels and its memory.

mod formulas;
mod kernels;
mod memory;
mod svg;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Location, Module, Origin};
use terrace_passes::{ORDER_FOR_MEMORY, Pass, stages};

pub(crate) use self::kernels::Kernel;
use self::memory::Memory;
use crate::store::bundle::Descriptor;
use crate::{Parameter, Signature};

/// What [`Compiler::inspect`](crate::Compiler::inspect) finds. It displays as text for people.
#[derive(Clone, Debug)]
pub struct Report {
    summary: Summary,
    bundle: Option<Arc<Descriptor>>,
}

impl Report {
    pub(crate) fn new(summary: Summary, bundle: Option<Arc<Descriptor>>) -> Self {
        Self { summary, bundle }
    }

    /// A bundle's descriptor, or for any other program the fields of one that describe it.
    pub fn to_json(&self) -> String {
        match &self.bundle {
            Some(descriptor) => serde_json::to_string_pretty(&**descriptor),
            None => serde_json::to_string_pretty(&self.summary),
        }
        .expect("every key is a string")
    }

    /// A drawing of the memory plan: each buffer is a box from its first use to its last, at its offset.
    pub fn to_svg(&self) -> String {
        svg::draw(&self.summary)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { entry, inputs, outputs, symbols, constraints, kernels, memory } = &self.summary;
        writeln!(f, "{}", SymbolName(entry))?;
        inputs.iter().try_for_each(|port| writeln!(f, "  takes {port}"))?;
        outputs.iter().try_for_each(|port| writeln!(f, "  gives {port}"))?;
        if !symbols.is_empty() {
            let with = if constraints.is_empty() { "" } else { " with " };
            let line = format!("{}{with}{}", Separated(symbols), Separated(constraints));
            writeln!(f, "  for any {}", line.escape_debug())?;
        }
        if let Some(memory) = memory {
            writeln!(f, "\nkernels")?;
            kernels.iter().try_for_each(|kernel| writeln!(f, "  {kernel}"))?;
            write!(f, "{}\n{memory}", if kernels.is_empty() { "  none\n" } else { "" })?;
        }
        self.bundle.iter().try_for_each(|descriptor| write!(f, "\n{descriptor}"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) entry: String,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    symbols: Vec<String>,
    constraints: Vec<String>,
    /// The interpreter has no plan.
    memory: Option<Memory>,
    kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Port {
    name: String,
    element: String,
    shape: Vec<Size>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Size {
    Static(i64),
    Dynamic(Option<String>),
}

/// `x: tensor<(n)x3xf64>`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: tensor<", self.name.escape_debug())?;
        self.shape.iter().try_for_each(|size| match size {
            Size::Static(size) => write!(f, "{size}x"),
            Size::Dynamic(Some(name)) => write!(f, "({})x", name.escape_debug()),
            Size::Dynamic(None) => write!(f, "?x"),
        })?;
        write!(f, "{}>", self.element)
    }
}

impl Summary {
    pub(crate) fn new(signature: &Signature) -> Self {
        let symbols = signature.symbols();
        let ports = |parameters: &[Parameter], are_arguments: bool| {
            let port = |(position, parameter): (usize, &Parameter)| {
                let name = |d| symbols.name_at(position, d).filter(|_| are_arguments).map(String::from);
                let sizes = parameter.ty().shape().iter().enumerate();
                Port {
                    name: parameter.name().map_or_else(|| format!("arr_{position}"), String::from),
                    element: parameter.ty().element().to_string(),
                    shape: sizes
                        .map(|(d, size)| size.get().map_or_else(|| Size::Dynamic(name(d)), Size::Static))
                        .collect(),
                }
            };
            parameters.iter().enumerate().map(port).collect()
        };
        Self {
            entry: signature.name().to_owned(),
            inputs: ports(signature.arguments(), true),
            outputs: ports(signature.results(), false),
            symbols: symbols.symbols().iter().map(|symbol| symbol.name().to_owned()).collect(),
            constraints: symbols.constraints().iter().map(ToString::to_string).collect(),
            memory: None,
            kernels: Vec::new(),
        }
    }

    /// Takes what a pass has left to see.
    pub(crate) fn observe(&mut self, pass: &Pass, module: &Module, signature: &Signature) {
        let Some(body) = module.lookup(&self.entry) else { return };
        if pass == &ORDER_FOR_MEMORY {
            self.kernels = Kernel::all(module, body);
        } else if pass.output_stage() == Some(&stages::PLANNED) {
            self.memory = Some(Memory::of(body, signature.symbols()));
        }
    }

    pub(crate) fn observe_code(&mut self, code: &terrace_native::Program) {
        self.memory.iter_mut().for_each(|memory| memory.add_code(code));
    }
}

/// A place in a source, whose file is named without its folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Position(String, u32, u32);

impl Position {
    pub(crate) fn of(location: &Location) -> Option<Self> {
        let (file, line, column) = location.origin().and_then(|origin| origin.position()).or_else(|| {
            let (source, span) = location.span()?;
            let (line, column) = source.line_and_column(span.start);
            Some((source.name(), line as u32, column as u32))
        })?;
        let name = Path::new(file).file_name().and_then(|name| name.to_str()).unwrap_or(file);
        Some(Self(name.to_owned(), line, column))
    }

    pub(crate) fn location(&self) -> Location {
        let start = (self.1, self.2);
        Location::default().with_origin(Arc::new(Origin::File { name: self.0.as_str().into(), start, end: start }))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.0.escape_debug(), self.1, self.2)
    }
}
