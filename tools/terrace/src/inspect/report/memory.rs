//! The memory plan of a function.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::{Body, Tensor, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::symbols::Symbols;
use terrace_passes::packing::{self, Request};
use terrace_passes::planned_buffers;

use super::Position;
use super::formulas::{EXAMPLE_SIZE, Formulas};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Whether the arenas lie on a GPU.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    on_device: bool,
    /// The buffers of static size.
    pub(super) arena: Arena,
    /// The buffers whose sizes follow from the arguments'.
    pub(super) symbolic_arena: Option<Arena>,
    /// The named parts of that arena's formulas.
    definitions: Vec<String>,
    /// The buffers whose sizes depend on the data.
    run_time_blocks: usize,
    /// What each thread has to itself: the buffers of a tile, and the kernels' packing space.
    thread_bytes: usize,
    constant_bytes: usize,
    global_bytes: usize,
    code_bytes: usize,
    /// How many functions the parallel kernels need. Identical ones share one.
    task_functions: usize,
}

/// Where there are formulas, the numbers are those for [`EXAMPLE_SIZE`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Arena {
    pub(super) bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) bytes_formula: Option<String>,
    /// The most bytes that are alive at once.
    pub(super) peak_bytes: u64,
    /// The bytes of all the buffers.
    pub(super) unshared_bytes: u64,
    pub(super) buffers: Vec<Buffer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Buffer {
    #[serde(rename = "type")]
    pub(super) ty: String,
    pub(super) offset: u64,
    pub(super) bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset_formula: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_formula: Option<String>,
    /// When it is first used, and when it no longer is, counted in ops.
    pub(super) lifetime: (i64, i64),
    pub(super) position: Option<Position>,
}

impl Memory {
    /// The plan that `plan-memory` has just made.
    pub(super) fn of(body: &Body, symbols: &Symbols) -> Self {
        let (mut formulas, mut arenas) = (Formulas::new(body, symbols), BTreeMap::<Value, Vec<Buffer>>::new());
        let mut views = planned_buffers(body);
        views.retain(|(view, lifetime)| body.scope(view.arena(body)) == body.entry() && !lifetime.is_empty());
        for (view, lifetime) in views {
            let (ty, offset) = (body.ty(view.result(body)), view.offset(body).swap_remove(0));
            let dynamic: Vec<_> = view.dynamic_sizes(body).into_iter().map(|size| formulas.value(size)).collect();
            let row = ty.shape().iter().filter_map(|size| size.get()).product::<i64>() * ty.element().bytes() as i64;
            let bytes = dynamic.iter().fold(row, |bytes, size| bytes.saturating_mul(size.example.to_i64().max(0)));
            let factors = std::iter::once(row.to_string()).chain(dynamic.iter().map(|size| size.operand()));
            arenas.entry(view.arena(body)).or_default().push(Buffer {
                ty: ty.to_tensor().to_string(),
                offset: formulas.example(&offset) as u64,
                bytes: bytes as u64,
                offset_formula: (!ty.is_static()).then(|| formulas.affine(&offset)),
                bytes_formula: (!ty.is_static()).then(|| Vec::from_iter(factors).join(" * ")),
                lifetime: (lifetime.start, lifetime.end),
                position: Position::of(body.location(view.op())),
            });
        }

        let mut memory = Self::default();
        for (storage, buffers) in arenas {
            let request = |buffer: &Buffer| Request::new(buffer.bytes, buffer.lifetime.0..buffer.lifetime.1);
            let arena = Arena {
                bytes: body.ty(storage).count().unwrap_or(0) as u64,
                bytes_formula: None,
                peak_bytes: packing::peak(&Vec::from_iter(buffers.iter().map(request))),
                unshared_bytes: buffers.iter().map(|buffer| buffer.bytes).fold(0, u64::saturating_add),
                buffers,
            };
            match body.producer::<Alloc>(storage).map(|alloc| alloc.sizes(body).swap_remove(0)) {
                Some(size) => {
                    let (bytes, bytes_formula) = (formulas.example(&size) as u64, Some(formulas.affine(&size)));
                    memory.symbolic_arena = Some(Arena { bytes, bytes_formula, ..arena });
                }
                None => memory.arena = arena,
            }
        }
        Self { definitions: formulas.definitions, ..memory }
    }

    pub(super) fn add_code(&mut self, code: &terrace_native::Program) {
        let bytes = |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.count() * tensor.element().bytes()).sum();
        let requirements = &code.frame.requirements;
        let sites =
            requirements.allocation_sites + code.frame.device.as_ref().map_or(0, |needs| needs.allocation_sites);
        self.on_device = code.frame.device.as_ref().is_some_and(|needs| needs.arena_bytes + needs.allocation_sites > 0);
        self.run_time_blocks = sites.saturating_sub(self.symbolic_arena.iter().count());
        self.thread_bytes = requirements.thread_bytes();
        (self.constant_bytes, self.global_bytes) = (bytes(&code.constants), bytes(&code.globals));
        (self.code_bytes, self.task_functions) = (code.image.len(), code.frame.functions.len() - 1);
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "memory{}\n{}", if self.on_device { " on the device" } else { "" }, self.arena)?;
        for (what, bytes) in
            [("each thread", self.thread_bytes), ("constants", self.constant_bytes), ("globals", self.global_bytes)]
        {
            if bytes > 0 {
                writeln!(f, "  {what:12} {bytes:>10} bytes")?;
            }
        }
        if self.run_time_blocks > 0 {
            writeln!(f, "  {:12} {:>10} blocks whose sizes depend on the data", "run time", self.run_time_blocks)?;
        }
        if let Some(arena) = &self.symbolic_arena {
            writeln!(
                f,
                "\nmemory that depends on the sizes\n  bytes = {}",
                arena.bytes_formula.as_deref().unwrap_or("?")
            )?;
            self.definitions.iter().try_for_each(|definition| writeln!(f, "  {definition}"))?;
            write!(f, "  if every size is {EXAMPLE_SIZE}:\n{arena}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.buffers.len();
        writeln!(
            f,
            "  {:12} {:>10} bytes for {count} buffer{}",
            "arena",
            self.bytes,
            if count == 1 { "" } else { "s" }
        )?;
        for (what, bytes) in
            [("peak alive", self.peak_bytes), ("no reuse", self.unshared_bytes)].into_iter().filter(|it| it.1 > 0)
        {
            writeln!(
                f,
                "  {what:12} {bytes:>10} bytes, and the arena is {:.3} times that",
                self.bytes as f64 / bytes as f64
            )?;
        }
        Ok(())
    }
}
