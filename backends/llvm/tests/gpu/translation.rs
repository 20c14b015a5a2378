//! What only the translation of kernels can get wrong.

use terrace_core::{Element, Result, Scalar};

use crate::harness::{around_kernel, assert_blames, load, parse, run_kernel, scalar};

fn ptx(architecture: &str, kernel: &str) -> Result<String> {
    terrace_llvm::ptx(&parse(&around_kernel(2, 64, kernel)), architecture)
}

#[track_caller]
fn assert_has(ptx: &str, wanted: &[&str], unwanted: &[&str]) {
    assert!(wanted.iter().all(|text| ptx.contains(text)), "expected all of {wanted:?} in\n{ptx}");
    assert!(!unwanted.iter().any(|text| ptx.contains(text)), "expected none of {unwanted:?} in\n{ptx}");
}

#[test]
fn accesses_name_their_space_and_move_sixteen_bytes() {
    let kernel = "
        %tile = kernel.shared : memref<256xi32>
        %mine = buffer.load %x[%i * 4] : !row as vector<4xf32>
        %squares = arith.mulf %mine, %mine : vector<4xf32>
        buffer.store %squares, %tile[%thread * 4] : memref<256xi32>
        kernel.barrier
        %theirs = buffer.load %tile[%thread * -4 + 252] : memref<256xi32> as vector<4xi32>
        buffer.store %theirs, %y[%i * 4] : !row";
    for architecture in ["sm_80", "sm_90"] {
        let header = [&format!(".target {architecture}"), ".entry kernel0(", ".reqntid 64", ".align 16"];
        let accesses = ["ld.global.v4.b32", "st.shared.v4.b32", "bar.sync", "ld.shared.v4.b32", "st.global.v4.b32"];
        assert_has(&ptx(architecture, kernel).unwrap(), &[&header[..], &accesses].concat(), &[".local", "cvta"]);
    }
}

#[test]
fn floating_point_is_ieee() {
    // `ptxas` fuses a multiply with an add unless they name their rounding.
    let kernel = "
        %a = buffer.load %x[%i] : !row as f32
        %b = buffer.load %x[0] : !row as f32
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %product, %a : f32
        %root = math.sqrt %sum : f32
        %quotient = arith.divf %b, %root : f32
        buffer.store %quotient, %y[%i] : !row";
    let exact = ["mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"];
    assert_has(&ptx("sm_90", kernel).unwrap(), &exact, &["fma", "ftz", "approx"]);
}

#[test]
fn what_a_gpu_cannot_do_is_a_located_error() {
    let pairs = "%p = arith.constant dense<0> : vector<2xi16>  %v = arith.constant 1.0 : f32";
    for (architecture, op, name) in [
        ("sm_90", "%r = math.tan %v : f32", "math.tan"),
        ("sm_90", "%r = buffer.alloc [%i] : memref<?xi32>", "buffer.alloc"),
        ("sm_75", "%r:4 = kernel.mma f16 [%p, %p, %p, %p] x [%p, %p] + [%v, %v, %v, %v]", "kernel.mma"),
        ("sm_90", "%q = kernel.shared : memref<9000xi32>\n%r = kernel.shared : memref<9000xi32>", "kernel.shared"),
    ] {
        let error = ptx(architecture, &format!("{pairs}\n{op} // here")).unwrap_err();
        assert_blames(&error, &format!("cannot lower `{name}`"));
    }
    assert!(ptx("sm_91", "").unwrap_err().message().contains("choose one of sm_70"));
}

#[test]
fn a_failed_assertion_is_known_by_its_number() {
    let kernel = r#"
        %limit = arith.constant 70 : index
        %always = arith.cmpi sge, %i, %thread : index
        scan.assert %always, "the first"
        %mostly = arith.cmpi ne, %i, %limit : index
        scan.assert %mostly, "the second" // here
        kernel.barrier"#;
    assert_blames(&run_kernel(2, 64, kernel).unwrap_err(), "the second");
}

#[test]
fn every_scalar_survives_a_launch_and_a_shuffle() {
    use Element::*;
    for element in [I1, I8, I16, I32, I64, Index, F32, F64] {
        let text = format!(
            "!one = memref<{element}>  !all = memref<?x{element}>
            func.func private @kernel0(%block: index, %t: index, %y: !all, %value: {element})
                attributes {{kernel.threads = 32 : i64}} {{
              %zero = arith.constant {zero}
              %seven = arith.constant 7 : index
              %is_seventh = arith.cmpi eq, %t, %seven : index
              %mine = arith.select %is_seventh, %value, %zero : {element}
              %theirs = kernel.shuffle %mine xor 18 : {element}
              %size = buffer.dim %y, 0 : !all
              buffer.store %theirs, %y[%size - %t - 1] : !all
              return
            }}
            func.func @main(%argument: !one) -> !all {{
              %count = arith.constant 32 : index
              %value = buffer.load %argument[] : !one
              %y = buffer.alloc [%count] {{device}} : !all
              %result = buffer.output 0 sizes(%count) : !all
              kernel.launch_func @kernel0[1](%y, %value) : !all, {element}
              kernel.download %y, %result : !all
              return %result : !all
            }}",
            zero = terrace_core::Attribute::from(Scalar::int(element, 0)),
        );
        let value = Scalar::from_bits(element, 0xC123_4567_89AB_CDEF >> (64 - element.bits()));
        let expected = (0..32).map(|at| if at == 31 - (7 ^ 18) { value } else { Scalar::int(element, 0) });
        let mut caller = load(&text).unwrap();
        assert_eq!(Vec::from_iter(caller.call(&[scalar(value)]).unwrap()[0].iter()), Vec::from_iter(expected));
    }
}
