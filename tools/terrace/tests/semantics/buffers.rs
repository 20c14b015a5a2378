//! Programs that are written on buffers touch only their own memory.

use crate::harness::Program;

#[test]
fn accesses_are_checked_against_their_view() {
    Program::new(
        "(%a: memref<?x4xi32>, %row: index, %i: index) -> i32 {
           %view = buffer.subview %a[%row, 1] sizes [1, 2] strides [1, 1] : memref<?x4xi32> -> memref<1x2xi32>
           %v = buffer.load %view[0, %i] : memref<1x2xi32>
           return %v : i32
         }",
    )
    .gives(&["1 2 3 4 5 6 7 8", "1", "1"], &["7"])
    .fails(&["1 2 3 4 5 6 7 8", "2", "0"], "out of range")
    .fails(&["1 2 3 4 5 6 7 8", "0", "2"], "out of range")
    .fails(&["1 2 3 4 5 6 7 8", "1", "-1"], "out of range");
}

#[test]
fn writes_to_an_argument_stay_inside_the_call() {
    Program::new(
        "(%a: memref<?xi32>, %i: index, %v: i32) -> (memref<?xi32>, memref<?xi32>) {
           buffer.store %v, %a[%i] : memref<?xi32>
           return %a, %a : memref<?xi32>, memref<?xi32>
         }",
    )
    .gives(&["1 2 3", "1", "9"], &["1 9 3", "1 9 3"])
    .fails(&["1 2 3", "3", "9"], "out of range");
}

#[test]
fn a_copy_needs_equal_shapes() {
    Program::new(
        "(%a: memref<?xi32>, %b: memref<6xi32>) -> memref<6xi32> {
           %even = buffer.subview %b[0] sizes [3] strides [2] : memref<6xi32> -> memref<3xi32, strided<[2], offset: ?>>
           buffer.copy %a, %even : memref<?xi32> to memref<3xi32, strided<[2], offset: ?>>
           return %b : memref<6xi32>
         }",
    )
    .gives(&["7 8 9", "1 2 3 4 5 6"], &["7 2 8 4 9 6"])
    .fails(&["6 7 8 9", "1 2 3 4 5 6"], "shapes differ");
}

#[test]
fn a_loop_swaps_buffers() {
    Program::new(
        "(%n: index, %a: memref<1xi32>, %b: memref<1xi32>) -> memref<1xi32> {
           %p, %q = scan.for %i = 0 to %n state(%from = %a : memref<1xi32>, %to = %b : memref<1xi32>) {
             %x = buffer.load %from[0] : memref<1xi32>
             %y = buffer.load %to[0] : memref<1xi32>
             %sum = graph.add %x, %y : i32
             buffer.store %sum, %to[0] : memref<1xi32>
             scan.yield %to, %from : memref<1xi32>, memref<1xi32>
           }
           return %p : memref<1xi32>
         }",
    )
    .gives(&["0", "1", "1"], &["1"])
    .gives(&["9", "1", "1"], &["89"]);
}
