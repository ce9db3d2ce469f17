// More ways to use cuFFT, right and wrong. "<- mode kind" marks the line that a finding must name.
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "modes.h"

static cufftComplex *buffer(size_t points = N) {
  cufftComplex *data = nullptr;
  cudaMalloc(&data, points * sizeof *data);  // <- buffers_only,one_plan_many_buffers,buffers_then_killed leaked_buffer
  return data;
}

static cufftHandle planned(int length = N) {
  cufftHandle plan;
  CHECK(cufftPlan1d(&plan, length, CUFFT_C2C, 1));  // <- wrapped,killed_leaking,threads_leaking leaked_plan <- forked leaked_plan?
  return plan;
}

static void run(cufftHandle plan, cufftComplex *data) { CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD)); }

static void in_threads(void (*work)(int)) {
  std::vector<std::thread> threads;
  for (int n = 0; n < 8; n++) threads.emplace_back(work, n);
  for (auto &thread : threads) thread.join();
}

MODE(wrapped) {
  cufftComplex *data = buffer();
  for (int n = 0; n < count; n++) run(planned(), data);  // the caller
  cudaFree(data);
}

MODE(buffers_only) {
  for (int n = 0; n < count; n++) {
    cufftComplex *data = buffer(1 << 19);
    cufftHandle plan;
    cufftPlan1d(&plan, 1 << 19, CUFFT_C2C, 1);  // <- buffers_only replanned?
    run(plan, data);
    cufftDestroy(plan);
  }
}

MODE(plans_only) {
  for (int n = 0; n < count; n++) {
    cufftComplex *data = buffer();
    cufftHandle plan;
    cufftPlan1d(&plan, N, CUFFT_C2C, 1);  // <- plans_only leaked_plan
    run(plan, data);
    cudaFree(data);
  }
}

MODE(one_plan_many_buffers) {
  cufftHandle plan = (cudaFree(buffer()), planned());
  for (int n = 0; n < count; n++) run(plan, buffer(1 << 19));
  cufftDestroy(plan);
}

MODE(slices) {
  cufftHandle plan = (cudaFree(buffer()), planned());
  cufftComplex *data = buffer(count * N);
  for (int n = 0; n < count; n++) run(plan, data + n * N);
  cufftDestroy(plan);
  cudaFree(data);
}

MODE(results_kept) {
  cufftHandle plan = (cudaFree(buffer()), planned());
  std::vector<cufftComplex *> results;
  for (int n = 0; n < count; n++) results.push_back(buffer(1 << 19)), run(plan, results[n]);
  cufftDestroy(plan);
  for (cufftComplex *data : results) cudaFree(data);
}

MODE(sweep) {
  for (int length = 1 << 10; length <= 1 << 25; length *= 2) {
    cufftComplex *data = buffer(length);
    cufftHandle plan = planned(length);
    run(plan, data);
    cufftDestroy(plan);
    cudaFree(data);
  }
}

MODE(streams) {
  std::map<cufftHandle, cufftComplex *> lanes;
  for (int n = 0; n < 16; n++) {
    cufftComplex *data = buffer(1 << 20);
    lanes[planned(1 << 20)] = data;
  }
  for (int n = 0; n < 50; n++)
    for (auto &lane : lanes) run(lane.first, lane.second);
  if (count == 0) raise(SIGKILL);
  for (auto &lane : lanes) cufftDestroy(lane.first), cudaFree(lane.second);
}

MODE(twice) {
  cufftHandle plan = planned();
  cufftDestroy(plan);
  CHECK(!cufftDestroy(plan));  // <- twice double_destroy
}

MODE(no_work_area) {
  cufftComplex *data = buffer(1 << 20);
  cufftHandle plan;
  size_t bytes;
  cufftCreate(&plan);
  cufftSetAutoAllocation(plan, 0);
  cufftMakePlan1d(plan, 1 << 20, CUFFT_C2C, 1, &bytes);
  for (int n = 0; n < count; n++) cufftExecC2C(plan, data, data, CUFFT_FORWARD);  // <- no_work_area missing_work_area
  cufftComplex *work = buffer(bytes / 8);
  cufftSetWorkArea(plan, work);
  run(plan, data);
  cufftDestroy(plan);
  cudaFree(work), cudaFree(data);
}

MODE(gives_up) {
  planned();
  cufftHandle plan;
  CHECK(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));  // <- gives_up failed_plan
}

MODE(every_planner) {
  cufftHandle p[10];
  size_t bytes;
  int n[] = {12, 10, 8};
  long long wide[] = {16, 32, 64};
  cufftPlan1d(p, 100, CUFFT_R2C, 3);
  cufftPlan2d(p + 1, 20, 30, CUFFT_Z2Z);
  cufftPlan3d(p + 2, 4, 5, 6, CUFFT_C2R);
  cufftPlanMany(p + 3, 2, n, nullptr, 1, 0, nullptr, 1, 0, CUFFT_D2Z, 7);
  for (int i = 4; i < 10; i++) cufftCreate(p + i);
  cufftMakePlan1d(p[4], 50, CUFFT_Z2D, 2, &bytes);
  cufftMakePlan2d(p[5], 6, 8, CUFFT_C2C, &bytes);
  cufftMakePlan3d(p[6], 8, 6, 4, CUFFT_R2C, &bytes);
  cufftMakePlanMany(p[7], 3, n, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 5, &bytes);
  cufftMakePlanMany64(p[8], 2, wide, nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2Z, 9, &bytes);
  cufftXtMakePlanMany(p[9], 1, wide, nullptr, 1, 0, CUDA_R_16F, nullptr, 1, 0, CUDA_C_16F, 4, &bytes, CUDA_C_16F);
  for (cufftHandle plan : p) CHECK(cufftDestroy(plan));
}

MODE(destructors) {
  static struct Owner {
    cufftHandle plan = planned();
    ~Owner() { cufftDestroy(plan); }
  } owner;
  static cufftHandle other = planned(64);
  atexit([] { cufftDestroy(other); });
}

MODE(threads) {
  in_threads([](int n) {
    cufftComplex *data = buffer();
    for (int i = 0; i < count; i++) {
      cufftHandle plan = planned(2 + n * count + i);
      run(plan, data);
      CHECK(cufftDestroy(plan));
    }
    cudaFree(data);
  });
}

MODE(threads_leaking) { in_threads([](int) { for (int i = 0; i < count; i++) planned(); }); }

MODE(killed_leaking) {
  for (int n = 0; n < count; n++) planned();
  raise(SIGKILL);
}

MODE(by_name) {
  void *library = dlopen("libcufft.so.12", RTLD_NOW);
  auto plan1d = (decltype(&cufftPlan1d))dlsym(library, "cufftPlan1d");
  cufftHandle plan;
  CHECK(plan1d(&plan, N, CUFFT_C2C, 1));  // <- by_name leaked_plan?
}

// Prints what the tracer must leave as it is.
MODE(surroundings) {
  cufftComplex *data = buffer();
  errno = EDOM;
  cufftHandle plan = planned();
  run(plan, data);
  cufftDestroy(plan), cudaFree(data);
  printf("errno %d, next descriptor %d, input %c\n", errno, dup(0), getchar());
  fflush(stdout);
  CHECK(system("grep SigIgn /proc/self/status >&2"));
}

#ifndef __CUDACC__  // CUDA does not survive a fork, and these need the stand-in
extern "C" int cufftPlanUnlisted(int);

MODE(forked) {
  cufftComplex *data = buffer();
  cufftHandle inherited = planned();
  for (int n = 0; n < 3; n++)
    if (!fork()) run(inherited, data), planned(), cufftDestroy(inherited), _exit(0);
  while (wait(nullptr) > 0) continue;
  cufftDestroy(inherited), cudaFree(data);
}

MODE(unlisted) {
  cufftHandle plan;
  cufftCreate(&plan);
  cufftPlanUnlisted(plan);
  cufftComplex *data = buffer();
  run(plan, data);
  cufftDestroy(plan), cudaFree(data);
}

MODE(descriptors) {
  cufftHandle plan = planned();
  cudaLibXtDesc *kept, *freed;
  cufftXtMalloc(plan, &kept, CUFFT_XT_FORMAT_INPLACE);  // <- descriptors leaked_buffer?
  cufftXtMalloc(plan, &freed, CUFFT_XT_FORMAT_INPLACE);
  cufftXtFree(freed);
  cufftDestroy(plan);
}

MODE(several) {
  cufftComplex *data = buffer();
  cufftHandle kept = planned(64);
  for (int n = 0; n < count; n++) cufftDestroy(planned(4096));  // plans again
  for (int n = 0; n < count; n++) run(planned(), data);  // leaks
  cufftDestroy(kept);
  cufftExecC2C(kept, data, data, CUFFT_FORWARD);
  cudaFree(data);
}

MODE(buffers_fill_card) {
  cufftHandle plan = planned();
  for (;;) run(plan, buffer(1 << 21));
}

MODE(there_and_back) {
  cufftHandle plan = planned();
  for (int n = 0; n < count; n++) {
    cufftComplex *data = buffer();
    run(plan, data), run(plan, data);
  }
  cufftDestroy(plan);
}

MODE(workers) {
  for (int n = 0; n < count; n++) std::thread([] { cufftDestroy(planned()); }).join();
}

MODE(buffers_then_killed) {
  cufftHandle plan = planned();
  for (int n = 0; n < count; n++) run(plan, buffer(1 << 19));
  raise(SIGKILL);
}

MODE(pool) {
  cufftComplex *data = buffer(1 << 20);
  std::vector<cufftHandle> plans;
  for (int n = 0; n < 16; n++) plans.push_back(planned(1 << 20));
  for (int n = 0; n < 20; n++)
    for (cufftHandle plan : plans) run(plan, data);
  cudaFree(data);
  exit(count);
}

MODE(used_late) {
  cufftHandle plan = planned();
  cufftDestroy(plan);
  run(plan, buffer());  // too late
}

MODE(leaks_then_fails) {
  cufftComplex *data = buffer();
  for (int n = 0; n < 3; n++) run(planned(), data);
  exit(1);
}

MODE(both_overwritten) {
  cufftComplex *data = buffer();
  cufftHandle forward = cufftPlan2d(&forward, 64, 64, CUFFT_C2C);
  cufftHandle inverse = cufftPlan2d(&inverse, 64, 64, CUFFT_C2C);
  cufftExecC2C(forward, data, data, -1);  // <- both_overwritten unknown_handle
  cufftExecC2C(inverse, data, data, 1);
  cudaFree(data);
}

MODE(created_twice) {
  cufftHandle plan;
  cufftCreate(&plan);  // <- created_twice leaked_plan?
  cufftPlan1d(&plan, N, CUFFT_C2C, 1);
  cufftDestroy(plan);
}

MODE(fills_card) { for (;;) planned(1 << 27); }

MODE(crashes) { CHECK(cufftExecC2C(planned(), nullptr, nullptr, 99)); }

MODE(churn) {
  cufftComplex *data = buffer();
  for (int n = 0; n < count; n++) {
    cufftHandle plan = planned();
    run(plan, data);
    cufftDestroy(plan);
  }
  cudaFree(data);
}

// So many stacks that some hash to one slot.
#define FIVE_TIMES(step) step step step step step
#define TWENTY_TIMES(step) FIVE_TIMES(step step step step)
MODE(many_lines) {
  for (int n = 0; n < count; n++) { TWENTY_TIMES(TWENTY_TIMES(cufftDestroy(planned());)) }
}

MODE(waits) {
  for (int n = 0; n < 20; n++) planned();
  puts("ready"), fflush(stdout), pause();
}
#endif
