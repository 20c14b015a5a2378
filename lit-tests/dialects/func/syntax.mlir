// RUN: %round-trip

// CHECK:      func.func private @declared(f32, tensor<?xi8> {a.b}) -> (f32, i1)
func.func private @declared(f32, tensor<?xi8> {a.b}) -> (f32, i1)

// CHECK:      func.func public @"not an identifier"()
func.func public @"not an identifier"() {
  return
}

// CHECK:      func.func @attributes(%arg0: f32 {terrace.name = "x"}) -> (f32 {terrace.name = "y"}) attributes {a.note = "kept"}
// CHECK-NEXT:   return %arg0 : f32
func.func @attributes(%x: f32 {terrace.name = "x"}) -> (f32 {terrace.name = "y"}) attributes {a.note = "kept"} {
  func.return %x : f32
}

// CHECK:      func.func @calls(%arg0: f32, %arg1: tensor<?xi8>) -> i1
// CHECK-NEXT:   call @"not an identifier"() : () -> ()
// CHECK-NEXT:   %0:2 = call @declared(%arg0, %arg1) : (f32, tensor<?xi8>) -> (f32, i1)
// CHECK-NEXT:   %1:2 = call @declared(%0#0, %arg1) {a.flag} : (f32, tensor<?xi8>) -> (f32, i1)
// CHECK-NEXT:   return %1#1 : i1
func.func @calls(%x: f32, %bytes: tensor<?xi8>) -> i1 {
  func.call @"not an identifier"() : () -> ()
  %both:2 = call @declared(%x, %bytes) : (f32, tensor<?xi8>) -> (f32, i1)
  %first, %second = call @declared(%both#0, %bytes) {a.flag} : (f32, tensor<?xi8>) -> (f32, i1)
  return %second : i1
}
