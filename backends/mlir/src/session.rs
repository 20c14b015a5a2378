//! MLIR's context, with its diagnostics turned into Terrace's.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use melior::diagnostic::DiagnosticSeverity;
use melior::dialect::DialectRegistry;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::{self, Module};
use melior::pass::PassManager;
use melior::{Context, utility};
use mlir_sys::{MlirStringRef, mlirModuleCreateParse};
use terrace_core::{Diagnostic, Location, Result, Source};

use crate::locations::Sources;

/// MLIR's parser has no limit of its own, and would overflow the stack.
const MAX_DEPTH: usize = 400;

pub(crate) struct Session {
    context: Context,
    sources: Rc<Sources>,
    /// The first error since the last was taken.
    error: Rc<RefCell<Option<Diagnostic>>>,
}

impl Session {
    pub(crate) fn new(sources: Sources) -> Self {
        let registry = DialectRegistry::new();
        utility::register_all_dialects(&registry);
        // Without threads, the handler runs on this one.
        let context = Context::new_with_registry(&registry, false);
        let session = Self { context, sources: Rc::new(sources), error: Rc::default() };
        let (sources, first) = (session.sources.clone(), session.error.clone());
        session.context.attach_diagnostic_handler(move |diagnostic| {
            if matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
                let error = Diagnostic::new(diagnostic.to_string()).at(&sources.locate(diagnostic.location()));
                let notes = (0..diagnostic.note_count()).filter_map(|n| diagnostic.note(n).ok());
                let notes = notes.map(|note| (sources.locate(note.location()), note.to_string()));
                // That note is the whole op, which may be a function.
                let notes = notes.filter(|(_, note)| !note.starts_with("see current operation"));
                first.borrow_mut().get_or_insert(notes.fold(error, |error, (at, note)| error.with_label(&at, note)));
            }
            true
        });
        session
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn locate(&self, location: ir::Location) -> Location {
        self.sources.locate(location)
    }

    /// Parses and verifies text or bytecode.
    #[allow(unsafe_code)]
    pub(crate) fn parse(&self, bytes: &[u8]) -> Result<Module<'_>> {
        // The lexer looks for a zero behind the end.
        let terminated = [bytes, &[0]].concat();
        let input = MlirStringRef { data: terminated.as_ptr().cast(), length: bytes.len() };
        // SAFETY: the input outlives the call, and MLIR copies what it keeps. The module borrows the context.
        let module = unsafe { Module::from_option_raw(mlirModuleCreateParse(self.context.to_raw(), input)) };
        module.ok_or_else(|| self.take_error("MLIR cannot read this"))
    }

    /// Parses a part of a text, with the positions that it has in the whole.
    pub(crate) fn parse_range(&self, source: &Arc<Source>, range: Range<usize>) -> Result<Module<'_>> {
        if let Some(at) = too_deep(&source.text()[range.clone()]).map(|offset| range.start + offset) {
            let error = Diagnostic::new(format!("this is nested more than {MAX_DEPTH} deep"));
            return Err(error.at(&Location::new(source, at..at + 1)));
        }
        let blanks = source.text().bytes().take(range.start).map(|byte| if byte == b'\n' { byte } else { b' ' });
        self.parse(&[&Vec::from_iter(blanks), source.text()[range].as_bytes()].concat())
    }

    pub(crate) fn parse_export(&self, text: &str) -> Result<Module<'_>> {
        self.parse(text.as_bytes()).map_err(|error| error.with_note("MLIR rejects what this was exported as"))
    }

    /// Runs a pipeline, which may leave out the `builtin.module(...)` around it.
    pub(crate) fn run(&self, pipeline: &str, module: &mut Module) -> Result<()> {
        utility::register_all_passes();
        let (manager, pipeline) = (PassManager::new(&self.context), pipeline.trim());
        let is_anchored = pipeline.starts_with("builtin.module(");
        let pipeline = if is_anchored { pipeline.to_owned() } else { format!("builtin.module({pipeline})") };
        utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &pipeline).map_err(|error| match error {
            melior::Error::ParsePassPipeline(reason) => pipeline_error(&reason),
            other => pipeline_error(&other.to_string()),
        })?;
        manager.run(module).map_err(|_| self.take_error("a pass of MLIR's has failed"))
    }

    /// The text of a module, with its locations.
    pub(crate) fn print(&self, module: &Module) -> Result<String> {
        let text =
            module.as_operation().to_string_with_flags(OperationPrintingFlags::new().enable_debug_info(true, false));
        text.map_err(|error| Diagnostic::new(format!("MLIR cannot print this: {error}")))
    }

    pub(crate) fn take_error(&self, otherwise: &str) -> Diagnostic {
        self.error.take().unwrap_or_else(|| Diagnostic::new(otherwise))
    }
}

/// The first bracket, outside strings and comments, that lies in more than [`MAX_DEPTH`] others, or the
/// first operator that follows as many in one expression.
fn too_deep(text: &str) -> Option<usize> {
    let (mut open, mut bytes) = (Vec::new(), text.bytes().enumerate().peekable());
    let mut operators = 0;
    while let Some((offset, byte)) = bytes.next() {
        let rest = &text.as_bytes()[offset..];
        let is_operator = ["-", "+", "*", "div", "mod"].iter().any(|operator| rest.starts_with(operator.as_bytes()));
        operators =
            if b",={}".contains(&byte) { 0 } else { operators + usize::from(is_operator && !rest.starts_with(b"->")) };
        if operators > MAX_DEPTH {
            return Some(offset);
        }
        match byte {
            b'(' | b'[' | b'{' | b'<' if open.len() == MAX_DEPTH => return Some(offset),
            b'(' | b'[' | b'{' | b'<' => open.push(byte),
            b'-' => _ = bytes.next_if(|&(_, next)| next == b'>'),
            b'>' => _ = open.pop_if(|last| *last == b'<'),
            // A `<` that is still open was a comparison.
            b')' | b']' | b'}' => while open.pop() == Some(b'<') {},
            b'/' => _ = bytes.find(|&(_, next)| next == b'\n'),
            b'"' => {
                while let Some((_, b'\\')) = bytes.find(|(_, next)| b"\"\\\n".contains(next)) {
                    bytes.next();
                }
            }
            _ => {}
        }
    }
    None
}

/// MLIR's reason may come with a position, and a picture of the pipeline on further lines.
fn pipeline_error(reason: &str) -> Diagnostic {
    let line = reason.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let line = line.split_once("error: ").map_or(line, |(_, rest)| rest);
    Diagnostic::new(format!("MLIR cannot read the pipeline: {line}"))
}
