// RUN: recur-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a history reaches back at least one step}}
func.func private @f(!recur.history<0>)

// -----

// expected-error @+1 {{unknown type `!recur.future`}}
func.func private @f(!recur.future<1>)

// -----

func.func @f(%x: f64) {
  // expected-error @+1 {{the interval from 1 to 0 is empty}}
  recur.check %x in <1, 0>
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @+1 {{the attribute `interval` of `recur.check` must be #recur.interval}}
  "recur.check"(%x) <{interval = [0, 1]}> : (f64) -> ()
  return
}

// -----

func.func @f(%y: !recur.history<2>) -> f64 {
  // expected-error @+1 {{!recur.history<2> has no value at `t - 3`}}
  %old = recur.past %y[t - 3] : !recur.history<2>
  return %old : f64
}

// -----

func.func @f(%y: tensor<2xf64>) -> f64 {
  // expected-error @+1 {{the `history` of `recur.past` must be !recur.history, not tensor<2xf64>}}
  %old = recur.past %y[t - 1] : tensor<2xf64>
  return %old : f64
}

// -----

func.func @f(%xs: tensor<?xf64>, %start: tensor<1xf64>) {
  // expected-error @+1 {{tensor<1xf64> cannot start a history of type !recur.history<2>}}
  recur.each (%x = %xs) with (%y = %start : !recur.history<2>) {
    recur.next %x remember %x
  }
  return
}

// -----

func.func @f(%xs: tensor<?xf64>, %start: tensor<1xf64>) {
  // expected-error @+1 {{a step ends in `recur.next`, with a value for each history}}
  recur.each (%x = %xs) with (%y = %start : !recur.history<1>) {
    recur.next %x
  }
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @+1 {{`recur.each` needs an input}}
  recur.each () {
    recur.next %x
  }
  return
}
