// RUN: %round-trip

// CHECK-LABEL: @elementwise
func.func @elementwise(%x: tensor<2xf32>, %y: tensor<?xf32>, %s: tensor<f32>) {
  // CHECK: stablehlo.add %arg0, %arg0 {mhlo.sharding = "{replicated}"} : tensor<2xf32>
  %0 = stablehlo.add %x, %x {mhlo.sharding = "{replicated}"} : tensor<2xf32>
  // CHECK: stablehlo.multiply %arg0, %arg1 : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>
  %1 = stablehlo.multiply %x, %y : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>
  // CHECK: stablehlo.compare LT, %arg0, %arg0, TOTALORDER : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  %2 = "stablehlo.compare"(%x, %x) {comparison_direction = #stablehlo<comparison_direction LT>, compare_type = #stablehlo<comparison_type TOTALORDER>} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  // CHECK: stablehlo.select %2, %arg0, %0 : tensor<2xi1>, tensor<2xf32>
  %3 = stablehlo.select %2, %x, %0 : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  // CHECK: stablehlo.clamp %arg2, %arg0, %arg2 : (tensor<f32>, tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %4 = stablehlo.clamp %s, %x, %s : (tensor<f32>, tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  // CHECK: stablehlo.reduce_precision %arg0, format = e5m10 : tensor<2xf32>
  %5 = stablehlo.reduce_precision %x, format = e5m10 : tensor<2xf32>
  // CHECK: chlo.next_after %arg0, %0 : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  %6 = chlo.next_after %x, %0 : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  // CHECK: chlo.top_k(%arg0, k = 1) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)
  %values, %indices = chlo.top_k(%x, k = 1) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)
  return
}

// CHECK-LABEL: @parts
func.func @parts(%x: tensor<4x6xf32>, %s: tensor<f32>, %i: tensor<i32>) {
  // CHECK: stablehlo.slice %arg0 [1:3, 0:6:2] :
  %0 = stablehlo.slice %x [1:3:1, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
  // CHECK: stablehlo.dynamic_slice %arg0, %arg2, %arg2, sizes = [1, 2] :
  %1 = stablehlo.dynamic_slice %x, %i, %i, sizes = [1, 2] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  // CHECK: stablehlo.dynamic_slice %arg1, sizes = [] :
  %2 = stablehlo.dynamic_slice %s, sizes = [] : (tensor<f32>) -> tensor<f32>
  // CHECK: stablehlo.pad %arg0, %arg1, low = [-1, 0], high = [0, 1], interior = [0, 0] :
  %3 = stablehlo.pad %x, %s, low = [-1, 0], high = [0, 1], interior = [0, 0] : (tensor<4x6xf32>, tensor<f32>) -> tensor<3x7xf32>
  return
}

// CHECK-LABEL: @products
func.func @products(%x: tensor<2x3x3xf32>) {
  // CHECK: stablehlo.dot_general %arg0, %arg0, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [HIGH, DEFAULT] :
  %0 = "stablehlo.dot_general"(%x, %x) {
    dot_dimension_numbers = #stablehlo.dot<
      lhs_batching_dimensions = [0], rhs_batching_dimensions = [0],
      lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [1]
    >,
    precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]
  } : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  // CHECK: contracting_dims = [] x [], algorithm = <lhs_precision_type = tf32, lhs_component_count = 1> :
  %1 = stablehlo.dot_general %x, %x, batching_dims = [0, 1, 2] x [0, 1, 2], contracting_dims = [] x [],
    algorithm = <lhs_precision_type = tf32, lhs_component_count = 1> : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  // CHECK: stablehlo.convolution(%arg0, %arg0) dim_numbers = [b, f, 0]x[o, i, 0]->[0, b, f],
  // CHECK-SAME: window = {stride = [2], pad = {{..}}1, -1]], reverse = [true]} {batch_group_count = 1 : i64,
  %2 = stablehlo.convolution(%x, %x) dim_numbers = [b, f, 0]x[o, i, 0]->[0, b, f],
    window = {reverse = [1], stride = [2], pad = [[1, -1]]} {batch_group_count = 1, feature_group_count = 1}
    : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<1x2x2xf32>
  return
}

// CHECK-LABEL: @regions
func.func @regions(%x: tensor<4xf32>, %s: tensor<f32>, %p: tensor<i1>) {
  // CHECK: stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.add across dimensions = [0] :
  %0 = stablehlo.reduce(%x init: %s) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  // CHECK: stablehlo.reduce(%arg0 init: %arg1), (%arg0 init: %0) across dimensions = [0] :
  // CHECK-NEXT: reducer(%[[A:.*]]: tensor<f32>, %{{.*}}: tensor<f32>) (%{{.*}}: tensor<f32>, %[[D:.*]]: tensor<f32>) {
  // CHECK-NEXT: stablehlo.return %[[A]], %[[D]] : tensor<f32>, tensor<f32>
  %1:2 = stablehlo.reduce(%x init: %s), (%x init: %0) across dimensions = [0]
    : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
    reducer(%a: tensor<f32>, %b: tensor<f32>) (%c: tensor<f32>, %d: tensor<f32>) {
    stablehlo.return %a, %d : tensor<f32>, tensor<f32>
  }
  // CHECK: stablehlo.while(%[[GO:.*]] = %arg2) : tensor<i1> cond {
  // CHECK-NEXT: stablehlo.return %[[GO]] : tensor<i1>
  // CHECK-NEXT: } do {
  // CHECK-NEXT: stablehlo.not %[[GO]] : tensor<i1>
  %2 = stablehlo.while(%go = %p) : tensor<i1> cond {
    stablehlo.return %go : tensor<i1>
  } do {
    %stop = stablehlo.not %go : tensor<i1>
    stablehlo.return %stop : tensor<i1>
  }
  return
}

// CHECK-LABEL: @others
func.func @others(%s: tensor<f32>) {
  // CHECK: stablehlo.optimization_barrier ()
  stablehlo.optimization_barrier()
  // CHECK: stablehlo.tuple %arg0 : tuple<tensor<f32>>
  %0 = stablehlo.tuple %s : tuple<tensor<f32>>
  // CHECK: stablehlo.get_tuple_element %0[0] :
  %1 = stablehlo.get_tuple_element %0[0] : (tuple<tensor<f32>>) -> tensor<f32>
  // CHECK: stablehlo.composite "my.op" %arg0 {decomposition = @others} : (tensor<f32>) -> ()
  stablehlo.composite "my.op" %s {decomposition = @others} : (tensor<f32>) -> ()
  // CHECK: stablehlo.custom_call @check.expect_eq(%arg0, %1) {has_side_effect = true} :
  stablehlo.custom_call @check.expect_eq(%s, %1) {has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
  // CHECK: check.expect_almost_eq %arg0, %1, tolerance = 1.000000e-01 : tensor<f32>
  check.expect_almost_eq %s, %1, tolerance = 0.1 : tensor<f32>
  // CHECK: check.expect_close %arg0, %1, max_ulp_difference = 3 : tensor<f32>, tensor<f32>
  check.expect_close %s, %1, max_ulp_difference = 3 : tensor<f32>, tensor<f32>
  return
}
