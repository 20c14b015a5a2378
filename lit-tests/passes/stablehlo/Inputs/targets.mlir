func.func @main() {
  stablehlo.custom_call @first() : () -> ()
  call @other() : () -> ()
  return
}

func.func private @other() {
  stablehlo.custom_call @second() : () -> ()
  return
}
