import os

# The reference is PyTensor's Python code. Its C and Numba code would take minutes to compile.
os.environ["PYTENSOR_FLAGS"] = "cxx=,mode=FAST_COMPILE," + os.environ.get("PYTENSOR_FLAGS", "")
