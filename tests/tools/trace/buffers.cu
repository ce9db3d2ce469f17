// Buffers and layouts, right and wrong. A mode that no line marks must have no finding.
#include "modes.h"

static const size_t C = sizeof(cufftComplex);
static int n = 1024;

static void complex_rows(size_t out_bytes, size_t offset = 0) {
  Buffer in(16 * n * C), out(out_bytes);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 16));
  cufftExecC2C(plan, in, out.data + offset, CUFFT_FORWARD);  // <- one_row,floats,elements,one_short,past_arena,past_end buffer_too_small
}
MODE(one_row) { complex_rows(n * C); }
MODE(floats) { complex_rows(16 * n * sizeof(float)); }
MODE(elements) { complex_rows(16 * n); }
MODE(one_short) { complex_rows(16 * n * C - 1); }
MODE(past_arena) { complex_rows(32 * n * C, 17 * n); }
MODE(past_end) { complex_rows(16 * n * C + 256, 16 * n + 32); }
MODE(exact) { complex_rows(16 * n * C); }
MODE(end_of_arena) { complex_rows(32 * n * C, 16 * n); }

static void real_rows(size_t bytes, bool inplace) {
  Buffer in(10 * n * sizeof(float)), out(bytes);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_R2C, 10));
  cufftExecR2C(plan, inplace ? out.real() : in.real(), out);  // <- half_bins,unpadded buffer_too_small
}
MODE(half_bins) { real_rows(10 * (n / 2) * C, false); }
MODE(unpadded) { real_rows(10 * n * sizeof(float), true); }
MODE(padded) { real_rows(10 * (n + 2) * sizeof(float), true); }

static void frames(int hop, int odist, size_t samples) {
  Buffer in(samples * sizeof(float)), out(10 * n * C);
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 1, &n, &n, 1, hop, &n, 1, odist, CUFFT_R2C, 10));  // <- outputs_overlap overlapping_output
  cufftExecR2C(plan, in.real(), out);  // <- gaps_left_out,last_frame_cut buffer_too_small
}
MODE(inputs_overlap) { frames(n / 4, n / 2 + 1, n + 9 * n / 4); }
MODE(last_frame_cut) { frames(n / 4, n / 2 + 1, 10 * n / 4); }
MODE(outputs_overlap) { frames(n, n / 2, 10 * n); }
MODE(gaps_left_out) { frames(n + 2, n / 2 + 1, 10 * n); }

MODE(output_over_input) {
  Buffer arena(2 * n * C);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  cufftExecC2C(plan, arena, arena.data + n / 2, CUFFT_FORWARD);  // <- output_over_input overlapping_output
}

MODE(transposed_in_place) {
  Buffer data(16 * n * C);
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 1, &n, &n, 16, 1, &n, 1, n, CUFFT_C2C, 16));
  cufftExecC2C(plan, data, data, CUFFT_FORWARD);  // <- transposed_in_place overlapping_output?
}

MODE(unpadded_layout) {
  Buffer data(8 * (n + 2) * sizeof(float));
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 1, &n, &n, 1, n, &n, 1, n / 2 + 1, CUFFT_R2C, 8));
  cufftExecR2C(plan, data.real(), data);  // <- unpadded_layout overlapping_output?
}

MODE(both_short) {
  Buffer in(n * C);
  Buffer out(2 * n * C);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 4));
  cufftExecC2C(plan, in, out, CUFFT_FORWARD);  // <- both_short buffer_too_small
}

MODE(work_area_is_data) {
  Buffer data((1 << 20) * C);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, 1 << 20, CUFFT_C2C, 1) || cufftSetWorkArea(plan, data));
  cufftExecC2C(plan, data, data, CUFFT_FORWARD);  // <- work_area_is_data missing_work_area
}

MODE(ring_left_at_exit) {
  cufftComplex *ring[16];
  Plan plan;
  for (cufftComplex *&slot : ring) CHECK(cudaMalloc(&slot, n * C));  // <- ring_left_at_exit leaked_buffer?
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  for (int turn = 0; turn < count; turn++) CHECK(cufftExecC2C(plan, ring[turn % 16], ring[turn % 16], CUFFT_FORWARD));
}

MODE(even_to_odd) {
  Buffer both(2 * n * C);
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 1, &n, &n, 2, 1, &n, 2, 1, CUFFT_C2C, 1));
  CHECK(cufftExecC2C(plan, both, both.data + 1, CUFFT_FORWARD));
}

static void without_embeddings(int stride, int idist, int odist, size_t out_bins, bool inplace = false) {
  Buffer in(8 * n * sizeof(float)), out(8 * out_bins * C);
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 1, &n, nullptr, stride, idist, nullptr, stride, odist, CUFFT_R2C, 8));  // <- columns,unpadded_distance ignored_layout <- careless_distance ignored_layout?
  CHECK(cufftExecR2C(plan, inplace ? out.real() : in.real(), out));
}
MODE(columns) { without_embeddings(8, 1, 1, n / 2 + 1); }
MODE(unpadded_distance) { without_embeddings(1, n, n / 2 + 1, n / 2 + 1, true); }
MODE(careless_distance) { without_embeddings(1, n, n, n / 2 + 1); }
MODE(fillers) {
  without_embeddings(1, 0, 0, n / 2 + 1);
  without_embeddings(0, 0, 0, n / 2 + 1);
  without_embeddings(1, n, n / 2 + 1, n / 2 + 1);
  without_embeddings(1, n + 2, n / 2 + 1, n / 2 + 1, true);
}

MODE(lone_null) {
  Plan plan;
  cufftPlanMany(&plan.handle, 1, &n, &n, 2, 1, nullptr, 1, 0, CUFFT_C2C, 2);  // <- lone_null failed_plan
}

static void with_work_area(double share, bool is_freed) {
  Buffer data((1 << 20) * C);
  Plan plan;
  size_t bytes;
  void *work;
  CHECK(cufftCreate(&plan.handle) || cufftSetAutoAllocation(plan, 0));
  CHECK(cufftMakePlan1d(plan, 1 << 20, CUFFT_C2C, 1, &bytes));
  CHECK(cudaMalloc(&work, bytes * share) || cufftSetWorkArea(plan, work));
  if (is_freed) cudaFree(work);
  cufftExecC2C(plan, data, data, CUFFT_FORWARD);  // <- short_work_area,freed_work_area missing_work_area
  if (!is_freed) cudaFree(work);
}
MODE(short_work_area) { with_work_area(0.5, false); }
MODE(freed_work_area) { with_work_area(1, true); }
MODE(whole_work_area) { with_work_area(1, false); }

static void transform(cufftComplex *in, cufftComplex *out, void (*before)(cufftComplex *) = nullptr) {
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  if (before) before(in);
  cufftExecC2C(plan, in, out, CUFFT_FORWARD);  // <- freed,freed_on_stream,freed_by_reset use_after_free <- host_output host_pointer
  cudaDeviceSynchronize();
}

MODE(freed) {
  Buffer out(n * C);
  cufftComplex *in;
  CHECK(cudaMalloc(&in, n * C));
  transform(in, out, [](cufftComplex *in) { cudaFree(in); });
}

MODE(freed_on_stream) {
  Buffer out(n * C);
  cufftComplex *in;
  CHECK(cudaMallocAsync(&in, n * C, 0));
  transform(in, out, [](cufftComplex *in) { cudaFreeAsync(in, 0); });
}

MODE(host_output) {
  Buffer in(n * C);
  transform(in, std::vector<cufftComplex>(n).data());
}

MODE(pinned) {
  cufftComplex *data;
  CHECK(cudaMallocHost(&data, n * C));
  transform(data, Buffer(n * C));
  CHECK(cudaFreeHost(data));
}

MODE(pooled) {
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  for (int turn = 0; turn < count; turn++) {
    cufftComplex *data;
    CHECK(cudaMallocAsync(&data, (1 + turn % 3) * n * C, 0));
    CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD) || cudaFreeAsync(data, 0));
  }
}

MODE(pitched) {
  cufftComplex *image;
  size_t pitch;
  CHECK(cudaMallocPitch(&image, &pitch, 100 * C, 60));
  int size[] = {60, 100}, embedding[] = {60, int(pitch / C)};
  Plan plan;
  CHECK(cufftPlanMany(&plan.handle, 2, size, embedding, 1, 1, embedding, 1, 1, CUFFT_C2C, 1));
  CHECK(cufftExecC2C(plan, image, image, CUFFT_FORWARD) || cudaFree(image));
}

MODE(address_reused) {
  for (size_t rows : {1, 4, 2, 8}) {
    Buffer data(rows * n * C);
    Plan plan;
    CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, rows) || cufftExecC2C(plan, data, data, CUFFT_FORWARD));
  }
}

static void leak_each_frame(size_t bytes) {
  Buffer data(n * C);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  for (int frame = 0; frame < count; frame++) {
    void *peaks;
    CHECK(cudaMalloc(&peaks, bytes));  // <- tiny_leak,large_leak,leak_before_reset leaked_buffer
    CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
  }
}
MODE(tiny_leak) { leak_each_frame(4); }
MODE(large_leak) { leak_each_frame(4 << 20); }
MODE(leak_before_reset) { leak_each_frame(128 << 10), cudaDeviceReset(); }

MODE(left_at_exit) {
  cufftComplex *data;
  cufftHandle plan;
  CHECK(cudaMalloc(&data, n * C));  // <- left_at_exit leaked_buffer?
  CHECK(cufftPlan1d(&plan, n, CUFFT_C2C, 1));  // <- left_at_exit leaked_plan?
  CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
}

MODE(left_to_reset) {
  for (int turn = 0; turn < 3; turn++) {
    cufftComplex *data;
    CHECK(cudaMalloc(&data, n * C));
    transform(data, data);
    CHECK(cudaDeviceReset());
  }
}

MODE(settled_pool) {
  std::map<int, cufftComplex *> pool;
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  for (int turn = 0; turn < count; turn++) {
    cufftComplex *&data = pool[turn % 16];
    if (!data) CHECK(cudaMalloc(&data, n * C));  // <- settled_pool leaked_buffer?
    CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
  }
}

static struct Arena {
  cufftComplex *data = nullptr;
  ~Arena() { if (data) cudaFree(data); }
} global_arena;

MODE(freed_by_global) {
  CHECK(cudaMalloc(&global_arena.data, n * C));
  transform(global_arena.data, global_arena.data);
}

MODE(asks_for_too_much) {
  void *all;
  CHECK(!cudaMalloc(&all, size_t(1) << 42));
  Buffer data(n * C);
  transform(data, data);
}

MODE(estimates) {
  size_t bytes;
  for (int turn = 0; turn < 20; turn++) CHECK(cufftEstimate1d(n, CUFFT_C2C, 1, &bytes));
}

MODE(stream_before_plan) {
  cufftSetStream(77, 0);  // <- stream_before_plan unknown_handle
}

// These have no finding, but a call fails.
MODE(fails_to_estimate) {
  size_t bytes;
  cufftEstimate1d(0, CUFFT_C2C, 1, &bytes);
}

MODE(fails_to_set_callback) {
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  cufftXtSetCallback(plan, nullptr, CUFFT_CB_LD_COMPLEX, nullptr);
}

MODE(fails_to_copy) {
  Buffer data(n * C);
  transform(data, data);
  cudaMemcpy(std::vector<cufftComplex>(n << 10).data(), data, (n << 10) * C, cudaMemcpyDeviceToHost);
}

MODE(fails_to_free) {
  Buffer data(n * C);
  transform(data, data);
  cudaFree(data);
}

MODE(fails_in_kernel) {
  Buffer data(n * C);
  transform(data, data);
  kernel(nullptr);
  cudaDeviceSynchronize();
}

MODE(plans_after_fault) {
  fails_in_kernel();
  Plan plan;
  cufftPlan1d(&plan.handle, N, CUFFT_C2C, 1);  // <- plans_after_fault failed_plan
}

#ifndef __CUDACC__  // these need the stand-in
MODE(freed_by_reset) {
  cufftComplex *first, *data;  // the plan's tables take the first address again
  CHECK(cudaMalloc(&first, 1) || cudaMalloc(&data, n * C) || cudaDeviceReset() || cudaSetDevice(0));
  transform(data, data);
}

MODE(minimal_work_area) {
  Buffer data(N * C), work(1);
  Plan plan;
  CHECK(cufftPlan1d(&plan.handle, N, CUFFT_C2C, 1) || cufftXtSetWorkAreaPolicy(plan, 0, nullptr));
  CHECK(cufftSetWorkArea(plan, work) || cufftExecC2C(plan, data, data, CUFFT_FORWARD));
}

MODE(with_callback) {
  Buffer bytes(n), out(n * C);
  Plan plan;
  void *routine = nullptr;
  CHECK(cufftPlan1d(&plan.handle, n, CUFFT_C2C, 1));
  CHECK(cufftXtSetCallback(plan, &routine, CUFFT_CB_LD_COMPLEX, nullptr));
  CHECK(cufftExecC2C(plan, bytes, out, CUFFT_FORWARD));
}
#endif
