func.func @main(%x: tensor<4xf32> {some.flag, some.value = 1}) {
  %0 = stablehlo.custom_call @first(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("a.name"("file.py":1:1))
  %1 = stablehlo.convert %0 : (tensor<4xf32>) -> tensor<4xcomplex<f16>>
  %2 = "stablehlo.send"(%1) : (tensor<4xcomplex<f16>>) -> !stablehlo.token
  other.op with its [own] syntax
  %3 = "stablehlo.reduce_window"(%x) ({
    stablehlo.return
  }) : (tensor<4xf32>) -> tensor<4xi4>
  "stablehlo.custom_call"() <{call_target_name = "second"}> : () -> ()
  stablehlo.custom_call @check.expect_eq(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> ()
  return
}
