//! Storage of every kind, and contractions.

use terrace_core::{Element, Scalar, Tensor};

use crate::harness::{check, compile, counting, index, summary};

#[test]
fn constants_may_be_splats_and_results_may_be_any_buffer() {
    check(
        "func.func @main(%x: memref<2x?xui8>) -> (memref<2x?xui8>, memref<3xi16>, memref<f16>, memref<f16>) {
            %splat = buffer.constant dense<7> : tensor<3xi16>
            %out = buffer.output 2 : memref<f16>
            %bits = buffer.load %splat[2] : memref<3xi16>
            buffer.store %bits, %out[] : memref<f16>
            return %x, %splat, %out, %out : memref<2x?xui8>, memref<3xi16>, memref<f16>, memref<f16>
        }",
        [counting(Element::U8, &[2, 5]), Tensor::splat(Scalar::int(Element::U8, 9), &[2, 70]).unwrap()].map(|x| [x]),
    );
}

#[test]
fn indices_may_have_several_terms_of_either_sign() {
    check(
        "func.func @main(%x: memref<64xi16>) -> memref<12xi16> {
            %out = buffer.output 0 : memref<12xi16>
            %two = arith.constant 2 : index
            %middle = buffer.flatten %x[32] : memref<64xi16>
            scan.for %i = 0 to 3 {
                scan.for %j = 0 to 4 {
                    %0 = buffer.load %middle[%i * 7 - %j * 3 + %two * 5 - 1] : memref<?xi16>
                    buffer.store %0, %out[%j * 3 + %i] : memref<12xi16>
                    scan.yield
                }
                scan.yield
            }
            return %out : memref<12xi16>
        }",
        [[counting(Element::I16, &[64])]],
    );
}

#[test]
fn a_load_sees_memory_as_it_was_however_late_its_value_is_used() {
    check(
        "func.func @main(%x: memref<f32>) -> memref<2xf32> {
            %out = buffer.output 0 : memref<2xf32>
            %limit = arith.constant 100.0 : f32
            %start = buffer.load %x[] : memref<f32>
            scan.while {
                %0 = buffer.load %x[] : memref<f32>
                %go = arith.cmpf olt, %0, %limit : f32
                scan.yield %go : i1
            } do {
                %old = buffer.load %x[] : memref<f32>
                buffer.store %limit, %x[] : memref<f32>
                %new = arith.addf %old, %old : f32
                buffer.store %new, %x[] : memref<f32>
                scan.yield
            }
            %end = buffer.load %x[] : memref<f32>
            buffer.store %start, %out[0] : memref<2xf32>
            buffer.store %end, %out[1] : memref<2xf32>
            return %out : memref<2xf32>
        }",
        [[counting(Element::F32, &[])]],
    );
}

const COUNTER: &str = "buffer.global @count = dense<10> : tensor<i64>
    func.func @main() -> memref<i64> {
        %count = buffer.get_global @count : memref<i64>
        %again = buffer.get_global @count : memref<i64>
        %one = arith.constant 1 : i64
        scan.for %i = 0 to 1000 {
            %0 = buffer.load %count[] : memref<i64>
            %1 = arith.addi %0, %one : i64
            buffer.store %1, %again[] : memref<i64>
            scan.yield
        }
        return %count : memref<i64>
    }";

#[test]
fn a_global_lasts_from_call_to_call_and_belongs_to_one_executable() {
    check(COUNTER, [[], [], []]);
}

#[test]
fn calls_that_share_a_global_take_turns() {
    let executable = compile(COUNTER);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let mut caller = executable.caller(1).unwrap();
            scope.spawn(move || {
                (0..500).for_each(|_| assert_eq!(caller.call(&[]).unwrap()[0].get(0).to_i64() % 1000, 10))
            });
        }
    });
    assert_eq!(executable.caller(1).unwrap().call(&[]).unwrap()[0].get(0).to_i64(), 2_001_010);
}

#[test]
fn contractions_of_static_and_dynamic_sizes() {
    for (element, size) in [(Element::F32, "5"), (Element::F64, "%k")] {
        let text = format!(
            "func.func @main(%a: memref<3x?x{element}>, %b: memref<?x2x{element}>) -> memref<3x2x{element}> {{
                %out = buffer.output 0 : memref<3x2x{element}>
                %k = buffer.dim %a, 1 : memref<3x?x{element}>
                buffer.contract [3, 2, {size}] %a by [{size}, 0, 1], %b by [0, 1, 2] into %out by [2, 1, 0] : memref<3x2x{element}>
                return %out : memref<3x2x{element}>
            }}"
        );
        check(&text, [[counting(element, &[3, 5]), counting(element, &[5, 2])]]);
    }
}

#[test]
fn an_allocation_that_cannot_succeed_is_a_located_error() {
    let executable = compile(
        "func.func @main(%a: memref<index>, %b: memref<index>) -> memref<?x2x?xf32> {
            %rows = buffer.load %a[] : memref<index>
            %columns = buffer.load %b[] : memref<index>
            %out = buffer.alloc [%rows, 2, %columns] : memref<?x2x?xf32>
            return %out : memref<?x2x?xf32>
        }",
    );
    let mut caller = executable.caller(1).unwrap();
    for (rows, columns, message) in [
        (-1, 3, "the shape has a negative size"),
        (-2, -2, "the shape has a negative size"),
        (0, -1, "the shape has a negative size"),
        (1 << 32, 1 << 32, "the shape has too many elements"),
        (1 << 30, 1 << 29, "out of memory"),
    ] {
        assert_eq!(summary(&caller.call(&[index(rows), index(columns)]).unwrap_err()), (4, message));
    }
    assert_eq!(caller.call(&[index(3), index(0)]).unwrap()[0].shape(), [3, 2, 0]);
}

#[test]
fn an_arena_that_cannot_be_had_is_an_error() {
    let executable = compile("func.func @main() { %0 = buffer.arena : memref<549755813888xi8> return }");
    assert_eq!(executable.arena_bytes(), 1 << 39);
    assert!(executable.caller(1).unwrap_err().message().starts_with("out of memory"));
}

#[test]
fn an_access_to_the_first_lanes_leaves_the_rest_alone() {
    let Some(width) = crate::widths().into_iter().find(|&width| width == 64) else {
        return eprintln!("skipped: this machine has no AVX-512");
    };
    for element in [Element::I1, Element::I8, Element::I16, Element::F32, Element::F64] {
        for (lanes, count) in [(2, "%n"), (8, "%n"), (8, "%three"), (64 / element.bytes(), "%n")] {
            let module = crate::harness::parse(&format!(
                "func.func @main(%x: memref<70x{element}>, %count: memref<index>) -> memref<70x{element}> {{
                    %out = buffer.output 0 : memref<70x{element}>
                    %n = buffer.load %count[] : memref<index>
                    %three = arith.constant 3 : index
                    scan.for %i = 0 to 70 {{
                        %old = buffer.load %x[%i] : memref<70x{element}>
                        buffer.store %old, %out[%i] : memref<70x{element}>
                        scan.yield
                    }}
                    %v = buffer.load_first {count} of %x[1] : memref<70x{element}> as vector<{lanes}x{element}>
                    buffer.store_first {count} of %v, %out[2] : memref<70x{element}>
                    return %out : memref<70x{element}>
                }}"
            ));
            let mut caller = crate::harness::load_with(&module, width).unwrap().caller(1).unwrap();
            for count in [0, 1, lanes - 1, lanes] {
                let arguments = [counting(element, &[70]), index(count as i64)];
                let expected = terrace_interp::Interpreter::new(&module).call("main", &arguments).unwrap();
                assert_eq!(caller.call(&arguments).unwrap(), expected, "{count} of {lanes} lanes of {element}");
            }
        }
    }
}
