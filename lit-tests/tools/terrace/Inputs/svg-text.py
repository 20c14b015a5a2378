"""Prints the text of a drawing, which must be well-formed and hold nothing but shapes and text."""

import sys
from xml.etree import ElementTree

for element in ElementTree.parse(sys.stdin.buffer).iter():
    tag = element.tag.removeprefix("{http://www.w3.org/2000/svg}")
    assert tag in {"svg", "g", "rect", "path", "text", "title"}, tag
    if tag in {"text", "title"}:
        print(f"{tag}: {element.text}")
