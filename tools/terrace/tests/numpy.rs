//! Reading and writing NumPy's files.

use std::io::{Cursor, Write};

use terrace::numpy::{read_npy, read_npz, write_npy, write_npz};
use terrace::{Element, Scalar, Tensor};
use zip::write::SimpleFileOptions;

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn counting(element: Element, shape: &[i64]) -> Tensor {
    Tensor::from_elements(element, shape, (0..).map(|n| Scalar::int(element, n))).unwrap()
}

#[test]
fn every_type_and_shape_reads_back() {
    for &element in Element::ALL.iter().filter(|&&element| element != Element::Index) {
        for shape in [&[][..], &[3], &[2, 0], &[2, 1, 3]] {
            let tensor = counting(element, shape);
            assert_eq!(read_npy(&write_npy(&tensor).unwrap()).unwrap(), tensor);
        }
    }
}

#[test]
fn archives_keep_names_and_order() {
    let (splat, row) = (Tensor::splat(1.5_f32.into(), &[4]).unwrap(), counting(Element::U8, &[2]));
    let archive = write_npz([("z", &splat), ("a", &row)]).unwrap();
    assert_eq!(read_npz(&archive).unwrap(), [("z".to_owned(), splat), ("a".to_owned(), row)]);
}

#[test]
fn big_endian_fortran_order_is_converted() {
    let file = npy("'>i2'", "True", "(2, 3)", &[0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5]);
    assert_eq!(read_npy(&file).unwrap(), counting(Element::I16, &[2, 3]));
}

#[test]
fn two_raw_bytes_are_bf16() {
    let file = npy("'|V2'", "False", "(2,)", &[0, 0, 0x80, 0x3F]);
    assert_eq!(read_npy(&file).unwrap(), counting(Element::BF16, &[2]));
}

#[test]
fn compressed_archives_are_read() {
    let tensor = counting(Element::F64, &[100]);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive
        .start_file("x.npy", SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated))
        .unwrap();
    archive.write_all(&write_npy(&tensor).unwrap()).unwrap();
    assert_eq!(read_npz(&archive.finish().unwrap().into_inner()).unwrap(), [("x".to_owned(), tensor)]);
}

#[test]
fn bad_headers_are_errors() {
    let nested = format!("{}1{}", "(".repeat(500), ",)".repeat(500));
    for (descr, shape, message) in [
        ("'<U2'", "(1,)", "the element type `<U2` is not supported"),
        ("'|O'", "(1,)", "is not supported"),
        ("[('a', '<f4')]", "(2,)", "records"),
        ("'<f4'", "(3,)", "the data has 8 bytes, but its shape needs 12"),
        ("'<f4'", "(-2,)", "negative size"),
        ("'<f4'", "(68719476736,)", "the data has 8 bytes"),
        ("'<f4'", "(4294967296, 4294967296)", "too many elements"),
        ("'<f4'", &format!("({})", "1, ".repeat(65)), "at most 64 dimensions"),
        ("'<f4'", "(1073741824, 1073741824)", "too many elements"),
        ("'<f4'", &nested, "records"),
    ] {
        let error = read_npy(&npy(descr, "False", shape, &[0; 8])).unwrap_err();
        assert!(error.message().contains(message), "{descr} {shape}: {error}");
    }
}

#[test]
fn truncated_files_are_errors() {
    let tensor = counting(Element::F32, &[4]);
    let (single, archive) = (write_npy(&tensor).unwrap(), write_npz([("x", &tensor)]).unwrap());
    assert!((0..single.len()).all(|length| read_npy(&single[..length]).is_err()));
    assert!(read_npy(b"\x93NUMPY\x02\0\xFF\xFF\xFF\xFF{").is_err());
    assert!((0..archive.len() - 2).all(|length| read_npz(&archive[..length]).is_err()));
}
