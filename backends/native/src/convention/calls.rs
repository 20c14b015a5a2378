//! Calls of the runtime's kernels and routines, and of the host.

use terrace_core::{Affine, Builder, Element, Op, Result, Scalar, Tensor, Type, Value};
use terrace_dialects::abi::{self, address_type};
use terrace_dialects::buffer::{self, Contract};
use terrace_dialects::host::{Invoke, MayContinue, Probe};
use terrace_runtime::ALL_THREADS;

use super::{ArrayReader, Lowering, address_in, dynamic_dimensions, index, parts};
use crate::{Binding, Service, Slot};

const _: () = assert!(Contract::MAX_AXES <= terrace_runtime::MAX_AXES);

/// The room for an address or an index in an array that the runtime or the host reads.
pub(super) const ENTRY_BYTES: usize = size_of::<u64>();

/// Calls a function that has a result.
pub(super) fn call(b: &mut Builder, callee: Slot, arguments: &[Value], result: Type) -> Value {
    let call = abi::Call::build(b, arguments, callee.number(), &[result]);
    b.result(call)
}

pub(super) fn array(b: &mut Builder, entries: &[Value]) -> Value {
    abi::Array::build(b, entries, ENTRY_BYTES, address_type())
}

impl Lowering<'_> {
    /// Lowers an op of `buffer` that the runtime computes.
    pub(super) fn runtime_call(&mut self, b: &mut Builder, op: Op) -> Result<Option<Vec<Value>>> {
        let (function, arguments) = if let Some(contract) = b.cast::<Contract>(op) {
            (format!("contract_{}", b.ty(contract.output(b)).element()), self.contraction_arguments(b, contract)?)
        } else if let Some(routine) = b.cast::<buffer::Call>(op) {
            self.builder.program.frame.requirements.parallel_loops = true;
            let mut entries = [routine.inputs(b), routine.outputs(b)].concat();
            entries.extend(routine.parameters(b).iter().map(|parameter| index(b, parameter)));
            (routine.routine(b).to_string(), vec![address_in(b, Slot::CONTEXT), array(b, &entries)])
        } else {
            return Ok(None);
        };
        abi::Call::build(b, &arguments, self.builder.runtime(&function).number(), &[]);
        Ok(Some(Vec::new()))
    }

    fn contraction_arguments(&mut self, b: &mut Builder, contract: Contract) -> Result<Vec<Value>> {
        self.builder.program.frame.requirements.contractions = true;
        let context = address_in(b, Slot::CONTEXT);
        let thread = self.thread.unwrap_or_else(|| b.index(ALL_THREADS as i64));
        let axes = self.axes(b, contract)?;
        let rank = b.index(contract.sizes(b).len() as i64);
        Ok(vec![context, thread, contract.lhs(b), contract.rhs(b), contract.output(b), axes, rank])
    }

    /// An array with a [`terrace_runtime::Axis`] for each axis. It is a constant if all sizes and strides are.
    fn axes(&mut self, b: &mut Builder, contract: Contract) -> Result<Value> {
        let sizes = contract.sizes(b);
        let [lhs, rhs, output] = contract.strides(b);
        let fields: Vec<&Affine> =
            (0..sizes.len()).flat_map(|axis| [&sizes[axis], &lhs[axis], &rhs[axis], &output[axis]]).collect();
        let known: Option<Vec<_>> = fields.iter().map(|field| field.as_constant().map(Scalar::index)).collect();
        let Some(known) = known else {
            let fields: Vec<_> = fields.into_iter().map(|field| index(b, field)).collect();
            return Ok(array(b, &fields));
        };
        let table = Tensor::from_elements(Element::Index, &[known.len() as i64], known)?;
        let ty = table.ty().to_memref();
        let (slot, offset) = self.builder.constant(table)?;
        let address = address_in(b, slot);
        Ok(abi::Buffer::build(b, address, &[], offset, ty))
    }

    /// Lowers an op of `host`.
    pub(super) fn host_call(&mut self, b: &mut Builder, op: Op) -> Result<Option<Vec<Value>>> {
        Ok(if let Some(invoke) = b.cast(op) {
            Some(self.invoke(b, invoke)?)
        } else if b.is::<MayContinue>(op) {
            self.builder.program.frame.polls = true;
            let flag = address_in(b, Slot::CANCELLED);
            Some(vec![abi::IsClear::build(b, flag, Element::I1.into())])
        } else if let Some(probe) = b.cast::<Probe>(op) {
            let arguments = [b.index(probe.kernel(b) as i64), b.index(probe.ends(b).into())];
            self.serve(b, op, Service::Probe, &arguments);
            Some(Vec::new())
        } else {
            None
        })
    }

    fn invoke(&mut self, b: &mut Builder, invoke: Invoke) -> Result<Vec<Value>> {
        let site = self.builder.host_call(b, invoke)?;
        let result_types = b.types(&invoke.results(b));
        let mut entries: Vec<_> = invoke.arguments(b).into_iter().flat_map(|argument| parts(b, argument)).collect();
        let first_result = entries.len();
        let result_entries: usize = result_types.iter().map(|&ty| 1 + dynamic_dimensions(ty).count()).sum();
        entries.resize(first_result + result_entries, b.index(0));

        let arguments = [b.index(site as i64), array(b, &entries)];
        self.serve(b, invoke.op(), Service::Invoke, &arguments);
        let mut reader = ArrayReader { array: arguments[1], stride: ENTRY_BYTES, position: first_result };
        Ok(result_types.into_iter().map(|ty| reader.read(b, ty)).collect())
    }

    /// Calls a service, and returns what it gives unless it fails.
    pub(super) fn serve(&mut self, b: &mut Builder, op: Op, service: Service, arguments: &[Value]) -> Value {
        let arguments = [&[address_in(b, Slot::CALL)], arguments].concat();
        let result = call(b, self.builder.slot(Binding::Service(service)), &arguments, address_type());
        self.check(b, op, result, "the host or the device has failed");
        result
    }
}
