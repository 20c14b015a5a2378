//! Object files for the system's linker.

use std::error::Error;
use std::mem::offset_of;

use cranelift_module::{DataDescription, Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use terrace_core::{Diagnostic, Result};
use terrace_runtime::call::object::Table;
use terrace_runtime::{ABI, ALIGNMENT};

use crate::Host;

/// An object for this kind of machine that exports a [`Table`] as `symbol`, and nothing else. Any backend may have made
/// the image. Only the table has relocations, so the object also links into position-independent programs.
pub fn object(symbol: &str, manifest: Vec<u8>, image: &[u8], data: Vec<Vec<u8>>) -> Result<Vec<u8>> {
    write(Host::detect()?, symbol, manifest, image, data)
        .map_err(|reason| Diagnostic::new(format!("cannot make an object: {reason}")))
}

fn write(
    host: Host,
    symbol: &str,
    manifest: Vec<u8>,
    image: &[u8],
    data: Vec<Vec<u8>>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut module = ObjectModule::new(ObjectBuilder::new(host.into_isa(), symbol, default_libcall_names())?);

    let mut contents = [Table::MAGIC, u64::from(ABI).to_le_bytes(), (manifest.len() as u64).to_le_bytes()].concat();
    let data_offsets = (0..data.len()).map(|number| size_of::<Table>() + number * size_of::<usize>());
    contents.resize(size_of::<Table>() + data.len() * size_of::<usize>(), 0);
    let mut table = describe(contents, align_of::<Table>());

    let code = module.declare_function(&format!("{symbol}.code"), Linkage::Local, &module.make_signature())?;
    module.define_function_bytes(code, ALIGNMENT as u64, image, &[])?;
    let code = module.declare_func_in_data(code, &mut table);
    table.write_function_addr(offset_of!(Table, image).try_into()?, code);

    for (offset, bytes) in [(offset_of!(Table, manifest), manifest)].into_iter().chain(data_offsets.zip(data)) {
        let id = module.declare_anonymous_data(false, false)?;
        module.define_data(id, &describe(bytes, ALIGNMENT))?;
        let target = module.declare_data_in_data(id, &mut table);
        table.write_data_addr(offset.try_into()?, target, 0);
    }

    let id = module.declare_data(symbol, Linkage::Export, false, false)?;
    module.define_data(id, &table)?;
    Ok(module.finish().emit()?)
}

fn describe(bytes: Vec<u8>, alignment: usize) -> DataDescription {
    let mut description = DataDescription::new();
    description.define(bytes.into());
    description.set_align(alignment as u64);
    description
}
