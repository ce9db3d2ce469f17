"""Short jobs for real frameworks."""

# ruff: noqa: E501

import os
import sys
import textwrap

import fftscope

GROWING = {
    "torch": """
        for length in range(1_000_003, 1_000_203):
            torch.fft.fft(torch.zeros(length, dtype=torch.complex64, device="cuda"))
        torch.cuda.empty_cache()
        before = torch.cuda.mem_get_info()[0]
        torch.backends.cuda.cufft_plan_cache.clear()
        print(torch.cuda.mem_get_info()[0] - before)
    """,
    "cupy": """
        for length in range(4_000_037, 4_000_053):
            cupy.fft.fft(cupy.zeros(length, cupy.complex64))
            cupy.get_default_memory_pool().free_all_blocks()
        before = cupy.cuda.runtime.memGetInfo()[0]
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()
        print(cupy.cuda.runtime.memGetInfo()[0] - before)
    """,
}
CORRECT = {
    "torch": """
        for length in [1000, 4096, 100_003] * 100:
            x = torch.ones(8, length, device="cuda", requires_grad=True)
            torch.fft.irfft(torch.fft.rfft(x)).sum().backward()
        x, graph = torch.ones(4096, dtype=torch.complex64, device="cuda"), torch.cuda.CUDAGraph()
        torch.fft.fft(x)
        with torch.cuda.graph(graph):
            y = torch.fft.fft(x)
        graph.replay()
        assert y[0].item() == 4096
    """,
    "cupy": """
        from cupyx.scipy.fft import get_fft_plan
        for shape in [(1000,), (64, 64), (100_003,)] * 100:
            x = cupy.ones(shape, cupy.complex64)
            assert abs(cupy.fft.ifftn(cupy.fft.fftn(x)) - x).max() < 1e-3
        with (plan := get_fft_plan(x)):
            cupy.fft.fft(x)
    """,
    "jax": """
        for length in [1000, 4096] * 150:
            assert abs(jax.numpy.fft.fft(jax.numpy.ones(length, "complex64"))[0] - length) < 1
    """,
    "nvmath": """
        from nvmath.bindings import cufft
        import cupy
        x, plan = cupy.ones(4096, cupy.complex64), cufft.create()
        cufft.make_plan1d(plan, 4096, cufft.Type.C2C, 1)
        for _ in range(300):
            cufft.exec_c2c(plan, x.data.ptr, x.data.ptr, -1)
        cufft.destroy(plan)
    """,
    "torch streams": """
        lanes, x = [torch.cuda.Stream() for _ in range(3)], torch.ones(4, 100_003, device="cuda")
        host, hosts = torch.ones(4, 100_003).pin_memory(), []
        torch.cuda.synchronize()
        for turn in range(300):
            with torch.cuda.stream(lane := lanes[turn % 3]):
                y = torch.fft.irfft2(torch.fft.rfft2(x + host.to("cuda", non_blocking=True)))
            torch.cuda.current_stream().wait_stream(lane)
            y.record_stream(torch.cuda.current_stream())
            hosts = [*hosts[-2:], y.to("cpu", non_blocking=True)]
        torch.cuda.synchronize()
    """,
    "torch spectrum reused": """
        spectrum = torch.ones(64, 33, dtype=torch.complex64, device="cuda")
        for _ in range(300):
            torch.fft.irfft2(spectrum), spectrum.cpu()
    """,
    "torch with a linked kernel": """
        import triton, triton.language as tl
        @triton.jit
        def refill(data): tl.store(data + tl.arange(0, 4096), 1.0)
        import cupy
        spectrum, image = torch.ones(64, 33, 2, device="cuda"), cupy.empty((64, 64), "f")
        plan = cupy.cuda.cufft.PlanNd((64, 64), None, 1, 1, None, 1, 1, cupy.cuda.cufft.CUFFT_C2R, 1, "C", 1, 64)
        for _ in range(300):
            refill[(1,)](spectrum), plan.fft(cupy.asarray(spectrum), image, 1)
    """,
    "torch training": """
        layers = torch.nn.Conv1d(257, 64, 3), torch.nn.ReLU(), torch.nn.Conv1d(64, 1, 1)
        model, window = torch.nn.Sequential(*layers).cuda(), torch.hann_window(512, device="cuda")
        optimiser = torch.optim.Adam(model.parameters())
        for _ in range(300):
            spectra = torch.stft(torch.randn(4, 8000).cuda(), 512, window=window, return_complex=True)
            optimiser.zero_grad(), (loss := model(spectra.abs()).square().mean()).backward()
            optimiser.step(), loss.item()
    """,
    "cupy streams": """
        from cupyx.scipy.fft import fft, get_fft_plan
        lanes = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
        signals = [cupy.ones(100_003, cupy.complex64) for _ in lanes]
        plans = [get_fft_plan(x) for x in signals]
        cupy.cuda.Device().synchronize()
        for turn in range(300):
            with lanes[turn % 2]:
                y = fft(signals[turn % 2], plan=plans[turn % 2])
                turn % 7 or y.get()
        for lane in lanes:
            with lane:
                cupy.fft.fft(signals[0])
            lane.synchronize()
    """,
    "cupy spectrum reused": """
        cupy.cuda.set_allocator(cupy.cuda.MemoryAsyncPool().malloc)
        spectrum = cupy.ones((64, 33), cupy.complex64)
        for _ in range(150):
            cupy.fft.irfft2(spectrum), cupy.fft.irfft(spectrum), spectrum.get()
    """,
    "cupy inverses": """
        for length in [1000, 4096, 8198, 1_000_003] * 38:
            x = cupy.ones(length, cupy.complex64)
            assert abs(cupy.fft.ifft(cupy.fft.fft(x)) - x).max() < 1e-2
    """,
    "cupy without a pool": """
        cupy.cuda.set_allocator(None)
        kept = [cupy.fft.rfft(cupy.ones(4096, "f")) for _ in range(300)]
    """,
    "jax spectrum reused": """
        import numpy
        blur = jax.jit(lambda s, x: jax.numpy.fft.irfft2(s) + jax.numpy.fft.irfft2(s * jax.numpy.fft.rfft2(x)))
        spectrum = jax.numpy.ones((421, 211), "complex64")
        for _ in range(150):
            numpy.asarray(blur(spectrum, numpy.ones((421, 420), "float32")))
            jax.numpy.fft.irfft2(spectrum), numpy.asarray(spectrum)
    """,
    "nvmath object": """
        import cupy, nvmath.fft
        with nvmath.fft.FFT(cupy.ones((8, 100_003), cupy.complex64), axes=[1]) as fft:
            fft.plan()
            for _ in range(300):
                fft.execute()
    """,
}
# The last line of each races with the one before.
RACING = {
    "torch": """
        x, lane = torch.ones(64, 2**16, dtype=torch.complex64, device="cuda"), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(lane): y = torch.fft.fft(x)
        y.cpu()
    """,
    "cupy": """
        x, lanes = cupy.ones(100_003, "F"), [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
        cupy.cuda.Device().synchronize()
        with lanes[0]: y = cupy.fft.fft(x)
        with lanes[1]: y.get()
    """,
}
OTHERS = {
    "jax cache": """
        for length in range(1000, 1040):
            jax.numpy.fft.fft(jax.device_put(__import__("numpy").ones(length, "complex64")))
    """,
    "cupy hoard": """
        from cupyx.scipy.fft import get_fft_plan
        x = cupy.ones(38192, cupy.complex64)
        for _ in range(20): get_fft_plan(x)
        kept = [get_fft_plan(x) for _ in range(50)]
    """,
}
# PyTorch's other allocators, as PYTORCH_CUDA_ALLOC_CONF names them.
ALLOCATORS = "expandable_segments:True", "backend:cudaMallocAsync"


def trace_job(name, code, folder, **settings):
    """Returns the result, and what the job printed. The name starts with its package."""
    (script := folder / "job.py").write_text(f"import {name.split()[0]}" + textwrap.dedent(code))
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | settings
    with (folder / "out").open("w") as out:
        result = fftscope.trace([sys.executable, script], env=environment, stdout=out)
    return result, (folder / "out").read_text()
