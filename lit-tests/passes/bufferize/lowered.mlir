// Code that has been lowered further is left as it is.
// RUN: terrace-opt %s -o %t.before
// RUN: terrace-opt %s --bufferize | diff - %t.before

func.func @planned(%x: memref<f32>) -> memref<f32> {
  %v = buffer.load %x[] : memref<f32>
  %y = buffer.output 0 : memref<f32>
  buffer.store %v, %y[] : memref<f32>
  return %y : memref<f32>
}

func.func private @kernel(%block: index, %thread: index, %v: f32, %y: memref<f32>) attributes {kernel.threads = 1 : i64} {
  buffer.store %v, %y[] : memref<f32>
  return
}
