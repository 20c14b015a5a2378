//! `scan.parallel`. Its body becomes a [`Task`](terrace_runtime::Task) that loops over a range of positions.
//!
//! The task's environment is an array on the stack: the frame, and each value other than a constant that the body
//! needs from outside. So loops that differ only in their buffers have equal tasks, which a backend may merge.

use terrace_core::{Affine, Body, Builder, Element, Mapping, Op, Result, Type, Value};
use terrace_dialects::abi::{self, address_type};
use terrace_dialects::buffer::{Alloc, Resize};
use terrace_dialects::host::Invoke;
use terrace_dialects::scan::{For, Parallel};

use super::calls::{ENTRY_BYTES, call};
use super::{Arena, ArrayReader, Lowering, address_in, define, index, parameters, parts};
use crate::Slot;

/// A backend may keep a vector that is narrower than this in a register of this size, and store all of that.
const MIN_VECTOR_BYTES: usize = 16;

impl Lowering<'_> {
    pub(super) fn parallel(&mut self, body: &mut Body, parallel: Parallel) -> Result<()> {
        let op = parallel.op();
        // A task may not allocate, start tasks, or reach the host or the device.
        let allocates = |op: Op| body.is::<Alloc>(op) || body.is::<Resize>(op) || body.is::<Invoke>(op);
        if self.thread.is_some() || self.has_device || body.nested(op).into_iter().any(allocates) {
            return self.sequential(body, parallel);
        }

        let mut captures = body.captures(op);
        captures.retain(|&capture| body.constant_value(capture).is_none());
        let stride = captures.iter().map(|&capture| room_for(body.ty(capture))).fold(ENTRY_BYTES, usize::max);
        let number = self.add_task(outline(body, parallel, &captures, stride, self.tasks.len()))?;

        let frame = parameters(body)[0];
        let b = &mut Builder::before(body, op);
        let mut environment = vec![frame];
        environment.extend(captures.into_iter().flat_map(|capture| parts(b, capture)));
        let arguments = [
            address_in(b, Slot::CONTEXT),
            abi::Task::build(b, number, address_type()),
            abi::Array::build(b, &environment, stride, address_type()),
            index(b, &parallel.count(b)[0]),
        ];
        let status = call(b, self.builder.runtime("parallel_for"), &arguments, Element::I32.into());
        abi::Propagate::build(b, status);
        b.erase(op);
        Ok(())
    }

    /// Makes it a plain loop. The arenas of its steps are free again after it.
    fn sequential(&mut self, body: &mut Body, parallel: Parallel) -> Result<()> {
        let bounds = [Affine::default(), parallel.count(body).remove(0)];
        let region = body.take_blocks(parallel.op())[0];
        body.mutate(parallel.op(), For::state(&[], &bounds, 1, region));
        let used_bytes = self.arena.used_bytes;
        self.block(body, region)?;
        self.arena.used_bytes = used_bytes;
        Ok(())
    }

    /// Lowers the ops of a task, and returns its number.
    fn add_task(&mut self, task: Body) -> Result<usize> {
        let &[_, arena, thread, ..] = parameters(&task) else { unreachable!("a task has five parameters") };
        let lowering = Lowering {
            module: self.module,
            has_device: self.has_device,
            builder: self.builder,
            tasks: self.tasks,
            arena: Arena::at(arena),
            thread: Some(thread),
        };
        let task = lowering.function(task)?;
        let requirements = &mut self.builder.program.frame.requirements;
        requirements.parallel_loops = true;
        requirements.worker_bytes = requirements.worker_bytes.max(task.arena_bytes);
        self.tasks.push(task);
        Ok(self.tasks.len() - 1)
    }
}

/// The function that takes an environment, an arena, the number of its thread, and the bounds of its positions.
fn outline(source: &Body, parallel: Parallel, captures: &[Value], stride: usize, number: usize) -> Body {
    let name = format!("{}.task{number}", source.symbol().unwrap_or_default());
    let types = [address_type(), address_type(), Type::index(), Type::index(), Type::index()];
    define(source, parallel.op(), &name, &types, |b, parameters| {
        let &[environment, _, _, begin, end] = parameters else { unreachable!("there are five") };
        let mut reader = ArrayReader { array: environment, stride, position: 0 };
        let frame = reader.read_part(b, address_type());
        abi::Enter::build(b, frame);

        let mut mapping = Mapping::default();
        for &capture in captures {
            mapping.insert(capture, reader.read(b, source.ty(capture)));
        }
        for capture in source.captures(parallel.op()) {
            if let Some(constant) = source.definer(capture).filter(|_| !mapping.contains(capture)) {
                b.import_op(source, constant, &mut mapping);
            }
        }
        let region = parallel.region(source);
        let step = b.region(&[Type::index()], |b, position| {
            mapping.extend(source.arguments(region), position);
            for op in source.ops(region) {
                b.import_op(source, op, &mut mapping);
            }
        });
        For::build(b, &[], &[begin.into(), end.into()], 1, step);
    })
}

/// The bytes that each part of a value needs in an environment.
fn room_for(ty: Type) -> usize {
    match ty.count() {
        Some(lanes) if ty.is_vector() => (lanes as usize * ty.element().bytes()).next_multiple_of(MIN_VECTOR_BYTES),
        _ => ENTRY_BYTES,
    }
}
