// RUN: terrace-opt %s --allow-unregistered-dialect --verify-roundtrip --inline --canonicalize --cse --dce --hoist-invariants | FileCheck %s

// RUN: not terrace-opt %s 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: no dialect `mine` is registered

// An unknown op of a known dialect is a mistake either way.
// RUN: echo '"graph.addd"() : () -> ()' | not terrace-opt --allow-unregistered-dialect 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: unknown or unsupported op `graph.addd`

// RUN: echo 'mine.op 3' | not terrace-opt --allow-unregistered-dialect 2>&1 | FileCheck %s --check-prefix=CUSTOM
// CUSTOM: `mine.op` has only the generic form

// CHECK: "mine.table"() <{size = 4 : i64}> {operandSegmentSizes = "mine"} : () -> ()
"mine.table"() <{size = 4}> {operandSegmentSizes = "mine"} : () -> ()

// Such an op may have any effect, so it is neither merged nor dropped. The known ops around it and in it are improved.
// CHECK-LABEL: @f
// CHECK-NEXT:    "mine.draw"(%arg0) : (i32) -> !mine.thing<3>
// CHECK-NEXT:    "mine.draw"(%arg0) : (i32) -> !mine.thing<3>
// CHECK-NEXT:    "mine.loop"() ({
// CHECK-NEXT:    ^bb0(%[[I:.*]]: i32):
// CHECK-NEXT:      "mine.end"(%[[I]])
// CHECK-NEXT:    }, {
// CHECK-NEXT:    }) : () -> (i32, f32)
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %a = "mine.draw"(%same) : (i32) -> !mine.thing<3>
  %b = "mine.draw"(%x) : (i32) -> !mine.thing<3>
  %r:2 = "mine.loop"() ({
  ^bb0(%i: i32):
    %j = arith.ori %i, %i : i32
    "mine.end"(%j) : (i32) -> ()
  }, {}) : () -> (i32, f32)
  return %r#0 : i32
}
