//! `PJRT_Executable` and `PJRT_LoadedExecutable`, which are the same thing here.

use std::ffi::c_int;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::convention::{Handle, Header, Out, OwnedBytes, Slice, Unused, functions, items, text};
use super::event::Event;
use super::layout::RowMajor;
use super::platform::NamedList;
use super::types::BufferType;
use crate::array::Array;
use crate::error::{Error, Result};
use crate::options::{check_one_device, device_assignment};
use crate::program::{MEMORY_KINDS, Port, Program};

const FORMAT: &str = "mlir";

/// A program, with the lists that the framework borrows from it. A handle to it is a counted reference.
pub(super) struct Compiled {
    program: Program,
    pub(super) inputs: Ports,
    pub(super) outputs: Ports,
}

/// Arguments or results, with a list for each of their properties.
pub(super) struct Ports {
    types: Vec<BufferType>,
    ranks: Vec<usize>,
    /// The shapes, one after the other.
    sizes: Vec<i64>,
    pub(super) layouts: Vec<&'static RowMajor>,
    memory_kinds: Vec<&'static u8>,
    memory_kind_lengths: Vec<usize>,
}

impl Ports {
    fn new(ports: &[Port]) -> Result<Self> {
        let memory_kinds = ports.iter().map(|port| MEMORY_KINDS[port.memory]);
        Ok(Self {
            types: ports.iter().map(|port| BufferType::of(port.element)).collect(),
            ranks: ports.iter().map(|port| port.shape.len()).collect(),
            sizes: ports.iter().flat_map(|port| &port.shape).copied().collect(),
            layouts: ports.iter().map(|port| RowMajor::of(&port.shape)).collect::<Result<_>>()?,
            memory_kinds: memory_kinds.clone().map(|kind| &kind.as_bytes()[0]).collect(),
            memory_kind_lengths: memory_kinds.map(str::len).collect(),
        })
    }

    fn memory_kinds(&self) -> MemoryKinds {
        let (kinds, lengths) = (self.memory_kinds.as_ptr(), self.memory_kind_lengths.as_ptr());
        MemoryKinds { count: self.memory_kinds.len(), kinds, lengths }
    }
}

impl Compiled {
    fn hand_out(program: Program) -> Result<*const Self> {
        let (inputs, outputs) = (Ports::new(&program.inputs)?, Ports::new(&program.outputs)?);
        Ok(Arc::into_raw(Arc::new(Self { program, inputs, outputs })))
    }
}

#[repr(C)]
struct MemoryKinds {
    count: usize,
    kinds: *const &'static u8,
    lengths: *const usize,
}

/// `PJRT_Program`.
#[repr(C)]
struct Code {
    _header: Header,
    start: *mut u8,
    length: usize,
    format: Slice<u8>,
}

/// `PJRT_ExecuteOptions`.
#[repr(C)]
struct ExecuteOptions {
    _header: Header,
    _sends_and_receives: [usize; 4],
    _launch: c_int,
    never_donated: Slice<i64>,
}

functions! {
    fn compile(_client: Unused, code: Handle<Code>, options: Slice<u8>, compiled: Out<*const Compiled>) {
        if *code.format != *FORMAT.as_bytes() {
            return Err(Error::unimplemented("Terrace compiles StableHLO, and not HLO"));
        }
        // SAFETY: the framework keeps the code alive for the call.
        let module = unsafe { items(code.start, code.length) };
        compiled.set(Compiled::hand_out(Program::compile(module, options)?)?)
    }

    fn deserialize(_client: Unused, bytes: Slice<u8>, compiled: Out<*const Compiled>, options: Slice<u8>) {
        let options = Some(&**options).filter(|options| !options.is_empty());
        // SAFETY: a stored executable is machine code on any platform, and JAX tells its users to load only their own.
        let program = unsafe { Program::deserialize(bytes, options) }?;
        compiled.set(Compiled::hand_out(program)?)
    }

    fn serialize(compiled: Handle<Compiled>, bytes: Out<OwnedBytes>) {
        bytes.set(compiled.program.serialize().into())
    }

    fn share(compiled: *const Compiled, shared: Out<*const Compiled>) {
        // SAFETY: it comes from `hand_out`, and the framework still holds it.
        unsafe { Arc::increment_strong_count(*compiled) };
        shared.set(*compiled)
    }

    fn destroy(compiled: *const Compiled) {
        if !compiled.is_null() {
            // SAFETY: it comes from `hand_out` or `share`, and the framework gives it up.
            unsafe { Arc::decrement_strong_count(*compiled) }
        }
    }

    fn is_deleted(_compiled: Unused, is_deleted: Out<bool>) {
        is_deleted.set(false)
    }

    fn execute(
        compiled: Handle<Compiled>,
        options: Handle<ExecuteOptions>,
        arguments: *const *const &'static Array,
        devices: usize,
        argument_count: usize,
        results: *const *mut Box<Array>,
        done: Option<NonNull<Box<Event>>>,
    ) {
        check_one_device(*devices as i64)?;
        // SAFETY: there is one list of arguments, of this length, and one of results.
        let (arguments, mut next) = unsafe { (items(**arguments, *argument_count), **results) };
        compiled.program.call(arguments, &options.never_donated, |result| {
            // SAFETY: the list has room for each of the program's results.
            unsafe { next.write(Box::new(result)) };
            next = next.wrapping_add(1);
        })?;
        if let Some(done) = done {
            // SAFETY: there is room for the one device's event.
            unsafe { done.write(Event::done()) }
        }
    }

    fn name(compiled: Handle<Compiled>, name: Out<Slice<u8>>) {
        name.set(text(&compiled.program.name))
    }

    fn options(compiled: Handle<Compiled>, bytes: Out<OwnedBytes>) {
        bytes.set(compiled.program.source.options.clone().into())
    }

    fn assignment(_compiled: Unused, bytes: Out<OwnedBytes>) {
        bytes.set(device_assignment().into())
    }

    /// The replica and the partition of each device.
    fn logical_ids(_compiled: Unused, ids: Out<Slice<[c_int; 2]>>) {
        ids.set(Slice::of(&[[0, 0]]))
    }

    /// It is the program as it came, since the framework reads no other dialect. The first call only asks for the size.
    fn optimized_program(compiled: Handle<Compiled>, code: &'static mut Code) {
        let module = &compiled.program.source.module;
        code.format = text(FORMAT);
        if code.start.is_null() {
            code.length = module.len();
        } else if code.length < module.len() {
            return Err(Error::invalid("there is too little room for the program"));
        } else {
            // SAFETY: there is room for it.
            unsafe { ptr::copy_nonoverlapping(module.as_ptr(), code.start, module.len()) }
        }
    }

    fn no_shardings(_compiled: Unused, count: Out<usize>, shardings: Out<*const *const u8>, lengths: Out<*const usize>) {
        count.set(0);
        shardings.set(ptr::null());
        lengths.set(ptr::null())
    }

    fn cost_analysis(_compiled: Unused, count: Out<usize>, properties: Out<*const NamedList>) {
        count.set(0);
        properties.set(ptr::null())
    }

    /// The bytes of the code, the arguments, the results, the donated arguments and the temporaries. The same five follow
    /// for another memory, and then the peak.
    fn memory_use(compiled: Handle<Compiled>, on_device: Out<[usize; 5]>, on_host: Out<[usize; 5]>, peak: Out<usize>) {
        let Program { executable, inputs, outputs, .. } = &compiled.program;
        let [arguments, results] = [inputs, outputs].map(|ports| ports.iter().map(Port::byte_count).sum::<usize>());
        let donated = inputs.iter().filter(|port| port.is_donated).map(Port::byte_count).sum::<usize>().min(results);
        on_device.set([0, arguments, results, donated, executable.arena_bytes()]);
        on_host.set([0; 5]);
        peak.set(arguments + results - donated + executable.arena_bytes())
    }

    fn output_count(compiled: Handle<Compiled>, count: Out<usize>) {
        count.set(compiled.outputs.types.len())
    }

    fn output_types(compiled: Handle<Compiled>, types: Out<Slice<BufferType>>) {
        types.set(Slice::of(&compiled.outputs.types))
    }

    fn output_shapes(compiled: Handle<Compiled>, count: Out<usize>, sizes: Out<*const i64>, ranks: Out<*const usize>) {
        count.set(compiled.outputs.ranks.len());
        sizes.set(compiled.outputs.sizes.as_ptr());
        ranks.set(compiled.outputs.ranks.as_ptr())
    }

    fn input_memory_kinds(compiled: Handle<Compiled>, kinds: Out<MemoryKinds>) {
        kinds.set(compiled.inputs.memory_kinds())
    }

    fn output_memory_kinds(compiled: Handle<Compiled>, kinds: Out<MemoryKinds>) {
        kinds.set(compiled.outputs.memory_kinds())
    }
}
