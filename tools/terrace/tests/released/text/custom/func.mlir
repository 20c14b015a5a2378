module {
  func.func private @declared(f32, tensor<?xi8> {a.b}) -> (f32, i1)
  func.func public @"not an identifier"() {
    return
  }
  func.func @attributes(%arg0: f32 {terrace.name = "x"}) -> (f32 {terrace.name = "y"}) attributes {a.note = "kept"} {
    return %arg0 : f32
  }
  func.func @calls(%arg0: f32, %arg1: tensor<?xi8>) -> i1 {
    call @"not an identifier"() : () -> ()
    %0:2 = call @declared(%arg0, %arg1) : (f32, tensor<?xi8>) -> (f32, i1)
    %1:2 = call @declared(%0#0, %arg1) {a.flag} : (f32, tensor<?xi8>) -> (f32, i1)
    return %1#1 : i1
  }
}
