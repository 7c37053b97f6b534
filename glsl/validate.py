"""Checks shaders as a strict WebGL implementation would."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from glsl.dialects import dialect_of

# GLSL ES 1.00's Appendix A, in the words of glslang's limits file.
_WEBGL1_LIMITS = """MaxDrawBuffers 1
nonInductiveForLoops 0
whileLoops 0
doWhileLoops 0
generalUniformIndexing 0
generalAttributeMatrixVectorIndexing 0
generalVaryingIndexing 0
generalSamplerIndexing 0
generalVariableIndexing 0
generalConstantMatrixVectorIndexing 0
"""
_FILES_PER_CALL = 200
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_INDUCTIVE = re.compile(
    r"\s*(?:\w+p\s+)?(?:int|float)\s+(?P<counter>\w+)\s*=(?P<start>[^;]+);"
    r"\s*(?P=counter)\s*(?:[<>]=?|[=!]=)(?P<bound>[^;]+);"
    r"\s*(?:(?:\+\+|--)\s*(?P=counter)|(?P=counter)\s*(?:\+\+|--|[-+]=(?P<step>.+)))\s*",
    re.DOTALL,
)


class InvalidShader(Exception):
    """glslang refused a shader, or is not installed."""


def numbered(source: str) -> str:
    """`source` with line numbers, to read beside a compiler's message."""
    return "\n".join(f"{n:4} | {line}" for n, line in enumerate(source.splitlines(), start=1))


def loop_violations(source: str) -> list[str]:
    """The loops in `source` that WebGL1 forbids, though desktop drivers take them."""
    code = _COMMENT.sub("", source)
    constants = {"int", "float", *re.findall(r"#define\s+(\w+)", code)}
    for declaration in re.findall(r"\bconst\b([^;]*);", code):
        constants.update(re.findall(r"(\w+)\s*=", declaration))
    found = [f"a `{word}` loop" for word in re.findall(r"\b(while|do)\b", code)]
    for header in re.findall(r"\bfor\s*\(([^;]*;[^;]*;(?:[^()]|\([^()]*\))*)\)", code):
        loop = _INDUCTIVE.fullmatch(header)
        limits = " ".join(filter(None, loop.group("start", "bound", "step"))) if loop else ""
        if not loop or set(re.findall(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()", limits)) - constants:
            found.append(f"`for ({header})`, which does not count between constants")
    return found


def validate(sources: Iterable[str]) -> None:
    """Run fragment shaders through `glslangValidator`, ES 1.00 ones under WebGL1's limits."""
    validator = shutil.which("glslangValidator")
    if validator is None:
        raise InvalidShader("glslangValidator is not on PATH (Debian: apt install glslang-tools)")
    by_strictness: dict[bool, list[str]] = {False: [], True: []}
    for source in dict.fromkeys(sources):
        dialect = dialect_of(source)
        by_strictness[dialect is not None and dialect.constant_loops].append(source)
    with tempfile.TemporaryDirectory() as folder:
        defaults = subprocess.run([validator, "-c"], capture_output=True, text=True, check=True)
        Path(folder, "webgl1.conf").write_text(defaults.stdout + _WEBGL1_LIMITS)
        for strict, group in by_strictness.items():
            for start in range(0, len(group), _FILES_PER_CALL):
                command = [validator, "webgl1.conf"] if strict else [validator]
                _run(command, Path(folder), group[start : start + _FILES_PER_CALL])


def _run(command: list[str], folder: Path, sources: list[str]) -> None:
    names = [f"{position}.frag" for position in range(len(sources))]
    for name, source in zip(names, sources, strict=True):
        (folder / name).write_text(source, encoding="utf-8")
    result = subprocess.run(
        command + names, cwd=folder, capture_output=True, text=True, check=False
    )
    if result.returncode and len(sources) == 1:
        raise InvalidShader(f"{result.stdout.strip()}\n{numbered(sources[0])}")
    if result.returncode:
        _run(command, folder, sources[: len(sources) // 2])
        _run(command, folder, sources[len(sources) // 2 :])
