// RUN: terrace-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{`terrace.dims` must be an array of strings}}
func.func private @f(tensor<?xf32> {terrace.dims = "n"})

// -----

// expected-error @below {{`terrace.dims` of argument 1 must have 2 names, not 1}}
func.func private @f(f32, tensor<?x4xf32> {terrace.dims = ["n"]})

// -----

// expected-error @below {{dimension 1 of argument 0 is static, so it cannot be named `m`}}
func.func private @f(tensor<?x4xf32> {terrace.dims = ["n", "m"]})

// -----

// expected-error @below {{in the constraint `n > m`: no dimension of an argument is named `m`}}
func.func private @f(tensor<?xf32> {terrace.dims = ["n"]}) attributes {terrace.constraints = ["n > m"]}

// -----

// expected-error @below {{expected a comparison at `= 2`}}
func.func private @f(tensor<?xf32> {terrace.dims = ["n"]}) attributes {terrace.constraints = ["n = 2"]}

// -----

// expected-error @below {{expected the end at `< 9`}}
func.func private @f(tensor<?xf32> {terrace.dims = ["n"]}) attributes {terrace.constraints = ["1 < n < 9"]}

// -----

// expected-error @below {{expected `)` at the end}}
func.func private @f(tensor<?xf32> {terrace.dims = ["n"]}) attributes {terrace.constraints = ["2 == max(n, 1"]}

// -----

// expected-error @below {{it names no size}}
func.func private @f(tensor<?xf32> {terrace.dims = ["n"]}) attributes {terrace.constraints = ["2 > 1"]}
