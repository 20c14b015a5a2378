"""Prints a program in which one kind of thing nests to a given depth."""

import sys

# What stands before the nest, opens a level, is innermost, closes a level, and follows the nest.
KINDS = {
    "regions": ("func.func @main(%c: i1) {", "scan.if %c {", "", "scan.yield }", "return }"),
    "attributes": ("func.func private @f() attributes {a =", "[", "1", "]", "}"),
    "literal": ("func.func private @f() attributes {a = dense<", "[", "1", "]", "> : tensor<1xf32>}"),
    "types": ("func.func private @f(", "tuple<", "f32", ">", ")"),
    "locations": ("func.func private @f() loc(", '"name"(', "unknown", ")", ")"),
}

before, opening, innermost, closing, after = KINDS[sys.argv[1]]
depth = int(sys.argv[2])
print(before, *[opening] * depth, innermost, *[closing] * depth, after, sep="\n")
