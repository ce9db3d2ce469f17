"""What a log shows besides cuFFT's statuses. catalogue.toml says what each sign speaks for."""

from fftscope.tools.explain.patterns import Phrase


class LogPattern:
    def __init__(
        self, reads: str, *phrases: str | Phrase, error: str | None = None, of_cufft: bool = False
    ) -> None:
        self.reads = reads  # completes "The log shows ..."
        self.phrases = [Phrase(one) if isinstance(one, str) else one for one in phrases]
        self.error = error  # its name, if it is a failure in its own right
        self.of_cufft = of_cufft


# The rest of a function's name, its arguments, and the few words that say what it was doing.
_OF_A_CALL = (
    r"(?:(?:xt)?(?:make)?(?:plan(?:many|[123]d)|exec[crzd]2[crzd])|(?P<unbroken>[\w:]{1,30}?))??"
    r"(?:\([^()]{0,200}\))?:? "
    r"(?:(?:plan|creation|execution|exec|call|forward|inverse|setup|[crzd]2[crzd]|[123]d) ){0,4}"
)
_LIBRARY = r"cufftw?(?:64_[0-9]{1,4})?(?:\.so|\.dll|\.dylib|\.[0-9])[0-9.]{0,16}"
_CUDA_NUMBER = r"cuda(?: runtime| driver)? (?:error|failure)(?: code)?[\s:=(]{0,3}"
_REAL = "(?:r2c|c2r|d2z|z2d)"
_EMPTY_SHAPE = r"[\s=:(]{0,3}[(\[](?:[0-9]+, ){0,4}0[,)\]]"

LOG_PATTERNS = {
    "unnamed": LogPattern(
        "a cuFFT failure without its status",
        r"cufft(?P<edge>) (?:error|exception)(?P<edge2>)",
        r"cufft(?:error|exception)(?::|\( [0-9])",
        r"cufft: error",
        r"cuda fft error",
        r"error[:!] \w{0,12} cufft(?::| call)",
        rf"cufft(?!_(?:alloc|exec|setup|nvrtc|nvjitlink|nvshmem)_fail){_OF_A_CALL}"
        r"(?:failed|failure|could not|unable to|assertion)",
        r"cufft(?:plan|exec)\w{0,12}(?:\(\))?:? error",
        r"failed to [a-z\s]{0,32}?cufft",
        r"fft plan (?:creation )?failed",
        Phrase(
            r"(?:failed to|unable to|could not) (?:create|make) (?:the |an? )?fft plan(?P<edge>)",
            needs="plan",
        ),
        Phrase(r"(?:assert|check failed).{0,200}?== cufft_success", needs="cufft_success"),
        error="cuFFT failure",
        of_cufft=True,
    ),
    "scratch_cap": LogPattern(
        "a cap on scratch memory",
        r"allocator: allocating \d+ bytes exceeds the memory limit",
        Phrase(r"fft.{0,200}?bytes exceeds the memory limit", needs="exceeds"),
        error="Scratch memory refused",
        of_cufft=True,
    ),
    "scratch_refused": LogPattern(
        "the framework failing to allocate cuFFT's work area",
        r"failed to allocate work area",
        r"cufft plan with (?:customized|scratch) allocator:? (?:failed to allocate|out of memory)",
        error="Work area not allocated",
        of_cufft=True,
    ),
    "half": LogPattern(
        "a half-precision transform that was refused",
        r"powers of two when computing in (?:half|bfloat16) precision",
        r"cufft doesn'?t support signals of half type",
        error="Half precision refused",
        of_cufft=True,
    ),
    "not_loaded": LogPattern(
        "libcufft failing to load",
        rf"{_LIBRARY}['\"]?[:;,]? (?:cannot open|=> not found|(?:was |is )?not found|no such file)",
        Phrase(
            r"(?:not|failed to|unable to|error|cannot) (?:load|find|open|locate)(?:ing)?"
            r"(?: (?:the|dynamic|shared|library|libraries|module|dll|:)){0,4} "
            r"(?:['\"][^'\"]{0,200}?|[\w/\\.-]{0,200}?)cufft(?! (?:plan|factory))",
            needs="cufft",
        ),
        r"dll load failed while importing cufft",
        r"cannot find -lcufft",
        r"unresolved external symbol _{0,2}cufft",
        r"undefined (?:reference to|symbol:?) '?_{0,2}cufft",
        r"cufft(?:\.h: no such file| library (?:was )?not found)",
        r"library not loaded: @rpath/libcufft",
        error="libcufft not loaded",
        of_cufft=True,
    ),
    "versions": LogPattern(
        "CUDA parts whose versions disagree",
        r"driver version is insufficient",
        r"insufficient_?driver",
        r"no kernel image is available",
        r"stub version of cufft",
        r"driver/library version mismatch",
        r"is not compatible with the current pytorch",
        r"compiled with an unsupported toolchain",
        r"invalid value for --gpu-architecture",
        r"unsupported gpu architecture '?(?:compute|sm)_",
        Phrase(
            r"cufft(?P<unbroken>(?:(?!cufft).){0,80}?)version "
            r"(?P<unbroken2>.{0,40}?)not (?:found|defined)",
            needs="version",
        ),
        r"built against version \d+, which is newer",
        r"cufft_(?:license_error|parse_error|incomplete_parameter_list)['\"]? "
        r"(?:was not declared|is undefined|undeclared)",
        error="CUDA version conflict",
    ),
    "no_device": LogPattern(
        "CUDA finding no device",
        r"no cuda-capable device is detected",
        r"cuda_?error_?no_?device",
        r"no cuda gpus are available",
        r"found no nvidia driver",
        error="cudaErrorNoDevice",
    ),
    "busy": LogPattern(
        "a card that was busy or unavailable",
        r"device(?:s|\(s\))? (?:is/are|is|are) busy or unavailable",
        error="cudaErrorDevicesUnavailable",
    ),
    "out_of_memory": LogPattern(
        "device memory running out",
        r"cuda(?: runtime| driver)?(?: error| failure)?(?: \(?2\)?)? [:.]? out of memory",
        r"error_?memory_?allocation",
        r"error_out_of_memory",
        r"out of memory (?:allocating|while trying|on device|in [^\x20]{1,200} at line)",
        r"out of gpu memory",
        r"alloc(?:\(\))? failed: out of memory",
        r"oom when allocating",
        Phrase(r"(?:_bfc\)|gpu|device|cuda) ran out of memory", needs="memory"),
        error="cudaErrorMemoryAllocation",
    ),
    "fault": LogPattern(
        "a kernel that faulted",
        r"illegal memory access",
        r"error_?illegal_?(?:address|instruction)",
        r"device-side assert(?: triggered|ion failed)",
        r"cuda_?error_?assert(?P<edge>)",
        r"unspecified launch failure",
        r"an illegal instruction was encountered",
        r"hardware_? stack_? error",
        r"not supported on global/shared address space",
        r"invalid program counter",
        r"tensor memory not completely freed",
        r"error_?(?:launch_?fail|invalid_?address_?space|invalid_?pc(?P<edge>)|tensor_?memory_?leak)",
        r"error(?:[\s-]|(?P<edge>)(?=code|7))(?:code)?[\s:=(]{0,3}(?:700|710|719)(?P<edge2>)",
        rf"{_CUDA_NUMBER}(?:714|715|717|718|721)(?P<edge>)",
        r"uncorrectable ecc error",
        error="Kernel fault",
    ),
    "watchdog": LogPattern(
        "a kernel that was stopped for running too long",
        r"error_?launch_?timeout",
        r"launch timed out",
        rf"{_CUDA_NUMBER}702(?P<edge>)",
        error="cudaErrorLaunchTimeout",
    ),
    "stopped": LogPattern(
        "an error from the hardware or the MPS server, after which CUDA stays broken",
        r"cuda_?error_?(?:contained(?P<edge>)|mps_?client_?terminated|external_?device)",
        r"invalid access of peer gpu memory",
        r"mps client has been terminated",
        r"in external entity outside of cuda",
        rf"{_CUDA_NUMBER}(?:226|810|911)(?P<edge>)",
        error="Fatal CUDA error",
    ),
    "misaligned": LogPattern(
        "a misaligned address",
        r"misaligned_? address",
        rf"{_CUDA_NUMBER}716(?P<edge>)",
        error="cudaErrorMisalignedAddress",
    ),
    "context": LogPattern(
        "a CUDA context that was destroyed or is the wrong one",
        r"context_? is_? destroyed",
        r"invalid_? (?:device )?context",
        r"invalid_? resource_? handle",
        error="Wrong CUDA context",
    ),
    "in_capture": LogPattern(
        "a call that a stream capture does not allow",
        r"not permitted when stream is capturing",
        r"previous error during capture",
        r"error_?stream_?capture_?(?:unsupported|invalidated)",
        error="Stream capture broken",
    ),
    "refused": LogPattern(
        "a CUDA call that refused its argument",
        r"cuda_?error_?invalid_?value",
        r"cuda error: invalid argument",
        error="cudaErrorInvalidValue",
    ),
    "forked": LogPattern(
        "CUDA started again in a forked process",
        r"re-initialize cuda in forked",
        error="CUDA in a forked process",
    ),
    "crash": LogPattern(
        "a crash", r"segmentation fault", r"sigsegv", r"access violation", error="Crash"
    ),
    "wrong_values": LogPattern(
        "a failed check of the output",
        r"failed[:!,]? (?:with )?(?:l2|linf|max|rms|relative|absolute) error",
        r"tensor-likes are not close",
        r"mismatched elements: [1-9]",
        r"not equal to tolerance",
        r"arrays are not almost equal",
        Phrase(
            r"(?:(?:self[-_]?|accuracy|result|fft) test|(?<![0-9]\s)(?P<edge>)test"
            r"|(?:self[-_]?|accuracy|result|fft) check"
            r"|(?<!certificate\s)(?<!signature\s)(?<!key\s)verification)"
            r" [:.]{0,9} fail(?:ed|s|ure)?(?P<edge2>)(?![:=] 0|\sto\b)",
            needs="fail",
        ),
        r"mismatch at (?:index|element) [0-9]",
        r"results? (?:are |is )(?:incorrect|wrong)!",
        error="Wrong output",
    ),
    "factory": LogPattern(
        "TensorFlow's duplicate factory message",
        r"unable to register cufft factory",
        r"register factory for plugin cufft",
    ),
    "worker": LogPattern(
        "a worker process that was probably forked",
        r"in dataloader worker process",
        r"forkpoolworker",
        r"error(?:_not_initialized|initializationerror|: initialization error)",
    ),
    "capture": LogPattern(
        "a CUDA graph being captured",
        r"begin_?capture",
        r"capture_(?:begin|end)",
        r"cuda[./\\]graphs?(?:\.py|\()",
    ),
    "zluda": LogPattern("ZLUDA, which stands in for CUDA on other makers' cards", r"zluda"),
    "other_maker": LogPattern(
        "another maker's card, or software for one",
        r"radeon",
        r"directml",
        r"amdhip",
        r"hip sdk",
        r"amd (?:gpu|card|graphics|rx)",
        r"intel arc(?P<edge>)",
    ),
    "nvidia_card": LogPattern(
        "an NVIDIA card", r"geforce", r"tesla [a-z][0-9]", r"nvidia (?:rtx|[ahlb][0-9])"
    ),
    "mixed_types": LogPattern(
        "an execution in one precision, of data in the other",
        r"exec(?:c2c|r2c|c2r)\([^()]{0,200}?(?:f64|float64|complex128|double)",
        r"exec(?:z2z|d2z|z2d)\([^()]{0,200}?(?:f32|float32|complex64|cufftcomplex|cufftreal)",
    ),
    "child": LogPattern(
        "a child process",
        r"multiprocessing(?:[/\\]pool\.py|[/\\]process\.py|\.pool\.remotetraceback)",
    ),
    "threads": LogPattern("several threads", r"exception in thread", r"futures[/\\]thread\.py"),
    "other_card": LogPattern(
        "a card other than the first", r"cuda:[1-9](?P<edge>)", r"on device [1-9]"
    ),
    "progress": LogPattern(
        "many steps before the failure",
        r"epoch[\s:=\[]{0,3}(?:[2-9]|[1-9][0-9])",
        r"iter(?:ation)?[\s:=#\[]{0,3}[1-9][0-9]",
        r"step[\s:=#\[]{0,3}[1-9][0-9]",
        r"call[\s:=#]{0,3}[1-9][0-9]{2}",
    ),
    "ada": LogPattern(
        "an Ada or later card", r"rtx [45]0[5-9]0", r"nvidia (?:l4|h100)", r"sm_(?:89|90)"
    ),
    "old_card": LogPattern(
        "a card older than Turing",
        r"gtx (?:9[5-8]|10[3-8])0",
        r"tesla [mpv](?:100|[46]0?)(?P<edge>)",
        r"v100s?-(?:sxm|pcie)",
        r"capability (?:sm_(?:[56][0-9]|70)|[56]\.[0-9]|7\.0)(?P<edge>)",
    ),
    "cuda_13": LogPattern("CUDA 13", r"\+cu13[0-9]", r"cuda13x", r"nvidia[/\\]cu13"),
    "old_cuda": LogPattern("CUDA 11.7 or older", r"\+cu11[0-7]", r"cuda[\s:=-]{0,2}11\.[2-7]"),
    "cuda_11_1": LogPattern(
        "CUDA 11.1", r"\+cu111", r"cuda(?: version)?[\s:=-]{0,2}11\.1(?:\.|(?P<edge>))"
    ),
    "empty": LogPattern(
        "a size or batch of zero",
        # "batch: 0" is a loop's first pass, and "max_batch_size: 0" is a setting.
        r"(?P<edge>)batch_? (?:count|size) [:=] 0(?P<edge2>)(?!x)",
        r"elem_count: 0(?P<edge>)(?!x)",
        rf"shape{_EMPTY_SHAPE}",
        rf"size{_EMPTY_SHAPE}",
        r"invalid number of (?:fft )?data points \(0\)",
    ),
    "real": LogPattern("a real transform", r"rfft", rf"exec{_REAL}", rf"cufft_{_REAL}"),
    "plan_failed": LogPattern(
        "a plan that could not be made",
        r"plan(?:many|[123]d| creation|ning)? fail",
        Phrase(
            r"(?:failed to|unable to|could not) (?:create|make) (?:(?:cu)?fft )?plan", needs="plan"
        ),
    ),
    "planning": LogPattern(
        "the planner being called",
        r"cufft(?:xt)?(?:make)?plan",
        r"plan creation",
        r"plan[1n]d\.__c?init",
    ),
}

# In order of precedence: JAX's logs name TensorFlow, and CuPy is often called from PyTorch.
FRAMEWORK_PATTERNS = {
    "cupy": LogPattern("CuPy", r"cupy[./\\]"),
    "jax": LogPattern(
        "JAX", r"jaxlib", r"[/\\]jax[/\\]", r"jax\.", r"org_tensorflow", r"xlaruntime"
    ),
    "torch": LogPattern("PyTorch", r"torch[./\\]", r"runtimeerror: cufft (?:error:|only|doesn)"),
    "tensorflow": LogPattern("TensorFlow", r"tensorflow", r"stream_executor", r"local_xla"),
    "julia": LogPattern("CUDA.jl", r"\.jl:[0-9]", r"cuffterror(?:\(code|: [a-z\s]{10,70}\(code)"),
    "paddle": LogPattern("Paddle", r"paddle", r"\(external\) cufft"),
    "matlab": LogPattern("MATLAB", r"gpuarray[/.](?:i?fft)", r"error using i?fft", r"parallel:gpu"),
    "pycuda": LogPattern("PyCUDA", r"pycuda", r"skcuda", r"scikits\.cuda"),
    "nvmath": LogPattern("nvmath-python", r"nvmath"),
    "openmm": LogPattern("OpenMM", r"openmm"),
    "c": LogPattern(
        "C, C++ or Fortran",
        r"\.(?:cu|cpp|f90|cuf)(?:[:(,>'\"\x20]|[0-9])",
        r"cufft(?:plan(?:many|[123]d)|exec[crzd]2)",
    ),
}
# How a description names them, where that is not their key above.
SPOKEN_FRAMEWORKS = {
    "torch": r"(?:py|lib)?torch(?:audio|vision)?",
    "julia": r"julia|cuda\.jl",
    "paddle": r"paddle(?:paddle)?",
    "pycuda": r"pycuda|skcuda|scikits?[-.]cuda",
    "c": r"c\+\+|fortran",
}
