// Fill, compare and multiply, in float64, with no allocation. signal.py defines the signal.
// No header is included, so that NVRTC alone compiles this.

typedef unsigned long long u64;
typedef long long i64;

#define THREADS 256
#define MAX_BLOCKS 2048
#define TONE_PERIOD 1000003ll

// Mirrored by _SIGNAL in cuda_kernels.py. Absent axes have length 1 and come last.
struct Signal {
  i64 extent[3], length[3], step[3], tone_rate[3];
  i64 batch, distance, row_tone_rate, real_bytes;
  i64 is_dense, is_complex, is_spectrum, is_real, equal_rows, is_windows;
  u64 seed;
  double wave_gain, spike_gain;
};

__device__ double partials[MAX_BLOCKS * 3];

__device__ double load_real(const void *data, i64 at, i64 real_bytes) {
  if (real_bytes == 8) return ((const double *)data)[at];
  if (real_bytes == 4) return ((const float *)data)[at];
  double value;
  asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"(((const unsigned short *)data)[at]));
  return value;
}

__device__ void store_real(void *data, i64 at, i64 real_bytes, double value) {
  if (real_bytes == 8) {
    ((double *)data)[at] = value;
  } else if (real_bytes == 4) {
    ((float *)data)[at] = (float)value;
  } else {
    unsigned short bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    ((unsigned short *)data)[at] = bits;
  }
}

__device__ i64 row_points(const Signal &s) { return s.extent[0] * s.extent[1] * s.extent[2]; }

__device__ i64 address(const Signal &s, i64 point) {
  if (s.is_dense) return point;
  i64 at = 0;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    if (s.extent[axis] == 1) continue;
    at += point % s.extent[axis] * s.step[axis];
    point /= s.extent[axis];
  }
  return at + point * s.distance;
}

__device__ double2 load(const void *data, const Signal &s, i64 point) {
  const i64 at = address(s, point);
  if (!s.is_complex) return make_double2(load_real(data, at, s.real_bytes), 0);
  return make_double2(load_real(data, 2 * at, s.real_bytes),
                      load_real(data, 2 * at + 1, s.real_bytes));
}

__device__ void store(void *data, const Signal &s, i64 point, double2 value) {
  const i64 at = address(s, point);
  store_real(data, s.is_complex ? 2 * at : at, s.real_bytes, value.x);
  if (s.is_complex) store_real(data, 2 * at + 1, s.real_bytes, value.y);
}

__device__ u64 draw(u64 seed, u64 row, int slot) {
  u64 mixed = seed + (row * 8 + slot + 1) * 0x9E3779B97F4A7C15ull;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ull;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBull;
  return mixed ^ (mixed >> 31);
}

__device__ double uniform(u64 bits) { return (bits >> 11) / 9007199254740992.0; }

// a * b / n less the nearest whole number. The product may wrap; the remainder is still exact.
__device__ double turns(u64 a, u64 b, u64 n) {
  const u64 whole = (u64)rint((double)a * (double)b / (double)n);
  return (double)(i64)(a * b - whole * n) / (double)n;
}

__device__ double centred(i64 numerator, i64 denominator) {
  const i64 half = denominator / 2, rest = (numerator + half) % denominator;
  return (double)((rest < 0 ? rest + denominator : rest) - half) / (double)denominator;
}

// One value of a window on the tone, or of its spectrum. A `sign` of -1 runs the tone backwards.
__device__ double2 window(const Signal &s, i64 point, i64 sign) {
  double size = s.wave_gain, half_turns = 0;
  i64 advance = 0;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const i64 n = s.length[axis], index = point % s.extent[axis], rate = sign * s.tone_rate[axis];
    point /= s.extent[axis];
    if (!s.is_spectrum) {
      advance += rate * index;
      continue;
    }
    const double whole = centred(rate * n, TONE_PERIOD);
    const double each = centred(rate * n - index * TONE_PERIOD, TONE_PERIOD * n);
    size *= each == 0 ? (double)n : sinpi(whole) / sinpi(each);
    half_turns += whole - each;
  }
  half_turns += 2 * centred(advance + sign * s.row_tone_rate * point, TONE_PERIOD);
  double sine, cosine;
  sincospi(half_turns, &sine, &cosine);
  return make_double2(size * cosine, size * sine);
}

__device__ double2 evaluate_windows(const Signal &s, i64 point) {
  const double2 forward = window(s, point, 1);
  if (!s.is_real) return forward;
  const double2 backward = window(s, point, -1);
  return make_double2((forward.x + backward.x) / 2, (forward.y + backward.y) / 2);
}

__device__ double2 evaluate(const Signal &s, i64 point) {
  if (s.is_windows) return evaluate_windows(s, point);
  const u64 row = s.equal_rows ? 0 : point / row_points(s);
  double phase = 0;
  bool on_spike = true, on_mirror = true;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const u64 n = s.length[axis];
    if (n == 1) continue;
    const u64 index = point % s.extent[axis];
    point /= s.extent[axis];
    const u64 bin = draw(s.seed, row, axis) % n, position = draw(s.seed, row, 3 + axis) % n;
    phase += turns(s.is_spectrum ? position : bin, index, n);
    on_spike &= index == (s.is_spectrum ? bin : position);
    on_mirror &= index == (bin ? n - bin : 0);
  }
  const double tone_phase = uniform(draw(s.seed, row, 6));
  const double impulse = 0.5 + 0.5 * uniform(draw(s.seed, row, 7));

  double sine, cosine;
  if (!s.is_spectrum) {
    sincospi(2 * (phase + tone_phase), &sine, &cosine);
    return make_double2(s.wave_gain * cosine + (on_spike ? s.spike_gain * impulse : 0),
                        s.is_complex ? s.wave_gain * sine : 0);
  }
  sincospi(-2 * phase, &sine, &cosine);
  double2 value = make_double2(s.wave_gain * impulse * cosine, s.wave_gain * impulse * sine);
  on_mirror &= s.is_real != 0;
  if (on_spike || on_mirror) {
    const double height = s.is_real ? s.spike_gain / 2 : s.spike_gain;
    sincospi(2 * tone_phase, &sine, &cosine);
    value.x += height * cosine * ((int)on_spike + (int)on_mirror);
    value.y += height * sine * ((int)on_spike - (int)on_mirror);
  }
  return value;
}

#define EACH_POINT(s)                                                                    \
  for (i64 point = (i64)blockIdx.x * THREADS + threadIdx.x, end = s.batch * row_points(s); \
       point < end; point += (i64)gridDim.x * THREADS)

extern "C" __global__ void fill(void *data, Signal s) {
  EACH_POINT(s) store(data, s, point, evaluate(s, point));
}

// Each block leaves two sums and a maximum in `partials`.
__device__ void reduce(double first, double second, double most) {
  __shared__ double sums[3][THREADS];
  const int me = threadIdx.x;
  sums[0][me] = first, sums[1][me] = second, sums[2][me] = most;
  for (int half = THREADS / 2; half; half /= 2) {
    __syncthreads();
    if (me < half) {
      sums[0][me] += sums[0][me + half];
      sums[1][me] += sums[1][me + half];
      sums[2][me] = fmax(sums[2][me], sums[2][me + half]);
    }
  }
  if (me == 0)
    for (int part = 0; part < 3; ++part) partials[3 * blockIdx.x + part] = sums[part][0];
}

extern "C" __global__ void compare(const void *data, Signal s, i64 with_first_row) {
  double error = 0, energy = 0, worst = 0;
  EACH_POINT(s) {
    const double2 found = load(data, s, point);
    const double2 expected =
        with_first_row ? load(data, s, point % row_points(s)) : evaluate(s, point);
    const double x = found.x - expected.x, y = found.y - expected.y;
    error += x * x + y * y;
    energy += expected.x * expected.x + expected.y * expected.y;
    worst = fmax(worst, x * x + y * y);
  }
  reduce(error, energy, worst);
}

// Every element is a whole number of 16-bit words, and poison is all ones.
__device__ i64 element_words(const Signal &s) { return s.real_bytes / (s.is_complex ? 1 : 2); }

extern "C" __global__ void poison_elements(unsigned short *data, Signal s) {
  EACH_POINT(s) {
    unsigned short *element = data + address(s, point) * element_words(s);
    for (int word = 0; word < element_words(s); ++word) element[word] = 0xFFFF;
  }
}

extern "C" __global__ void count_written(const unsigned short *data, Signal s) {
  double written = 0;
  EACH_POINT(s) {
    const unsigned short *element = data + address(s, point) * element_words(s);
    unsigned short bits = 0xFFFF;
    for (int word = 0; word < element_words(s); ++word) bits &= element[word];
    written += bits != 0xFFFF;
  }
  reduce(written, 0, 0);
}

extern "C" __global__ void multiply_conjugate(void *target, const void *other, Signal s,
                                              double scale) {
  EACH_POINT(s) {
    const double2 a = load(target, s, point), b = load(other, s, point);
    store(target, s, point,
          make_double2(scale * (a.x * b.x + a.y * b.y), scale * (a.y * b.x - a.x * b.y)));
  }
}

extern "C" __global__ void fill_noise(void *data, i64 count, i64 real_bytes) {
  for (i64 at = blockIdx.x * (i64)THREADS + threadIdx.x; at < count; at += gridDim.x * THREADS) {
    unsigned bits = (unsigned)at * 0x9E3779B9u;
    bits = (bits ^ (bits >> 15)) * 0x85EBCA6Bu;
    store_real(data, at, real_bytes, (int)(bits ^ (bits >> 13)) * 0x1p-31f);
  }
}

extern "C" __global__ void stall(i64 cycles) {
  const i64 start = clock64();
  while (clock64() - start < cycles) {
  }
}
