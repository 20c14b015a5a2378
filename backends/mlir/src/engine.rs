//! Runs upstream's dialects on MLIR's own passes and execution engine, as an oracle.

use std::env::consts::DLL_SUFFIX;
use std::ops::Range;
use std::sync::Arc;

use melior::{ExecutionEngine, utility};
use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Result, Scalar, Source, Tensor, Type, ensure, for_each_index, row_major_strides};

use crate::locations::Sources;
use crate::session::Session;
use crate::tree;

/// From tensors to LLVM's dialect, with no optimization.
const LOWERING: &str = "lift-cf-to-scf,func.func(linalg-generalize-named-ops),convert-elementwise-to-linalg,\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map \
    allow-return-allocs-from-loops},buffer-deallocation-pipeline,convert-bufferization-to-memref,\
    convert-linalg-to-loops,scf-forall-to-for,memref-expand,expand-strided-metadata,affine-expand-index-ops,lower-affine,\
    convert-scf-to-cf,arith-expand,convert-math-to-funcs,convert-math-to-llvm{approximate-log1p=false},\
    convert-to-llvm,reconcile-unrealized-casts";

/// What lowered code calls to copy strided memory and to round half floats.
const RUNTIME: &str = concat!(env!("MLIR_LIBRARIES"), "/libmlir_c_runner_utils");

/// A module that MLIR has compiled for this machine.
pub struct Engine {
    code: ExecutionEngine,
    signatures: FxHashMap<String, Type>,
}

impl Engine {
    /// Compiles a range of a text in upstream's dialects.
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Result<Self> {
        let session = Session::new(Sources::parsed(source));
        let mut module = session.parse_range(source, range)?;
        let signatures = tree::signatures(&session, &module);
        utility::register_all_llvm_translations(session.context());
        session.run(LOWERING, &mut module)?;
        // The engine would be null, and melior does not look.
        if let Some(left) = tree::names(&module).iter().find(|it| !it.starts_with("llvm.") && *it != "builtin.module") {
            return Err(Diagnostic::new(format!("MLIR's passes have not lowered `{left}`")));
        }
        let code = ExecutionEngine::new(&module, 2, &[&format!("{RUNTIME}{DLL_SUFFIX}")], false, true);
        Ok(Self { code, signatures })
    }

    /// Calls a function, on copies of the arguments. Integers may differ from its signature in signedness, and the
    /// results have that of the signature. Their memory in the engine is never freed.
    ///
    /// # Safety
    /// Upstream's dialects check nothing, so the function must be free of undefined behavior on these arguments. A
    /// `cf.assert` that fails aborts the process.
    #[allow(unsafe_code)]
    pub unsafe fn call(&self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (signature, entry) = (self.signatures.get(function), self.code.lookup(&format!("_mlir_{function}")));
        let signature = signature.filter(|_| !entry.is_null());
        let signature = signature.ok_or_else(|| Diagnostic::new(format!("the engine has no function @{function}")))?;
        ensure!(arguments.len() == signature.inputs().len(), "@{function} has the type {signature}");

        let mut copies = arguments.iter().map(Tensor::expanded).collect::<Result<Vec<_>>>()?;
        let mut words = Vec::new();
        for (copy, &ty) in copies.iter_mut().zip(signature.inputs()) {
            let fits = ty.shape_may_equal(copy.ty()) && ty.element().bits() == copy.element().bits();
            ensure!(fits, "{} cannot be passed as {ty}", copy.ty());
            flatten(copy, ty, &mut words)?;
        }
        let mut results = vec![0_u64; signature.results().iter().map(|ty| 3 + 2 * ty.rank()).sum()];
        let mut pointers: Vec<_> = words.iter_mut().map(std::ptr::from_mut).chain([results.as_mut_ptr()]).collect();
        // SAFETY: this is the engine's convention: a pointer to each argument, and one to room for the results.
        unsafe { std::mem::transmute::<*mut (), extern "C" fn(*mut *mut u64)>(entry)(pointers.as_mut_ptr()) };

        let mut fields = Fields { bytes: results.iter().flat_map(|word| word.to_le_bytes()).collect(), position: 0 };
        // SAFETY: the function has returned values of these types, and the arguments that they may alias still exist.
        signature.results().iter().map(|&ty| unsafe { fields.tensor(ty) }).collect()
    }
}

/// Adds a scalar, or the fields of a memref's descriptor: two pointers, an offset, the sizes and the strides.
fn flatten(tensor: &mut Tensor, ty: Type, words: &mut Vec<u64>) -> Result<()> {
    if ty.is_scalar() {
        words.push(tensor.get(0).bits());
        return Ok(());
    }
    let address = tensor.bytes_mut()?.as_mut_ptr().expose_provenance() as u64;
    words.extend([address, address, 0]);
    words.extend(tensor.shape().iter().chain(&row_major_strides(tensor.shape())).map(|&number| number as u64));
    Ok(())
}

/// The structure of a function's results.
struct Fields {
    bytes: Vec<u8>,
    position: usize,
}

impl Fields {
    fn next(&mut self, width: usize) -> u64 {
        let start = self.position.next_multiple_of(width);
        self.position = start + width;
        little_endian(&self.bytes[start..self.position])
    }

    /// # Safety
    /// Unless `ty` is a scalar, the next fields must describe memory that exists.
    #[allow(unsafe_code)]
    unsafe fn tensor(&mut self, ty: Type) -> Result<Tensor> {
        let (element, width) = (ty.element(), ty.element().bytes());
        if ty.is_scalar() {
            return Tensor::splat(Scalar::from_bits(element, self.next(width)), &[]);
        }
        let [_, address, offset] = [(); 3].map(|()| self.next(8) as i64);
        let [shape, strides] = [(); 2].map(|()| Vec::from_iter((0..ty.rank()).map(|_| self.next(8) as i64)));
        let mut tensor = Tensor::zeros(element, &shape)?;
        for_each_index(&shape, |index| {
            let position = offset + index.iter().zip(&strides).map(|(i, stride)| i * stride).sum::<i64>();
            let start = std::ptr::with_exposed_provenance((address + position * width as i64) as usize);
            // SAFETY: the caller's promise.
            let bytes = unsafe { std::slice::from_raw_parts(start, width) };
            tensor.set(index, Scalar::from_bits(element, little_endian(bytes)))
        })?;
        Ok(tensor)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
