//! Where ops come from.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use terrace_fork::OnceValue;

use crate::Attribute;
use crate::text::{Quoted, Separated};

/// A named text that locations point into.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceValue<Vec<usize>>,
}

impl Source {
    /// A source. A byte-order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let mut text = text.into();
        if text.starts_with('\u{FEFF}') {
            text.remove(0);
        }
        Arc::new(Self { name: name.into(), text, line_starts: OnceValue::new() })
    }

    /// Its name, usually a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line and column of a byte, counted from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(newline, _)| newline + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, self.text[starts[line - 1]..offset].chars().count() + 1)
    }
}

/// What stands in a `loc(...)`: the place in a frontend's own source that an op was made from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// `unknown`.
    Unknown,
    /// `"model.py":3:7`, or a range, `"model.py":3:7 to 3:20`.
    File {
        /// The file's name.
        name: Arc<str>,
        /// The line and column where it starts.
        start: (u32, u32),
        /// The line and column where it ends.
        end: (u32, u32),
    },
    /// `"name"`, or `"name"(origin)`.
    Named(Arc<str>, Arc<Origin>),
    /// `callsite(callee at caller)`.
    CallSite(Arc<Origin>, Arc<Origin>),
    /// `fused[first, second]`, or `fused<metadata>[...]`.
    Fused(Option<Attribute>, Vec<Arc<Origin>>),
}

impl Origin {
    /// The innermost file, line and column.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        match self {
            Self::Unknown => None,
            Self::File { name, start, .. } => Some((name, start.0, start.1)),
            Self::Named(_, origin) => origin.position(),
            Self::CallSite(callee, caller) => callee.position().or_else(|| caller.position()),
            Self::Fused(_, origins) => origins.iter().find_map(|origin| origin.position()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown"),
            Self::File { name, start, end } => {
                write!(f, "{}:{}:{}", Quoted(name.as_bytes()), start.0, start.1)?;
                match end {
                    _ if end == start => Ok(()),
                    (line, column) if *line == start.0 => write!(f, " to :{column}"),
                    (line, column) => write!(f, " to {line}:{column}"),
                }
            }
            Self::Named(name, origin) if **origin == Self::Unknown => Quoted(name.as_bytes()).fmt(f),
            Self::Named(name, origin) => write!(f, "{}({origin})", Quoted(name.as_bytes())),
            Self::CallSite(callee, caller) => write!(f, "callsite({callee} at {caller})"),
            Self::Fused(None, origins) => write!(f, "fused[{}]", Separated(origins)),
            Self::Fused(Some(metadata), origins) => write!(f, "fused<{metadata}>[{}]", Separated(origins)),
        }
    }
}

/// Where an op comes from: a span of the text it was read from, the origin that its frontend gave it, both or neither.
#[derive(Clone, Default)]
pub struct Location {
    source: Option<Arc<Source>>,
    span: (u32, u32),
    origin: Option<Arc<Origin>>,
}

impl Location {
    /// A span of bytes in a source.
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Self {
        Self { source: Some(source.clone()), span: (span.start as u32, span.end as u32), origin: None }
    }

    /// The same span with an origin.
    #[must_use]
    pub fn with_origin(self, origin: Arc<Origin>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The source and the span of bytes in it.
    pub fn span(&self) -> Option<(&Arc<Source>, Range<usize>)> {
        Some((self.source.as_ref()?, self.span.0 as usize..self.span.1 as usize))
    }

    /// The origin that a frontend gave.
    pub fn origin(&self) -> Option<&Arc<Origin>> {
        self.origin.as_ref()
    }
}

/// `loc(...)`: the origin if there is one, and otherwise the position of the span.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.origin, self.span()) {
            (Some(origin), _) => write!(f, "loc({origin})"),
            (None, Some((source, span))) => {
                let (line, column) = source.line_and_column(span.start);
                write!(f, "loc({}:{line}:{column})", Quoted(source.name.as_bytes()))
            }
            (None, None) => f.write_str("loc(unknown)"),
        }
    }
}
