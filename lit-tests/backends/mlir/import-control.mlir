// REQUIRES: mlir
// RUN: %check-mlir %s --upstream

func.func @counted(%x: f32, %n: i32) -> (f32, i32) {
  %c1 = arith.constant 1 : i32
  %c9 = arith.constant 9 : i32
  %start = arith.constant -3 : i32
  %step = arith.addi %n, %c1 : i32
  %0:2 = scf.for %i = %start to %c9 step %step iter_args(%y = %x, %sum = %n) -> (f32, i32) : i32 {
    %z = math.sin %y : f32
    %more = arith.addi %sum, %i : i32
    scf.yield %z, %more : f32, i32
  }
  return %0#0, %0#1 : f32, i32
}

// The first region computes more than the test.
func.func @do_while(%n: i32) -> (i32, f32) {
  %c3 = arith.constant 3 : i32
  %limit = arith.constant 50 : i32
  %0:2 = scf.while (%i = %n) : (i32) -> (i32, f32) {
    %next = arith.addi %i, %c3 : i32
    %float = arith.sitofp %i : i32 to f32
    %goes_on = arith.cmpi slt, %next, %limit : i32
    scf.condition(%goes_on) %next, %float : i32, f32
  } do {
  ^step(%j: i32, %unused: f32):
    %twice = arith.addi %j, %j : i32
    scf.yield %twice : i32
  }
  return %0#0, %0#1 : i32, f32
}

func.func @branches(%x: f32, %k: index) -> f32 {
  %zero = arith.constant 0.0 : f32
  %is_positive = arith.cmpf ogt, %x, %zero : f32
  %y = scf.if %is_positive -> f32 {
    %root = math.sqrt %x : f32
    scf.yield %root : f32
  } else {
    scf.yield %x : f32
  }
  %z = scf.index_switch %k -> f32
  case 3 { scf.yield %y : f32 }
  case 1 { scf.yield %zero : f32 }
  default {
    %sum = arith.addf %x, %y : f32
    scf.yield %sum : f32
  }
  return %z : f32
}

func.func @parallel(%x: tensor<6xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %init = arith.constant 10 : i32
  %sum = scf.parallel (%i) = (%c0) to (%c6) step (%c2) init (%init) -> i32 {
    %term = tensor.extract %x[%i] : tensor<6xi32>
    scf.reduce(%term : i32) {
    ^combine(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      scf.reduce.return %c : i32
    }
  }
  return %sum : i32
}

func.func @forall(%x: tensor<6xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = scf.forall (%i) = (0) to (6) step (2) shared_outs(%out = %y) -> tensor<8xf32> {
    %part = tensor.extract_slice %x[%i] [2] [1] : tensor<6xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}

// -----

func.func @blocks(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %limit = arith.constant 40 : i32
  cf.br ^test(%n : i32)
^test(%i: i32):
  %goes_on = arith.cmpi ult, %i, %limit : i32
  cf.cond_br %goes_on, ^step, ^end
^step:
  %twice = arith.addi %i, %i : i32
  %next = arith.addi %twice, %c1 : i32
  cf.br ^test(%next : i32)
^end:
  return %i : i32
}
