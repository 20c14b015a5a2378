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
