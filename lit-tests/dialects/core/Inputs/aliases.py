"""Prints a program with a chain of aliases: `aliases.py KIND LENGTH USES`, where each has so many uses of the last."""

import sys

# The sigil, the first value, what holds the uses, and the program that uses the last.
KINDS = {
    "types": ("!", "f32", "tuple<{}>", "func.func private @f({})"),
    "attributes": ("#", "1", "[{}]", "func.func private @f() attributes {{a = {}}}"),
    "locations": ("#", "loc(unknown)", "loc(fused[{}])", "func.func private @f() loc({})"),
}

sigil, first, holder, program = KINDS[sys.argv[1]]
length, uses = map(int, sys.argv[2:])
print(f"{sigil}a0 = {first}")
for n in range(length):
    print(f"{sigil}a{n + 1} =", holder.format(", ".join([f"{sigil}a{n}"] * uses)))
print(program.format(f"{sigil}a{length}"))
