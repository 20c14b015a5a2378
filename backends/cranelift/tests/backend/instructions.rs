//! The instructions in hot loops, on x86 with AVX2 and FMA.

#![cfg(target_arch = "x86_64")]

use crate::harness::parse;

/// Checks the mnemonics of a loop in which `lines` compute `%r` from `%a` and `%b`, between the loads and the store.
#[track_caller]
fn check(ty: &str, lines: &str, expected: &str) {
    if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")) {
        return;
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
    let assembly = terrace_cranelift::Role::Cpu.emit_assembly(&module, "main").unwrap();
    let block = assembly.split("\nblock").find(|block| block.contains("cmpq")).unwrap();
    let mnemonics: Vec<_> = block.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect();
    let is_move = |mnemonic: &&str| mnemonic.starts_with("vmov");
    let arithmetic: Vec<_> = mnemonics.into_iter().filter(|mnemonic| !is_move(mnemonic)).collect();
    assert_eq!(arithmetic.join(" ").replace("leaq", "addq"), format!("{expected} addq cmpq jnz"), "{assembly}");
}

#[test]
fn extremes_are_short_and_do_not_branch() {
    let vector = "vector<4xf32>";
    check(vector, "%c = arith.cmpf olt, %a, %b : $  %r = arith.select %c, %a, %b : vector<4xi1>, $", "vminps");
    check(vector, "%six = arith.constant dense<6.0> : $  %r = arith.minimumf %a, %six : $", "vminps");
    check(vector, "%r = arith.minimumf %a, %b : $", "vminps vminps vorps");
    check("f32", "%r = arith.maximumf %a, %b : $", "vmaxss vmaxss vorps vxorps vsubss");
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
    let assembly = terrace_cranelift::Role::GpuHost.emit_assembly(&module, "main").unwrap();
    assert!(assembly.contains("roundss") && !assembly.lines().any(|line| line.trim().starts_with('v')), "{assembly}");
    terrace_cranelift::Role::GpuHost.compile(&module, "main").unwrap();
}

#[test]
fn negations_fold_into_fused_multiply_adds() {
    check("f32", "%n = arith.negf %a : $  %r = math.fma %n, %b, %b : $", "vfnmadd213ss");
    check("vector<4xf32>", "%n = arith.negf %a : $  %r = math.fma %b, %b, %n : $", "vfmsub213ps");
}

#[test]
fn a_select_of_scalar_floats_stays_in_vector_registers() {
    let lines = "%k = arith.constant 3.0 : $  %c = arith.cmpf ole, %a, %k : $  %r = arith.select %c, %a, %k : $";
    check("f32", lines, "vbroadcastss vcmpleps vblendvps");
}

#[test]
fn a_vector_that_is_wider_than_a_register_is_an_error() {
    let module = crate::harness::parse("func.func @main() { %0 = arith.constant dense<1.0> : vector<8xf32> return }");
    let error = terrace_cranelift::compile(&module, "main").unwrap_err();
    assert!(error.to_string().contains("no register for vector<8xf32>"), "{error}");
}
