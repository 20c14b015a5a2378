//! Gathers what a program's code refers to, and stores each thing once.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::text::SymbolName;
use terrace_core::{Block, Body, Diagnostic, Element, Module, Result, Tensor, Value, bail};
use terrace_dialects::buffer::{self, Constant, Global};
use terrace_dialects::func::Func;
use terrace_dialects::graph::Function;
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel;
use terrace_dialects::pairs;
use terrace_dialects::scan::Assert;
use terrace_runtime::ALIGNMENT;
use terrace_runtime::call::GlobalAtRisk;

use super::writes::may_be_written;
use super::{rollback, spaces};
use crate::{Binding, DeviceNeeds, HostCall, Kernel, Place, Port, Program, Slot, array_type};

/// Constants up to this size are copied into the image, where one register reaches them all. It holds the tables of
/// the maths kernels and a small matrix. A larger constant is read in a loop, which hides the load of its address.
const SMALL_CONSTANT_BYTES: usize = 1024;

/// A [`Program`] while its functions are lowered and translated.
#[derive(Debug, Default)]
pub struct ProgramBuilder {
    /// What has been gathered. The backend appends its code to the image.
    pub program: Program,
    slots: FxHashMap<Binding, Slot>,
    constants: FxHashMap<Tensor, (Slot, i64)>,
    device_constants: FxHashMap<Tensor, Slot>,
    globals: FxHashMap<Arc<str>, Slot>,
    globals_at_risk: FxHashSet<Arc<str>>,
}

impl ProgramBuilder {
    /// Finds the function `entry` and its block, and gives its arguments and results their ports.
    pub(super) fn for_entry<'m>(module: &'m Module, entry: &str) -> Result<(Self, &'m Body, Block)> {
        let Some(body) = module.lookup(entry).filter(|body| Func::of(body).is_some()) else {
            bail!("there is no function {}", SymbolName(entry))
        };
        let block =
            body.entry().ok_or_else(|| body.error(body.root(), format!("{} has no body", SymbolName(entry))))?;
        let mut types = body.arguments(block).iter().chain(body.yielded(block)).map(|&value| body.ty(value));
        if let Some(ty) = types.find(|ty| !(ty.is_memref() && ty.is_contiguous())) {
            return Err(body.error(body.root(), format!("cannot lower a function that takes or returns {ty}")));
        }
        let mut builder = Self::default();
        builder.add_ports(body, block)?;
        builder.globals_at_risk = rollback::at_risk(module, body, block, &builder.program.frame);
        Ok((builder, body, block))
    }

    fn add_ports(&mut self, body: &Body, block: Block) -> Result<()> {
        // A caller passes complex numbers where the code has pairs, which have the same bytes and the same dynamic sizes.
        let function = Func::of(body).expect("the entry is a function");
        let port_type = |value, attributes| pairs::declared_type(body.ty(value), &attributes).map(array_type);
        let (frame, results) = (&mut self.program.frame, body.yielded(block));
        let first_result = |value: Value| results.iter().position(|&result| result == value);
        for &argument in body.arguments(block) {
            let place = match first_result(argument) {
                Some(position) => Place::Shared(position),
                None if may_be_written(body, argument) => Place::Private,
                None => Place::Given,
            };
            let is_only_transferred = place == Place::Given && is_only_transferred(body, argument);
            let ty = port_type(argument, function.argument_attributes(body, body.position(argument)))?;
            let uploaded_into = uploaded_into(body, argument).filter(|_| is_only_transferred).and_then(first_result);
            let port = Port { is_only_transferred, uploaded_into, ..frame.add_port(ty, place) };
            frame.arguments.push(port);
        }
        for (position, &result) in results.iter().enumerate() {
            let place = match body.producer::<buffer::Output>(result).filter(|op| op.position(body) == position) {
                Some(_) if body.ty(result).is_static() => Place::Given,
                Some(_) => Place::Requested,
                None if body.definer(result).is_none() && first_result(result) == Some(position) => {
                    Place::Shared(body.position(result))
                }
                None => Place::Private,
            };
            let is_only_transferred =
                matches!(place, Place::Given | Place::Requested) && is_only_transferred(body, result);
            let ty = port_type(result, function.result_attributes(body, position))?;
            let port = Port { is_only_transferred, ..frame.add_port(ty, place) };
            frame.results.push(port);
        }
        Ok(())
    }

    /// The slot that holds an address.
    pub fn slot(&mut self, binding: Binding) -> Slot {
        *self.slots.entry(binding).or_insert_with_key(|binding| self.program.frame.bind(binding.clone()))
    }

    /// The slot that holds the address of one of the runtime's functions.
    pub(super) fn runtime(&mut self, name: &str) -> Slot {
        self.slot(Binding::Runtime(name.to_owned()))
    }

    /// The slot that holds the address of the runtime's version of a function of `f32` or `f64`, if it has one.
    pub fn math(&mut self, function: Function, element: Element) -> Option<Slot> {
        let name = c_name(function)?;
        // A function that has a formula must round alike, whether that is expanded or called.
        let formula = format!("scalar_{name}_{element}");
        if terrace_runtime::lookup(&formula).is_some() {
            return Some(self.runtime(&formula));
        }
        Some(self.runtime(&format!("{name}{}", if element == Element::F32 { "f" } else { "" })))
    }

    /// Where the storage of a `buffer.constant` lies, as for [`Self::constant`].
    pub(super) fn constant_buffer(&mut self, body: &Body, constant: Constant) -> Result<(Slot, i64)> {
        if may_be_written(body, constant.result(body)) {
            // It is a mistake if a store does reach it, and the mistake must not spread to the tensor's clones.
            return Ok((self.storage(constant.value(body), Binding::Global), 0));
        }
        self.constant(constant.value(body))
    }

    /// Where a constant's elements lie: some bytes after the address in a slot.
    pub(super) fn constant(&mut self, tensor: Tensor) -> Result<(Slot, i64)> {
        if let Some(&known) = self.constants.get(&tensor) {
            return Ok(known);
        }
        let place = if tensor.count() * tensor.element().bytes() <= SMALL_CONSTANT_BYTES {
            let (image, expanded) = (&mut self.program.image, tensor.expanded()?);
            let start = image.len().next_multiple_of(ALIGNMENT);
            image.resize(start, 0);
            image.extend_from_slice(expanded.bytes().unwrap_or_default());
            (self.slot(Binding::Image), start as i64)
        } else {
            self.program.constants.push(tensor.clone());
            (self.slot(Binding::Constant(self.program.constants.len() - 1)), 0)
        };
        self.constants.insert(tensor, place);
        Ok(place)
    }

    /// The slot for new storage that lasts from call to call.
    fn storage(&mut self, initial: Tensor, binding: fn(usize) -> Binding) -> Slot {
        self.program.globals.push(initial);
        self.slot(binding(self.program.globals.len() - 1))
    }

    /// The slot for the storage of a global, on the host or on the device.
    pub(super) fn global(&mut self, module: &Module, name: &str, binding: fn(usize) -> Binding) -> Result<Slot> {
        if let Some(&known) = self.globals.get(name) {
            return Ok(known);
        }
        let initial = module.lookup(name).and_then(|body| Some(body.cast::<Global>(body.root())?.initial(body)));
        let slot = self.storage(initial.ok_or_else(|| Diagnostic::new("there is no such global"))?, binding);
        self.globals.insert(name.into(), slot);
        if self.globals_at_risk.contains(name) {
            let number = self.program.globals.len() - 1;
            let global = &self.program.globals[number];
            let bytes = global.count() * global.element().bytes();
            self.program.frame.globals_at_risk.push(GlobalAtRisk { number, bytes });
        }
        Ok(slot)
    }

    /// The number of a new site for [`terrace_runtime::allocate`].
    pub(super) fn allocation_site(&mut self) -> usize {
        let sites = &mut self.program.frame.requirements.allocation_sites;
        *sites += 1;
        *sites - 1
    }

    /// The number of a new site for [`Service::Invoke`](crate::Service::Invoke).
    pub(super) fn host_call(&mut self, body: &Body, invoke: Invoke) -> Result<usize> {
        let [arguments, results]: [Vec<_>; 2] = [invoke.arguments(body), invoke.results(body)]
            .map(|values| values.into_iter().map(|value| body.ty(value)).collect());
        if arguments.iter().chain(&results).any(|ty| !ty.is_memref()) {
            return Err(body.error(invoke, "cannot lower `host.invoke` on tensors"));
        }
        let [arguments, results] = [arguments, results].map(|types| types.into_iter().map(array_type).collect());
        let calls = &mut self.program.frame.host_calls;
        calls.push(HostCall { function: invoke.callee(body).to_string(), arguments, results });
        Ok(calls.len() - 1)
    }

    /// Returns the status that stands for `failure`.
    pub(super) fn failure(&mut self, failure: Diagnostic) -> u32 {
        self.program.failures.push(failure);
        self.program.failures.len() as u32
    }
}

/// For the host code of a GPU.
impl ProgramBuilder {
    /// Makes the entry the host of the module's kernels. Fails if it confuses its own memory with the device's.
    pub(super) fn add_device(&mut self, module: &Module, body: &Body, entry: Block) -> Result<()> {
        spaces::check(body, entry)?;
        let declare = |body: &Body| {
            let (name, threads) = (body.symbol()?.to_owned(), kernel::threads(body)? as u32);
            let failures = body.find::<Assert>().into_iter().map(|assert| body.error(assert, &*assert.message(body)));
            let assertions = failures.map(|failure| self.failure(failure)).collect();
            Some(Kernel { name, threads, assertions, is_guarded: kernel::is_guarded(body) })
        };
        self.device().kernels = module.bodies().iter().filter_map(declare).collect();
        Ok(())
    }

    /// The number by which [`Service::Launch`](crate::Service::Launch) knows a kernel.
    pub(super) fn kernel(&mut self, name: &str) -> Result<usize> {
        let position = self.device().kernels.iter().position(|kernel| kernel.name == name);
        position.ok_or_else(|| Diagnostic::new("there is no such kernel"))
    }

    /// Where a new arena lies on the device, as for [`Self::constant`].
    pub(super) fn device_arena(&mut self, bytes: usize) -> (Slot, i64) {
        let start = self.device().arena_bytes.next_multiple_of(ALIGNMENT);
        self.device().arena_bytes = start + bytes;
        (self.slot(Binding::DeviceArena), start as i64)
    }

    /// The slot for the device's copy of a constant.
    pub(super) fn device_constant(&mut self, tensor: Tensor) -> Slot {
        *self.device_constants.entry(tensor).or_insert_with_key(|tensor| {
            self.program.constants.push(tensor.clone());
            self.program.frame.bind(Binding::DeviceConstant(self.program.constants.len() - 1))
        })
    }

    /// The number of a new site for [`Service::Allocate`](crate::Service::Allocate).
    pub(super) fn device_allocation_site(&mut self) -> usize {
        self.device().allocation_sites += 1;
        self.device().allocation_sites - 1
    }

    fn device(&mut self) -> &mut DeviceNeeds {
        self.program.frame.device.get_or_insert_default()
    }
}

fn is_only_transferred(body: &Body, buffer: Value) -> bool {
    let (terminator, mut transfers) = (body.entry().map(|entry| body.terminator(entry)), 0);
    let others_are_harmless = body.users(buffer).all(|op| {
        let is_transfer = body.is::<kernel::Upload>(op) || body.is::<kernel::Download>(op);
        transfers += usize::from(is_transfer);
        is_transfer || body.is::<kernel::Mirror>(op) || body.is::<buffer::Dim>(op) || Some(op) == terminator
    });
    let is_returned_once = body.users(buffer).filter(|&op| Some(op) == terminator).count() <= 1;
    others_are_harmless && transfers <= 1 && is_returned_once
}

/// The buffer on the host whose mirror an argument is uploaded to.
fn uploaded_into(body: &Body, argument: Value) -> Option<Value> {
    let upload = body.users(argument).find_map(|op| body.cast::<kernel::Upload>(op))?;
    Some(body.producer::<kernel::Mirror>(upload.target(body))?.source(body))
}

/// The name of a function's `f64` version in [`terrace_runtime::math`].
fn c_name(function: Function) -> Option<&'static str> {
    Some(match function {
        Function::Rem => "fmod",
        Function::Pow => "pow",
        Function::Fma => "fma",
        Function::Floor => "floor",
        Function::Ceil => "ceil",
        Function::Trunc => "trunc",
        Function::Round => "round",
        Function::RoundEven => "roundeven",
        Function::Cbrt => "cbrt",
        Function::Exp => "exp",
        Function::Expm1 => "expm1",
        Function::Log => "log",
        Function::Log1p => "log1p",
        Function::Tanh => "tanh",
        Function::Sin => "sin",
        Function::Cos => "cos",
        Function::Tan => "tan",
        Function::Atan2 => "atan2",
        Function::Erf => "erf",
        Function::Erfc => "erfc",
        _ => return None,
    })
}
