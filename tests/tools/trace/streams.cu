// Streams, and inputs that a C2R destroys. A mode that no line marks must have no finding.
#include <atomic>

#include "modes.h"

static const int LONG = 1 << 20;  // which needs a work area
static const size_t C = sizeof(cufftComplex), BYTES = LONG * C;

struct Lane {
  cudaStream_t stream;
  cudaEvent_t event;
  Buffer in{BYTES}, out{BYTES};
  cufftComplex *host;
  Plan plan;
  explicit Lane(unsigned flags = cudaStreamNonBlocking, int length = LONG) {
    CHECK(cudaStreamCreateWithFlags(&stream, flags) || cudaEventCreate(&event));
    CHECK(cudaMallocHost(&host, BYTES));
    CHECK(cufftPlan1d(&plan.handle, length, CUFFT_C2C, 1) || cufftSetStream(plan, stream));
  }
  ~Lane() { cudaFreeHost(host); }
  void run() { CHECK(cufftExecC2C(plan, in, out, CUFFT_FORWARD)); }  // <- plan_left_on_default race
  void upload(cudaStream_t on) { CHECK(cudaMemcpyAsync(in, host, BYTES, cudaMemcpyDefault, on)); }  // <- input_replaced_early race
  void download(cudaStream_t on) { CHECK(cudaMemcpyAsync(host, out, BYTES, cudaMemcpyDefault, on)); }  // <- copy_on_other_stream,long_loop race
};

// One plan runs on a's stream, and then on b's.
static void share_plan(void (*between)(Lane &, Lane &), unsigned flags = cudaStreamNonBlocking, int length = LONG) {
  Lane a(flags, length), b(flags, length);
  a.run();
  between(a, b);
  CHECK(cufftSetStream(a.plan, b.stream));
  CHECK(cufftExecC2C(a.plan, b.in, b.out, CUFFT_FORWARD));  // <- shared_plan,blocking_streams,wrong_stream_waited,waited_too_early,pinned_copy_between race <- shared_small_plan race?
}
#define SHARES_PLAN(name, between, ...) MODE(name) { share_plan([](Lane &a, Lane &b) { between; }, ##__VA_ARGS__); }

SHARES_PLAN(shared_plan, kernel(a.out, a.stream))
SHARES_PLAN(shared_small_plan, , cudaStreamNonBlocking, 64)
SHARES_PLAN(blocking_streams, , 0)
SHARES_PLAN(wrong_stream_waited, cudaStreamSynchronize(b.stream))
SHARES_PLAN(waited_too_early, (cudaStreamWaitEvent(b.stream, a.event), cudaEventRecord(a.event, a.stream)))
SHARES_PLAN(pinned_copy_between, a.download(a.stream))

SHARES_PLAN(event_between, (cudaEventRecord(a.event, a.stream), cudaStreamWaitEvent(b.stream, a.event)))
SHARES_PLAN(stream_waited, cudaStreamSynchronize(a.stream))
SHARES_PLAN(stream_polled, while (cudaStreamQuery(a.stream)) continue)
SHARES_PLAN(event_waited, (cudaEventRecord(a.event, a.stream), cudaEventSynchronize(a.event)))
SHARES_PLAN(event_polled, cudaEventRecord(a.event, a.stream); while (cudaEventQuery(a.event)) continue)
SHARES_PLAN(device_waited, cudaDeviceSynchronize())
SHARES_PLAN(free_between, Buffer(8))
SHARES_PLAN(default_stream_between, kernel(a.out), 0)
SHARES_PLAN(pageable_copy_between, cufftComplex first; cudaMemcpyAsync(&first, a.out, C, cudaMemcpyDeviceToHost, a.stream))

static std::atomic<int> is_done;
SHARES_PLAN(host_function_between, cudaLaunchHostFunc(a.stream, [](void *) { is_done = 1; }, nullptr); while (!is_done) continue)

MODE(through_third_stream) {
  Lane a, b, c;
  a.run();
  CHECK(cudaEventRecord(a.event, a.stream) || cudaStreamWaitEvent(b.stream, a.event));
  CHECK(cudaEventRecord(b.event, b.stream) || cudaStreamWaitEvent(c.stream, b.event));
  a.download(c.stream);
}

MODE(copy_on_other_stream) {
  Lane a, b;
  a.run(), a.download(b.stream);
}

MODE(plan_left_on_default) {
  Lane a;
  CHECK(cufftSetStream(a.plan, 0));
  a.upload(a.stream), a.run();
}

MODE(input_replaced_early) {
  Lane a, b;
  a.run(), a.upload(b.stream);
}

MODE(feeds_other_stream) {
  Lane a, b;
  a.run();
  CHECK(cufftExecC2C(b.plan, a.out, b.out, CUFFT_INVERSE));  // <- feeds_other_stream race
}

MODE(rows_read_too_soon) {
  Lane a;
  a.run();
  CHECK(cudaMemcpy2D(a.host, 64, a.out.data + 512, 4096, 64, 10, cudaMemcpyDeviceToHost));  // <- rows_read_too_soon race
}

MODE(rest_read_too_soon) {
  Lane a;
  a.run();
  CHECK(cudaMemsetAsync(a.out, 0, C, a.stream));
  CHECK(cudaMemcpy(a.host, a.out.data + 1, C, cudaMemcpyDeviceToHost));  // <- rest_read_too_soon race
}

MODE(long_loop) {
  Lane a(cudaStreamNonBlocking, 64), b;
  for (int turn = 0; turn < count; turn++) a.run(), a.download(b.stream), cudaDeviceSynchronize();
}

MODE(blocking_stream_read) {
  Lane a(0);
  a.run();
  CHECK(cudaMemcpy(a.host, a.out, BYTES, cudaMemcpyDeviceToHost));
}

MODE(cleared_before) {
  Lane a;
  CHECK(cudaMemset(a.in, 0, BYTES));
  a.run();
}

MODE(one_input_two_streams) {
  Lane a, b;
  a.run();
  CHECK(cufftExecC2C(b.plan, a.in, b.out, CUFFT_FORWARD));
}

MODE(columns_on_two_streams) {
  Lane lanes[2];
  Plan plans[2];
  int n = 1024;
  for (int k = 0; k < 2; k++) {
    CHECK(cufftPlanMany(&plans[k].handle, 1, &n, &n, 64, 1, &n, 64, 1, CUFFT_C2C, 32));
    CHECK(cufftSetStream(plans[k], lanes[k].stream));
  }
  for (int k = 0; k < 2; k++)
    CHECK(cufftExecC2C(plans[k], lanes[0].in.data + 32 * k, lanes[0].out.data + 32 * k, CUFFT_FORWARD));
}

// Copies have streams of their own, and two buffers take turns.
MODE(pipeline) {
  Lane lanes[2], up, down;
  for (int turn = 0; turn < count; turn++) {
    Lane &lane = lanes[turn % 2];
    CHECK(cudaStreamWaitEvent(up.stream, lane.event));
    lane.upload(up.stream);
    CHECK(cudaEventRecord(up.event, up.stream) || cudaStreamWaitEvent(lane.stream, up.event));
    lane.run(), kernel(lane.out, lane.stream);
    CHECK(cudaEventRecord(down.event, lane.stream) || cudaStreamWaitEvent(down.stream, down.event));
    lane.download(down.stream);
    CHECK(cudaEventRecord(lane.event, down.stream));
  }
}

static void share_work_area(bool on_one_stream, size_t offset) {
  Lane lanes[2];
  Buffer work(2 * BYTES);
  for (int k = 0; k < 2; k++) {
    CHECK(cufftSetWorkArea(lanes[k].plan, work.data + k * offset));
    CHECK(cufftSetStream(lanes[k].plan, lanes[on_one_stream ? 0 : k].stream));
  }
  for (Lane &lane : lanes) CHECK(cufftExecC2C(lane.plan, lane.in, lane.out, CUFFT_FORWARD));  // <- work_areas_overlap race
}
MODE(work_areas_overlap) { share_work_area(false, LONG / 2); }
MODE(work_areas_from_one_arena) { share_work_area(false, LONG); }
MODE(work_area_on_one_stream) { share_work_area(true, 0); }

MODE(work_area_for_each_stream) {
  Lane lanes[2];
  Buffer first(BYTES), second(BYTES);
  for (Lane &lane : lanes) {
    CHECK(cufftSetStream(lanes[0].plan, lane.stream));
    CHECK(cufftSetWorkArea(lanes[0].plan, &lane == lanes ? first.data : second.data));
    CHECK(cufftExecC2C(lanes[0].plan, lane.in, lane.out, CUFFT_FORWARD));
  }
}

static void on_own_streams(bool shares_plan) {
  Lane lanes[2];
  for (Lane &lane : lanes)
    std::thread([&] {
      cufftHandle plan = shares_plan ? lanes[0].plan : lane.plan;
      CHECK(cudaSetDevice(0) || cufftSetStream(plan, cudaStreamPerThread));
      lane.upload(cudaStreamPerThread);
      CHECK(cufftExecC2C(plan, lane.in, lane.out, CUFFT_FORWARD));  // <- one_plan_per_thread_streams race
      lane.download(cudaStreamPerThread);
    }).join();
}
MODE(per_thread_streams) { on_own_streams(false); }
MODE(one_plan_per_thread_streams) { on_own_streams(true); }

// Right both with and without --default-stream per-thread.
MODE(default_stream) {
  Lane a;
  for (cudaStream_t stream : {(cudaStream_t)0, cudaStreamPerThread}) {
    CHECK(cufftSetStream(a.plan, stream));
    a.upload(0), a.run(), a.download(0);
    CHECK(cudaStreamSynchronize(0));
  }
}

MODE(graph) {
  Lane a, b;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cufftComplex *scratch;
  CHECK(cudaStreamBeginCapture(a.stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&scratch, BYTES, a.stream));
  CHECK(cufftExecC2C(a.plan, a.in, scratch, CUFFT_FORWARD) || cufftExecC2C(a.plan, scratch, a.out, CUFFT_INVERSE));
  CHECK(cudaFreeAsync(scratch, a.stream) || cudaStreamEndCapture(a.stream, &graph));
  CHECK(cudaGraphInstantiate(&ready, graph));
  a.upload(b.stream);
  for (int turn = 0; turn < 3; turn++) CHECK(cudaGraphLaunch(ready, b.stream));
  a.download(b.stream);
}

// The inverse of one spectrum, twice.
static void invert_twice(void (*between)(Buffer &, Buffer &), bool is_flat = false) {
  Buffer spectrum(64 * 33 * C), image(64 * 64 * C);
  Plan plan;
  CHECK(is_flat ? cufftPlan1d(&plan.handle, 64, CUFFT_C2R, 64) : cufftPlan2d(&plan.handle, 64, 64, CUFFT_C2R));
  CHECK(cufftExecC2R(plan, spectrum, image.real()));
  between(spectrum, image);
  CHECK(cufftExecC2R(plan, spectrum, image.real()));  // <- inverted_twice,other_buffer_written destroyed_input <- flat_inverted_twice destroyed_input?
}
#define INVERTS_TWICE(name, between, ...) MODE(name) { invert_twice([](Buffer &spectrum, Buffer &image) { between; }, ##__VA_ARGS__); }

INVERTS_TWICE(inverted_twice, cudaDeviceSynchronize())
INVERTS_TWICE(other_buffer_written, cudaMemset(image, 0, 64))
INVERTS_TWICE(flat_inverted_twice, , true)
INVERTS_TWICE(kernel_rewrites, kernel(spectrum))
INVERTS_TWICE(fill_rewrites, cudaMemset(spectrum, 0, 64 * 33 * C))
INVERTS_TWICE(copy_rewrites, cudaMemcpyAsync(spectrum, image, 64 * 33 * C, cudaMemcpyDeviceToDevice))
INVERTS_TWICE(rows_rewrite, cudaMemcpy2D(spectrum, 33 * C, image, 64 * C, 33 * C, 64, cudaMemcpyDeviceToDevice))

MODE(there_and_back) {
  Buffer spectrum(64 * 33 * C), image(64 * 64 * C);
  Plan forward, inverse;
  CHECK(cufftPlan2d(&forward.handle, 64, 64, CUFFT_R2C) || cufftPlan2d(&inverse.handle, 64, 64, CUFFT_C2R));
  for (int turn = 0; turn < count; turn++)
    CHECK(cufftExecR2C(forward, image.real(), spectrum) || cufftExecC2R(inverse, spectrum, image.real()));
}

MODE(spectrum_saved_after) {
  Buffer spectrum(64 * 33 * C), image(64 * 64 * C);
  Plan plan;
  std::vector<cufftComplex> saved(64 * 33);
  CHECK(cufftPlan2d(&plan.handle, 64, 64, CUFFT_C2R) || cufftExecC2R(plan, spectrum, image.real()));
  CHECK(cudaMemcpy(saved.data(), spectrum, 64 * 33 * C, cudaMemcpyDeviceToHost));  // <- spectrum_saved_after destroyed_input?
}

MODE(host_rewrites) {
  Buffer image(64 * 64 * C);
  cufftComplex *spectrum;
  Plan plan;
  CHECK(cudaMallocHost(&spectrum, 64 * 33 * C) || cufftPlan2d(&plan.handle, 64, 64, CUFFT_C2R));
  for (int turn = 0; turn < 3; turn++) CHECK(cufftExecC2R(plan, spectrum, image.real()) || cudaDeviceSynchronize());
  CHECK(cudaFreeHost(spectrum));
}

// The order that matters comes after more calls than a trace follows.
MODE(long_pause) {
  share_plan([](Lane &a, Lane &b) {
    for (int turn = 0; turn < 2000; turn++) cudaEventRecord(b.event, b.stream);
    cudaStreamSynchronize(a.stream);
  });
}

#ifndef __CUDACC__  // these need the stand-in
MODE(consumer_queued_first) {
  Lane a, b;
  CHECK(cudaWaitValueStandIn(b.stream) || cufftExecC2C(b.plan, a.out, b.out, CUFFT_INVERSE));
  a.run();
}

// Each letter of PATTERN executes a plan of its own, whose length is that letter's code.
MODE(pattern) {
  Buffer data(BYTES);
  std::map<char, Plan> plans;
  const std::string pattern = getenv("PATTERN") ?: "a";
  for (char letter : pattern)
    if (!plans[letter]) CHECK(cufftPlan1d(&plans[letter].handle, letter, CUFFT_C2C, 1));
  for (int call = 0; call < count; call++)
    CHECK(cufftExecC2C(plans[pattern[call % pattern.size()]], data, data, CUFFT_FORWARD));
}

MODE(two_threads_at_once) {
  Lane a;
  auto work = [&] {
    for (int turn = 0; turn < 5; turn++) CHECK(cudaSetDevice(0) || cufftExecC2C(a.plan, a.in, a.out, 98));  // <- two_threads_at_once race
  };
  std::thread other(work);
  work(), other.join();
}
#endif
