from voxprep.cli import main

main()
