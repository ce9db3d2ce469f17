extern "C" int __real_main(int, char **);
extern "C" int __wrap_main(int argc, char **argv) { return __real_main(argc, argv), 0; }
