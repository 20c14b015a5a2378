//! What the host asks of the device.

use terrace_core::op::Symbol;
use terrace_core::op::constraint::{ANY, MEMREF, SCALAR};
use terrace_core::text::{Separated, SymbolName};
use terrace_core::{
    Behavior, Body, Buffer, Builder, Datum, Machine, Module, Result, Size, Type, Value, bail, ensure, for_each_index,
    ops,
};

use super::{MAX_THREADS, threads};
use crate::func::Func;
use crate::graph::{one, one_type};
use crate::scan::Yield;
use crate::shape::check_rank;

ops! {
    /// Runs its body on each thread of each block, if there are any blocks. The body takes the index of the block and that
    /// of the thread, and uses outer values freely. No block may touch memory that another writes.
    Launch("kernel.launch") {
        indices { blocks }
        attributes { threads: i64 }
        regions { region: one }
        syntax "%block to $only(blocks), %thread to $threads$attributes $region"
    }

    /// The same for a kernel that is a function. It takes scalars, and contiguous buffers on the device.
    LaunchFunc("kernel.launch_func") {
        operands { arguments: many(ANY) }
        indices { blocks }
        attributes { kernel: Symbol }
        syntax "$kernel$blocks($arguments)$attrs$( : $type(arguments))?"
    }

    /// Copies a contiguous buffer on the host to one of its shape on the device.
    Upload("kernel.upload") {
        operands { source: one(MEMREF), target: one(MEMREF) }
        syntax "$source, $target$attrs : $type(source)"
    }

    /// Copies a contiguous buffer on the device to one of its shape on the host.
    Download("kernel.download") {
        operands { source: one(MEMREF), target: one(MEMREF) }
        syntax "$source, $target$attrs : $type(source)"
    }

    /// Storage on the device for the elements of an argument or a result, which is a contiguous buffer on the host. If the
    /// caller keeps that array on the device, this is the array itself, and a transfer between the two does nothing. So
    /// nothing but its upload may write the mirror of an argument.
    Mirror("kernel.mirror") {
        operands { source: one(MEMREF) }
        infers { result: one(MEMREF) }
        traits { ALLOCATES }
        syntax "$source$attrs : $type(source)"
    }

    /// Brings the element of a buffer of rank 0 on the device to the host.
    Read("kernel.read") {
        operands { cell: one(MEMREF) }
        infers { result: one(SCALAR) }
        traits { READS }
        syntax "$cell$attrs : $type(cell)"
    }
}

fn check_threads(threads: i64) -> Result<()> {
    ensure!((1..=MAX_THREADS).contains(&threads), "a block has from 1 to {MAX_THREADS} threads, not {threads}");
    Ok(())
}

impl Behavior for Launch {
    fn verify(self, body: &Body) -> Result<()> {
        check_rank("numbers of blocks", &self.blocks(body), 1)?;
        check_threads(self.threads(body))?;
        Yield::verify_block(body, self.region(body), &[Type::index(); 2], &[])
    }
}

impl Behavior for LaunchFunc {
    fn verify(self, body: &Body) -> Result<()> {
        let can_pass = |ty: &Type| ty.is_scalar() || (ty.is_memref() && ty.is_contiguous());
        ensure!(
            body.types(&self.arguments(body)).iter().all(can_pass),
            "a kernel takes scalars and contiguous buffers"
        );
        check_rank("numbers of blocks", &self.blocks(body), 1)
    }

    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let (name, inputs) = (self.kernel(body), [vec![Type::index(); 2], body.types(&self.arguments(body))].concat());
        let kernel =
            module.lookup(&name).and_then(|kernel| Some((Func::of(kernel)?.function_type(kernel), threads(kernel)?)));
        let Some((_, threads)) = kernel.filter(|(ty, _)| ty.inputs() == inputs && ty.results().is_empty()) else {
            bail!("there is no kernel {} that takes ({})", SymbolName(&name), Separated(&inputs));
        };
        check_threads(threads)
    }
}

/// Implements `Behavior` for an op that copies its `source` to its `target` on the other side.
macro_rules! transfer_behavior {
    ($($op:ty),*) => {$(
        impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                let ty = body.ty(self.source(body));
                let fits = ty == body.ty(self.target(body)) && ty.is_contiguous();
                ensure!(fits, "both buffers must be contiguous and of one type");
                Ok(())
            }

            fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                let [source, target] = [self.source(body), self.target(body)].map(|value| machine.get(value).buffer());
                for_each_index(source.shape(), |index| target.store(index, source.load(index)?))?;
                Ok(Vec::new())
            }
        }
    )*};
}

transfer_behavior!(Upload, Download);

impl Behavior for Mirror {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.source(body));
        ensure!(ty.is_contiguous(), "the source must be contiguous, unlike {ty}");
        one_type(ty)
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        Size::SameAs(self.source(b), dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let source = machine.get(self.source(body)).buffer();
        one(Buffer::allocate(source.element(), source.shape())?)
    }
}

impl Behavior for Read {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.cell(body));
        ensure!(ty.rank() == 0, "it reads a buffer of rank 0, not {ty}");
        one_type(ty.element().into())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.get(self.cell(body)).buffer().load(&[])?)
    }
}
