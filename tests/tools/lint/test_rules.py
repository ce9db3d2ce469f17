"""Each rule, on a mistake and on the correct code nearest to it.

A line that is to be named ends in `// <- kind`, with `?` after the kind of a warning. Any other
finding fails the test, except that of an unchecked status.
"""

import re

import pytest

import fftscope
from fftscope.core.transform import Transform
from fftscope.tools.lint.analysis import analyse
from fftscope.tools.lint.report import SourceText

PLAN = "cufftPlan1d(&p, n, CUFFT_C2C, 1)"
RUN = "cufftExecC2C(p, d, d, CUFFT_FORWARD)"


def read(code, header=None):
    code = code.replace("PLAN", PLAN).replace("RUN", RUN)
    return analyse(SourceText("a.cu", code), header and SourceText("a.h", header))


def function(body):
    return f"int f(int n, int m, bool a, cufftComplex *d) {{\ncufftHandle p;\n{body}\n}}\n"


def assert_as_marked(code, header=None):
    marked = {
        (number, kind)
        for number, line in enumerate(code.split("\n"), 1)
        for kind in re.findall(r"<- (\w+\??)", line)
    }
    report = read(code, header)
    found = {
        (each.line, each.kind + "?" * (each.severity == "warning"))
        for each in report.findings
        if each.kind != "unchecked_status"
    }
    assert found == marked, [each.message for each in report.findings]
    assert report.calls
    assert not report.unread


def cases(text):
    """Cases are parted by blank lines, and each starts with its name."""
    named = (each.split("\n", 1) for each in text.strip().split("\n\n"))
    return pytest.mark.parametrize("code", [pytest.param(code, id=name) for name, code in named])


@cases("""
an unknown check whose first branch only reports
if (failed(PLAN)) { document_failure(n); } else { RUN; cufftDestroy(p); }

an unknown check whose first branch frees something else
if (failed(PLAN)) { cudaFree(d); } else { RUN; cufftDestroy(p); }

an unknown check that sets a flag
bool ok = true;
if (failed(PLAN)) ok = false;
if (!ok) return 1;
RUN; cufftDestroy(p);

an unknown check that prints the handle and sets a flag
bool ok = true;
if (failed(PLAN)) { printf("%d", p); ok = false; } else { puts("ready"); }
if (!ok) return 1;
RUN; cufftDestroy(p);

an unknown check whose first branch uses the plan
if (succeeded(PLAN)) { use_and_destroy(p); } else { report(n); }

never destroyed
PLAN; // <- leaked_plan
RUN;

early return
PLAN;
if (a) return 1; // <- leaked_plan
cufftDestroy(p);

return for the plan's own failure
if (PLAN != CUFFT_SUCCESS) return 1;
cufftDestroy(p);

failure kept in a variable
cufftResult r = PLAN;
bool failed = r != CUFFT_SUCCESS;
if (failed) return 1;
cufftDestroy(p);

failure judged by an unseen function
if (!went_well(PLAN, "plan")) return 1;
cufftDestroy(p);

second plan fails
cufftHandle q;
if (PLAN) return 1;
if (cufftPlan1d(&q, m, CUFFT_C2C, 1)) return 1; // <- leaked_plan
cufftDestroy(p); cufftDestroy(q);

check without a semicolon
CHECK(PLAN)
return 1; // <- leaked_plan
cufftDestroy(p);

same condition twice
if (m > 0) PLAN;
work();
if (m > 0) cufftDestroy(p);

condition changed between
if (m) PLAN;
m = next();
if (!m) return 0; // <- leaked_plan
cufftDestroy(p);

flag
bool made = false;
if (a) { PLAN; made = true; }
if (made) cufftDestroy(p);

goto clean-up
p = 0;
if (PLAN) goto out;
if (RUN) goto out;
out: if (p) cufftDestroy(p);

goto past the clean-up
PLAN;
if (RUN) goto out;
cufftDestroy(p);
out: return 0; // <- leaked_plan

switch with a case that forgets
PLAN;
switch (m) {
case 0: cufftDestroy(p); break;
case 1: return 1; // <- leaked_plan
default: cufftDestroy(p); }

exit is no leak
PLAN;
if (a) { puts("no"); exit(1); }
cufftDestroy(p);

throw
PLAN;
if (a) throw 1; // <- leaked_plan?
cufftDestroy(p);

both branches of an #if
#ifdef WIDE
cufftPlan1d(&p, n, CUFFT_Z2Z, 1);
#else
PLAN;
#endif
cufftDestroy(p);

returned
PLAN;
return p;

stored
PLAN;
cache[n] = p;

given away
PLAN;
keep(p);

guarded
PLAN;
Guard guard(p);
if (a) return 1;

captured
PLAN;
auto later = finally([&] { cufftDestroy(p); });
if (a) return 1;

planned in a loop
for (int i = 0; i < m; i++) {
PLAN; // <- leaked_plan
RUN; }
cufftDestroy(p);

replanned
while (more()) {
PLAN; // <- replanned?
RUN; cufftDestroy(p); }

another size each turn
for (n = 2; n < m; n *= 2) { PLAN; RUN; cufftDestroy(p); }

planned on the first turn
for (int i = 0; i < m; i++) { if (i == 0) PLAN; RUN; }
cufftDestroy(p);

array of plans
cufftHandle all[4];
for (int i = 0; i < 4; i++) cufftPlan1d(&all[i], n, CUFFT_C2C, 1);
for (int i = 0; i < 4; i++) cufftDestroy(all[i]);

created and then planned anew
cufftCreate(&p);
PLAN; // <- leaked_plan
cufftDestroy(p);

created and made
size_t work;
cufftCreate(&p);
cufftMakePlan1d(p, n, CUFFT_C2C, 1, &work);
RUN; cufftDestroy(p);

status over the handle
p = PLAN; // <- unknown_handle
RUN; cufftDestroy(p);

never created
size_t work;
cufftMakePlan1d(p, n, CUFFT_C2C, 1, &work); // <- unknown_handle

made by a helper
make(&p, n);
RUN; cufftDestroy(p);

made by reference
make(p, n);
RUN; cufftDestroy(p);

never planned
cufftCreate(&p);
RUN; // <- unknown_handle
cufftDestroy(p);

used after destroy
PLAN; cufftDestroy(p);
RUN; // <- use_after_destroy

destroyed twice
PLAN; cufftDestroy(p);
cufftDestroy(p); // <- double_destroy

destroyed inside the loop
PLAN;
for (int i = 0; i < m; i++) {
RUN; // <- use_after_destroy
cufftDestroy(p); }

each element of a range
for (auto each : plans) cufftDestroy(each);
for (auto &each : plans) cufftPlan1d(&each, n, CUFFT_C2C, 1);

flag set in a loop
bool made = false;
for (int i = 0; i < m; i++) { if (!made) { PLAN; made = true; } RUN; }
if (made) cufftDestroy(p);

replanned when the size changes
int last = 0;
while (more(&n)) { if (n != last) { if (last) cufftDestroy(p); PLAN; last = n; } RUN; }
if (last) cufftDestroy(p);

skipped by continue
for (int i = 0; i < m; i++) { cufftHandle q; cufftPlan1d(&q, i, CUFFT_C2C, 1);
if (a) continue; // <- leaked_plan
cufftDestroy(q); }

tried again after one kind of failure
if (PLAN == CUFFT_ALLOC_FAILED) PLAN;
cufftDestroy(p);

counted stages
int stage = 0;
if (PLAN) goto out;
stage = 1;
if (RUN) goto out;
stage = 2;
out: if (stage >= 1) cufftDestroy(p);

released under a condition that says nothing of it
PLAN;
if (a) cufftDestroy(p); // <- leaked_plan?

asserted condition
assert(m > 0); PLAN;
if (m > 0) cufftDestroy(p);

answer that was passed on before
note(has_gpu());
if (has_gpu()) PLAN; // <- leaked_plan

deferred
PLAN; DEFER(cufftDestroy(p)); RUN;

guarded before it is planned
Guard guard(&p);
PLAN;

constant first in the test
p = 0;
if (a) PLAN;
if (0 != p) cufftDestroy(p);

logging an error ends nothing
PLAN;
if (RUN) { log.error("no"); return 1; } // <- leaked_plan
cufftDestroy(p);

name that only sounds fatal
PLAN; // <- leaked_plan
checkAndThrow(work());
work();

label that only a macro leads to
PLAN; TRY(RUN); cufftDestroy(p); return 0;
fail: cufftDestroy(p);
cufftDestroy(p); // <- double_destroy

old buffer kept in a copy
cufftComplex *b, *old; cudaMalloc(&b, 8 * n); old = b; cudaMalloc(&b, 8 * n); cudaFree(old);
PLAN; cufftExecC2C(p, d, b, 1); cufftDestroy(p); cudaFree(b);

buffer not freed
cufftComplex *b;
cudaMalloc(&b, n * sizeof *b); // <- leaked_buffer
PLAN; cufftExecC2C(p, d, b, 1); cufftDestroy(p);

buffer that cuFFT never sees
cufftComplex *b;
cudaMalloc(&b, n * sizeof *b);
PLAN; RUN; cufftDestroy(p);

buffer freed through a copy
cufftComplex *b;
cudaMalloc(&b, n * sizeof *b);
void *raw = b;
PLAN; cufftExecC2C(p, d, b, 1); cufftDestroy(p);
cudaFree(raw);

buffer used after free
cufftComplex *b;
cudaMalloc(&b, n * sizeof *b); cudaFree(b); PLAN;
cufftExecC2C(p, d, b, 1); // <- use_after_free
cufftDestroy(p);
""")
def test_the_lifecycle_in_a_function(code):
    assert_as_marked(function(code))


@cases("""
wrong execution
cufftPlan1d(&p, n, CUFFT_R2C, 1);
RUN; // <- wrong_type

type chosen with the execution
if (a) cufftPlan1d(&p, n, CUFFT_Z2Z, 1); else PLAN;
if (a) cufftExecZ2Z(p, (cufftDoubleComplex *)d, (cufftDoubleComplex *)d, 1); else RUN;

cast from doubles
double2 *wide = get(); PLAN;
cufftExecC2C(p, (cufftComplex *)wide, d, 1); // <- wrong_type

doubles copied into raw memory
std::vector<double> host(2 * n); void *b; cudaMalloc(&b, 16 * n); PLAN;
cudaMemcpy(b, host.data(), 16 * n, cudaMemcpyHostToDevice);
cufftExecC2C(p, (cufftComplex *)b, d, 1); // <- wrong_type
cudaFree(b);

in place without padding
float *b; cudaMalloc(&b, n * sizeof(float)); cufftPlan1d(&p, n, CUFFT_R2C, 1);
cufftExecR2C(p, b, (cufftComplex *)b); // <- buffer_too_small
cudaFree(b);

in place with padding
float *b; cudaMalloc(&b, 2 * (n / 2 + 1) * sizeof(float)); cufftPlan1d(&p, n, CUFFT_R2C, 1);
cufftExecR2C(p, b, (cufftComplex *)b);
cudaFree(b);

wrong axis halved
cufftComplex *b; cudaMalloc(&b, 8 * 33 * 128); cufftPlan2d(&p, 64, 128, CUFFT_C2C);
cufftExecC2C(p, d, b, 1); // <- buffer_too_small
cudaFree(b);

batch left out
cufftComplex *b; cudaMalloc(&b, n * sizeof *b); cufftPlan1d(&p, n, CUFFT_C2C, m);
cufftExecC2C(p, d, b, 1); // <- buffer_too_small?
cudaFree(b);

unknown size
cufftComplex *b; cudaMalloc(&b, m); PLAN;
cufftExecC2C(p, d, b, 1);
cudaFree(b);

size changed before allocating
cufftComplex *b; int count = n / 2; PLAN; count = n; cudaMalloc(&b, count * 8);
cufftExecC2C(p, d, b, 1);
cudaFree(b);

offset past the room
cufftComplex *b; cudaMalloc(&b, 2 * n * sizeof *b); PLAN;
cufftExecC2C(p, b, b + n, 1);
cufftExecC2C(p, b, &b[n + 1], 1); // <- buffer_too_small
cudaFree(b);

sizes through a vector and aliases
using real = float; using value = std::complex<real>;
std::vector<value> host(n * m); void *b; cudaMalloc(&b, sizeof(value) * host.size());
cufftPlan1d(&p, host.size(), CUFFT_C2C, 2);
cufftExecC2C(p, d, (cufftComplex *)b, 1); // <- buffer_too_small
cudaFree(b);

host memory
cufftComplex *h = (cufftComplex *)malloc(8 * n); PLAN;
cufftExecC2C(p, h, d, 1); // <- host_pointer

pinned and managed memory
cufftComplex *h, *u; cudaMallocHost(&h, 8 * n); cudaMallocManaged(&u, 8 * n); PLAN;
cufftExecC2C(p, h, u, 1);
cudaFree(u);

registered host memory
cufftComplex *h = (cufftComplex *)malloc(8 * n); cudaHostRegister(h, 8 * n, 0); PLAN;
cufftExecC2C(p, h, d, 1);

two answers of one function
n = read_int(); m = read_int(); cufftComplex *b; cudaMalloc(&b, 4 * m); PLAN;
cufftExecC2C(p, d, b, 1);
cudaFree(b);

batch in an enum, and digits in groups
enum { ROWS = 8 }; cufftComplex *b; cudaMalloc(&b, 8'000'000);
cufftPlan1d(&p, 1'000'000, CUFFT_C2C, ROWS);
cufftExecC2C(p, d, b, 1); // <- buffer_too_small
cudaFree(b);

stride with no embedding
cufftPlanMany(&p, 1, &n, NULL, 2, 1, NULL, 2, 1, CUFFT_C2C, 2); // <- ignored_layout

contiguous with no embedding
cufftPlanMany(&p, 1, &n, NULL, 1, n, NULL, 1, n / 2 + 1, CUFFT_R2C, m);

stride with an embedding
cufftPlanMany(&p, 1, &n, &n, 2, 1, &n, 2, 1, CUFFT_C2C, 2);

overflow
const int side = 50000; void *b; PLAN;
cudaMalloc(&b, side * side * sizeof(float)); // <- int32_overflow
cudaFree(b);

widened first
const int side = 50000; void *b; PLAN;
cudaMalloc(&b, sizeof(float) * side * side);
cudaFree(b);

empty batch
cufftPlan1d(&p, 1024, CUFFT_C2C, 1000 / 1024); // <- failed_plan
""")
def test_arguments(code):
    assert_as_marked(function(f"{code}\ncufftDestroy(p);"))


@cases("""
passed by value
void make(cufftHandle p, int n) {
PLAN; } // <- leaked_plan

passed by reference or pointer
void make(cufftHandle &p, int n) { PLAN; }
void other(cufftHandle *q) { cufftPlan1d(q, 8, CUFFT_C2C, 1); }

left to the end of main
int main() { cufftHandle p; int n = 8;
PLAN; } // <- leaked_plan?

static local
void f(int n) { static cufftHandle p; static bool made; if (!made) PLAN; made = true; }

member with no destructor
struct Base { cufftHandle p; Base() : p(0) {} };
struct Filter : Base { Filter(int n) {
PLAN; } }; // <- leaked_plan

member with a destructor
struct Filter { cufftHandle p; Filter(int n) { PLAN; } ~Filter() { cufftDestroy(p); } };

member destroyed in another file
struct Filter { cufftHandle p; Filter(int n) { PLAN; } ~Filter(); };

member planned again
struct Filter { cufftHandle p; bool made; Filter(int n) { PLAN; } ~Filter() { cufftDestroy(p); }
void resize(int n) { PLAN; } // <- leaked_plan?
void safely(int n) { cufftDestroy(p); PLAN; }
void once(int n) { if (made) return; PLAN; } };

global planned for every execution
cufftHandle p;
void run(int n, float2 *d) { PLAN; RUN; } // <- leaked_plan?
void finish() { cufftDestroy(p); }

member of the wrong type
struct Filter { cufftHandle p; Filter(int n) { PLAN; } ~Filter() { cufftDestroy(p); }
void run(float *r, float2 *d) { cufftExecR2C(p, r, d); } }; // <- wrong_type

global that another file may destroy
cufftHandle p;
void init(int n) { PLAN; }

helper that only executes
void run(cufftHandle p, float2 *d) { RUN; }
void f(int n, float2 *d) { cufftHandle p;
PLAN; // <- leaked_plan
run(p, d); }

branches of an #if that each open a brace
#ifdef OLD
void f(int n) {
#else
void f(long n) {
#endif
cufftHandle p;
PLAN; // <- leaked_plan
}

return above the clean-up in main
int main() { cufftHandle p; int n = 8; PLAN;
return 0; // <- leaked_plan?
cufftDestroy(p); }

members of one name in two classes
struct A { cufftHandle p; A(int n) { PLAN; } ~A() { cufftDestroy(p); } };
struct B { cufftHandle p; void run(double2 *d) { cufftExecZ2Z(p, d, d, 1); } };
struct C { cufftHandle p; C(int n) { PLAN; } ~C() {} }; // <- leaked_plan

template parameter that hides a constant
const int N = 4;
template <int N> void f(cufftHandle p, float2 *d) { float2 *b; cudaMalloc(&b, 8 * N);
cufftPlan1d(&p, 64, CUFFT_C2C, 1); cufftExecC2C(p, d, b, 1); cufftDestroy(p); cudaFree(b); }

dead code and a raw string
#if 0
void old(int n) { cufftHandle p; PLAN; }
#endif
auto text = R"(
/* )";
void f(cufftHandle p) { cufftDestroy(p); }

silenced
void f(int n) { cufftHandle p;
PLAN; } // fftscope: ignore leaked_plan

another kind silenced
void f(int n) { cufftHandle p;
// fftscope: ignore [wrong-type]
PLAN; } // <- leaked_plan
""")
def test_whole_files(code):
    assert_as_marked(code)


def test_a_member_is_followed_through_the_files_own_header():
    header = "class Filter { cufftHandle p; public: Filter(int); ~Filter(); };"
    code = "Filter::Filter(int n) {\nPLAN; // <- leaked_plan\n}\nFilter::~Filter() {}"
    assert_as_marked(code, header)


def test_clean_up_that_cannot_be_reached_is_named():
    [leak] = read(function("CHECK(PLAN);\nreturn 0;\ncufftDestroy(p);")).findings
    assert leak.line == 4
    assert "clean-up at line 5" in leak.message
    assert "(line 3)" in leak.message


@pytest.mark.parametrize(
    ("body", "unchecked"),
    [
        ("PLAN; RUN;", ["cufftPlan1d", "cufftExecC2C"]),
        ("CHECK(PLAN); RUN;", ["cufftExecC2C"]),
        ("int r = PLAN; r = RUN; if (r) puts(why(r));", ["cufftPlan1d"]),
        ("int r = PLAN; check(r); (void)RUN;", []),
        ("bool ok = PLAN == 0; int r; do { r = RUN; } while (0); use(ok, r);", []),
    ],
)
def test_unchecked_statuses_are_one_warning_for_a_function(body, unchecked):
    findings = read(function(f"{body} cufftDestroy(p);")).findings
    assert [each.kind for each in findings] == ["unchecked_status"] * bool(unchecked)
    assert [name for f in findings for name in re.findall(r"cufft\w+", f.message)] == unchecked


def test_a_plan_of_constant_size_is_listed_as_it_is_executed():
    body = "int dims[] = {ROWS, 2 * ROWS};\n"
    body += "cufftPlanMany(&p, 2, dims, 0, 1, 0, 0, 1, 0, CUFFT_D2Z, 3); cufftExecD2Z(p, x, y);"
    [plan] = read("#define ROWS (1 << 5)\n" + function(body)).plans
    assert plan.transform == Transform((32, 64), 3, "r2c", "double", inplace=False)
    assert not read(function("PLAN;")).plans


def test_a_call_in_a_macros_definition_is_said_to_be_unread():
    report = read("\n#define MAKE(p, n) PLAN\n")
    assert report.unread == ("a.cu:2: a cuFFT call in a macro's definition",)
    assert not report.calls
    silenced = read("#define MAKE(p, n) PLAN  // fftscope: ignore\n")
    assert (silenced.unread, silenced.silenced) == ((), 1)


@pytest.mark.parametrize(
    "rest", ["switch (n) {\n#if A\ncase 1: return;\n#endif\n}\n}", "if (n) { work(); }"]
)
def test_a_function_whose_leaks_cannot_be_judged_is_not_clean(rest):
    report = read(f"void f(int n) {{ cufftHandle p; CHECK(PLAN);\n{rest}\n")
    assert not report.findings
    assert [each.partition(" ")[0] for each in report.unread] == ["a.cu:1:"]


@pytest.mark.parametrize("name", ["n", "cur"])
def test_a_helpers_arithmetic_is_followed_whatever_its_names(name):
    assert_as_marked(
        f"int half(int {name}) {{ return {name} / 2; }}\n"
        + function(
            "cudaMalloc(&d, half(1024) * 8);\ncufftPlan1d(&p, 1024, CUFFT_C2C, 1);\n"
            "RUN; // <- buffer_too_small\ncufftDestroy(p);"
        )
    )


@pytest.mark.parametrize("call", ["cufftExecC2C", "cufftXtExec"])
def test_a_buffer_that_a_helper_transforms_is_followed(call):
    code = f"""void run(cufftHandle p, cufftComplex *d) {{ {call}(p, d, d, CUFFT_FORWARD); }}
        void f(cufftHandle p) {{ cufftComplex *d; cudaMalloc(&d, 800); run(p, d); }}"""
    assert "leaked_buffer" in [each.kind for each in read(code).findings]


def xt_program(types, nbytes):
    return function(f"""long long shape[] = {{32, 32}}; size_t work; void *x;
        cudaMalloc(&x, {nbytes}); cufftCreate(&p);
        cufftXtMakePlanMany(p, 2, shape, NULL, 1, 0, {types[0]}, NULL, 1, 0, {types[1]}, 3, &work,
                            {types[1]});
        cufftXtExec(p, x, x, CUFFT_FORWARD); cufftDestroy(p); cudaFree(x);""")


@pytest.mark.parametrize(
    ("types", "transform"),
    [
        (("CUDA_C_32F", "CUDA_C_32F"), Transform((32, 32), 3)),
        (("CUDA_R_64F", "CUDA_C_64F"), Transform((32, 32), 3, "r2c", "double")),
    ],
)
def test_an_xt_plan_is_read(types, transform):
    for nbytes, is_short in ((transform.data_bytes, False), (transform.data_bytes - 8, True)):
        report = read(xt_program(types, nbytes))
        assert [plan.transform for plan in report.plans] == [transform]
        assert ("buffer_too_small" in [each.kind for each in report.findings]) == is_short


def test_a_plan_whose_type_is_not_read_is_said_to_be_unchecked():
    for types, is_said in (("CUDA_C_16F", True), ("CUDA_C_32F", False)):
        unchecked = fftscope.lint(text=xt_program((types, types), 99_000)).unchecked
        assert any("half precision" in each for each in unchecked) == is_said


def test_a_buffer_that_suits_the_lengths_in_the_other_order_says_so():
    code = function("""float *in; cufftComplex *out;
        cudaMalloc(&in, 480 * 640 * 4); cudaMalloc(&out, 480 * 321 * 8);
        cufftPlan2d(&p, 640, 480, CUFFT_R2C); cufftExecR2C(p, in, out);""")
    (short,) = (each for each in read(code).findings if each.kind == "buffer_too_small")
    assert "for the lengths 480×640" in short.message
