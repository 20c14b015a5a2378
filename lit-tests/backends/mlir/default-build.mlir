// REQUIRES: default-build
// RUN: not %default-terrace run %S/commands.mlir 2>&1 | FileCheck %s
// RUN: not %default-terrace compile %s --emit mlir -o - 2>&1 | FileCheck %s
// CHECK: build Terrace with `--features mlir`

func.func @main() {
  return
}
