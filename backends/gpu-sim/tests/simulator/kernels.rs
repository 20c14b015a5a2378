//! What kernels compute. The LLVM backend runs these tests too.

use terrace_core::{Element, Scalar, Tensor};

use crate::harness::{assert_blames, load, numbers, row, run_kernel};

#[track_caller]
fn check(blocks: usize, threads: usize, kernel: &str, expected: impl Fn(i64) -> i64) {
    let expected = Vec::from_iter((0..(blocks * threads) as i64).map(expected));
    assert_eq!(run_kernel(blocks, threads, kernel).unwrap(), expected);
}

#[test]
fn a_barrier_lets_threads_exchange_through_shared_memory() {
    let kernel = "
        %tile = kernel.shared : memref<48xi32>
        %mine = buffer.load %x[%i] : !row
        buffer.store %mine, %tile[%thread] : memref<48xi32>
        kernel.barrier
        %theirs = buffer.load %tile[%thread * -1 + 47] : memref<48xi32>
        buffer.store %theirs, %y[%i] : !row";
    check(3, 48, kernel, |i| i / 48 * 48 + 47 - i % 48);
}

#[test]
fn all_threads_may_read_one_place() {
    check(3, 8, "%v = buffer.load %x[5] : !row  buffer.store %v, %y[%i] : !row", |_| 5);
}

#[test]
fn each_thread_takes_its_own_number_of_steps() {
    // The states swap, so they must move at once.
    let kernel = "
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %pair:2 = scan.for %step = 0 to %i step 2 state(%a = %zero : i32, %b = %one : i32) {
          %sum = arith.addi %a, %b : i32
          scan.yield %sum, %a : i32, i32
        }
        buffer.store %pair#0, %y[%i] : !row";
    check(2, 20, kernel, |i| (0..i).step_by(2).fold((0, 1), |(a, b), _| (a + b, a)).0);
}

#[test]
fn threads_part_at_branches_inside_a_while() {
    let kernel = "
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %three = arith.constant 3 : i32
        %start = buffer.load %x[%i] : !row
        %end:2 = scan.while state(%n = %start : i32, %steps = %zero : i32) {
          %more = arith.cmpi sgt, %n, %one : i32
          scan.yield %more : i1
        } do(%m, %taken) {
          %bit = arith.andi %m, %one : i32
          %is_odd = arith.cmpi ne, %bit, %zero : i32
          %next = scan.if %is_odd -> (i32) {
            %triple = arith.muli %m, %three : i32
            %up = arith.addi %triple, %one : i32
            scan.yield %up : i32
          } else {
            %down = arith.shrui %m, %one : i32
            scan.yield %down : i32
          }
          %count = arith.addi %taken, %one : i32
          scan.yield %next, %count : i32, i32
        }
        buffer.store %end#1, %y[%i] : !row";
    let next = |&n: &i64| (n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    check(2, 33, kernel, |i| std::iter::successors(Some(i), next).count() as i64 - 1);
}

#[test]
fn a_switch_may_choose_a_buffer() {
    let kernel = "
        %own = buffer.alloc [2] : memref<2xi32>
        %mine = buffer.load %x[%i] : !row
        %square = arith.muli %mine, %mine : i32
        buffer.store %square, %own[1] : memref<2xi32>
        %two = arith.constant 2 : index
        %position = arith.subi %thread, %two : index
        %source = scan.switch %position -> (memref<?xi32>) case {
          %last = buffer.flatten %x[7] : !row
          scan.yield %last : memref<?xi32>
        } default {
          %second = buffer.flatten %own[1] : memref<2xi32>
          scan.yield %second : memref<?xi32>
        }
        %v = buffer.load %source[0] : memref<?xi32>
        buffer.store %v, %y[%i] : !row";
    check(2, 4, kernel, |i| if i % 4 == 2 { 7 } else { i * i });
}

#[test]
fn shuffles_sum_over_each_warp() {
    let step = |(step, mask)| {
        format!(
            "%t{step} = kernel.shuffle %s{step} xor {mask} : i32  %s{} = arith.addi %s{step}, %t{step} : i32\n",
            step + 1
        )
    };
    let steps = String::from_iter([16, 8, 4, 2, 1].into_iter().enumerate().map(step));
    let kernel = format!("%s0 = buffer.load %x[%i] : !row  {steps}  buffer.store %s5, %y[%i] : !row");
    check(2, 64, &kernel, |i| (i / 32 * 32..).take(32).sum());
}

#[test]
fn vectors_have_lanes() {
    let kernel = "
        %quarter = arith.constant 4 : index
        %is_busy = arith.cmpi slt, %i, %quarter : index
        scan.if %is_busy {
          %v = buffer.load %x[%i * 4] : !row as vector<4xi32>
          %tens = arith.constant dense<[10, 20, 30, 40]> : vector<4xi32>
          %w = arith.addi %v, %tens : vector<4xi32>
          %first_lane = vector.extract %v[0] : i32 from vector<4xi32>
          %all = vector.broadcast %first_lane : i32 to vector<4xi32>
          %mixed = vector.shuffle %w, %all [3, 2, 5, 0] : vector<4xi32>, vector<4xi32>
          %chosen = arith.select %is_busy, %mixed, %v : vector<4xi32>
          buffer.store %chosen, %y[%i * 4] : !row
          scan.yield
        }";
    check(2, 8, kernel, |i| i / 4 * 4 + [43, 32, 0, 10][i as usize % 4]);
}

#[test]
fn threads_may_write_neighbouring_bytes() {
    let kernel = "
        %bytes = kernel.shared : memref<16xi8>
        %v = buffer.load %x[%i] : !row
        %byte = arith.trunci %v : i32 to i8
        buffer.store %byte, %bytes[%thread] : memref<16xi8>
        kernel.barrier
        %all = buffer.load %bytes[0] : memref<16xi8> as vector<16xi8>
        %last = vector.extract %all[15] : i8 from vector<16xi8>
        %w = arith.extui %last : i8 to i32
        buffer.store %w, %y[%i] : !row";
    check(2, 16, kernel, |i| i / 16 * 16 + 15);
}

#[test]
fn a_warp_loads_matrices_by_rows_or_by_columns() {
    for (is_transposed, keyword) in [(false, ""), (true, "transposed")] {
        // Each element is its own position, and each thread points to one row. This takes the second of a pair.
        let kernel = format!(
            "%panel = kernel.shared : memref<256xi16>
            scan.for %k = 0 to 8 {{
              %eight = arith.constant 8 : index
              %row = arith.muli %thread, %eight : index
              %position = arith.addi %row, %k : index
              %element = arith.index_cast %position : index to i16
              buffer.store %element, %panel[%position] : memref<256xi16>
              scan.yield
            }}
            kernel.barrier
            %pairs:4 = kernel.load_matrices %panel[%thread * 8] {keyword} : memref<256xi16>
            %second = vector.extract %pairs#2[1] : i16 from vector<2xi16>
            %wide = arith.extui %second : i16 to i32
            buffer.store %wide, %y[%i] : !row"
        );
        check(1, 32, &kernel, |i| {
            let (g, c) = (i / 4, i % 4 * 2 + 1);
            2 * 64 + if is_transposed { c * 8 + g } else { g * 8 + c }
        });
    }
}

#[test]
fn tensor_cores_multiply_matrices() {
    for element in [Element::F16, Element::BF16] {
        // The second factor is given by columns, so that its pairs are neighbours too.
        let text = format!(
            "!a = memref<256xi16>  !b = memref<128xi16>  !c = memref<128xf32>  !pair = vector<2xi16>
            func.func private @kernel0(%block: index, %t: index, %a: !a, %b: !b, %c: !c)
                attributes {{kernel.threads = 32 : i64}} {{
              %four = arith.constant 4 : index
              %g = arith.divui %t, %four : index
              %q = arith.remui %t, %four : index
              %a0 = buffer.load %a[%g * 16 + %q * 2] : !a as !pair
              %a1 = buffer.load %a[%g * 16 + %q * 2 + 128] : !a as !pair
              %a2 = buffer.load %a[%g * 16 + %q * 2 + 8] : !a as !pair
              %a3 = buffer.load %a[%g * 16 + %q * 2 + 136] : !a as !pair
              %b0 = buffer.load %b[%g * 16 + %q * 2] : !b as !pair
              %b1 = buffer.load %b[%g * 16 + %q * 2 + 8] : !b as !pair
              %half = arith.constant 0.5 : f32
              %d:4 = kernel.mma {element} [%a0, %a1, %a2, %a3] x [%b0, %b1] + [%half, %half, %half, %half]
              buffer.store %d#0, %c[%g * 8 + %q * 2] : !c
              buffer.store %d#1, %c[%g * 8 + %q * 2 + 1] : !c
              buffer.store %d#2, %c[%g * 8 + %q * 2 + 64] : !c
              buffer.store %d#3, %c[%g * 8 + %q * 2 + 65] : !c
              return
            }}
            func.func @main(%lhs: !a, %rhs: !b) -> !c {{
              %a = buffer.alloc [256] {{device}} : !a
              %b = buffer.alloc [128] {{device}} : !b
              %c = buffer.alloc [128] {{device}} : !c
              %result = buffer.output 0 : !c
              kernel.upload %lhs, %a : !a
              kernel.upload %rhs, %b : !b
              kernel.launch_func @kernel0[1](%a, %b, %c) : !a, !b, !c
              kernel.download %c, %result : !c
              return %result : !c
            }}"
        );
        let (lhs, rhs) = (|i: i64| i * i % 23 - 11, |i: i64| i * 7 % 19 - 9);
        let bits = |count: i64, at: fn(i64) -> i64| {
            let elements = (0..count).map(|i| Scalar::from_bits(Element::I16, Scalar::int(element, at(i)).bits()));
            Tensor::from_elements(Element::I16, &[count], elements).unwrap()
        };
        let mut caller = load(&text).unwrap();
        let product = &caller.call(&[bits(256, lhs), bits(128, rhs)]).unwrap()[0];
        let expected = |i: i64| (0..16).map(|k| lhs(i / 8 * 16 + k) * rhs(i % 8 * 16 + k)).sum::<i64>() as f64 + 0.5;
        assert_eq!(Vec::from_iter(product.iter().map(Scalar::to_f64)), Vec::from_iter((0..128).map(expected)));
    }
}

/// At each step one kernel checks an index and another follows it, so far out of range that it would fault.
#[test]
fn a_guarded_kernel_does_not_run_after_a_failed_assertion() {
    let text = r#"
        !row = memref<600xi32>
        func.func private @kernel0(%block: index, %thread: index, %x: !row, %t: index)
            attributes {kernel.threads = 1 : i64, kernel.guarded} {
          %v = buffer.load %x[%t] : !row
          %zero = arith.constant 0 : i32
          %size = arith.constant 600 : i32
          %is_natural = arith.cmpi sge, %v, %zero : i32
          scan.assert %is_natural, "it is negative"
          %is_small = arith.cmpi slt, %v, %size : i32
          scan.assert %is_small, "it is too large" // here
          return
        }
        func.func private @kernel1(%block: index, %thread: index, %x: !row, %y: !row, %t: index)
            attributes {kernel.threads = 1 : i64, kernel.guarded} {
          %v = buffer.load %x[%t] : !row
          %i = arith.index_cast %v : i32 to index
          buffer.store %v, %y[%i] : !row
          return
        }
        func.func @main(%argument: !row) -> !row {
          %result = buffer.output 0 : !row
          %x = kernel.mirror %argument : !row
          %y = kernel.mirror %result : !row
          kernel.upload %argument, %x : !row
          scan.for %t = 0 to 600 step 1 {
            kernel.launch_func @kernel0[1](%x, %t) : !row, index
            kernel.launch_func @kernel1[1](%x, %y, %t) : !row, !row, index
            scan.yield
          }
          kernel.download %y, %result : !row
          return %result : !row
        }"#;
    let mut caller = load(text).unwrap();
    for first_bad in [0, 254, 255, 599] {
        let indices = (0..600).map(|t| {
            if t == first_bad {
                i32::MAX
            } else if t > first_bad {
                i32::MIN
            } else {
                t
            }
        });
        assert_blames(&caller.call(&[row(indices.map(i64::from))]).unwrap_err(), "it is too large");
    }
    assert_eq!(numbers(&caller.call(&[row((0..600).rev())]).unwrap()[0]), Vec::from_iter(0..600));
    assert_eq!(caller.activity().unwrap().checked_launches, 3);
}
