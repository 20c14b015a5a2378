// The softmax of each row of a matrix of any size. There is no softmax op: the compiler fuses this composition.
//
//   terrace run examples/softmax.mlir --input '[[1, 2, 3], [1000, 1000, -inf]]'

func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %rows = graph.dim %x, 0 : tensor<?x?xf32>
  %columns = graph.dim %x, 1 : tensor<?x?xf32>
  %minus_infinity = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0.0 : f32

  // Subtracting each row's maximum changes nothing but keeps `exp` from overflowing.
  %max = graph.reduce %x from %minus_infinity over [1] : tensor<?x?xf32> -> tensor<?xf32> combine graph.max
  %maxes = graph.broadcast %max to [%rows, %columns] dims [0] : tensor<?xf32> -> tensor<?x?xf32>
  %shifted = graph.sub %x, %maxes : tensor<?x?xf32>
  %weights = graph.exp %shifted : tensor<?x?xf32>

  %total = graph.reduce %weights from %zero over [1] : tensor<?x?xf32> -> tensor<?xf32> combine graph.add
  %totals = graph.broadcast %total to [%rows, %columns] dims [0] : tensor<?xf32> -> tensor<?x?xf32>
  %shares = graph.div %weights, %totals : tensor<?x?xf32>
  return %shares : tensor<?x?xf32>
}
