"""The tutorial in Python: profiles a slow CuPy kernel, and again after each of two fixes.

It saves the recordings as score0.wlp, score1.wlp and score2.wlp in the current folder.
"""

import cupy
import warpline

SENSORS = 1 << 20
TIMES = 128
THREADS_PER_BLOCK = 256

SLOW = """\
extern "C" __global__ void score(const float* readings, float* scores, int sensors, int times) {
  const int sensor = blockIdx.x * blockDim.x + threadIdx.x;
  if (sensor >= sensors) return;
  float sum = 0;
  for (int t = 0; t < times; ++t) {
    const float x = readings[sensor * times + t];
    sum += exp(-0.5 * x * x);
  }
  scores[sensor] = sum;
}
"""
COALESCED = SLOW.replace("sensor * times + t", "t * sensors + sensor")
SINGLE_PRECISION = COALESCED.replace("exp(-0.5 *", "expf(-0.5f *")


def measure(code: str, readings: cupy.ndarray, expected: cupy.ndarray) -> warpline.Profile:
    """Profiles 100 launches of the kernel in `code`, and checks the scores that it computes."""
    kernel = cupy.RawKernel(code, "score", options=("-lineinfo",))
    scores = cupy.zeros(SENSORS, dtype=cupy.float32)
    arguments = (readings, scores, cupy.int32(SENSORS), cupy.int32(TIMES))

    with warpline.profile() as profile:
        for _ in range(100):
            kernel((SENSORS // THREADS_PER_BLOCK,), (THREADS_PER_BLOCK,), arguments)

    cupy.testing.assert_allclose(scores, expected, rtol=1e-5)
    return profile


def main() -> None:
    row_per_sensor = (cupy.arange(SENSORS * TIMES, dtype=cupy.int32) % 257).astype(cupy.float32)
    row_per_sensor = row_per_sensor.reshape(SENSORS, TIMES) / 64 - 2
    row_per_time = cupy.ascontiguousarray(row_per_sensor.T)
    expected = cupy.exp(-0.5 * row_per_sensor * row_per_sensor).sum(axis=1)

    steps = [(SLOW, row_per_sensor), (COALESCED, row_per_time), (SINGLE_PRECISION, row_per_time)]
    profiles = [measure(code, readings, expected) for code, readings in steps]
    for step, profile in enumerate(profiles):
        profile.save(f"score{step}.wlp")
        print(profile)
    print(warpline.diff(profiles[0], profiles[-1]))


if __name__ == "__main__":
    main()
