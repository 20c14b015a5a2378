// Convolutions, pools, resizing, normalizations, attention and recurrent layers, on dynamic shapes.
// The expected values are ONNX Runtime's, to four places.

// RUN: %python %S/Inputs/expect.py %s conv '[[[-1.0,1.5,0.5,-0.5,-1.5],[1.0,0.0,-1.0,1.5,0.5]]]' \
// RUN:   --gives '[[[-2.5,-1.75,-2.75],[1.0,2.0,2.0]]]'
func.func @conv(%x: tensor<?x?x?xf32>) -> !onnx.value {
  %w = graph.constant dense<[[[-1.0, 1.5]], [[0.5, -0.5]]]> : tensor<2x1x2xf32>
  %b = graph.constant dense<[-1.0, 1.5]> : tensor<2xf32>
  %out = onnx.node "Conv" opset 11 (%x, %w, %b) {group = 2, strides = array<i64: 2>, auto_pad = "SAME_LOWER"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s conv_transpose '[[[-1.0,1.5],[0.5,-0.5]]]' \
// RUN:   --gives '[[[-2.25,-1.25,3.0,0.25,0.0]]]'
func.func @conv_transpose(%x: tensor<?x?x?xf32>) -> !onnx.value {
  %w = graph.constant dense<[[[-1.0, 1.5, 0.5]], [[-0.5, -1.5, 1.0]]]> : tensor<2x1x3xf32>
  %out = onnx.node "ConvTranspose" opset 11 (%x, %w)
      {strides = array<i64: 2>, pads = array<i64: 1, 0>, output_padding = array<i64: 1>}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s max_pool '[[[-1.0,1.5,0.5,-0.5,-1.5]]]' \
// RUN:   --gives '[[[1.5,0.5,-1.5]]]' '[[[1,2,4]]]'
func.func @max_pool(%x: tensor<?x?x?xf32>) -> (!onnx.value, !onnx.value) {
  %out:2 = onnx.node "MaxPool" opset 12 (%x)
      {kernel_shape = array<i64: 2>, strides = array<i64: 2>, ceil_mode = 1} -> 2
  return %out#0, %out#1 : !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s average_pool '[[[-1.0,1.5,0.5,-0.5]]]' \
// RUN:   --gives '[[[0.1667,0.5,-0.25]]]'
func.func @average_pool(%x: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "AveragePool" opset 19 (%x)
      {kernel_shape = array<i64: 3>, strides = array<i64: 2>, pads = array<i64: 1, 1>, ceil_mode = 1, count_include_pad = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s resize '[[-1.0,1.5,0.5]]' \
// RUN:   --gives '[[-1.0,0.25,1.3333,0.6667]]'
func.func @resize(%x: tensor<?x?xf32>) -> !onnx.value {
  %roi = onnx.none
  %scales = graph.constant dense<[1.0, 1.5]> : tensor<2xf32>
  %out = onnx.node "Resize" opset 19 (%x, %roi, %scales) {mode = "linear"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s resize_cubic '[[-1.0,1.5,0.5,-0.5,-1.5]]' '[1,2]' \
// RUN:   --gives '[[0.4428,-0.502]]'
func.func @resize_cubic(%x: tensor<?x?xf32>, %sizes: tensor<2xi64>) -> !onnx.value {
  %roi = onnx.none
  %scales = onnx.none
  %out = onnx.node "Resize" opset 19 (%x, %roi, %scales, %sizes) {mode = "cubic", antialias = 1, exclude_outside = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s grid_sample '[[[[-1.0,1.5],[0.5,-0.5]]]]' '[[[[-1.0,1.5],[0.5,-0.5]]]]' \
// RUN:   --gives '[[[[0.0,1.5]]]]'
func.func @grid_sample(%x: tensor<?x?x?x?xf32>, %grid: tensor<?x?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "GridSample" opset 16 (%x, %grid)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s batch_normalization '[[[-1.0,1.5],[0.5,-0.5]]]' '[-1.0,1.5]' '[-0.5,-1.5]' '[0.0,-1.0]' '[1.0,4.0]' \
// RUN:   --gives '[[[0.5,-2.0],[-0.375,-1.125]]]'
func.func @batch_normalization(%x: tensor<?x?x?xf32>, %scale: tensor<?xf32>, %b: tensor<?xf32>, %input_mean: tensor<?xf32>, %input_var: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "BatchNormalization" opset 15 (%x, %scale, %b, %input_mean, %input_var)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s layer_normalization '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '[-1.0,1.5,0.5]' '[-0.5,-1.5,1.0]' \
// RUN:   --gives '[[0.7978,0.2033,1.0811],[-0.3378,-3.2033,1.6489]]'
func.func @layer_normalization(%x: tensor<?x?xf32>, %scale: tensor<?xf32>, %b: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "LayerNormalization" opset 17 (%x, %scale, %b)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s group_normalization '[[[-1.0],[1.5],[0.5],[-0.5]]]' '[-1.0,1.5,0.5,-0.5]' '[-0.5,-1.5,1.0,0.0]' \
// RUN:   --gives '[[[0.5],[-0.0],[1.5],[0.5]]]'
func.func @group_normalization(%x: tensor<?x?x?xf32>, %scale: tensor<?xf32>, %bias: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "GroupNormalization" opset 21 (%x, %scale, %bias) {num_groups = 2}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s attention '[[[-1.0,1.5,0.5,-0.5],[-1.5,1.0,0.0,-1.0]]]' '[[[-1.0,1.5],[0.5,-0.5]]]' '[[[0.0,-1.0],[1.5,0.5]]]' \
// RUN:   --gives '[[[0.0,-1.0,0.0,-1.0],[0.0708,-0.9292,1.2066,0.2066]]]'
func.func @attention(%q: tensor<?x?x?xf32>, %k: tensor<?x?x?xf32>, %v: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "Attention" opset 23 (%q, %k, %v) {q_num_heads = 2, kv_num_heads = 1, is_causal = 1}
  return %out : !onnx.value
}

// One step from an empty state gives `key * value * beta`, and that times the query. One `beta` may serve both heads.
// RUN: %python %S/Inputs/expect.py %s linear_attention '[[[1,2]]]' '[[[3,4]]]' '[[[5,6]]]' '[[[0.5]]]' --gives '[[[7.5,24]]]'
// RUN: %python %S/Inputs/expect.py %s linear_attention '[[[1,2]]]' '[[[3,4]]]' '[[[5,6]]]' '[[[0.5,2]]]' --gives '[[[7.5,96]]]'
func.func @linear_attention(%q: tensor<?x?x?xf32>, %k: tensor<?x?x?xf32>, %v: tensor<?x?x?xf32>, %beta: tensor<?x?x?xf32>) -> !onnx.value {
  %none = onnx.none
  %out = onnx.node "LinearAttention" opset 27 (%q, %k, %v, %none, %none, %beta) {q_num_heads = 2, kv_num_heads = 2, update_rule = "delta"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s rotary_embedding '[[[[-1.0,1.5],[0.5,-0.5]]]]' '[[-1.0],[1.5],[0.5]]' '[[-0.5],[-1.5],[1.0]]' '[[2,0]]' \
// RUN:   --gives '[[[[-2.0,-0.25],[-0.75,0.25]]]]'
func.func @rotary_embedding(%x: tensor<?x?x?x?xf32>, %cos_cache: tensor<?x?xf32>, %sin_cache: tensor<?x?xf32>, %position_ids: tensor<?x?xi64>) -> !onnx.value {
  %out = onnx.node "RotaryEmbedding" opset 23 (%x, %cos_cache, %sin_cache, %position_ids)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s lstm '[[[-1.0],[1.5]],[[0.5],[-0.5]]]' '[2,1]' \
// RUN:   --gives '[[[[-0.1347],[-0.1477]],[[0.117],[-0.2952]]],[[[-0.2348],[0.0]],[[-0.238],[0.0]]]]' '[[[-0.2348],[-0.1477]],[[0.117],[-0.2952]]]' '[[[-0.3329],[-0.2048]],[[0.4659],[-0.4282]]]'
func.func @lstm(%x: tensor<?x?x?xf32>, %sequence_lens: tensor<?xi32>) -> (!onnx.value, !onnx.value, !onnx.value) {
  %w = graph.constant dense<[[[-1.0], [1.5], [0.5], [-0.5]], [[-1.5], [1.0], [0.0], [-1.0]]]> : tensor<2x4x1xf32>
  %r = graph.constant dense<[[[-0.5], [-1.5], [1.0], [0.0]], [[-1.0], [1.5], [0.5], [-0.5]]]> : tensor<2x4x1xf32>
  %b = graph.constant dense<[[-1.0, 1.5, 0.5, -0.5, -1.5, 1.0, 0.0, -1.0], [1.5, 0.5, -0.5, -1.5, 1.0, 0.0, -1.0, 1.5]]> : tensor<2x8xf32>
  %initial_h = onnx.none
  %initial_c = onnx.none
  %p = graph.constant dense<[[-1.0, 1.5, 0.5], [-0.5, -1.5, 1.0]]> : tensor<2x3xf32>
  %out:3 = onnx.node "LSTM" opset 14 (%x, %w, %r, %b, %sequence_lens, %initial_h, %initial_c, %p)
      {hidden_size = 1, direction = "bidirectional", clip = 1.0} -> 3
  return %out#0, %out#1, %out#2 : !onnx.value, !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gru '[[[-1.0]],[[1.5]]]' \
// RUN:   --gives '[[[[0.1123]]],[[[0.9386]]]]'
func.func @gru(%x: tensor<?x?x?xf32>) -> !onnx.value {
  %w = graph.constant dense<[[[-1.0], [1.5], [0.5]]]> : tensor<1x3x1xf32>
  %r = graph.constant dense<[[[-0.5], [-1.5], [1.0]]]> : tensor<1x3x1xf32>
  %b = graph.constant dense<[[-1.0, 1.5, 0.5, -0.5, -1.5, 1.0]]> : tensor<1x6xf32>
  %out = onnx.node "GRU" opset 14 (%x, %w, %r, %b) {hidden_size = 1, linear_before_reset = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s non_max_suppression '[[[0.0,0.0,2.0,2.0],[0.0,0.0,2.0,1.5],[3.0,3.0,4.0,4.0]]]' '[[[0.5,0.9,0.7]]]' '[3]' '[0.5]' \
// RUN:   --gives '[[0,0,1],[0,0,2]]'
func.func @non_max_suppression(%boxes: tensor<?x?x?xf32>, %scores: tensor<?x?x?xf32>, %max_output_boxes_per_class: tensor<?xi64>, %iou_threshold: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "NonMaxSuppression" opset 11 (%boxes, %scores, %max_output_boxes_per_class, %iou_threshold)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s roi_align '[[[[-1.0,1.5,0.5],[-0.5,-1.5,1.0],[0.0,-1.0,1.5]]]]' '[[0.0,0.0,3.0,2.0]]' '[0]' \
// RUN:   --gives '[[[[-0.5156,0.5156]]]]'
func.func @roi_align(%x: tensor<?x?x?x?xf32>, %rois: tensor<?x?xf32>, %batch_indices: tensor<?xi64>) -> !onnx.value {
  %out = onnx.node "RoiAlign" opset 16 (%x, %rois, %batch_indices) {output_width = 2}
  return %out : !onnx.value
}
