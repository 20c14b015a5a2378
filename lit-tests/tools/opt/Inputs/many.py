"""Prints many functions, with tokens that span lines. With an argument, two of them are wrong."""

import sys

for function in range(60):
    print(f"func.func @f{function}(%v0: i32) -> (i32, tensor<200xi32>) {{")
    print("%table = graph.constant dense<[", *(f"{n}," for n in range(199)), "0]> : tensor<200xi32>", sep="\n")
    for n in range(100):
        ty = "i64" if len(sys.argv) > 1 and function in (7, 50) else "i32"
        print(f"%c{n} = arith.constant {n % 3} : i32\n%v{n + 1} = arith.muli %c{n}, %v{n // 2} : {ty}")
    print("return %v83, %table : i32, tensor<200xi32>\n}")
