from fftscope.cli import main

main()
