//! Reads the data of tensors, from the model or from the files beside it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use terrace_core::{Diagnostic, Element, Result, Scalar, Tensor, Type, bail, ensure};

use super::proto;

pub(super) fn read(stored: &proto::Tensor, element: Element, model: Option<&Path>) -> Result<Tensor> {
    let shape = &stored.dims;
    ensure!(shape.len() <= Type::MAX_RANK, "it has more than {} dimensions", Type::MAX_RANK);
    // A splat checks the shape, and takes no memory before the data is known to be there.
    let count = Tensor::splat(Scalar::int(element, 0), shape)?.count();
    if stored.is_external {
        return read_external(stored, element, (count * element.bytes()) as u64, model);
    }
    if !stored.raw.is_empty() {
        return Tensor::from_bytes(element, shape, &stored.raw);
    }
    // A complex number is listed as its two parts.
    let part = element.part();
    let bits: Vec<u64> = match part {
        Element::F32 => stored.floats.iter().map(|number| number.to_bits().into()).collect(),
        Element::F64 => stored.doubles.iter().map(|number| number.to_bits()).collect(),
        Element::I64 => stored.int64s.iter().map(|&number| number as u64).collect(),
        Element::U32 | Element::U64 => stored.uint64s.clone(),
        Element::I1 => stored.int32s.iter().map(|&number| (number != 0).into()).collect(),
        _ => stored.int32s.iter().map(|&number| number as u64).collect(),
    };
    let needed = count * element.bytes() / part.bytes();
    ensure!(bits.len() == needed, "it has {} elements, but its shape needs {needed}", bits.len());
    let parts = bits.into_iter().map(|bits| Scalar::from_bits(part, bits));
    Tensor::from_elements(part, &[needed as i64], parts)?.reinterpreted(element, shape)
}

fn read_external(stored: &proto::Tensor, element: Element, needed: u64, model: Option<&Path>) -> Result<Tensor> {
    let entry = |key: &str| stored.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
    let number = |key: &str, default: u64| {
        let number = entry(key).map_or(Ok(default), str::parse);
        number.map_err(|_| Diagnostic::new(format!("the {key} of its external data is not a number")))
    };
    let (offset, length) = (number("offset", 0)?, number("length", needed)?);
    ensure!(length == needed, "its external data has {length} bytes, but its shape needs {needed}");
    let Some(name) = entry("location") else { bail!("its external data has no location") };
    let Some(model) = model else { bail!("its data is in {name:?}, but the model was not read from a file") };

    let unreadable = |error: io::Error| Diagnostic::new(format!("cannot read its data from {name:?}: {error}"));
    let path = resolve(model, Path::new(name)).map_err(unreadable)?;
    let mut file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    ensure!(offset.saturating_add(length) <= size, "its data lies beyond the end of {name:?}");
    let mut tensor = Tensor::zeros(element, &stored.dims)?;
    let bytes = tensor.bytes_mut()?;
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes)).map_err(unreadable)?;
    if element == Element::I1 {
        bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    Ok(tensor)
}

/// The ordinary file of this name in a model's folder. A link may lead only into that folder, or into the one that the
/// model itself is linked to, which is how download caches keep their files.
fn resolve(model: &Path, name: &Path) -> io::Result<PathBuf> {
    let outside = || io::Error::other("it is outside the model's folder");
    if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let folder = Path::new(".").join(model.parent().unwrap_or(model)).canonicalize()?;
    let path = folder.join(name).canonicalize()?;
    let is_beside_target = || model.canonicalize().is_ok_and(|target| target.parent() == path.parent());
    if !path.starts_with(&folder) && !is_beside_target() {
        return Err(outside());
    }
    if fs::metadata(&path)?.is_file() { Ok(path) } else { Err(io::Error::other("it is not an ordinary file")) }
}
