// RUN: not terrace-opt %s --split-input-file --verify-diagnostics 2>&1 >%t | FileCheck %s

func.func private @same_line(f13) // expected-error {{f13}}

// -----

func.func private @above(f13)
// expected-error @above {{f13}}

// -----

func.func private @counted(f13)

// expected-error@-2 {{f13}}

// -----

// CHECK-NOT: f13
// CHECK: error: the expected error `anything` was not produced on line 21
// expected-error @below {{anything}}
func.func private @valid()

// -----

// CHECK: note: this error was not expected
// CHECK: error: the expected error `f14` was not produced on line 27
// expected-error {{f14}}
func.func private @wrong_line(f14)
