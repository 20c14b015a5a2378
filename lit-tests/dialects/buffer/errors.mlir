// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{does not have the width}}
  %y = buffer.load %m[0] : memref<4xf32> as f64
  return
}

// -----

func.func @f(%m: memref<4xf32, strided<[2]>>) {
  // expected-error @below {{a vector needs consecutive elements}}
  %y = buffer.load %m[0] : memref<4xf32, strided<[2]>> as vector<2xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>, %n: memref<3xf32>) {
  // expected-error @below {{cannot copy}}
  buffer.copy %m, %n : memref<4xf32> to memref<3xf32>
  return
}

// -----

func.func @f() {
  %arena = buffer.arena : memref<64xi8>
  // expected-error @below {{out of range}}
  %view = buffer.view %arena[4] : memref<16xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must return this buffer as result 0}}
  %out = buffer.output 0 : memref<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{there is no global @missing}}
  %state = buffer.get_global @missing : memref<4xf32>
  return
}

// -----

func.func @f(%arena: memref<?xi8>) {
  // expected-error @below {{dynamic sizes}}
  %view = buffer.view %arena[0] : memref<?xf32>
  return
}

// -----

func.func @f(%arena: memref<64xi8>) {
  // expected-error @below {{offsets}}
  %view = buffer.view %arena[0, 0] : memref<4xf32>
  return
}

// -----

func.func @f(%arena: memref<64xi8>) {
  // expected-error @below {{out of range}}
  %view = buffer.view %arena[-4] : memref<4xf32>
  return
}

// -----

func.func @f(%n: index) -> memref<4xf32> {
  // expected-error @below {{dynamic sizes}}
  %out = buffer.output 0 sizes(%n) : memref<4xf32>
  return %out : memref<4xf32>
}

// -----

buffer.global @g = dense<0> : tensor<2xi32>
func.func @f() {
  // expected-error @below {{there is no global @g of type tensor<?xi32>}}
  %x = buffer.read_global @g : tensor<?xi32>
  return
}

// -----

buffer.global @g = dense<0> : tensor<2xi32>
func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{there is no global @g of type tensor<2xf32>}}
  buffer.write_global %x, @g : tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{there is no global @f}}
  buffer.write_global %x, @f : tensor<2xf32>
  return
}

// -----

func.func @f(%x: memref<9xi1>, %sorted: memref<8xi1>) {
  // expected-error @below {{each input needs an output of its shape and elements}}
  buffer.sort %x into %sorted along 0 : memref<9xi1> precedes(%a: i1, %b: i1) { graph.yield %b : i1 }
  return
}

// -----

func.func @f(%x: memref<9xf32>, %places: memref<5xf32>, %updates: memref<5x1xf32>) {
  // expected-error @below {{the indices must be integers}}
  buffer.scatter %x at %places axes [0] with %updates : memref<9xf32>, memref<5xf32>, memref<5x1xf32> combine graph.add
  return
}
