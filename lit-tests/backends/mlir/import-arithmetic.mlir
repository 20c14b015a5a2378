// REQUIRES: mlir
// RUN: %check-mlir %s --upstream

!ints = tensor<32xi32>
!floats = tensor<32xf32>
!flags = tensor<32xi1>

// The operands have both signs, and no divisor is 0.
func.func @divisions(%a: !ints, %b: !ints)
    -> (!ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints) {
  %c2 = arith.constant dense<2> : !ints
  %c3 = arith.constant dense<3> : !ints
  %c7 = arith.constant dense<7> : !ints
  %wide = arith.muli %a, %c7 : !ints
  %x = arith.subi %wide, %c7 : !ints
  %even = arith.muli %b, %c2 : !ints
  %y = arith.subi %even, %c3 : !ints
  %0 = arith.floordivsi %x, %y : !ints
  %1 = arith.ceildivsi %x, %y : !ints
  %2 = arith.ceildivui %x, %y : !ints
  %3 = arith.divsi %x, %y : !ints
  %4 = arith.divui %x, %y : !ints
  %5 = arith.remsi %x, %y : !ints
  %6 = arith.remui %x, %y : !ints
  %7 = arith.maxsi %x, %y : !ints
  %8 = arith.maxui %x, %y : !ints
  %9 = arith.minsi %x, %y : !ints
  %10 = arith.minui %x, %y : !ints
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10
      : !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints, !ints
}

func.func @bits(%a: !ints, %b: !ints) -> (!ints, !ints, !ints, !ints, !flags, !ints, !ints, !flags) {
  %large = arith.constant dense<-1234567891> : !ints
  %x = arith.muli %a, %large : !ints
  %y = arith.addi %b, %large : !ints
  %signed:2 = arith.mulsi_extended %x, %y : !ints
  %unsigned:2 = arith.mului_extended %x, %y : !ints
  %sum:2 = arith.addui_extended %x, %y : !ints, !flags
  %zeros = math.cttz %x : !ints
  %low = arith.trunci %x : !ints to !flags
  %sign = arith.extsi %low : !flags to !ints
  %below = arith.cmpi slt, %low, %sum#1 : !flags
  return %signed#0, %signed#1, %unsigned#1, %sum#0, %sum#1, %zeros, %sign, %below
      : !ints, !ints, !ints, !ints, !flags, !ints, !ints, !flags
}

// Half of the roots are NaN.
func.func @special(%a: !floats, %b: !floats)
    -> (!floats, !floats, !floats, !flags, !flags, !flags, !flags, !flags) {
  %x = math.sqrt %a : !floats
  %y = math.sqrt %b : !floats
  %0 = arith.maxnumf %x, %y : !floats
  %1 = arith.minnumf %x, %y : !floats
  %2 = arith.maximumf %x, %y : !floats
  %3 = arith.cmpf ult, %x, %y : !floats
  %4 = arith.cmpf one, %x, %y : !floats
  %5 = arith.cmpf ord, %x, %y : !floats
  %6 = math.isnan %x : !floats
  %7 = math.isfinite %x : !floats
  return %0, %1, %2, %3, %4, %5, %6, %7
      : !floats, !floats, !floats, !flags, !flags, !flags, !flags, !flags
}

func.func @functions(%x: !floats, %y: !floats, %n: !ints)
    -> (!floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats) {
  %0 = math.exp2 %x : !floats
  %1 = math.log2 %x : !floats
  %2 = math.log10 %x : !floats
  %3 = math.sinh %x : !floats
  %4 = math.cosh %x : !floats
  %5 = math.tan %x : !floats
  %6 = math.atan %x : !floats
  %7 = math.asin %x : !floats
  %8 = math.round %x : !floats
  %9 = math.trunc %x : !floats
  %10 = math.copysign %x, %y : !floats
  %11 = arith.remf %x, %y : !floats
  %12 = math.fpowi %x, %n : !floats, !ints
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12
      : !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats, !floats
}
