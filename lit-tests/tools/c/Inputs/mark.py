"""Copies a bundle with a changed message in its native code alone, which shows whether that code runs."""

import hashlib
import sys
from pathlib import Path

bundle = bytearray(Path(sys.argv[1]).read_bytes())
end = 64 + int.from_bytes(bundle[24:32], "little")
bundle[64:end] = bundle[64:end].replace(b"allowed */", b"native! */")
bundle[32:64] = hashlib.sha256(bundle[:32] + bundle[64:]).digest()
Path(sys.argv[2]).write_bytes(bundle)
