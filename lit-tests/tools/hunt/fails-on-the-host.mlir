// An op that is left to the host needs no assertion, since the interpreter checks it there.
// RUN: terrace-hunt check %s

func.func @main(%real: tensor<?x6xf32> {hunt.number = 1 : i64, hunt.shape = array<i64: 1, 6>},
                %imag: tensor<?x6xf32> {hunt.number = 2 : i64, hunt.shape = array<i64: 4, 6>}) -> tensor<?x6xf32>
    attributes {hunt.faulty, hunt.seed = 5217 : i64, hunt.strict} {
  %0:2 = graph.fft %real, %imag along 1 : tensor<?x6xf32>, tensor<?x6xf32>
  return %0#1 : tensor<?x6xf32>
}
