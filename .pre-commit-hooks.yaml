- id: fftscope-lint
  name: fftscope lint
  description: Name cuFFT mistakes in C, C++ and CUDA source
  entry: fftscope lint --allow-no-cufft
  language: python
  files: '(?i)\.(cu|cuh|c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|ipp|tpp|tcc|txx)$'
  require_serial: true  # so that a file and its header are read by one process
