//! The instructions in hot loops, on x86 with AVX2 and FMA or better.

#![cfg(target_arch = "x86_64")]

use terrace_cranelift::Host;

use crate::harness::parse;

/// Checks the mnemonics of a loop in which `lines` compute `%r` from `%a` and `%b`, between the loads and the store.
/// `expected` has those for each width of vector.
#[track_caller]
fn check(ty: &str, lines: &str, expected: [&str; 3]) {
    if crate::widths().len() == 1 {
        return eprintln!("skipped: this machine has no AVX2");
    }
    let module = parse(&format!(
        "func.func @main(%x: memref<64xf32>) -> memref<64xf32> {{
            %out = buffer.output 0 : memref<64xf32>
            scan.for %i = 0 to 32 step 4 {{
                %a = buffer.load %x[%i] : memref<64xf32> as {ty}
                %b = buffer.load %x[%i + 8] : memref<64xf32> as {ty}
                {}
                buffer.store %r, %out[%i] : memref<64xf32>
                scan.yield
            }}
            return %out : memref<64xf32>
        }}",
        lines.replace('$', ty)
    ));
    for (width, expected) in crate::widths().into_iter().zip(expected) {
        let assembly = Host::detect().unwrap().with_vector_limit(width).emit_assembly(&module, "main").unwrap();
        let block = assembly.split("\nblock").find(|block| block.contains("  cmp")).unwrap();
        let mnemonics = block.lines().skip(1).filter_map(|line| line.split_whitespace().next());
        let mut arithmetic: Vec<_> = mnemonics.filter(|mnemonic| !mnemonic.starts_with("vmov")).collect();
        let step = arithmetic.split_off(arithmetic.len() - 3).join(" ");
        assert!(["addq cmpq jnz", "leaq cmpq jnz", "lea cmp jne"].contains(&&*step), "{assembly}");
        assert_eq!(arithmetic.join(" "), expected, "{assembly}");
    }
}

#[test]
fn extremes_are_short_and_do_not_branch() {
    let vector = "vector<4xf32>";
    check(vector, "%c = arith.cmpf olt, %a, %b : $  %r = arith.select %c, %a, %b : vector<4xi1>, $", ["vminps"; 3]);
    check(vector, "%six = arith.constant dense<6.0> : $  %r = arith.minimumf %a, %six : $", ["vminps"; 3]);
    check(vector, "%r = arith.minimumf %a, %b : $", ["vminps vminps vorps"; 3]);
    let in_both_orders = "vmaxss vmaxss vorps vxorps vsubss";
    check("f32", "%r = arith.maximumf %a, %b : $", [in_both_orders, in_both_orders, "vcmpordss vrangess"]);
}

#[test]
fn the_bits_of_a_float_stay_in_a_vector_register() {
    let lines = "%k = arith.constant 23 : i32  %i = arith.bitcast %a : $ to i32  %j = arith.shli %i, %k : i32
        %r = arith.bitcast %j : i32 to $";
    check("f32", &lines.replace("%i", "%bits"), ["shll", "vpslld", "vpslld"]);
}

#[test]
fn the_host_code_of_a_gpu_needs_no_avx() {
    let module = parse(
        "func.func @main(%x: memref<f32>) -> memref<f32> {
            %a = buffer.load %x[] : memref<f32>
            %b = math.floor %a : f32
            %c = math.fma %a, %b, %b : f32
            buffer.store %c, %x[] : memref<f32>
            return %x : memref<f32>
        }",
    );
    let assembly = Host::of_gpu().unwrap().emit_assembly(&module, "main").unwrap();
    assert!(assembly.contains("roundss") && !assembly.lines().any(|line| line.trim().starts_with('v')), "{assembly}");
    Host::of_gpu().unwrap().compile(&module, "main").unwrap();
}

#[test]
fn negations_fold_into_fused_multiply_adds() {
    check(
        "f32",
        "%n = arith.negf %a : $  %r = math.fma %n, %b, %b : $",
        ["vfnmadd213ss", "vfnmadd231ss", "vfnmadd231ss"],
    );
    check("vector<4xf32>", "%n = arith.negf %a : $  %r = math.fma %b, %b, %n : $", ["vfmsub213ps"; 3]);
}

#[test]
fn a_select_of_scalar_floats_stays_in_vector_registers() {
    let lines = "%k = arith.constant 3.0 : $  %c = arith.cmpf ole, %a, %k : $  %r = arith.select %c, %a, %k : $";
    check("f32", lines, ["vbroadcastss vcmpleps vblendvps", "vcmple_oqss vblendvps", "vcmple_oqss vblendmps"]);
}

#[test]
fn a_vector_that_is_wider_than_a_register_is_an_error() {
    let module = crate::harness::parse("func.func @main() { %0 = arith.constant dense<1.0> : vector<32xf32> return }");
    let error = terrace_cranelift::compile(&module, "main").unwrap_err();
    assert!(error.to_string().contains("no register for vector<32xf32>"), "{error}");
}
