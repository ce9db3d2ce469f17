"""The C calls that findings name, as a learner types them in a scope."""

import re
from dataclasses import replace

from fftscope.findings.finding import Finding

# A whole phrase comes before a name within it.
_IN_PYTHON = {
    "cufftPlan1d, 2d, 3d and Many": "gpu.plan and gpu.plan_many",
    "cufftPlan1d, 2d, 3d or Many": "gpu.plan or gpu.plan_many",
    "cufftMakePlan1d, 2d, 3d or Many": "gpu.make_plan",
    "cufftMakePlan* use one": "gpu.make_plan uses one",
    "cufftMakePlan*": "gpu.make_plan",
    "cufftCreate(&plan)": "gpu.create",
    "cufftCreate": "gpu.create",
    "cufftDestroy": "gpu.destroy",
    "cufftSetWorkArea": "gpu.set_work_area",
    "cufftSetStream, cudaMemcpyAsync": "gpu.set_stream",
    "cufftSetStream": "gpu.set_stream",
    "cudaMalloc": "gpu.malloc",
    "cudaFree": "gpu.free",
    "A plain cudaMemcpy": "gpu.download",
    "cudaMemcpy": "gpu.upload and gpu.download",
    "cudaStreamSynchronize": "gpu.stream_synchronize",
    "cudaStreamWaitEvent": "gpu.stream_wait_event",
    "cudaEventRecord": "gpu.event_record",
    "&n": "[n]",
    "NULL": "None",
}
_C_NAME = re.compile(f"(?:{'|'.join(map(re.escape, _IN_PYTHON))})(?!\\w)")


def _reworded(text: str) -> str:
    return _C_NAME.sub(lambda found: _IN_PYTHON[found[0]], text)


def in_scope_names(finding: Finding) -> Finding:
    return replace(finding, message=_reworded(finding.message), fix=_reworded(finding.fix))
