// Whatever a program calls things, its header is C and C++, and the names come back as they were.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: cp %s 'a*??".mlir' && terrace compile 'a*??".mlir' --emit object -o '1 é??".o'
// RUN: mv 1*.o names.o && mv 1*.h names.h
// RUN: FileCheck %s < names.h
// RUN: %cc -fsyntax-only %S/Inputs/names.c
// RUN: %cxx %S/Inputs/names.c -x none names.o %library -o names
// RUN: ./names

// CHECK: /* The function "*\057 #error \012/\052 ?\077/", for
// CHECK: extern const terrace_object model_1_u00e9____object;
// CHECK: * size0_0 is the size "\042n\042\134".
// CHECK: * in_int is "int", i8[size0_0, size0_1].
// CHECK: * in1 is "int", i16[size0_0].
// CHECK: * in2 is "gr\303\266\303\237e", i32[].
// CHECK: * It requires "class\012>= 1".
// CHECK: const int8_t *in_int, int64_t size0_0, int64_t size0_1,
// CHECK: const int64_t *in_caller, int64_t size_class,
// CHECK: int16_t *out_return, size_t capacity_return)
func.func @"*/ #error \0A/* ??/"(
    %a: tensor<?x?xi8> {terrace.name = "int", terrace.dims = ["\"n\"\\", "t"]},
    %b: tensor<?xi16> {terrace.name = "int", terrace.dims = ["\"n\"\\"]},
    %c: i32 {terrace.name = "größe"},
    %d: tensor<?xi64> {terrace.name = "caller", terrace.dims = ["class"]},
    %e: ui8 {terrace.name = "a\00b"}, %f: ui16 {terrace.name = ""}, %g: ui32 {terrace.name = "_x"},
    %h: ui64 {terrace.name = "0"}, %i: f16 {terrace.name = "\\\0A"}, %j: bf16, %k: f32, %l: f64, %m: index, %n: i1)
    -> (tensor<?xi16> {terrace.name = "return"}) attributes {terrace.constraints = ["class\0A>= 1"]} {
  scan.assert %n, "*/ ??/ %s é"
  return %b : tensor<?xi16>
}
