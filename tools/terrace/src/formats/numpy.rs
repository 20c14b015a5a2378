//! NumPy's `.npy` and `.npz` files.
//!
//! Both byte orders, Fortran order and compressed archives are read. `bf16` is the raw two-byte type `V2`, as NumPy
//! saves it, and `index` is written as `int64`.

use std::fmt::Display;
use std::io::{Cursor, Read, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeStr};
use terrace_core::{Diagnostic, Element, Result, Tensor, bail, ensure};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const MAGIC: &[u8] = b"\x93NUMPY";

const TYPE_CODES: &[(Element, &str)] = &[
    (Element::I1, "b1"),
    (Element::I8, "i1"),
    (Element::I16, "i2"),
    (Element::I32, "i4"),
    (Element::I64, "i8"),
    (Element::U8, "u1"),
    (Element::U16, "u2"),
    (Element::U32, "u4"),
    (Element::U64, "u8"),
    (Element::F16, "f2"),
    (Element::BF16, "V2"),
    (Element::F32, "f4"),
    (Element::F64, "f8"),
    (Element::Index, "i8"),
    (Element::C64, "c8"),
    (Element::C128, "c16"),
];

/// Whether some bytes start as an `.npz` file does.
pub(crate) fn is_npz(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK")
}

/// The array in an `.npy` file.
pub fn read_npy(mut bytes: &[u8]) -> Result<Tensor> {
    ensure!(bytes.starts_with(MAGIC), "this is not NumPy data");
    check_header(bytes)?;
    let header = NpyHeader::from_reader(&mut bytes).map_err(malformed)?;
    let DType::Plain(ty) = header.dtype() else { bail!("arrays of records are not supported") };
    let element = element_of(&ty)?;
    let shape = header.shape().iter().map(|&size| i64::try_from(size).map_err(malformed));
    let mut shape = shape.collect::<Result<Vec<_>>>()?;
    if header.order() == Order::Fortran {
        shape.reverse();
    }
    let mut tensor = Tensor::from_bytes(element, &shape, bytes)?;
    if ty.endianness() == Endianness::Big {
        tensor.bytes_mut()?.chunks_exact_mut(element.part().bytes()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        tensor.transposed(&Vec::from_iter((0..shape.len()).rev()))
    } else {
        Ok(tensor)
    }
}

/// Refuses the headers that `npyz` would not survive.
fn check_header(bytes: &[u8]) -> Result<()> {
    let text = match bytes[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => rest.get(..u16::from_le_bytes([a, b]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let text = String::from_utf8_lossy(text.ok_or_else(|| malformed("it ends inside its header"))?);
    // Only a record's header nests, and the time to parse one can double with each level.
    ensure!(text.matches(['(', '[', '{']).count() <= 2, "arrays of records are not supported");
    let shape = text.split_once(['(', '[']).and_then(|(_, rest)| rest.split([')', ']']).next()).unwrap_or_default();
    let sizes = shape.split(',').map(str::trim).filter(|size| !size.is_empty());
    let sizes = sizes.map(|size| size.trim_end_matches('L').parse().map_err(malformed)).collect::<Result<Vec<_>>>()?;
    Tensor::splat(false.into(), &sizes).map(drop)
}

/// The arrays in an `.npz` file, with their names.
pub fn read_npz(bytes: &[u8]) -> Result<Vec<(String, Tensor)>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(malformed)?;
    let members = (0..archive.len()).map(|position| {
        let mut member = archive.by_index(position).map_err(malformed)?;
        let file_name = String::from_utf8_lossy(member.name_raw()).into_owned();
        let name = file_name.strip_suffix(".npy").unwrap_or(&file_name);
        let mut contents = Vec::new();
        match member.read_to_end(&mut contents).map_err(malformed).and_then(|_| read_npy(&contents)) {
            Ok(tensor) => Ok((name.to_owned(), tensor)),
            Err(error) => bail!("in the array `{name}`, {}", error.message()),
        }
    });
    members.collect()
}

/// The `.npy` file for an array.
pub fn write_npy(tensor: &Tensor) -> Result<Vec<u8>> {
    let mut file = room_for([tensor])?;
    append_npy(&mut file, tensor).map(|()| file)
}

/// The uncompressed `.npz` file for some arrays with distinct names.
pub fn write_npz<'a>(arrays: impl IntoIterator<Item = (&'a str, &'a Tensor)>) -> Result<Vec<u8>> {
    let arrays = Vec::from_iter(arrays);
    let mut archive = ZipWriter::new(Cursor::new(room_for(arrays.iter().map(|&(_, tensor)| tensor))?));
    for (name, tensor) in arrays {
        let is_large = file_bytes(tensor) >= u32::MAX as usize;
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(is_large);
        archive.start_file(format!("{name}.npy"), options).map_err(unwritable)?;
        append_npy(&mut archive, tensor)?;
    }
    Ok(archive.finish().map_err(unwritable)?.into_inner())
}

/// Enough for an array and the headers around it.
fn file_bytes(tensor: &Tensor) -> usize {
    tensor.count() * tensor.element().bytes() + 4096
}

fn room_for<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<Vec<u8>> {
    let (bytes, mut room) = (tensors.into_iter().map(file_bytes).sum(), Vec::new());
    ensure!(room.try_reserve_exact(bytes).is_ok(), "out of memory: cannot allocate {bytes} bytes for the file");
    Ok(room)
}

fn append_npy(file: &mut impl Write, tensor: &Tensor) -> Result<()> {
    let Some((_, code)) = TYPE_CODES.iter().find(|&&(element, _)| element == tensor.element()) else {
        bail!("NumPy has no type for {}", tensor.element());
    };
    let shape: String = tensor.shape().iter().map(|size| format!("{size}, ")).collect();
    let fields = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape})}}");
    // The version and the header's length take four bytes, and the data starts at a multiple of 64.
    let prefix = MAGIC.len() + 4;
    let length = (prefix + fields.len() + 1).next_multiple_of(64) - prefix;
    let (header, tensor) = (format!("{fields:0$}\n", length - 1), tensor.expanded()?);
    let parts = [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes(), tensor.bytes().unwrap_or_default()];
    parts.into_iter().try_for_each(|part| file.write_all(part)).map_err(unwritable)
}

fn unwritable(error: impl Display) -> Diagnostic {
    Diagnostic::new(format!("cannot make the file: {error}"))
}

fn element_of(ty: &TypeStr) -> Result<Element> {
    let code = format!("{}{}", ty.type_char().to_str(), ty.size_field());
    match TYPE_CODES.iter().find(|(_, known)| *known == code) {
        Some(&(element, _)) => Ok(element),
        None => bail!("the element type `{ty}` is not supported"),
    }
}

fn malformed(error: impl Display) -> Diagnostic {
    Diagnostic::new(format!("the data is malformed: {error}"))
}
