// The functions that calls.c knows.

func.func @divide(%x: tensor<?xf32> {terrace.dims = ["n"]}, %y: tensor<?xf32> {terrace.dims = ["n"]}, %allowed: i1)
    -> (tensor<?xf32> {terrace.name = "ratios"}, index)
    attributes {terrace.constraints = ["n != 5", "max(2 * (n - 1) + 2, -4 / (n + 1)) % 100 < min(n, 7) + 7"]} {
  scan.assert %allowed, "it is \"not\" allowed */"
  %ratios = graph.div %x, %y : tensor<?xf32>
  %n = graph.dim %x, 0 : tensor<?xf32>
  return %ratios, %n : tensor<?xf32>, index
}

// A matrix kernel, a parallel loop with a function of libm's, and a factorization.
!square = tensor<192x192xf64>
func.func @dense(%a: !square, %b: tensor<?x?xf64>) -> (!square, tensor<?x?xf64>) {
  %product = graph.contract %a, %a batch [] x [] over [1] x [0] : (!square, !square) -> !square
  %modulus = graph.constant dense<100.1> : !square
  %rest = graph.rem %product, %modulus : !square
  %powers = graph.pow %rest, %a : !square
  %factor = graph.cholesky %b : tensor<?x?xf64>
  return %powers, %factor : !square, tensor<?x?xf64>
}

// A global, a constant too large to lie among the code, an argument that is written, and one that is returned twice.
!many = tensor<300xi32>
!wide = tensor<136xi64>
buffer.global @total = dense<7> : !many
func.func @tally(%step: !many {terrace.donated}, %same: tensor<?xi8> {terrace.donated}, %at: index)
    -> (!many, tensor<?xi8>, tensor<?xi8>, i64) {
  %old = buffer.read_global @total : !many
  %twice = graph.add %step, %step : !many
  %new = graph.add %old, %twice : !many
  buffer.write_global %new, @total : !many
  %table = graph.constant dense<[
    0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 3, 24, 47, 72, 2, 31, 62, 95, 33, 70, 12, 53, 96, 44, 91, 43, 94, 50, 8, 65,
    27, 88, 54, 22, 89, 61, 35, 11, 86, 66, 48, 32, 18, 6, 93, 85, 79, 75, 73, 73, 75, 79, 85, 93, 6, 18, 32, 48, 66,
    86, 11, 35, 61, 89, 22, 54, 88, 27, 65, 8, 50, 94, 43, 91, 44, 96, 53, 12, 70, 33, 95, 62, 31, 2, 72, 47, 24, 3,
    81, 64, 49, 36, 25, 16, 9, 4, 1, 0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 3, 24, 47, 72, 2, 31, 62, 95, 33, 70, 12, 53,
    96, 44, 91, 43, 94, 50, 8, 65, 27, 88, 54, 22, 89, 61, 35, 11, 86]> : !wide
  %entry = graph.extract %table[%at] : !wide
  return %new, %same, %same, %entry : !many, tensor<?xi8>, tensor<?xi8>, i64
}

// It never ends unless its argument is negative.
func.func @endless(%start: i64) -> i64 {
  %zero = graph.constant 0 : i64
  %last = scan.while state(%i = %start : i64) {
    %go = graph.compare ge, %i, %zero : i64
    scan.yield %go : i1
  } do(%i) {
    %same = graph.abs %i : i64
    scan.yield %same : i64
  }
  return %last : i64
}

// It is compiled with its gradient, whose trace is allocated at the call.
func.func @loss(%x: tensor<?xf64>) -> f64 {
  %n = graph.dim %x, 0 : tensor<?xf64>
  %one = graph.constant dense<1.0> : tensor<f64>
  %last = scan.scan %t to %n sequence(%factor = %x : tensor<?xf64>) state(%y = %one : tensor<f64>) {
    %next = graph.mul %y, %factor : tensor<f64>
    scan.next %next : tensor<f64>
  }
  %loss = graph.extract %last[] : tensor<f64>
  return %loss : f64
}
