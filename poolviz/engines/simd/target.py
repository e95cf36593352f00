"""The processor that fast kernels are compiled for. `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` override it."""

import os
from typing import Any

import llvmlite.binding as llvm

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
llvm.initialize_native_asmparser()

TRIPLE: str = llvm.get_process_triple()
CPU: str = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", "" if CPU == "generic" else llvm.get_host_cpu_features().flatten())
HAS_MASKS = "+avx512bw" in FEATURES  # a masked store costs no more than a plain one
VECTOR_BYTES = 64 if HAS_MASKS else 32 if "+avx2" in FEATURES else 16
HAS_HALVES = VECTOR_BYTES == 32  # a shuffle that moves a lane to the other half of a vector is slow
HAS_STATUS = VECTOR_BYTES >= 32  # it is an x86, whose status word `status` can read


def machine() -> Any:
    """A new one each time, since an engine that is given one keeps it."""
    return llvm.Target.from_triple(TRIPLE).create_target_machine(
        CPU, FEATURES, reloc="pic", codemodel="small", jit=True
    )


def native_lanes(itemsize: int) -> int:
    return min(max(VECTOR_BYTES // itemsize, 4), 16)


def masks_loads(itemsize: int) -> bool:
    """Whether one instruction loads some lanes of a vector. LLVM would otherwise load them one by one."""
    return HAS_MASKS or (HAS_HALVES and itemsize >= 4)
