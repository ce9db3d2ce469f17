from fftscope.worker.serve import serve

serve()
