"""Results as objects, whose attributes are named as the fields of the JSON are.

None is unknown, which is not zero. To follow a new field of the JSON, declare it here.
"""

from __future__ import annotations

from dataclasses import dataclass, fields


@dataclass(frozen=True, repr=False)
class _Brief:
    """Prints a list by its length, since a kernel can have thousands of lines and call sites."""

    def __repr__(self) -> str:
        def brief(value: object) -> str:
            if isinstance(value, list) and value and isinstance(value[0], _Brief):
                return f"[{len(value)} x {type(value[0]).__name__}]"
            return repr(value)

        parts = (f"{field.name}={brief(getattr(self, field.name))}" for field in fields(self))
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, repr=False)
class Counts(_Brief):
    """The counts of one launch."""

    instructions: int
    threads: int
    threads_predicated_on: int | None
    global_requests: int | None
    global_sectors: int | None
    global_sectors_ideal: int | None
    shared_wavefronts: int | None
    shared_wavefronts_ideal: int | None
    local_sectors: int | None
    divergent_branches: int | None
    bulk_copy_bytes: int | None


@dataclass(frozen=True, repr=False)
class Cost(_Brief):
    """What kernels, lines, call sites and instructions all have."""

    time_ns: int
    caused_ns: int
    samples: int
    stalls: dict[str, int]
    stalls_not_issued: dict[str, int]
    counts: Counts | None


@dataclass(frozen=True, repr=False)
class Place(_Brief):
    """A source line. Both fields are None for code without one."""

    file: str | None
    line: int | None


@dataclass(frozen=True, repr=False)
class Wait(Place):
    """A line whose result another line waited for."""

    time_ns: int


@dataclass(frozen=True, repr=False)
class Dependence(Place):
    """The source of a value that emulation did not know."""

    kind: str
    text: str


@dataclass(frozen=True, repr=False)
class Pattern(_Brief):
    """How a wasteful access spreads its addresses."""

    operation: str
    access_bytes: int
    stride_bytes: int | None
    row_bytes: int | None
    padded_row_bytes: int | None
    text: str | None


@dataclass(frozen=True, repr=False)
class Line(Cost, Place):
    """A source line of one kernel."""

    function: str
    hidden: bool
    waits_for: list[Wait]
    depends_on: Dependence | None
    patterns: list[Pattern]


@dataclass(frozen=True, repr=False)
class CallSite(Cost, Place):
    """A node of a kernel's tree of calls. `parent` is an index into `Kernel.call_sites`."""

    parent: int | None
    function: str


@dataclass(frozen=True, repr=False)
class InstructionWait(_Brief):
    """An instruction whose result another instruction waited for."""

    function: str
    pc: int
    time_ns: int


@dataclass(frozen=True, repr=False)
class Instruction(Cost, Place):
    """A machine instruction."""

    function: str
    cubin: str
    pc: int
    call_site: int
    opcode: str | None
    operation: str
    helper: str | None
    spill: bool
    waits_for: list[InstructionWait]


@dataclass(frozen=True, repr=False)
class Shape(_Brief):
    """The configuration of a launch."""

    grid: list[int]
    block: list[int]
    dynamic_shared_bytes: int


@dataclass(frozen=True, repr=False)
class ShapeTime(Shape):
    """The launches that had one shape."""

    launches: int
    time_ns: int


@dataclass(frozen=True, repr=False)
class Resources(_Brief):
    """What the compiler gave a kernel."""

    registers: int
    static_shared_bytes: int
    local_bytes: int


@dataclass(frozen=True, repr=False)
class RoleWait(_Brief):
    """What the warps of a role waited for. `role` is an index into `Kernel.roles`."""

    words: str
    role: int | None
    share: float


@dataclass(frozen=True, repr=False)
class Role(_Brief):
    """The warps of a block that run the same part of a specialised kernel."""

    name: str
    warps: list[int]
    working_share: float
    waiting: list[RoleWait]
    lines: list[Place]


@dataclass(frozen=True, repr=False)
class Finding(Place):
    """A fault, its usual fix, and what that may gain."""

    kind: str
    estimated_speedup: float | None
    estimated_speedup_range: list[float] | None
    estimated_total_speedup: float | None
    message: str
    fix: str
    other_lines: list[Place]


@dataclass(frozen=True, repr=False)
class Frame(_Brief):
    """A line of Python or C++ that was on the host's stack at a launch."""

    file: str
    line: int | None
    function: str
    text: str | None
    framework: bool
    user_code: bool


@dataclass(frozen=True, repr=False)
class Caller(_Brief):
    """The launches of one kernel from one stack, whose innermost frame comes first."""

    frames: list[Frame]
    operator: str | None
    autograd_node: str | None
    range: str | None
    ranges: list[str]
    launches: int
    launches_seen: int
    time_ns: int
    apportioned: bool


@dataclass(frozen=True, repr=False)
class Kernel(Cost):
    """A kernel, over all of its launches."""

    name: str
    mangled_name: str
    short_name: str
    device: int
    launches: int | None
    time_source: str
    time_error: float | None
    time_ns_by_process: list[int]
    sm_utilization: float | None
    unbalanced: bool
    shared_gpu: bool
    shape: Shape | None
    shapes: list[ShapeTime]
    available_sms: int | None
    grid_wait_share: float
    counted_shape: Shape | None
    counts_source: str | None
    counted_launches: int | None
    counts_used_device_data: bool
    resources: Resources | None
    why_uncounted: str | None
    why_no_lines: str | None
    verdict: str
    verdict_summary: str | None
    verdict_evidence: list[str]
    traffic_source: str | None
    dram_bytes_per_second: float | None
    dram_utilization: float | None
    l2_bytes_per_second: float | None
    l1_bytes_per_second: float | None
    l1_reuse: float | None
    l2_reuse: float | None
    tensor_utilization: float | None
    footprint_bytes: int | None
    pipe_utilization: dict[str, float]
    flops_per_second: float | None
    flops_per_byte: float | None
    ridge_flops_per_byte: float | None
    callers: list[Caller]
    roles: list[Role]
    findings: list[Finding]
    lines: list[Line]
    call_sites: list[CallSite]
    instructions: list[Instruction] | None = None  # Only with the option `instructions`.


@dataclass(frozen=True, repr=False)
class KernelShare(_Brief):
    """The time of one kernel that goes to a host line or a range."""

    short_name: str
    time_ns: int


@dataclass(frozen=True, repr=False)
class HostTime(_Brief):
    """What host lines and ranges both have. `total_ns` includes what is nested in them."""

    launches: int
    time_ns: int
    total_ns: int
    apportioned: bool
    kernels: list[KernelShare]


@dataclass(frozen=True, repr=False)
class HostLine(HostTime):
    """A host line outside the frameworks, with the launches that are charged to it."""

    frame: Frame | None
    user_frame: Frame | None
    operator: str | None


@dataclass(frozen=True, repr=False)
class Range(HostTime):
    """All ranges of one name."""

    name: str


@dataclass(frozen=True, repr=False)
class File(_Brief):
    """A source file. `text` says whether its text is "as_built", "edited" or "missing"."""

    path: str
    user_code: bool
    text: str


@dataclass(frozen=True, repr=False)
class Device(_Brief):
    """A GPU."""

    name: str | None
    sm_version: int | None
    sm_count: int | None
    clock_hz: float | None
    memory_bytes_per_second: float | None
    l2_bytes: int | None
    max_threads_per_sm: int | None
    max_blocks_per_sm: int | None
    registers_per_sm: int | None
    shared_bytes_per_sm: int | None
    reserved_shared_bytes_per_block: int | None
    fp32_to_fp64_ratio: int | None


@dataclass(frozen=True, repr=False)
class Process(_Brief):
    """A process that was profiled."""

    program: str
    host: str
    pid: int
    rank: int | None
    wall_ns: int
    kernel_ns: int
    setup_ns: int
    counting_ns: int
    counting_windows: int


@dataclass(frozen=True, repr=False)
class Warning(_Brief):
    """Trouble that did not end the profile. If `note` is true, no figure is affected."""

    code: str
    message: str
    note: bool


@dataclass(frozen=True, repr=False)
class Results(_Brief):
    """The top level of a profile."""

    schema: int
    time_ns: int
    filtered_out_ns: int
    launches: int
    samples: int
    lost_samples: int | None
    unattributed_samples: int
    partial: bool
    blame: bool
    kernels: list[Kernel]
    callers: list[HostLine]
    ranges: list[Range]
    files: list[File]
    devices: list[Device]
    processes: list[Process]
    warnings: list[Warning]


@dataclass(frozen=True, repr=False)
class Difference(_Brief):
    """The time of one thing in two profiles."""

    old_ns: int | None
    new_ns: int | None
    noise_ns: int
    change: str


@dataclass(frozen=True, repr=False)
class LineDifference(Difference):
    """A line in two profiles."""

    file: str | None
    old_line: int | None
    new_line: int | None
    function: str
    text: str | None
    edited: bool


@dataclass(frozen=True, repr=False)
class KernelDifference(Difference):
    """A kernel in two profiles."""

    name: str
    short_name: str
    old_launches: int | None
    new_launches: int | None
    old_verdict: str | None
    new_verdict: str | None
    lines: list[LineDifference]


@dataclass(frozen=True, repr=False)
class CallerDifference(Difference):
    """A host line in two profiles."""

    file: str | None
    line: int | None
    function: str | None
    text: str | None
    operator: str | None


@dataclass(frozen=True, repr=False)
class Differences(Difference):
    """The top level of a comparison. Its own times are those of all kernels."""

    schema: int
    kernels: list[KernelDifference]
    callers: list[CallerDifference]
    warnings: list[Warning]
