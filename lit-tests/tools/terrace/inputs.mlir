// Inputs go by order, by name, or by position. Those with names go first.
// RUN: terrace run %s --input '[1.5, 2]' --input -3 --input true | FileCheck %s
// RUN: terrace run - --input flag=1 --input '[1.5, 2]' --input arr_1=-3 < %s | FileCheck %s
// CHECK:      values: tensor<2xf32> = [1.5, 2.0]
// CHECK-NEXT: arr_1: i8 = -3
// CHECK-NEXT: arr_2: tensor<i1> = true

// RUN: not terrace run %s --input '[1]' --input 3 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error: argument 2 (`flag`) is missing: it must be tensor<i1>

// RUN: not terrace run %s -i '[1]' -i 3 -i true -i 4 2>&1 | FileCheck %s --check-prefix=MANY
// MANY: error: too many inputs: expected 3, but was given 4

// RUN: not terrace run %s -i 'x=[1]' -i 'arr_0=[1]' 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: argument 0 (`x`) is given twice

// RUN: not terrace run %s -i 'y=[1]' 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: the input `y` matches no argument
// NAME: the entry is @main(x: tensor<?xf32>, count: i8, flag: tensor<i1>)

// RUN: not terrace run %s -i '[[1]]' -i 3 -i true 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error: argument 0 (`x`) must be tensor<?xf32>, but was given tensor<1x1xf32>

// RUN: not terrace run %s -i '[1]' -i 128 -i true 2>&1 | FileCheck %s --check-prefix=NARROW
// RUN: not terrace run %s -i '[1]' -i 1.5 -i true 2>&1 | FileCheck %s --check-prefix=NARROW
// RUN: not terrace run %s -i '[1e39]' -i 1 -i true 2>&1 | FileCheck %s --check-prefix=NARROW
// NARROW: error: argument {{.*}} is not a value of type

// RUN: not terrace run %s -i '[[1], 2]' -i 3 -i true 2>&1 | FileCheck %s --check-prefix=RAGGED
// RAGGED: the literal's rows differ in shape

// RUN: not terrace run %s -i %s 2>&1 | FileCheck %s --check-prefix=FORMAT
// FORMAT: error: cannot read {{.*}}inputs.mlir: this is not NumPy data

func.func @main(%arg0: tensor<?xf32> {terrace.name = "x"}, %arg1: i8 loc("count"), %flag: tensor<i1>)
    -> (tensor<?xf32> {terrace.name = "values"}, i8 {jax.result_info = "result[1]"}, tensor<i1>) {
  return %arg0, %arg1, %flag : tensor<?xf32>, i8, tensor<i1>
}
