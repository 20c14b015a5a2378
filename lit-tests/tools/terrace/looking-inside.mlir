// RUN: terrace bench %s --input '[4, 9]' --profile --trace %t.json | FileCheck %s --check-prefix PROFILE
// RUN: %python -c "import json; assert any(e['name'] == 'parallel ?' for e in json.load(open(r'%t.json'))['traceEvents'])"
// PROFILE: ms {{.*}} bufferize
// PROFILE: us {{.*}} 1x  parallel ? {{.*}} looking-inside.mlir:17:8
// PROFILE: peak memory

// RUN: not terrace run %s --input '[4, -9]' --backend interp --stop-at-nan 2>&1 | FileCheck %s --check-prefix NAN
// NAN: error: `graph.sqrt` gives NaN, first at element 1

// RUN: rm -rf %t.cache && terrace run %s --input '[4, 9]' --cache %t.cache | FileCheck %s --check-prefix ROOTS
// RUN: terrace run %s --input '[4, 9]' --cache %t.cache | FileCheck %s --check-prefix ROOTS
// RUN: ls %t.cache | FileCheck %s --check-prefix FILES
// ROOTS: [2.0, 3.0]
// FILES-COUNT-1: .terrace-code

func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = graph.sqrt %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
