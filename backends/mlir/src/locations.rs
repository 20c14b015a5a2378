//! From MLIR's locations to Terrace's.

use std::sync::{Arc, OnceLock};

use melior::ir;
use terrace_core::{Location, Module, Origin, Source};

/// The texts in which a position of MLIR's is a span, so that an error can show its line.
#[derive(Default)]
pub(crate) struct Sources(Vec<Text>);

struct Text {
    /// What MLIR calls it.
    name: String,
    source: Arc<Source>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Sources {
    /// The text that MLIR is about to parse, for which it has no name.
    pub(crate) fn parsed(source: &Arc<Source>) -> Self {
        Self(["", "-"].map(|name| Text::new(name, source)).into())
    }

    /// The texts that the ops of a module were read from.
    pub(crate) fn of(module: &Module) -> Self {
        let mut texts: Vec<Text> = Vec::new();
        for (source, _) in module.bodies().iter().filter_map(|body| body.location(body.root()).span()) {
            if texts.iter().all(|text| text.name != source.name()) {
                texts.push(Text::new(source.name(), source));
            }
        }
        Self(texts)
    }

    pub(crate) fn locate(&self, location: ir::Location) -> Location {
        let origin = origin(location);
        let span = origin.position().and_then(|(name, line, column)| {
            self.0.iter().find(|text| text.name == name)?.word_at(line as usize, column as usize)
        });
        match (span, &*origin) {
            (Some(span), _) => span,
            (None, Origin::Unknown) => Location::default(),
            (None, _) => Location::default().with_origin(origin),
        }
    }
}

impl Text {
    fn new(name: &str, source: &Arc<Source>) -> Self {
        Self { name: name.to_owned(), source: source.clone(), line_starts: OnceLock::new() }
    }

    fn word_at(&self, line: usize, column: usize) -> Option<Location> {
        let text = self.source.text();
        let starts = || std::iter::once(0).chain(text.match_indices('\n').map(|(newline, _)| newline + 1)).collect();
        let start = self.line_starts.get_or_init(starts).get(line.checked_sub(1)?)? + column.checked_sub(1)?;
        let rest = text.get(start..)?;
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.%@\"".contains(c)).unwrap_or(rest.len());
        Some(Location::new(&self.source, start..start + length))
    }
}

fn origin(location: ir::Location) -> Arc<Origin> {
    Arc::new(if location.is_file_line_col_range() {
        Origin::File {
            name: text_of(location.file_line_col_range_filename()).into(),
            start: (
                location.file_line_col_range_start_line() as u32,
                location.file_line_col_range_start_column() as u32,
            ),
            end: (location.file_line_col_range_end_line() as u32, location.file_line_col_range_end_column() as u32),
        }
    } else if location.is_name() {
        Origin::Named(text_of(location.name_value()).into(), origin(location.name_child_location()))
    } else if location.is_call_site() {
        Origin::CallSite(origin(location.call_site_callee()), origin(location.call_site_caller()))
    } else if location.is_fused() {
        Origin::Fused(None, (0..location.fused_num_locations()).map(|n| origin(location.fused_location(n))).collect())
    } else {
        Origin::Unknown
    })
}

pub(crate) fn text_of(name: ir::Identifier) -> String {
    name.as_string_ref().as_str().unwrap_or_default().to_owned()
}
