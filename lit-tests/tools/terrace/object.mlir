// What `--emit object` refuses. A refusal writes nothing. lit-tests/tools/c runs the objects.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{object} = terrace compile %s --emit object

// RUN: not %{object} -o a.o --entry hosted 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: error: this op can only run on the host
// HOST: host.apply
// HOST: an object runs without host functions
// RUN: not %{object} -o a.o --entry printing 2>&1 | FileCheck %s --check-prefix=EFFECT
// EFFECT: error: this op can only run on the host
// EFFECT: effect.print
// RUN: not %{object} -o a.o --entry deferred 2>&1 | FileCheck %s --check-prefix=DEFERRED
// DEFERRED: the program can only be compiled when it is called
// RUN: not %{object} -o a.o --backend gpu-sim 2>&1 | FileCheck %s --check-prefix=BACKEND
// RUN: not %{object} -o a.o --backend cuda 2>&1 | FileCheck %s --check-prefix=BACKEND
// RUN: not %{object} -o a.o --backend interp 2>&1 | FileCheck %s --check-prefix=BACKEND
// BACKEND: error: an object holds code for the CPU

// RUN: not %{object} -o a.o --c-name 'a;b' 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: the name "a;b" must be an ASCII letter
// RUN: not %{object} -o a.o --c-name terrace_caller 2>&1 | FileCheck %s --check-prefix=RESERVED
// RESERVED: is kept for Terrace's own functions
// RUN: not %{object} -o - 2>&1 | FileCheck %s --check-prefix=STDOUT
// STDOUT: error: an object and its header are two files
// RUN: not %{object} -o a.o --weights f16 2>&1 | FileCheck %s --check-prefix=WEIGHTS
// WEIGHTS: are for bundles
// RUN: not terrace compile %s -o a.o --c-name a 2>&1 | FileCheck %s --check-prefix=BUNDLE
// BUNDLE: error: `--c-name` is for objects
// RUN: not %{object} -o a.h 2>&1 | FileCheck %s --check-prefix=SAME
// SAME: error: cannot write the object to a.h, where its header goes
// RUN: ls -A | not grep .

// Neither file is written unless both can be, and a header that someone has written stays.
// RUN: echo old > a.o && mkdir a.h && echo mine > b.h
// RUN: not %{object} -o a.o 2>&1 | FileCheck %s --check-prefix=FOLDER
// FOLDER: error: cannot write a.h: it is not an ordinary file
// RUN: not %{object} -o b.o 2>&1 | FileCheck %s --check-prefix=FOREIGN
// FOREIGN: error: cannot write b.h: Terrace did not write the file that is there
// RUN: grep old a.o && grep mine b.h && ls -A | xargs | grep -x "a.h a.o b.h"

// Its own files are replaced, and a bundle makes an object too.
// RUN: %{object} -o terrace_c.o && grep model_terrace_c_object terrace_c.h
// RUN: terrace compile %s -o c.terrace && terrace compile c.terrace --emit object -o terrace_c.o --c-name Net
// RUN: grep Net_object terrace_c.h

func.func @main(%x: f32) -> f32 {
  return %x : f32
}

func.func @hosted(%x: tensor<f32>) -> tensor<f32> {
  %y = host.apply "log"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func @deferred(%x: tensor<i64> {terrace.specialize}) -> tensor<i64> {
  return %x : tensor<i64>
}

func.func @printing(%x: tensor<2xi32>) {
  effect.print "x"(%x) : tensor<2xi32>
  return
}
