//! Located errors, and how they are shown.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Location, Origin};

/// The result of anything that can reject a program or fail while running it.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// An error in a program, with the places that explain it. It displays with the source lines.
#[derive(Clone)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Default)]
struct Parts {
    message: String,
    location: Option<Location>,
    labels: Vec<(Location, String)>,
    notes: Vec<String>,
    cause: Option<Arc<dyn Error + Send + Sync>>,
}

impl Diagnostic {
    /// An error with no location yet. Whoever knows the op adds one with [`Self::at`].
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Parts { message: message.into(), ..Parts::default() }))
    }

    /// Gives the error a location, unless it has one.
    #[must_use]
    pub fn at(mut self, location: &Location) -> Self {
        self.0.location.get_or_insert_with(|| location.clone());
        self
    }

    /// Adds a comment on a place in the source.
    #[must_use]
    pub fn with_label(mut self, location: &Location, label: impl Into<String>) -> Self {
        self.0.labels.push((location.clone(), label.into()));
        self
    }

    /// Adds a closing note.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// Keeps the error that led to this one, as its [`Error::source`].
    #[must_use]
    pub fn with_cause(mut self, cause: Box<dyn Error + Send + Sync>) -> Self {
        self.0.cause = Some(cause.into());
        self
    }

    /// The same error, with what `replace` gives for each of its locations.
    #[must_use]
    pub fn relocated(mut self, replace: impl Fn(&Location) -> Location) -> Self {
        let Parts { location, labels, .. } = &mut *self.0;
        location.iter_mut().chain(labels.iter_mut().map(|label| &mut label.0)).for_each(|it| *it = replace(it));
        self
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The message under a title of this level, with the source lines.
    pub(crate) fn render(&self, level: Level) -> String {
        let Parts { message, location, labels, notes, .. } = &*self.0;
        let mut group = Group::with_title(level.primary_title(message));
        let primary = location.as_ref().and_then(Location::span);
        let mut places = Vec::new();
        let (mut annotations, mut is_underlined) = (Vec::new(), false);
        for (location, label) in labels {
            match (location.span(), &primary) {
                (Some((source, span)), Some((main, main_span))) if Arc::ptr_eq(source, main) => {
                    let kind = if span == *main_span { AnnotationKind::Primary } else { AnnotationKind::Context };
                    is_underlined |= span == *main_span;
                    annotations.push(kind.span(span).label(label));
                }
                _ => places.push(match location.origin().and_then(|origin| origin.position()) {
                    Some((file, line, column)) => format!("{label}, at {file}:{line}:{column}"),
                    None if location.origin().is_none() && location.span().is_none() => label.clone(),
                    None => format!("{label}, at {location}"),
                }),
            }
        }
        if let Some((source, span)) = primary {
            let snippet = Snippet::source(source.text()).path(source.name());
            let underline = (!is_underlined).then(|| AnnotationKind::Primary.span(span));
            group = group.element(snippet.annotations(underline).annotations(annotations));
        }
        if let Some((file, line, column)) = location.as_ref().and_then(|location| location.origin()?.position()) {
            let name = match location.as_ref().and_then(Location::origin).map(AsRef::as_ref) {
                Some(Origin::Named(name, inner)) if matches!(**inner, Origin::File { .. }) => {
                    format!("`{}`, at ", name.escape_debug())
                }
                _ => String::new(),
            };
            places.insert(0, format!("this comes from {name}{file}:{line}:{column}"));
        } else if let Some(location) = location.as_ref().filter(|it| it.span().is_none() && it.origin().is_some()) {
            places.insert(0, format!("this comes from {location}"));
        }
        let group = group.elements(places.iter().chain(notes).map(|note| Level::NOTE.message(note)));
        Renderer::plain().render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Level::ERROR))
    }
}

impl Error for Diagnostic {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

/// Returns a [`Diagnostic`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Diagnostic::new(format!($($message)+)))
    };
}

/// Returns a [`Diagnostic`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::bail!($($message)+);
        }
    };
}
