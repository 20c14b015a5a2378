//! Loops, branches, assertions and parallel loops.

use terrace_core::Element;

use crate::harness::{check, counting, index, scalar};

#[test]
fn counted_loops_take_every_position_once() {
    let bounds = [(0, 0), (5, 2), (0, 1), (-7, 9), (3, 15), (i64::MAX - 5, i64::MAX), (i64::MIN, i64::MIN + 4)];
    for step in [1, 3, 4, i64::MAX] {
        let program = |lower: &str, upper: &str| {
            format!(
                "func.func @main(%a: memref<index>, %b: memref<index>) -> memref<index> {{
                    %out = buffer.output 0 : memref<index>
                    %lower = buffer.load %a[] : memref<index>
                    %upper = buffer.load %b[] : memref<index>
                    %seed = arith.constant 31 : index
                    %hash = scan.for %i = {lower} to {upper} step {step} state(%h = %seed : index) {{
                        %0 = arith.muli %h, %seed : index
                        %1 = arith.addi %0, %i : index
                        scan.yield %1 : index
                    }}
                    buffer.store %hash, %out[] : memref<index>
                    return %out : memref<index>
                }}"
            )
        };
        check(&program("%lower", "%upper"), bounds.map(|(lower, upper)| [index(lower), index(upper)]));
        for (lower, upper) in &bounds[..6] {
            check(&program(&lower.to_string(), &upper.to_string()), [[index(0), index(0)]]);
        }
    }
}

#[test]
fn states_may_be_vectors_and_buffers_that_trade_places() {
    check(
        "func.func @main(%x: memref<?xf32>, %steps: memref<index>) -> (memref<?xf32>, memref<2xf32>) {
            %out = buffer.output 1 : memref<2xf32>
            %n = buffer.dim %x, 0 : memref<?xf32>
            %count = buffer.load %steps[] : memref<index>
            %spare = buffer.alloc [%n] : memref<?xf32>
            %start = arith.constant dense<[1.0, 2.0]> : vector<2xf32>
            %last:3 = scan.for %t = 0 to %count state(%from = %x : memref<?xf32>, %to = %spare : memref<?xf32>, %v = %start : vector<2xf32>) {
                %size = buffer.dim %to, 0 : memref<?xf32>
                scan.for %i = 0 to %size {
                    %0 = buffer.load %from[%size - %i - 1] : memref<?xf32>
                    %1 = arith.addf %0, %0 : f32
                    buffer.store %1, %to[%i] : memref<?xf32>
                    scan.yield
                }
                %w = arith.addf %v, %start : vector<2xf32>
                scan.yield %to, %from, %w : memref<?xf32>, memref<?xf32>, vector<2xf32>
            }
            buffer.store %last#2, %out[0] : memref<2xf32>
            return %last#0, %out : memref<?xf32>, memref<2xf32>
        }",
        [(5, 0), (5, 3), (0, 2), (9, 4)].map(|(size, steps)| [counting(Element::F32, &[size]), index(steps)]),
    );
}

#[test]
fn while_loops_with_plain_and_branching_tests() {
    let plain = "%go = arith.cmpi sgt, %n, %one : index";
    let branching = "%big = arith.cmpi sgt, %n, %one : index
        %go = scan.if %big -> i1 {
            %0 = arith.cmpi slt, %k, %three : index
            scan.yield %0 : i1
        } else {
            scan.yield %big : i1
        }";
    for test in [plain, branching] {
        let text = format!(
            "func.func @main(%x: memref<index>) -> memref<index> {{
                %out = buffer.output 0 : memref<index>
                %start = buffer.load %x[] : memref<index>
                %one = arith.constant 1 : index
                %three = arith.constant 3 : index
                %last:2 = scan.while state(%n = %start : index, %k = %one : index) {{
                    {test}
                    scan.yield %go : i1
                }} do(%n, %k) {{
                    %0 = arith.divsi %n, %three : index
                    %1 = arith.addi %k, %one : index
                    scan.yield %0, %1 : index, index
                }}
                buffer.store %last#1, %out[] : memref<index>
                return %out : memref<index>
            }}"
        );
        check(&text, [0, 2, 1000].map(|start| [index(start)]));
    }
}

#[test]
fn a_switch_takes_its_default_for_any_other_position() {
    for cases in [0, 1, 3, 6] {
        let region = |n: i64| format!("{{ %0 = arith.constant {n}.5 : f64  scan.yield %0 : f64 }}");
        let cases: String = (0..cases).map(|n| format!("case {} ", region(n))).collect();
        let text = format!(
            "func.func @main(%x: memref<index>) -> memref<f64> {{
                %out = buffer.output 0 : memref<f64>
                %position = buffer.load %x[] : memref<index>
                %chosen = scan.switch %position -> f64 {cases} default {}
                buffer.store %chosen, %out[] : memref<f64>
                return %out : memref<f64>
            }}",
            region(99)
        );
        check(&text, [0, 1, 2, 3, 5, 6, -1, 1 << 32, i64::MIN].map(|position| [index(position)]));
    }
}

#[test]
fn an_address_from_one_branch_is_not_reused_in_another() {
    check(
        "func.func @main(%flag: memref<i1>, %x: memref<4xi32>, %at: memref<index>) -> memref<i32> {
            %out = buffer.output 0 : memref<i32>
            %i = buffer.load %at[] : memref<index>
            %taken = buffer.load %flag[] : memref<i1>
            %true = arith.constant true
            %skipped = arith.xori %taken, %true : i1
            %first = scan.if %skipped -> i32 {
                %0 = buffer.load %x[%i] : memref<4xi32>
                scan.yield %0 : i32
            } else {
                %0 = buffer.load %x[%i + 1] : memref<4xi32>
                scan.yield %0 : i32
            }
            %second = buffer.load %x[%i + 2] : memref<4xi32>
            %product = arith.muli %first, %second : i32
            buffer.store %product, %out[] : memref<i32>
            return %out : memref<i32>
        }",
        [true, false].map(|flag| [scalar(flag), counting(Element::I32, &[4]), index(1)]),
    );
}

#[test]
fn the_first_assertion_that_fails_is_reported() {
    check(
        r#"func.func @main(%x: memref<index>) {
            %n = buffer.load %x[] : memref<index>
            %limit = arith.constant 40 : index
            %even = arith.cmpi ne, %n, %limit : index
            scan.assert %even, "not forty"
            scan.parallel %i to %n {
                %late = arith.cmpi sle, %i, %limit : index
                scan.assert %late, "too late"
                %early = arith.cmpi ne, %i, %limit : index
                scan.assert %early, "on time"
                scan.yield
            }
            return
        }"#,
        [3, 40, 1000, 0, -5].map(|count| [index(count)]),
    );
}

#[test]
fn parallel_loops_capture_every_kind_of_value_and_have_private_arenas() {
    check(
        "func.func @main(%x: memref<?x4xf32>) -> memref<?x4xf32> {
            %arena = buffer.arena : memref<128xi8>
            %shared = buffer.view %arena[64] : memref<4xf32>
            %table = buffer.constant dense<[1.0, 2.0, 4.0, 8.0]> : tensor<4xf32>
            %half = arith.constant dense<0.5> : vector<4xf32>
            %rows = buffer.dim %x, 0 : memref<?x4xf32>
            %out = buffer.alloc [%rows, 4] : memref<?x4xf32>
            %source = buffer.flatten %x[0] : memref<?x4xf32>
            %row = buffer.load %source[0] : memref<?xf32> as vector<4xf32>
            %second = buffer.load %source[1] : memref<?xf32>
            buffer.store %row, %shared[0] : memref<4xf32>
            scan.parallel %i to %rows {
                %own = buffer.arena : memref<16xi8>
                %outer = buffer.view %own[0] : memref<4xf32>
                %0 = buffer.load %source[%i * 4] : memref<?xf32> as vector<4xf32>
                %1 = math.fma %0, %half, %row : vector<4xf32>
                buffer.store %1, %outer[0] : memref<4xf32>
                %size = buffer.dim %x, 0 : memref<?x4xf32>
                %target = buffer.flatten %out[%size * 4 - %i * 4 - 4] : memref<?x4xf32>
                scan.parallel %j to 4 {
                    %nested = buffer.arena : memref<4xi8>
                    %inner = buffer.view %nested[0] : memref<f32>
                    %2 = buffer.load %table[%j] : memref<4xf32>
                    buffer.store %2, %inner[] : memref<f32>
                    %3 = buffer.load %outer[%j] : memref<4xf32>
                    %4 = buffer.load %shared[%j] : memref<4xf32>
                    %5 = buffer.load %inner[] : memref<f32>
                    %6 = math.fma %3, %4, %5 : f32
                    %7 = arith.addf %6, %second : f32
                    buffer.store %7, %target[%j] : memref<?xf32>
                    scan.yield
                }
                scan.yield
            }
            return %out : memref<?x4xf32>
        }",
        [1, 200].map(|rows| [counting(Element::F32, &[rows, 4])]),
    );
}

#[test]
fn a_parallel_loop_may_call_the_runtime() {
    check(
        "func.func @main(%x: memref<8x3xf64>) -> memref<8xf64> {
            %out = buffer.output 0 : memref<8xf64>
            scan.parallel %i to 8 {
                %row = buffer.flatten %x[%i * 3] : memref<8x3xf64>
                %sum = buffer.alloc [%i + 1] : memref<?xf64>
                buffer.contract [3] %row by [1], %row by [1] into %sum by [0] : memref<?xf64>
                %0 = buffer.load %sum[0] : memref<?xf64>
                buffer.store %0, %out[%i] : memref<8xf64>
                scan.yield
            }
            return %out : memref<8xf64>
        }",
        [[counting(Element::F64, &[8, 3])]],
    );
}
